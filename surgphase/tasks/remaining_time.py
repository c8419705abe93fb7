"""Learning without labels from how much of an operation is done, and how much is left.

A video's duration enters the targets only. The network's inputs are frames and elapsed time.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torchmetrics import Metric

from surgphase.data.dataset import Targets
from surgphase.models import ModelCard, Outputs
from surgphase.models.network import TimeInputs
from surgphase.recordings import Recording
from surgphase.tasks.base import FrameTask, SequenceTask
from surgphase.training import RemainingTimeErrors

HEADS = {"rsd": 1, "progress": 1}


def targets(recording: Recording, fps: float, unit: float) -> Targets:
    """Each sample's time left, in units of `unit` minutes, and the share of the video that is done."""
    times = torch.from_numpy(recording.times(fps))[:, None]
    return {"rsd": (recording.duration - times) / 60 / unit, "progress": times / recording.duration}


def frame_losses(outputs: Outputs, targets: Targets) -> Tensor:
    """smoothL1(rsd − time left) + smoothL1(sigmoid(progress) − share done)."""
    return _smooth_l1(outputs["rsd"], targets["rsd"]) + _smooth_l1(
        outputs["progress"].sigmoid(), targets["progress"]
    )


def create_metrics(card: ModelCard) -> dict[str, Metric]:
    """The errors of the remaining-time head, if the model has one."""
    if "rsd" not in card.architecture.heads:
        return {}
    return {"rsd": RemainingTimeErrors(card.durations, card.fps, card.rsd_unit)}


def _smooth_l1(predicted: Tensor, true: Tensor) -> Tensor:
    return F.smooth_l1_loss(predicted, true, reduction="none")[:, 0]


class Progress(FrameTask):
    """Tell from one frame what share of the operation is done. Its head is the part `frame_progress`."""

    heads = {"frame_progress": 1}
    needs_labels = False

    def targets(self, recording: Recording) -> Targets:
        return targets(recording, self.fps, self.rsd_unit)

    def frame_losses(self, outputs: Outputs, targets: Targets) -> Tensor:
        return _smooth_l1(outputs["frame_progress"].sigmoid(), targets["progress"])


class RemainingDuration(SequenceTask):
    """Predict the minutes left and the progress, from the video so far.

    The RSDNet variant is `time_inputs="heads"` with `frozen_stages="all"`.

    Args:
        time_inputs: "temporal" gives the temporal model the elapsed minutes and the progress estimated
            from the frame. "heads" gives only the heads the elapsed minutes, as RSDNet does.
        rsd_unit: Minutes per unit of the remaining-time head. 5 suits operations of about 40 minutes.
    """

    heads = HEADS
    needs_labels = False
    default_monitor = "mae"

    def __init__(
        self, time_inputs: TimeInputs = "temporal", rsd_unit: float = ModelCard.rsd_unit, **kwargs: Any
    ) -> None:
        super().__init__(time_inputs=time_inputs, **kwargs)
        self.rsd_unit = rsd_unit
        self.fixed_features = self.frozen_stages == "all"

    def targets(self, recording: Recording) -> Targets:
        return targets(recording, self.fps, self.rsd_unit)

    def frame_losses(self, outputs: Outputs, targets: Targets) -> Tensor:
        return frame_losses(outputs, targets)

    def create_metrics(self) -> dict[str, Metric]:
        return create_metrics(self.card)
