"""Weights & Biases runs that hold metrics and settings, and nothing that could name a patient."""

from surgphase.training.tracking.logger import PrivateWandbLogger
from surgphase.training.tracking.runs import WandbOptions, log_summary

__all__ = ["PrivateWandbLogger", "WandbOptions", "log_summary"]
