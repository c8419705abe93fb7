"""Cholec80's relaxed scores, which forgive a neighbouring phase within 10 s of a boundary."""

from collections.abc import Iterable, Sequence

import numpy as np

from surgphase.errors import InputError
from surgphase.labels import CHOLEC80_PHASES, label_key
from surgphase.metrics.frames import PHASE_SCORES
from surgphase.metrics.segments import find_runs
from surgphase.metrics.statistics import column_means, ratio
from surgphase.metrics.summaries import means_and_deviations
from surgphase.video.timeline import TIME_NOISE

TOLERANCE_SECONDS = 10.0
_NUMBERS = {
    spelling: index + 1
    for index, name in enumerate(CHOLEC80_PHASES)
    for spelling in (label_key(name), str(index))
}


def cholec80_numbers(phases: Sequence[str]) -> np.ndarray:
    """Number Cholec80's phase names, or its file ids 0 to 6, from 1 to 7. No other vocabulary fits."""
    for phase in phases:
        if label_key(phase) not in _NUMBERS:
            raise InputError(
                f'relaxed scores are defined for Cholec80\'s phases only, and "{phase}" is not one. Leave '
                f"out --relaxed, or rename the labels to the ids 0 to 6 or to {', '.join(CHOLEC80_PHASES)}."
            )
    return np.array([_NUMBERS[label_key(phase)] for phase in phases])


def forgiven(truth: np.ndarray, predicted: np.ndarray, times: np.ndarray, *, legacy: bool) -> np.ndarray:
    """Mark the samples that count as correct. Phases are numbered 1 to 7.

    `legacy` keeps the fault of the MATLAB script, which finds early transitions at a segment's
    end and then forgives the samples at the same offsets from its start.
    """
    error = predicted - truth
    for phase, start, end in zip(*find_runs(truth), strict=True):
        segment, clock = error[start:end], times[start:end]
        head = segment[: np.sum(clock - clock[0] < TOLERANCE_SECONDS - TIME_NOISE)]
        tail = segment[-np.sum(clock[-1] - clock < TOLERANCE_SECONDS - TIME_NOISE) :]
        head[(head < 0) & (head >= (-2 if phase >= 6 else -1))] = 0
        early = (tail > 0) & (tail <= (2 if phase >= 4 else 1))
        (segment[: len(tail)] if legacy else tail)[early] = 0
    return error == 0


def relaxed_scores(
    videos: Iterable[tuple[np.ndarray, np.ndarray, np.ndarray]], *, legacy: bool = False
) -> dict[str, float]:
    """Score (truth, predicted, times) triples whose phases are numbered 1 to 7.

    As in the MATLAB script, each phase is averaged over videos first. So `accuracy_std` is the
    deviation over videos, and the other deviations are over phases.
    """
    accuracies, per_phase = [], []
    for truth, predicted, times in videos:
        correct = forgiven(truth, predicted, times, legacy=legacy)
        accuracies.append(100 * correct.mean())
        per_phase.append([_phase_scores(truth == n, predicted == n, correct) for n in range(1, 8)])
    phase_means = dict(zip(PHASE_SCORES, column_means(per_phase).T, strict=True))
    return means_and_deviations({"accuracy": accuracies, **phase_means})


def _phase_scores(true: np.ndarray, predicted: np.ndarray, correct: np.ndarray) -> np.ndarray:
    if not true.any():
        return np.full(len(PHASE_SCORES), np.nan)
    either = true | predicted
    return 100 * np.minimum(ratio(correct[either].sum(), [predicted.sum(), true.sum(), either.sum()]), 1)
