"""Deciding whether a run compiles its backbone, and for which micro-batch size.

Both depend on the run's settings and the device type alone, never on a timing, so a resumed run and all
ranks decide alike.
"""

from typing import Literal, NamedTuple

import numpy as np
import torch
from lightning.pytorch import Trainer

from surgphase.models.compilation import MIN_PADDED_FRACTION
from surgphase.models.encoder import FrameEncoder


class _DeviceProfile(NamedTuple):
    """Rough figures for training ConvNeXt on one kind of device.

    Attributes:
        values_per_second: Activation values in eager mode, per CPU thread or GPU multiprocessor.
        saved_fraction: The fraction of the eager time that compilation saves.
    """

    values_per_second: float
    saved_fraction: float


# By (device type, half precision). In float32 a CPU spends nearly all its time in the same convolutions.
_PROFILES = {
    ("cpu", False): _DeviceProfile(1e8, 0.02),
    ("cpu", True): _DeviceProfile(3e8, 0.2),
    ("cuda", False): _DeviceProfile(2e8, 0.1),
    ("cuda", True): _DeviceProfile(7e8, 0.3),
}
# About twice the time that compiling takes, because the estimate is rough.
_MIN_SAVED_SECONDS = 150
# The fixed cost of a backbone call, as a fraction of the largest micro-batch.
_CALL_OVERHEAD_FRACTION = 1 / 8


def plan_compilation(
    mode: Literal["auto"] | bool, trainer: Trainer, encoder: FrameEncoder, gradient_fraction: float
) -> int | None:
    """Return the micro-batch size to compile the backbone for, or None to stay eager.

    Args:
        mode: The task's `compile` setting.
        trainer: Fitting, with a surgphase `Loader`.
        encoder: Its backbone is in training mode.
        gradient_fraction: The task's `gradient_share`.
    """
    if mode is False or (mode == "auto" and encoder.device.type not in ("cpu", "cuda")):
        return None
    loader = trainer.train_dataloader
    assert loader is not None
    lengths, is_shuffled = map(np.array, zip(*loader.get_group_lengths(), strict=True))
    gradient_fractions = np.where(is_shuffled, 1, gradient_fraction) * (not encoder.backbone.frozen)
    gradient_lengths = np.round(lengths * gradient_fractions).astype(int)
    if mode == "auto":
        epoch_count = _count_updates(trainer) / len(loader)
        epoch_seconds = _estimate_saved_seconds(encoder, lengths.sum(), gradient_lengths.sum())
        if epoch_count * epoch_seconds / trainer.world_size < _MIN_SAVED_SECONDS:
            return None
    if encoder.backbone.mixes_frames:
        return int(np.bincount(lengths).argmax())
    call_lengths = np.concatenate([gradient_lengths, lengths - gradient_lengths])
    return select_batch_size(call_lengths, encoder.micro_batch_size)


def _estimate_saved_seconds(encoder: FrameEncoder, frame_count: int, gradient_frame_count: int) -> float:
    """Estimate what compilation saves on encoding frames and backpropagating some of them."""
    device, footprint = encoder.device, encoder.footprint
    if device.type == "cuda":
        processor_count = torch.cuda.get_device_properties(device).multi_processor_count
    else:
        processor_count = torch.get_num_threads()
    profile = _PROFILES[device.type, encoder.dtype is not None]
    # A backward pass costs twice as much as the forward pass of the same layers.
    value_count = (frame_count * footprint.computed + 2 * gradient_frame_count * footprint.kept) / 3
    return float(profile.saved_fraction * value_count / (profile.values_per_second * processor_count))


def select_batch_size(lengths: np.ndarray, max_size: int) -> int:
    """Return the micro-batch size up to `max_size` that encodes runs of `lengths` frames in the least time.

    >>> select_batch_size(np.array([500, 500, 500]), 128), select_batch_size(np.array([32, 32]), 128)
    (125, 32)
    """
    lengths, counts = np.unique(lengths, return_counts=True)
    sizes = np.arange(1, max_size + 1)[:, None]
    overhead = _CALL_OVERHEAD_FRACTION * max_size
    full_counts, remainders = np.divmod(lengths, sizes)
    remainder_costs = np.minimum(sizes + overhead, (remainders + overhead) / MIN_PADDED_FRACTION)
    costs = full_counts * (sizes + overhead) + np.where(remainders > 0, remainder_costs, 0)
    return int(sizes[(costs @ counts).argmin(), 0])


def _count_updates(trainer: Trainer) -> float:
    """Return the run's length in updates. `estimated_stepping_batches` would reload the data."""
    max_epochs = trainer.max_epochs if trainer.max_epochs and trainer.max_epochs > 0 else np.inf
    max_steps = trainer.max_steps if trainer.max_steps > 0 else np.inf
    return min(max_epochs * trainer.num_training_batches, max_steps)
