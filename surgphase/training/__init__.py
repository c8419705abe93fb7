"""The training loop that every task shares, and what surrounds it."""

from surgphase.training.checkpoints import Checkpoints
from surgphase.training.metrics import PhaseScores, RemainingTimeErrors, SkillAccuracy
from surgphase.training.results import Results
from surgphase.training.schedules import CosineDecay, StepDecay
from surgphase.training.task import Task

__all__ = [
    "Checkpoints",
    "CosineDecay",
    "PhaseScores",
    "RemainingTimeErrors",
    "Results",
    "SkillAccuracy",
    "StepDecay",
    "Task",
]
