"""Reading frames on worker threads, ahead of the network, and copying them to its device."""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from queue import SimpleQueue
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from surgphase.errors import InputError
from surgphase.video import Frames
from surgphase.video.batches import (
    DecodedSegment,
    merge_arrays,
    merge_segments,
    record_current_stream,
    use_side_stream,
)
from surgphase.video.decoders.selection import normalize_device
from surgphase.video.workers import check_worker_count, get_default_worker_count, start_workers

_MIN_PREFETCH_FACTOR = 3
# A block of a video file has at least about this many segments, each of which occupies one worker.
_WORKERS_PER_BLOCK = 8


class FrameRead(NamedTuple):
    """The samples `indices` of one video, which become the rows `rows` of a block."""

    frames: Frames
    indices: np.ndarray
    rows: np.ndarray


type Block = list[FrameRead]
"""The reads that together give one tensor."""


@dataclass(frozen=True)
class PrefetchOptions:
    """How frames are read ahead. Neither setting changes the frames.

    Args:
        num_workers: The threads that read. By default one per core, and one per GPU reader.
        prefetch_factor: The most blocks that a queue has in progress or ready.
    """

    num_workers: int | None = None
    prefetch_factor: int | None = None

    def __post_init__(self) -> None:
        check_worker_count("num_workers", self.num_workers)
        if self.prefetch_factor is not None and self.prefetch_factor < 1:
            raise InputError(f"prefetch_factor must be at least 1, got {self.prefetch_factor}.")


class Prefetcher:
    """Worker threads that serve any number of `BlockQueue`s.

    Args:
        device: Where the frames are needed. For a CUDA device they pass through pinned memory and are
            copied on a side stream. For any other they stay in host memory.
        options: The number of workers and the length of each queue.
    """

    def __init__(self, device: torch.device | str = "cpu", options: PrefetchOptions | None = None) -> None:
        options = options or PrefetchOptions()
        self._device = normalize_device(device)
        worker_count = options.num_workers or get_default_worker_count(self._device)
        default_factor = max(_MIN_PREFETCH_FACTOR, -(-worker_count // _WORKERS_PER_BLOCK))
        self._prefetch_factor = options.prefetch_factor or default_factor
        self._resources = ExitStack()
        self._workers = self._resources.enter_context(start_workers(worker_count))
        self._queues: list[BlockQueue] = []

    def start(self, blocks: Iterable[Block]) -> "BlockQueue":
        """Start reading `blocks`, which is iterated on a background thread and may open files."""
        self._queues = [queue for queue in self._queues if not queue.is_closed]
        self._queues.append(BlockQueue(blocks, self._workers, self._device, self._prefetch_factor))
        return self._queues[-1]

    def close(self) -> None:
        """Cancel all queued reads, and wait until no thread is left."""
        # Cancel everywhere before waiting anywhere, so that no further job starts.
        for queue in self._queues:
            queue.cancel()
        for queue in self._queues:
            queue.close()
        self._resources.close()


class BlockQueue(Iterator[Tensor]):
    """A bounded queue that yields each block as uint8 [N, H, W, 3], in order.

    An error is raised in place of the block that caused it, and closes the queue.

    Attributes:
        is_planned: Set once no further read will be submitted, for whatever reason.
    """

    def __init__(
        self, blocks: Iterable[Block], workers: ThreadPoolExecutor, device: str, length: int
    ) -> None:
        self.is_closed, self.is_planned = False, threading.Event()
        self._workers, self._device = workers, device
        self._free_slots = threading.Semaphore(length)
        self._results: SimpleQueue[Future[Tensor] | BaseException] = SimpleQueue()
        self._jobs: list[Future[list[DecodedSegment]]] = []
        self._is_cancelled = False
        self._lock = threading.Lock()
        self._assembler = ThreadPoolExecutor(1, thread_name_prefix="surgphase-assemble")
        # A daemon, because it may be waiting for a free slot when the interpreter exits.
        self._planner = threading.Thread(target=self._plan, args=[blocks], name="surgphase-plan", daemon=True)
        self._planner.start()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Tensor:
        if self.is_closed:
            raise RuntimeError("The block queue is closed: it has ended or failed, or its loader was closed.")
        try:
            result = self._results.get()
            if isinstance(result, BaseException):
                raise result
            frames = result.result()
        except BaseException:
            self.close()
            raise
        self._free_slots.release()
        record_current_stream(frames)
        return frames

    def cancel(self) -> None:
        """Cancel the reads that have not started."""
        with self._lock:
            self._is_cancelled = True
            for job in self._jobs:
                job.cancel()
        self._free_slots.release()

    def close(self) -> None:
        """Cancel, wait for the reads in progress, and release the queued frames."""
        self.cancel()
        self._planner.join()
        wait([job for job in self._jobs if not job.cancelled()])
        self._assembler.shutdown(cancel_futures=True)
        self.is_closed = True
        self._jobs, self._results = [], SimpleQueue()

    def _plan(self, blocks: Iterable[Block]) -> None:
        try:
            for block in blocks:
                job_reads = _split_into_jobs(block)
                self._free_slots.acquire()
                with self._lock:
                    if self._is_cancelled:
                        return
                    jobs = [self._workers.submit(_read_segments, reads) for reads in job_reads]
                    self._jobs = [job for job in self._jobs if not job.done()] + jobs
                    self._results.put(self._assembler.submit(self._assemble, jobs))
            self._results.put(StopIteration())
        except BaseException as error:
            self._results.put(error)
        finally:
            self.is_planned.set()

    def _assemble(self, jobs: list[Future[list[DecodedSegment]]]) -> Tensor:
        segments = []
        for job in jobs:
            # The future outlives the block in `_jobs`, and must not keep a second copy of its frames.
            segments += job.result()
            job.result().clear()
        if self._device == "cpu":
            return torch.as_tensor(merge_segments(segments))
        with use_side_stream(self._device):
            return _copy_to_device(segments, self._device)


def _split_into_jobs(block: Block) -> list[list[FrameRead]]:
    """Split a block into segments, and join those that are too small for a job of their own."""
    jobs: list[list[FrameRead]] = []
    missing_count = 0
    for frames, indices, rows in block:
        for segment_rows in frames.split_indices(indices):
            if missing_count <= 0:
                jobs.append([])
                missing_count = frames.min_job_size
            jobs[-1].append(FrameRead(frames, indices[segment_rows], rows[segment_rows]))
            missing_count -= len(segment_rows)
    return jobs


def _read_segments(reads: list[FrameRead]) -> list[DecodedSegment]:
    return [(rows, frames.read_segment(indices)) for frames, indices, rows in reads]


def _copy_to_device(segments: list[DecodedSegment], device: str) -> Tensor:
    if any(isinstance(frames, Tensor) for _, frames in segments):
        return torch.as_tensor(merge_segments(segments))
    first = torch.as_tensor(segments[0][1])
    row_count = sum(len(rows) for rows, _ in segments)
    # PyTorch's host allocator reuses a pinned buffer as soon as the copy from it is complete.
    pinned = torch.empty((row_count, *first.shape[1:]), dtype=first.dtype, pin_memory=True)
    merge_arrays(segments, pinned.numpy())
    return pinned.to(device, non_blocking=True)
