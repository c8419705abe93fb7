"""Finding the black margin around an endoscope's picture, from one frame alone."""

import sys
from typing import Any

import numpy as np

from surgphase.video.batches import FrameBatch

# A margin is flat and near black: no brighter than this, and within the tolerance of its darkest line.
_BLACK = 24
_TOLERANCE = 6
# Lines are averaged in threes against noise, and the brightest of these groups counts.
_GROUPS, _LINES_IN_GROUP = 12, 3
# A circle is widest in the middle, and recorders put their text in the corners.
_BAND = (0.3, 0.7)
_LEAST_WIDTH_PER_HEIGHT, _MOST_TOP_PER_HEIGHT = 0.9, 0.15

MARGIN_SETTINGS = {
    "band": _BAND,
    "groups": _GROUPS,
    "lines_in_group": _LINES_IN_GROUP,
    "black": _BLACK,
    "tolerance": _TOLERANCE,
    "least_width_per_height": _LEAST_WIDTH_PER_HEIGHT,
    "most_top_per_height": _MOST_TOP_PER_HEIGHT,
}
"""What another program needs to crop alike. An exported model carries it."""


def find_margins(frames: FrameBatch) -> Any:
    """Return [N, 2] on the frames' device: the black rows and columns that both sides of each frame have.

    Opposite sides lose the same amount, so a shadow on one side does not move the crop. A dark scene
    cannot shrink it below what an endoscope's circle or a letterboxed picture would fill.
    """
    # The functions below have the same signatures in both libraries.
    library: Any = np if isinstance(frames, np.ndarray) else sys.modules["torch"]
    height, width = frames.shape[1:3]
    max_top = int(_MOST_TOP_PER_HEIGHT * height)
    max_side = max(0, width - int(_LEAST_WIDTH_PER_HEIGHT * height)) // 2
    top = _count_black_columns(frames.swapaxes(1, 2), library).clip(max=max_top)
    side = _count_black_columns(frames, library).clip(max=max_side)
    return library.stack([top, side], 1)


def _count_black_columns(frames: Any, library: Any) -> Any:
    count, height, width, _ = frames.shape
    lines = np.linspace(_BAND[0] * height, _BAND[1] * height, _GROUPS * _LINES_IN_GROUP).astype(int)
    if library is not np:
        lines = library.from_numpy(lines).to(frames.device, non_blocking=True)
    groups = frames[:, lines].reshape(count, _GROUPS, _LINES_IN_GROUP, width, 3)
    sums = library.amax(groups.sum(2, dtype=library.int16), 1)
    sums = library.maximum(library.maximum(sums[..., 0], sums[..., 1]), sums[..., 2])
    brightness = library.asarray(sums, dtype=library.float64) / _LINES_IN_GROUP
    threshold = (library.amin(brightness, 1)[:, None] + _TOLERANCE).clip(max=_BLACK)
    is_lit = library.where(brightness > threshold, 1, 0)
    return library.minimum(is_lit.argmax(1), library.flip(is_lit, (1,)).argmax(1))
