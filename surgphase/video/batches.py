"""Batches of frames, in host memory or on a GPU."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import torch

type FrameBatch = np.ndarray | torch.Tensor
"""uint8 RGB [N, H, W, 3]. It is a tensor only if the frames were decoded on a GPU, or given as one."""

type DecodedSegment = tuple[np.ndarray, FrameBatch]
"""Frames, and the rows that they have in a larger batch."""


def merge_segments(segments: Sequence[DecodedSegment]) -> FrameBatch:
    """Assemble segments whose rows together cover a batch. It is on the GPU if any segment is."""
    first_rows, first_frames = segments[0]
    row_count = sum(len(rows) for rows, _ in segments)
    shape: Any = (row_count, *first_frames.shape[1:])
    tensors = [frames for _, frames in segments if not isinstance(frames, np.ndarray)]
    if tensors:
        return _merge_tensors(segments, tensors[0].new_empty(shape))
    if np.array_equal(first_rows, np.arange(row_count)):
        return np.ascontiguousarray(first_frames)
    return merge_arrays(segments, np.empty_like(first_frames, shape=shape, order="C"))


def merge_arrays(segments: Sequence[DecodedSegment], output: np.ndarray) -> np.ndarray:
    """Copy segments in host memory into their rows of `output`."""
    for rows, frames in segments:
        output[rows] = frames
    return output


@cache
def get_side_stream(device: str) -> torch.cuda.Stream:
    """Return the CUDA stream on which worker threads prepare frames, concurrently with the network."""
    import torch

    return torch.cuda.Stream(device, priority=-1)


@contextmanager
def use_side_stream(device: str) -> Iterator[None]:
    """Run CUDA work on the side stream, and block this thread at the end until the work is complete."""
    import torch

    stream = get_side_stream(device)
    # A new thread's device is 0, on which leaving the stream alone would create a CUDA context.
    with torch.cuda.device(device), torch.cuda.stream(stream):
        yield
        # A blocking event sleeps instead of spinning, which leaves the core to the CPU decoders.
        stream.record_event(torch.cuda.Event(blocking=True)).synchronize()


def record_current_stream(tensor: torch.Tensor) -> None:
    """Keep the memory of a tensor from the side stream allocated while the current stream reads it."""
    import torch

    if tensor.is_cuda:
        tensor.record_stream(torch.cuda.current_stream(tensor.device))


def _merge_tensors(segments: Sequence[tuple[np.ndarray, Any]], output: torch.Tensor) -> torch.Tensor:
    import torch

    for rows, frames in segments:
        tensor = torch.as_tensor(frames, device=output.device)
        record_current_stream(tensor)
        output[torch.from_numpy(rows).to(output.device, non_blocking=True)] = tensor
    return output
