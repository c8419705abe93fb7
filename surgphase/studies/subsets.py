"""Drawing fewer videos that are still typical in length."""

from collections.abc import Sequence
from itertools import chain, zip_longest

import numpy as np

from surgphase.recordings import Recording


def draw_by_quartile(recordings: Sequence[Recording], count: int, seed: Sequence[int]) -> list[Recording]:
    """`count` recordings, evenly from the duration quartiles. For one seed, the draws are nested."""
    rng = np.random.default_rng(seed)
    by_duration = sorted(recordings, key=lambda recording: (recording.duration, recording.name))
    quartiles = [rng.permutation(places) for places in np.array_split(np.arange(len(by_duration)), 4)]
    in_turn = chain.from_iterable(zip_longest(*(quartiles[index] for index in rng.permutation(4))))
    drawn = [by_duration[place] for place in in_turn if place is not None][:count]
    return sorted(drawn, key=lambda recording: recording.name)
