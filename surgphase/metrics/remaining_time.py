"""Errors of predicted remaining time."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from surgphase.errors import InputError


def remaining_time_errors(videos: Mapping[str, tuple[ArrayLike, ArrayLike]], fps: float) -> dict[str, float]:
    """Mean absolute error in minutes, per video and then over videos.

    Args:
        videos: Each video's true and predicted minutes left, one value a sample.
        fps: Samples a second.

    Returns:
        `mae`, `mae_last_5_minutes`, and `mae_quartile_1` (the shortest videos) to `mae_quartile_4`.
        With fewer than four videos, the quartiles that hold none are left out.

    >>> remaining_time_errors({"a": ([8, 6, 4, 2], [4, 4, 4, 4])}, fps=1 / 120)
    {'mae': 2.0, 'mae_last_5_minutes': 1.0, 'mae_quartile_3': 2.0}
    """
    if not videos:
        raise InputError("there are no videos to score.")
    errors = sorted((_errors(name, *videos[name]) for name in sorted(videos)), key=len)
    last_samples = max(1, int(5 * 60 * fps + 1e-6))
    overall = np.array([error.mean() for error in errors])
    # Not `mean`, which would hide a model whose output has become NaN.
    scores = {
        "mae": float(overall.mean()),
        "mae_last_5_minutes": float(np.mean([error[-last_samples:].mean() for error in errors])),
    }
    quartiles = (4 * (np.arange(len(errors)) + 0.5) / len(errors)).astype(int)
    return scores | {
        f"mae_quartile_{q + 1}": float(overall[quartiles == q].mean()) for q in np.unique(quartiles)
    }


def _errors(name: str, true_minutes: ArrayLike, predicted_minutes: ArrayLike) -> np.ndarray:
    true, predicted = np.asarray(true_minutes, dtype=float), np.asarray(predicted_minutes, dtype=float)
    if true.ndim != 1 or true.shape != predicted.shape or not true.size:
        raise InputError(
            f"{name}: true minutes have shape {true.shape} and predicted minutes {predicted.shape}. "
            "Give one value a sample on both sides."
        )
    return np.abs(predicted - true)
