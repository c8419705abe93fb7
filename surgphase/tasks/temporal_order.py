"""Learning without labels which of two frames comes first (TempCon)."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from torchmetrics import MeanMetric, Metric

from surgphase.data import PairSampler
from surgphase.data.dataset import Targets
from surgphase.models import Outputs
from surgphase.recordings import Recording
from surgphase.tasks.base import FrameTask

_SCORED_PAIRS = 2000


def _pair_logits(outputs: Tensor) -> Tensor:
    """One linear layer on two frames' joined features is the sum of its halves on each frame."""
    return outputs[0::2, :2] + outputs[1::2, 2:]


def _earlier(samples: Tensor) -> Tensor:
    return (samples[1::2] < samples[0::2]).long()


class _PairAccuracy(MeanMetric):
    def update(self, outputs: Tensor, samples: Tensor) -> None:  # type: ignore[override]
        super().update(100 * (_pair_logits(outputs).argmax(dim=1) == _earlier(samples)).float().mean())

    def compute(self) -> dict[str, Tensor]:  # type: ignore[override]
        return {"order_accuracy": super().compute()}


class TemporalOrder(FrameTask):
    """A Siamese backbone says which of two frames of one video is the earlier.

    Args:
        batch_size: Pairs in an update, on each rank.
        pairs_per_video: Pairs drawn from each video in an epoch.
    """

    heads = {"order": 4}
    needs_labels = False

    def __init__(self, batch_size: int = 32, pairs_per_video: int = 1000, **kwargs: Any) -> None:
        super().__init__(batch_size=batch_size, **kwargs)
        self.sampler = PairSampler(batch_size, pairs_per_video)

    def targets(self, recording: Recording) -> Targets:
        return {"order": torch.arange(len(recording.times(self.fps)))}

    def frame_losses(self, outputs: Outputs, targets: Targets) -> Tensor:
        losses = F.cross_entropy(_pair_logits(outputs["order"]), _earlier(targets["order"]), reduction="none")
        return losses.repeat_interleave(2)

    def create_metrics(self) -> dict[str, Metric]:
        return {"order": _PairAccuracy()}

    def score_video(self, outputs: Outputs, targets: Targets) -> None:
        """Score the same random pairs every time."""
        samples = np.ones(len(targets["order"]), dtype=bool)
        for (picks,) in PairSampler(_SCORED_PAIRS, _SCORED_PAIRS).plan([samples], ranks=1, rng=None)[0]:
            rows = picks[:, 1]
            super().score_video({"order": outputs["order"][rows]}, {"order": targets["order"][rows]})
