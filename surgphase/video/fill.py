"""Filling the frame cache on all cores."""

import sys
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import as_completed
from contextlib import ExitStack

from tqdm import tqdm

from surgphase.video.cache import CacheEntry, FrameCache
from surgphase.video.decoders.nvdec import SESSION_POOL
from surgphase.video.preprocess import Preprocess
from surgphase.video.source import SourceLike, as_source
from surgphase.video.workers import check_worker_count, get_default_worker_count, start_workers

_MAX_BLOCKS_IN_JOB = 32

Job = tuple[CacheEntry, list[int]]


def fill_cache(
    sources: Iterable[SourceLike],
    fps: float,
    preprocess: Preprocess,
    cache: FrameCache,
    *,
    decoder: str = "auto",
    device: str = "cpu",
    workers: int | None = None,
    progress: bool = True,
) -> None:
    """Store every sample that the cache lacks. After an interruption, call it again.

    Args:
        sources: The videos.
        fps: Samples per second.
        preprocess: The crop and size of the stored frames.
        cache: Where to store them.
        decoder: See `open_video`.
        device: A CUDA device that decodes beside the CPU. The stored frames are the same without it.
        workers: The number of threads. By default one per core, and one per GPU reader.
        progress: Whether to show progress bars.
    """
    check_worker_count("workers", workers)
    workers = workers or get_default_worker_count(device)
    sources = list(sources)
    stop = threading.Event()
    with ExitStack() as stack:
        stack.callback(SESSION_POOL.clear)
        pool = stack.enter_context(start_workers(workers))
        stack.callback(stop.set)
        opened = pool.map(
            lambda source: CacheEntry(cache, as_source(source), fps, preprocess, decoder, device=device),
            sources,
        )
        entries = tqdm(opened, "Reading videos", len(sources), unit="video", delay=5, disable=not progress)
        jobs = list(_plan({entry.folder: entry for entry in entries}.values(), workers))
        total = sum(len(entry.samples_of(block)) for entry, blocks in jobs for block in blocks)
        if not total:
            return
        pause = 0.1 if sys.stderr.isatty() else 30  # A log file keeps every update.
        with tqdm(
            None, "Caching frames", total, unit="frame", mininterval=pause, disable=not progress
        ) as bar:
            for future in as_completed([pool.submit(_run, job, bar, stop) for job in jobs]):
                future.result()


def _plan(entries: Iterable[CacheEntry], workers: int) -> Iterator[Job]:
    """Share out the missing blocks.

    Each job starts by decoding from a key frame, so jobs are long at first. They get shorter towards the
    end, so that the workers finish together.
    """
    missing = [(entry, entry.missing_blocks()) for entry in entries]
    left = sum(len(blocks) for _, blocks in missing)
    for entry, blocks in missing:
        while blocks:
            count = min(max(1, left // workers), _MAX_BLOCKS_IN_JOB, len(blocks))
            yield entry, blocks[:count]
            blocks, left = blocks[count:], left - count


def _run(job: Job, bar: tqdm, stop: threading.Event) -> None:
    entry, planned = job
    # Another process may have stored some of them since.
    blocks = sorted(set(planned) & set(entry.missing_blocks()))
    done_elsewhere = sum(len(entry.samples_of(block)) for block in planned if block not in blocks)
    with bar.get_lock():
        bar.update(done_elsewhere)
    for count in entry.fill(blocks) if blocks else ():
        if stop.is_set():
            return
        with bar.get_lock():
            bar.update(count)
