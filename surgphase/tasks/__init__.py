"""One short LightningModule for each method."""

from surgphase.tasks.base import FrameTask, SequenceTask
from surgphase.tasks.gestures import SDNet
from surgphase.tasks.phases import EndoLSTM, EndoN2N, FramePhase
from surgphase.tasks.remaining_time import Progress, RemainingDuration
from surgphase.tasks.temporal_order import TemporalOrder

__all__ = [
    "EndoLSTM",
    "EndoN2N",
    "FramePhase",
    "FrameTask",
    "Progress",
    "RemainingDuration",
    "SDNet",
    "SequenceTask",
    "TemporalOrder",
]
