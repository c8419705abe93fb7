"""How well phase starts are found: temporal distance and noise."""

import numpy as np

from surgphase.metrics.segments import find_runs
from surgphase.metrics.smoothing import filter_phases
from surgphase.metrics.statistics import mean


def temporal_distances(truth: np.ndarray, predicted: np.ndarray, times: np.ndarray) -> dict[str, float]:
    """Mean seconds from a true start to the first, and to the closest, predicted start of its phase.

    The distance to the first is taken from a phase's first true start only: from a later one, even
    a perfect prediction would be far off. Phases never predicted are counted in `missed_phases`.
    """
    true, guessed = find_runs(truth), find_runs(predicted)
    first, closest, missed = [], [], 0
    for phase in np.unique(true.phases):
        true_starts = times[true.starts[true.phases == phase]]
        guessed_starts = times[guessed.starts[guessed.phases == phase]]
        if len(guessed_starts) == 0:
            missed += 1
            continue
        first.append(abs(guessed_starts[0] - true_starts[0]))
        closest += [np.abs(guessed_starts - start).min() for start in true_starts]
    return {
        "temporal_distance_first": mean(first),
        "temporal_distance_closest": mean(closest),
        "missed_phases": float(missed),
    }


def noise(truth: np.ndarray, predicted: np.ndarray) -> float:
    """Percentage of samples in predicted segments that overlap no true segment of their phase.

    >>> noise(np.array([0, 0, 0, 1, 1]), np.array([0, 1, 0, 0, 1]))
    20.0
    """
    guessed = find_runs(predicted)
    overlaps = np.logical_or.reduceat(truth == predicted, guessed.starts)
    return float(100 * (guessed.ends - guessed.starts)[~overlaps].sum() / len(truth))


def boundary_scores(truth: np.ndarray, predicted: np.ndarray, times: np.ndarray) -> dict[str, float]:
    """Temporal distances and noise after the 5 s filter. `times` gives each sample's second."""
    filtered = filter_phases(predicted, times)
    return {**temporal_distances(truth, filtered, times), "noise": noise(truth, filtered)}
