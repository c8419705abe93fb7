"""From scores per video to scores of a test set."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from surgphase.metrics.frames import PHASE_SCORES
from surgphase.metrics.statistics import column_means, deviation, mean


def columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, np.ndarray]:
    """Turn one dict a video into one array a key."""
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


def means_and_deviations(scores: Mapping[str, ArrayLike]) -> dict[str, float]:
    """Each score's mean over videos, and its sample deviation as `<key>_std`."""
    summary: dict[str, float] = {}
    for key, values in scores.items():
        summary |= {key: mean(values), f"{key}_std": deviation(values)}
    return summary


def phase_summary(scores: Mapping[str, np.ndarray]) -> dict[str, dict[str, Any]]:
    """Average [videos, phases] scores over videos (`per_phase`), then over phases (`phases_first`)."""
    per_phase: dict[str, Any] = {}
    for key, values in scores.items():
        per_phase |= {key: column_means(values), f"{key}_std": [deviation(phase) for phase in values.T]}
    phases_first: dict[str, float] = {}
    for key in PHASE_SCORES:
        phases_first |= {key: mean(per_phase[key]), f"{key}_std": spread_within(per_phase[f"{key}_std"])}
    return {"per_phase": per_phase, "phases_first": phases_first}


def spread_within(deviations: ArrayLike) -> float:
    """The spread within phases: the root mean square of their deviations over videos."""
    return float(np.sqrt(mean(np.square(np.asarray(deviations)))))
