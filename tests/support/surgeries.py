"""Tiny operations for tests, and the settings that train on them in a moment."""

import zlib

import numpy as np
from lightning.pytorch import Trainer

from surgphase.labels import Labels, Segment, write_labels
from surgphase.recordings import SplitOptions
from surgphase.video import write_video

TINY = ["--model.backbone=small_cnn", "--model.weights=null", "--model.image_size=32"]
TINY_TASK = {"backbone": "small_cnn", "weights": None, "image_size": 32}
COLOURS = {"a": (200, 60, 60), "b": (60, 200, 60), "c": (60, 60, 200), ".": (120, 120, 120)}


def write_operation(root, name, phases_per_second, labelled=True):
    """Write a video with a letter's colour each second, under noise, and its labels. "." is unlabelled."""
    rng = np.random.default_rng(zlib.crc32(name.encode()))
    frames = (
        (COLOURS[phase] + rng.integers(-50, 50, (8, 8, 3))).repeat(4, 0).repeat(4, 1).astype(np.uint8)
        for phase in phases_per_second
    )
    write_video(root / f"{name}.mp4", frames, fps=1)
    if labelled:
        segments = [Segment(t, t + 1, phase) for t, phase in enumerate(phases_per_second) if phase != "."]
        write_labels(Labels(segments), root / f"{name}.csv")


def write_operations(root, count, labelled=True, prefix="case"):
    """Operations of different lengths, each with the phases a, b and c."""
    for index in range(count):
        phases = "a" * (2 + index % 3) + "b" * (3 + index) + "c" * 3
        write_operation(root, f"{prefix}{index}", phases, labelled)
    return root


def split(train, val=(), test=()):
    return SplitOptions(train=list(train), val=list(val), test=list(test))


def quiet_trainer(folder=None, **settings):
    """A CPU Trainer that prints nothing, and keeps checkpoints only if it has a folder."""
    defaults = {"accelerator": "cpu", "max_epochs": 1, "logger": False, "num_sanity_val_steps": 0}
    return Trainer(
        default_root_dir=folder,
        enable_checkpointing=folder is not None,
        enable_progress_bar=False,
        enable_model_summary=False,
        **defaults | settings,
    )
