"""YUV to RGB conversion for frames on a GPU, with the matrix and range that the file declares."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from av import VideoCodecContext
    from torch import Tensor

# The matrix_coefficients values of ITU-T H.273. FFmpeg converts untagged video with BT.601.
BT709, UNSPECIFIED, BT470BG, SMPTE170M = 1, 2, 5, 6
_BT601_LUMA_WEIGHTS = (0.299, 0.114)
_LUMA_WEIGHTS = {
    BT709: (0.2126, 0.0722),
    UNSPECIFIED: _BT601_LUMA_WEIGHTS,
    BT470BG: _BT601_LUMA_WEIGHTS,
    SMPTE170M: _BT601_LUMA_WEIGHTS,
}
SUPPORTED_COLORSPACES = frozenset(_LUMA_WEIGHTS)
_FULL_RANGE = 2


def compute_yuv_to_rgb_matrix(colorspace: int, is_full_range: bool) -> np.ndarray:
    """Return the affine 4×4 matrix from 8-bit (Y, Cb, Cr, 1) to (R, G, B, 1)."""
    red, blue = _LUMA_WEIGHTS[colorspace]
    green = 1 - red - blue
    from_cb = np.array([0, -blue / green, 1]) * 2 * (1 - blue)
    from_cr = np.array([1, -red / green, 0]) * 2 * (1 - red)
    scales = (1, 1, 1) if is_full_range else (255 / 219, 255 / 224, 255 / 224)
    offsets = (0 if is_full_range else 16, 128, 128)
    matrix = np.eye(4)
    matrix[:3, :3] = np.column_stack([np.ones(3), from_cb, from_cr]) * scales
    matrix[:3, 3] = -matrix[:3, :3] @ offsets
    return matrix


def get_yuv_to_rgb_matrix(codec: VideoCodecContext) -> np.ndarray:
    """Return `compute_yuv_to_rgb_matrix` for the colour tags of a stream."""
    return compute_yuv_to_rgb_matrix(codec.colorspace, codec.color_range == _FULL_RANGE)


def apply_colour_matrix(frames: Tensor, matrix: np.ndarray) -> Tensor:
    """Apply an affine 4×4 matrix to the pixels of uint8 [N, H, W, 3]."""
    import torch

    weights = torch.from_numpy(matrix[:3]).float().to(frames.device, non_blocking=True)
    result = weights[:, 3]
    for channel in range(3):
        result = torch.addcmul(result, frames[..., channel, None], weights[:, channel])
    return result.round_().clamp_(0, 255).byte()


def convert_nv12_to_rgb(surfaces: Tensor, matrix: np.ndarray) -> Tensor:
    """Convert NV12 [N, 3H/2, W] to RGB [N, H, W, 3]. Chroma samples are repeated, as in FFmpeg."""
    count, row_count, width = surfaces.shape
    height = row_count * 2 // 3
    yuv = surfaces.new_empty(count, height // 2, 2, width // 2, 2, 3)
    yuv[..., 0] = surfaces[:, :height].reshape(count, height // 2, 2, width // 2, 2)
    yuv[..., 1:] = surfaces[:, height:].reshape(count, height // 2, 1, width // 2, 1, 2)
    return apply_colour_matrix(yuv.view(count, height, width, 3), matrix)
