"""From decoded pictures to the square frames that a network sees."""

from dataclasses import dataclass
from typing import Any

from surgphase.errors import InputError
from surgphase.video.margin import find_margins
from surgphase.video.pictures import resize_frames

_MAX_SIZE = 4096


@dataclass(frozen=True)
class Preprocess:
    """Crop and resize. Each frame depends on itself alone, so live use matches training.

    Args:
        size: The side of the square output, in pixels.
        crop_margin: Remove the black margin around the endoscope's picture first.
    """

    size: int = 224
    crop_margin: bool = True

    def __post_init__(self) -> None:
        if not 1 <= self.size <= _MAX_SIZE:
            raise InputError(f"the frame size is {self.size}. Give a size from 1 to {_MAX_SIZE} pixels.")

    def __call__(self, frames: Any) -> Any:
        """Turn uint8 [T, H, W, 3] into uint8 [T, size, size, 3]. Tensors stay on their device."""
        if frames.ndim != 4 or frames.shape[3] != 3 or not str(frames.dtype).endswith("uint8"):
            raise InputError(
                f"frames are {frames.dtype} {list(frames.shape)}. Give uint8 RGB of shape [T, H, W, 3]."
            )
        margins = find_margins(frames) if self.crop_margin else None
        return resize_frames(frames, self.size, self.size, margins)

    def process_frame(self, frame: Any) -> Any:
        """Turn one uint8 [H, W, 3] into uint8 [size, size, 3]."""
        return self(frame[None])[0]
