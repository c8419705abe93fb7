"""Two models on the same videos."""

from typing import Any

import numpy as np

from surgphase.errors import InputError
from surgphase.metrics.evaluation import Evaluation
from surgphase.metrics.statistics import bootstrap_interval, mean, plain, sign_flip_test


def compare(first: Evaluation, second: Evaluation, seed: int = 0) -> dict[str, dict[str, Any]]:
    """Pair two evaluations video by video.

    Returns:
        For each score: both means, the mean `difference` (first − second), its 95% bootstrap
        `interval`, the sign-flip test's `p_value`, and in how many videos the first is `higher`
        and `lower`. A video whose score is undefined on either side is left out of that score.
    """
    _check_paired(first, second)
    others = [second.videos[name].scores for name in first.videos]
    comparison = {}
    for key, values in first.per_video().items():
        other_values = np.array([scores[key] for scores in others])
        differences = values - other_values
        paired = ~np.isnan(differences)
        comparison[key] = {
            "first": mean(values[paired]),
            "second": mean(other_values[paired]),
            "difference": mean(differences),
            "interval": bootstrap_interval(differences, seed),
            "p_value": sign_flip_test(differences, seed),
            "higher": np.sum(differences > 1e-9),
            "lower": np.sum(differences < -1e-9),
        }
    return plain(comparison)


def _check_paired(first: Evaluation, second: Evaluation) -> None:
    if unpaired := sorted(first.videos.keys() ^ second.videos.keys()):
        raise InputError(
            f"only one of the two evaluations holds {unpaired[0]}. Score both on the same videos."
        )
    if first.fps != second.fps:
        raise InputError(
            f"the evaluations are at {first.fps:g} and {second.fps:g} fps. Score both at one rate."
        )
    for name in first.videos:
        if not np.array_equal(_true_names(first, name), _true_names(second, name)):
            raise InputError(
                f"{name} has different labels in the two evaluations. Score both on the same labels."
            )


def _true_names(evaluation: Evaluation, video: str) -> np.ndarray:
    return np.array(evaluation.phases, dtype=object)[evaluation.videos[video].labelled()[0]]
