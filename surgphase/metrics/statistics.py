"""Means, deviations and intervals over videos. NaN marks an undefined score, which is left out."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

_BATCHES, _BATCH_SIZE = 20, 500  # 10,000 resamples, drawn in batches to bound memory


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> np.ndarray:
    """Divide without warnings; 0/0 is NaN."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(np.asarray(numerator), np.asarray(denominator))


def column_means(rows: ArrayLike) -> np.ndarray:
    """Mean of the defined values along the first axis."""
    values = np.asarray(rows, dtype=float)
    return ratio(np.nansum(values, axis=0), np.sum(~np.isnan(values), axis=0))


def mean(values: ArrayLike) -> float:
    """Mean of the defined values; NaN if there are none."""
    return float(column_means(values))


def deviation(values: ArrayLike) -> float:
    """Sample standard deviation of the defined values; NaN if there are fewer than two."""
    defined = _defined(values)
    return float(defined.std(ddof=1)) if len(defined) > 1 else np.nan


def bootstrap_interval(values: ArrayLike, seed: int = 0) -> tuple[float, float]:
    """95% percentile interval of the mean; NaN if there are fewer than two values."""
    defined = _defined(values)
    if len(defined) < 2:
        return np.nan, np.nan
    random = np.random.default_rng(seed)
    means = [random.choice(defined, (_BATCH_SIZE, len(defined))).mean(axis=1) for _ in range(_BATCHES)]
    low, high = np.percentile(means, [2.5, 97.5])
    return float(low), float(high)


def sign_flip_test(differences: ArrayLike, seed: int = 0) -> float:
    """Two-sided p-value for paired differences: how often random signs give a mean as far from zero."""
    defined = _defined(differences)
    if len(defined) == 0:
        return np.nan
    random = np.random.default_rng(seed)
    sums = np.abs(
        [random.choice([-1.0, 1.0], (_BATCH_SIZE, len(defined))) @ defined for _ in range(_BATCHES)]
    )
    return float((np.sum(sums >= abs(defined.sum()) - 1e-9) + 1) / (sums.size + 1))


def plain(value: Any) -> Any:
    """Turn nested results into what strict JSON holds: lists for arrays and None for NaN."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _defined(values: ArrayLike) -> np.ndarray:
    # Sorted, so that a seeded result does not depend on the order of the videos.
    array = np.asarray(values, dtype=float)
    return np.sort(array[~np.isnan(array)])
