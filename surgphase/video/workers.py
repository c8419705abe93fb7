"""The threads that decode. Decoding, resizing and JPEG coding all release the GIL."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from surgphase.errors import InputError
from surgphase.video.decoders.nvdec import is_nvdec_installed
from surgphase.video.decoders.registry import MAX_GPU_READER_COUNT


def get_core_count() -> int:
    """Return the number of cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def get_default_worker_count(device: str = "cpu", process_count: int = 1) -> int:
    """Return one worker per core, and one per GPU reader, since those mostly wait for the GPU.

    Args:
        device: The device that may decode.
        process_count: The number of processes that share the cores.
    """
    gpu_reader_count = MAX_GPU_READER_COUNT if device.startswith("cuda") and is_nvdec_installed() else 0
    return max(get_core_count() // process_count, 1) + gpu_reader_count


def check_worker_count(name: str, count: int | None) -> None:
    """Raise `InputError` unless the setting `name` is at least 1, or None."""
    if count is not None and count < 1:
        raise InputError(f"{name} must be at least 1, got {count}. Omit it to use every core.")


@contextmanager
def start_workers(count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a thread pool. On exit, queued jobs are cancelled and running ones are awaited."""
    executor = ThreadPoolExecutor(count, thread_name_prefix="surgphase-decode")
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)
