"""What the clock alone can tell. A model that does not beat these has learned nothing from the pictures."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from surgphase.labels import UNLABELLED


def minutes_left_by_clock(times: ArrayLike, durations: ArrayLike) -> np.ndarray:
    """The median time left in the training operations that were still running, or 0 if none was.

    >>> minutes_left_by_clock([0, 900, 4000], durations=[600, 1200, 3600])
    array([20., 25.,  0.])
    """
    times, durations = np.asarray(times, dtype=float), np.sort(durations)
    last = len(durations) - 1
    middle = (np.searchsorted(durations, times, side="right") + last) / 2
    return (np.interp(middle, np.arange(last + 1), durations) - times).clip(min=0) / 60


def phases_by_clock(samples: int, training: Sequence[np.ndarray]) -> np.ndarray:
    """The commonest phase at each sample of the training videos. Where none is labelled, the last holds.

    >>> phases_by_clock(5, [np.array([0, 1, 1]), np.array([0, 0, 2, 2]), np.array([0, 1, 1])])
    array([0, 1, 1, 2, 2])
    """
    votes = np.zeros((max(samples, *map(len, training)), max(truth.max() for truth in training) + 1), int)
    for truth in training:
        labelled = np.flatnonzero(truth != UNLABELLED)
        votes[labelled, truth[labelled]] += 1
    last_voted = np.maximum.accumulate(np.where(votes.any(axis=1), np.arange(len(votes)), 0))
    return votes.argmax(axis=1)[last_voted[:samples]]
