"""A source sampled at a fixed rate."""

from __future__ import annotations

import uuid
import weakref
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from surgphase.video.batches import DecodedSegment, FrameBatch, merge_segments
from surgphase.video.decoders.images import ImageReader
from surgphase.video.decoders.pool import IdlePool
from surgphase.video.decoders.registry import MAX_GPU_READER_COUNT, Part, Reader, ReaderOptions, get_decoder
from surgphase.video.decoders.selection import normalize_device, select_decoders
from surgphase.video.folder import FolderIndex
from surgphase.video.keyframes import get_segment_ids
from surgphase.video.pictures import resize_frames
from surgphase.video.source import Source, SourceLike, as_source
from surgphase.video.timeline import probe, sample_times, span_of
from surgphase.video.workers import get_core_count, get_default_worker_count, start_workers

if TYPE_CHECKING:
    import torch

Indices = Sequence[int] | np.ndarray
type Transform = Callable[[FrameBatch], FrameBatch]

READER_POOL: IdlePool[Reader] = IdlePool(max(16, get_core_count() + MAX_GPU_READER_COUNT))


class Video:
    """Full-size pictures, of which sample k is the one on screen at k / fps. Made by `open_video`.

    It may be shared between threads, pickled and used after a fork.

    Attributes:
        fps: Samples a second.
        duration: Seconds of footage.
        times: The second of each sample.
    """

    def __init__(
        self,
        source: Source,
        fps: float,
        decoder: str,
        device: str | torch.device = "cpu",
        allow_truncated: bool = False,
        allow_device_output: bool = True,
    ) -> None:
        self.timeline = probe(source, allow_truncated=allow_truncated)
        start, end = self.span = span_of(source, self.timeline)
        self.fps, self.duration = fps, end - start
        self.times = sample_times(self.duration, fps)
        self._device = normalize_device(device)
        self._decoder_settings = decoder, self._device, allow_device_output
        self._pool_key = uuid.uuid4()
        weakref.finalize(self, READER_POOL.discard, self._pool_key)
        self._select_decoders()

    @property
    def decoder(self) -> str:
        """The decoders in use, such as "pyav" or "pillow", joined by "+" if there are several."""
        names = {name for selection in self._selections for name in selection.names}
        return "+".join(sorted(names))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: int | slice | Indices) -> torch.Tensor:
        """Samples as uint8 [T, 3, H, W]; a single index gives [3, H, W]."""
        import torch

        chosen = range(len(self))[index] if isinstance(index, slice) else np.asarray(index)
        frames = torch.as_tensor(self.read(np.atleast_1d(chosen))).permute(0, 3, 1, 2)
        return frames if np.ndim(chosen) else frames[0]

    def read(self, indices: Indices) -> Any:
        """Samples as uint8 [T, H, W, 3]: a numpy array, or a CUDA tensor if they stay on the GPU.

        If the picture size changes along the way, later pictures are scaled to the size of the first.
        """
        height, width = self.timeline.parts[0].height, self.timeline.parts[0].width
        return self.read_with(partial(resize_frames, height=height, width=width), indices, height, width)

    def read_with(self, transform: Transform, indices: Indices, height: int, width: int) -> FrameBatch:
        """Decode samples on all cores. `transform` brings frames to `height` × `width` as they arrive."""
        indices = checked_indices(indices, len(self))
        segments = self.split_indices(indices)
        if not segments:
            return np.empty((0, height, width, 3), np.uint8)
        if len(segments) == 1:
            return merge_segments([(np.arange(len(indices)), self.read_segment(indices, transform, 0))])
        with start_workers(get_default_worker_count(self._device)) as workers:
            batches = workers.map(lambda rows: self.read_segment(indices[rows], transform), segments)
            return merge_segments(list(zip(segments, batches, strict=True)))

    def split_indices(self, indices: np.ndarray) -> list[np.ndarray]:
        """Group the rows of `indices` into segments that decode independently, in time order."""
        part_indices, frames = self.timeline.locate(self.span[0] + self.times[indices])
        segments = []
        for part_index, rows in group_rows(part_indices):
            segment_ids = get_segment_ids(self.timeline.parts[part_index], frames[rows])
            segments += [rows[segment_rows] for _, segment_rows in group_rows(segment_ids)]
        return segments

    def read_segment(self, indices: np.ndarray, transform: Transform, thread_count: int = 1) -> FrameBatch:
        """Decode one segment of `split_indices` on this thread, and `transform` each distinct frame once.

        Args:
            indices: The segment's sample indices, in any order.
            transform: Applied to each batch that the decoder returns.
            thread_count: The threads of a CPU decoder. 0 means one per core.
        """
        part_indices, frames = self.timeline.locate(self.span[0] + self.times[indices])
        part = self.timeline.parts[part_indices[0]]
        distinct_frames, rows = np.unique(frames, return_inverse=True)

        def decode(name: str, options: ReaderOptions) -> FrameBatch:
            open_reader = partial(_open_reader, part, name, options)
            batches: list[DecodedSegment] = []
            row_count = 0
            with READER_POOL.borrow(self._pool_key, (part, name, options), open_reader) as reader:
                for batch in reader.read(distinct_frames):
                    batches.append((np.arange(row_count, row_count + len(batch)), transform(batch)))
                    row_count += len(batch)
            merged = merge_segments(batches)
            return merged if np.array_equal(distinct_frames, frames) else merged[rows]

        return self._selections[part_indices[0]].run(decode, thread_count)

    def close(self) -> None:
        """Close the decoders now. A later read opens them again."""
        READER_POOL.discard(self._pool_key)

    def __getstate__(self) -> dict[str, Any]:
        # A selection holds a lock, and is valid only for this process's devices.
        return {name: value for name, value in vars(self).items() if name != "_selections"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._select_decoders()

    def _select_decoders(self) -> None:
        self._selections = [select_decoders(part, *self._decoder_settings) for part in self.timeline.parts]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def open_video(
    source: SourceLike,
    fps: float = 1.0,
    decoder: str = "auto",
    *,
    source_fps: float | None = None,
    device: str | torch.device = "cpu",
    allow_truncated: bool = False,
) -> Video:
    """Open a video file, a frame folder, or a list of them that follow each other.

    Args:
        source: The footage.
        fps: Samples a second.
        decoder: "pyav", "decord", "nvdec", or "auto" for the fastest that reads the file correctly.
        source_fps: The rate that a frame folder's numbers count in.
        device: A CUDA device to decode on. Frames stay on it with "nvdec" or a decord built with NVDEC.
        allow_truncated: Accept a file that ends well before its declared duration.
    """
    return Video(as_source(source, source_fps), fps, decoder, device, allow_truncated)


def checked_indices(indices: Indices, count: int) -> np.ndarray:
    """Sample indices as an array, with negative ones counted from the end."""
    indices = np.asarray(indices)
    if indices.ndim != 1 or (len(indices) and indices.dtype.kind not in "iu"):
        raise TypeError(f"sample indices must be a sequence of integers, not {indices.dtype} {indices.shape}")
    indices = indices.astype(np.int64)
    if len(outside := indices[(indices < -count) | (indices >= count)]):
        raise IndexError(f"sample {outside[0]} is outside a video of {count} samples")
    return np.where(indices < 0, indices + count, indices)


def group_rows(keys: np.ndarray) -> list[tuple[int, np.ndarray]]:
    """Return each distinct integer key, in ascending order, with the rows that have it."""
    order = np.argsort(keys, kind="stable")
    distinct_keys, starts = np.unique(keys[order], return_index=True)
    return list(zip(distinct_keys.tolist(), np.split(order, starts)[1:], strict=True))


def _open_reader(part: Part, decoder: str, options: ReaderOptions) -> Reader:
    return (
        ImageReader(part)
        if isinstance(part, FolderIndex)
        else get_decoder(decoder).open_reader(part, options)
    )
