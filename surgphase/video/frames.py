"""Preprocessed samples of one source, straight from the decoder or through the cache."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from surgphase.video.batches import FrameBatch
from surgphase.video.cache import BLOCK, CacheEntry, DamagedBlock, FrameCache
from surgphase.video.preprocess import Preprocess
from surgphase.video.source import SourceLike, as_source
from surgphase.video.video import Indices, Video, checked_indices, group_rows, open_video

if TYPE_CHECKING:
    import torch


class Frames(Protocol):
    """A source's samples, ready for a network. Made by `open_frames`."""

    @property
    def duration(self) -> float:
        """Seconds of footage."""

    @property
    def min_job_size(self) -> int:
        """The fewest samples that are worth a job of their own on a worker thread."""

    def __len__(self) -> int: ...

    def read(self, indices: Indices) -> Any:
        """Samples in any order, as uint8 [T, size, size, 3]: numpy, or a tensor if they stay on the GPU."""

    def split_indices(self, indices: np.ndarray) -> list[np.ndarray]:
        """Group the rows of `indices` into segments that different threads can read independently."""

    def read_segment(self, indices: np.ndarray) -> FrameBatch:
        """Read the samples of one segment on this thread."""

    def close(self) -> None:
        """Close any decoder. A later read opens it again."""


class StreamedFrames:
    """Decodes on every read."""

    min_job_size = 1

    def __init__(self, video: Video, preprocess: Preprocess) -> None:
        self._video, self._preprocess = video, preprocess
        self.duration = video.duration

    def __len__(self) -> int:
        return len(self._video)

    def read(self, indices: Indices) -> Any:
        size = self._preprocess.size
        return self._video.read_with(self._preprocess, indices, size, size)

    def split_indices(self, indices: np.ndarray) -> list[np.ndarray]:
        return self._video.split_indices(indices)

    def read_segment(self, indices: np.ndarray) -> FrameBatch:
        return self._video.read_segment(indices, self._preprocess)

    def close(self) -> None:
        self._video.close()


class CachedFrames:
    """Always returns stored frames, storing first those that are missing or damaged."""

    min_job_size = BLOCK

    def __init__(self, entry: CacheEntry, size: int) -> None:
        self._entry, self._size = entry, size
        self.duration = entry.duration

    def __len__(self) -> int:
        return self._entry.count

    def read(self, indices: Indices) -> np.ndarray:
        samples = checked_indices(indices, len(self)).tolist()
        batch = np.empty((len(samples), self._size, self._size, 3), np.uint8)
        targets = defaultdict(list)
        for sample, target in zip(samples, batch, strict=True):
            targets[sample // BLOCK].append((sample, target))
        lacking = []
        for block in sorted(targets):
            try:
                self._entry.read(block, targets[block])
            except DamagedBlock:
                lacking.append(block)
        if lacking:
            for _ in self._entry.fill(lacking, thread_count=0):
                pass
            for block in lacking:
                self._entry.read(block, targets[block])
        return batch

    def split_indices(self, indices: np.ndarray) -> list[np.ndarray]:
        return [rows for _, rows in group_rows(indices // BLOCK)]

    read_segment = read

    def close(self) -> None:
        """Nothing stays open between reads."""


def open_frames(
    source: SourceLike,
    fps: float,
    preprocess: Preprocess,
    *,
    cache: FrameCache | None,
    decoder: str = "auto",
    device: str | torch.device = "cpu",
    allow_truncated: bool = False,
) -> Frames:
    """Open a source for a network. The arguments are those of `open_video`; `cache=None` stores nothing."""
    if cache is None:
        video = open_video(source, fps, decoder, device=device, allow_truncated=allow_truncated)
        return StreamedFrames(video, preprocess)
    entry = CacheEntry(cache, as_source(source), fps, preprocess, decoder, allow_truncated, str(device))
    return CachedFrames(entry, preprocess.size)
