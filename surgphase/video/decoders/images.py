"""Reading the image files of a frame directory."""

from collections.abc import Iterator

import numpy as np

from surgphase.video.folder import FolderIndex, read_picture


class ImageReader:
    """Reads a frame directory with Pillow."""

    def __init__(self, index: FolderIndex) -> None:
        self._index = index

    def read(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        return (read_picture(self._index.picture(frame))[None] for frame in frames)

    def close(self) -> None:
        """No file stays open."""
