"""The few operations that differ between numpy pictures and pictures on a GPU."""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

import numpy as np

from surgphase.video.batches import FrameBatch

if TYPE_CHECKING:
    from torch import Tensor

Picture = Any
"""uint8 RGB [H, W, 3]: a numpy array or a torch tensor."""

# FFmpeg's scaler is vectorised, unlike Pillow's. Without the last two flags it halves the colour detail.
SWSCALE_FLAGS = ("BILINEAR", "FULL_CHR_H_INP", "FULL_CHR_H_INT")
# Bounds the float32 copy that resizing a tensor needs.
_MAX_FLOAT_PIXELS = 8 * 1920 * 1080


def to_numpy(picture: Picture) -> np.ndarray:
    """The picture in main memory."""
    return picture if isinstance(picture, np.ndarray) else picture.cpu().numpy()


def resize_frames(frames: FrameBatch, height: int, width: int, margins: Any = None) -> FrameBatch:
    """Crop and resize frames on their device. Arrays and tensors get the same antialiased bilinear filter.

    Args:
        frames: uint8 [N, H, W, 3].
        height: The output height.
        width: The output width.
        margins: Integers [N, 2] on the same device: the rows and the columns to remove from both sides of
            each frame.
    """
    if margins is None and frames.shape[1:3] == (height, width):
        return frames
    if not isinstance(frames, np.ndarray):
        return _resize_tensor(frames, height, width, margins)
    resized = np.empty((len(frames), height, width, 3), np.uint8)
    for row, frame in enumerate(frames):
        top, side = (0, 0) if margins is None else margins[row]
        cropped = frame[top : frame.shape[0] - top, side : frame.shape[1] - side]
        resized[row] = (
            cropped if cropped.shape[:2] == (height, width) else _resize_array(cropped, height, width)
        )
    return resized


def _resize_array(picture: np.ndarray, height: int, width: int) -> np.ndarray:
    from av import VideoFrame
    from av.video.reformatter import Interpolation

    method = reduce(or_, (Interpolation[flag] for flag in SWSCALE_FLAGS))
    # `from_ndarray` would copy a cropped picture twice.
    frame = VideoFrame(picture.shape[1], picture.shape[0], "rgb24")
    plane = frame.planes[0]
    np.ndarray(picture.shape, np.uint8, memoryview(plane), strides=(plane.line_size, 3, 1))[:] = picture
    return frame.reformat(width, height, interpolation=method, threads=1).to_ndarray()


def _resize_tensor(frames: Tensor, height: int, width: int, margins: Tensor | None) -> Tensor:
    """Crop and resize by two batched matrix products, so that no crop box is needed on the host."""
    import torch

    count, source_height, source_width, _ = frames.shape
    if margins is None:
        margins = frames.new_zeros(count, 2)
    resized = frames.new_empty(count, height, width, 3)
    batch_size = max(1, _MAX_FLOAT_PIXELS // (source_height * source_width))
    for start in range(0, count, batch_size):
        rows = slice(start, start + batch_size)
        vertical = _compute_filter_weights(margins[rows, 0], source_height, height)
        horizontal = _compute_filter_weights(margins[rows, 1], source_width, width)
        scaled = torch.einsum("nyh,nhwc->nywc", vertical, frames[rows].float())
        resized[rows] = torch.einsum("nxw,nywc->nyxc", horizontal, scaled).round()
    return resized


def _compute_filter_weights(margins: Tensor, source_length: int, length: int) -> Tensor:
    """Return triangle filters [N, length, source_length] that ignore `margins` pixels at both ends."""
    import torch

    margins = margins.float()[:, None, None]
    scale = (source_length - 2 * margins) / length
    source_centres = torch.arange(source_length, device=margins.device) + 0.5
    centres = margins + scale * (torch.arange(length, device=margins.device)[:, None] + 0.5)
    weights = (1 - (source_centres - centres).abs() / scale.clamp(min=1)).clamp(min=0)
    weights *= (source_centres > margins) & (source_centres < source_length - margins)
    return weights / weights.sum(dim=2, keepdim=True)
