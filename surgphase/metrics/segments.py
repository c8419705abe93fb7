"""Scores that count segments, and so punish a prediction that flickers."""

from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

OVERLAPS = (10, 25, 50)


class Runs(NamedTuple):
    """Stretches of equal samples: each one's phase, first sample, and the sample after its last."""

    phases: np.ndarray
    starts: np.ndarray
    ends: np.ndarray


def find_runs(samples: np.ndarray) -> Runs:
    """Cut samples into runs.

    >>> find_runs(np.array([4, 4, 2]))
    Runs(phases=array([4, 2]), starts=array([0, 2]), ends=array([2, 3]))
    """
    starts = np.flatnonzero(np.r_[True, samples[1:] != samples[:-1]])
    return Runs(samples[starts], starts, np.r_[starts[1:], len(samples)])


def edit_score(truth: np.ndarray, predicted: np.ndarray) -> float:
    """100 × (1 − Levenshtein distance between the two orders of segments / the longer one's length).

    >>> edit_score(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]))
    50.0
    """
    orders = (find_runs(samples).phases.tolist() for samples in (truth, predicted))
    return 100 * Levenshtein.normalized_similarity(*orders)


def overlap_counts(truth: np.ndarray, predicted: np.ndarray, overlap: float) -> tuple[int, int]:
    """Count the hits at `overlap` percent IoU, and the segments of both sides together.

    Each predicted segment takes the true segment of its phase with the highest IoU, the earliest
    on a tie. A true segment gives at most one hit.
    """
    true, guessed = find_runs(truth), find_runs(predicted)
    # Only pairs that overlap can hit, and each is one stretch between consecutive borders.
    borders = np.union1d(true.starts, guessed.starts)
    agree = truth[borders] == predicted[borders]
    shared = np.diff(borders, append=len(truth))[agree]
    in_true = np.searchsorted(true.starts, borders[agree], side="right") - 1
    in_guessed = np.searchsorted(guessed.starts, borders[agree], side="right") - 1
    union = (true.ends - true.starts)[in_true] + (guessed.ends - guessed.starts)[in_guessed] - shared

    best_first = np.argsort(-shared / union, kind="stable")
    best = best_first[np.unique(in_guessed[best_first], return_index=True)[1]]
    hits = np.unique(in_true[best][100 * shared[best] >= overlap * union[best]])
    return len(hits), len(true.starts) + len(guessed.starts)


def overlap_f1(*counts: tuple[int, int]) -> float:
    """F1@k from one video's `overlap_counts`, or its pooled form from those of several.

    >>> overlap_f1(overlap_counts(np.array([0, 0, 1, 1]), np.array([0, 0, 0, 0]), 50))
    66.66666666666667
    """
    return 200 * sum(hits for hits, _ in counts) / sum(segments for _, segments in counts)
