"""Scores that count samples. Inputs hold labelled samples only; results are percentages."""

import numpy as np

from surgphase.metrics.statistics import mean, ratio

PHASE_SCORES = ("precision", "recall", "jaccard")


def confusion_matrix(truth: np.ndarray, predicted: np.ndarray, phase_count: int) -> np.ndarray:
    """Count samples by true phase (rows) and predicted phase (columns).

    >>> confusion_matrix(np.array([0, 0, 1]), np.array([0, 1, 1]), 2).tolist()
    [[1, 1], [0, 1]]
    """
    cells = np.bincount(truth * phase_count + predicted, minlength=phase_count**2)
    return cells.reshape(phase_count, phase_count)


def phase_scores(confusion: np.ndarray) -> dict[str, np.ndarray]:
    """Precision, recall, Jaccard index and F1 of each phase; NaN where one is 0/0."""
    hits, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    return {
        "precision": 100 * ratio(hits, predicted),
        "recall": 100 * ratio(hits, true),
        "jaccard": 100 * ratio(hits, true + predicted - hits),
        "f1": 100 * ratio(2 * hits, true + predicted),
    }


def frame_scores(confusion: np.ndarray) -> dict[str, float]:
    """One video's accuracy, and its precision, recall, Jaccard index and F1 over phases.

    `f1` is the harmonic mean of the mean precision and the mean recall. `f1_mean_of_phases`
    is the mean of each phase's own F1.

    >>> scores = frame_scores(np.array([[1, 1], [0, 2]]))
    >>> scores["accuracy"], scores["recall"], round(scores["f1"], 1)
    (75.0, 75.0, 78.9)
    """
    means = {key: mean(values) for key, values in phase_scores(confusion).items()}
    precision, recall = means["precision"], means["recall"]
    return {
        "accuracy": float(100 * confusion.trace() / confusion.sum()),
        **{key: means[key] for key in PHASE_SCORES},
        "f1": 2 * precision * recall / (precision + recall) if precision + recall else 0.0,
        "f1_mean_of_phases": means["f1"],
    }


def present_phase_scores(confusion: np.ndarray) -> dict[str, float]:
    """Precision, recall and Jaccard index over only the phases that the video's labels hold."""
    scores, present = phase_scores(confusion), confusion.any(axis=1)
    return {key: mean(scores[key][present]) for key in PHASE_SCORES}
