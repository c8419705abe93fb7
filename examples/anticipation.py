"""A new task on the same loop: python examples/anticipation.py ROOT"""

import sys

import numpy as np
import torch
from lightning.pytorch import Trainer
from torch import Tensor
from torch.nn import functional as F

from surgphase.data import PhaseDataModule
from surgphase.recordings import Recording
from surgphase.tasks import SequenceTask


class Anticipation(SequenceTask):
    """Predict the minutes until the next phase starts, or the operation ends, up to five."""

    heads = {"minutes": 1}

    def targets(self, recording: Recording) -> dict[str, Tensor]:
        times = recording.times(self.fps)
        starts = np.array([*(segment.start for segment in recording.labels or ()), recording.duration])
        seconds = starts[np.searchsorted(starts, times, side="right")] - times
        return {"minutes": torch.from_numpy(seconds / 60).clamp(max=5)}

    def frame_losses(self, outputs: dict[str, Tensor], targets: dict[str, Tensor]) -> Tensor:
        return F.smooth_l1_loss(outputs["minutes"][:, 0], targets["minutes"], reduction="none")


if __name__ == "__main__":
    Trainer(max_epochs=2).fit(Anticipation(backbone="small_cnn", weights=None), PhaseDataModule(sys.argv[1]))
