"""Standing decoded frames upright, which PyAV does not do."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from av import VideoFrame
    from av.video.reformatter import VideoReformatter


def orientation_of(frame: VideoFrame) -> tuple[int, bool]:
    """The quarter turns anticlockwise that stand a frame upright, and whether to mirror it then."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 0, False
    a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
    mirrored = a * d - b * c < 0
    return round(np.arctan2(-b, -a if mirrored else a) / (np.pi / 2)) % 4, mirrored


def upright(frame: VideoFrame, reformatter: VideoReformatter, turns: int, mirrored: bool) -> np.ndarray:
    """The frame as uint8 RGB [H, W, 3], turned and mirrored as `orientation_of` says."""
    picture = np.rot90(reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray(), turns)
    return picture[:, ::-1] if mirrored else picture
