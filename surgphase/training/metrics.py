"""torchmetrics classes over the pure functions of `surgphase.metrics`. Each update is one whole video."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchmetrics import MeanMetric, Metric
from torchmetrics.utilities import dim_zero_cat

from surgphase.labels import UNLABELLED
from surgphase.metrics import Evaluation, remaining_time_errors, score_videos
from surgphase.metrics.clock import minutes_left_by_clock


class _PerVideo(Metric):
    """Collects each video's true and predicted values, from every rank."""

    full_state_update = False
    is_differentiable = False
    values: list[Tensor]
    lengths: list[Tensor]

    def __init__(self) -> None:
        super().__init__()
        self.add_state("values", [], dist_reduce_fx="cat")
        self.add_state("lengths", [], dist_reduce_fx="cat")

    def _add(self, target: Tensor, preds: Tensor) -> None:
        # Flat and in the metric's own dtype, like the empty stand-in of a rank that had no video.
        self.values.append(torch.stack([target.to(self.dtype), preds.detach().to(self.dtype)]).flatten())
        self.lengths.append(self.values[-1].new_tensor([2 * len(target)]))

    def _videos(self) -> dict[str, np.ndarray]:
        videos = dim_zero_cat(self.values).cpu().split(dim_zero_cat(self.lengths).long().tolist())
        return {f"video {index}": video.view(2, -1).numpy() for index, video in enumerate(videos)}


class PhaseScores(_PerVideo):
    """Frame, segment and boundary scores, per video and then averaged.

    >>> scores = PhaseScores(["cut", "sew"], fps=1)
    >>> scores.update(torch.tensor([0, 1, 1, 1, 0]), torch.tensor([0, 0, 1, 1, -1]))
    >>> scores.compute()["accuracy"]
    tensor(75.)
    """

    def __init__(self, phases: Sequence[str], fps: float = 1.0) -> None:
        super().__init__()
        self.phases, self.fps = phases, fps

    def update(self, preds: Tensor, target: Tensor) -> None:
        """Add a video: predicted phases [T] or logits [T, phases], and true phases [T], -1 if unlabelled."""
        self._add(target, preds.argmax(dim=1) if preds.ndim == 2 else preds)

    def compute(self) -> dict[str, Tensor]:
        """`Evaluation.headline()`, in percent."""
        return {key: torch.tensor(value) for key, value in self._evaluation().headline().items()}

    def evaluation(self) -> Evaluation:
        """Everything else: the confusion matrix, per-phase scores, boundary measures and intervals."""
        with self.sync_context():
            return self._evaluation()

    def _evaluation(self) -> Evaluation:
        videos = {name: tuple(values.astype(np.int64)) for name, values in self._videos().items()}
        return score_videos(videos, self.phases, self.fps)


class RemainingTimeErrors(_PerVideo):
    """Mean absolute errors in minutes, each beside that of the clock-only baseline (`clock_...`).

    Args:
        durations: Seconds of each training video, which are all that the baseline knows.
        fps: Samples per second.
        unit: Minutes per unit of the values given to `update`.
    """

    def __init__(self, durations: Sequence[float], fps: float = 1.0, unit: float = 1.0) -> None:
        super().__init__()
        self.durations, self.fps, self.unit = durations, fps, unit

    def update(self, preds: Tensor, target: Tensor) -> None:
        """Add a video: predicted and true time left, one value per sample."""
        self._add(target.flatten() * self.unit, preds.flatten().clamp(min=0) * self.unit)

    def compute(self) -> dict[str, Tensor]:
        by_model = {name: (true, predicted) for name, (true, predicted) in self._videos().items()}
        by_clock = {
            name: (true, minutes_left_by_clock(np.arange(len(true)) / self.fps, self.durations))
            for name, (true, _) in by_model.items()
        }
        return {
            prefix + key: torch.tensor(error)
            for prefix, videos in (("", by_model), ("clock_", by_clock))
            for key, error in remaining_time_errors(videos, self.fps).items()
        }


class SkillAccuracy(MeanMetric):
    """The percentage of videos whose logits, averaged over time, give the right level."""

    def update(self, preds: Tensor, target: Tensor) -> None:  # type: ignore[override]
        """Add a video: logits [T, levels], and its level [T], -1 if unknown."""
        super().update(100.0 * (preds.mean(dim=0).argmax() == target[0]), weight=target[0] != UNLABELLED)

    def compute(self) -> dict[str, Tensor]:  # type: ignore[override]
        return {"skill_accuracy": super().compute()} if self.weight else {}
