"""Compare peak memory for an 18-minute and a 3-hour video, with and without the cache.

    python -m tests.benchmarks.memory VIDEO

The video is looped, without re-encoding, to both lengths, and each case runs in a
fresh process. That indexes the whole file, then reads chunks of 64 samples with a pause after each, in
which a decoder left running would fill memory. To stay short it reads 8 chunks, spread from the first to
the last; `--chunks 0` reads them all.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from surgphase.video import FrameCache, Preprocess, open_frames
from tests.support.videos import loop_video

CHUNK = 64
MINUTES = (18, 180)


def peak_megabytes(video, cached, chunks, pause):
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SURGPHASE_CACHE"] = folder
        frames = open_frames(video, 1.0, Preprocess(224), cache=FrameCache() if cached else None)
        starts = np.arange(0, len(frames), CHUNK)
        for start in starts[np.linspace(0, len(starts) - 1, chunks or len(starts)).astype(int)]:
            frames.read(range(start, min(start + CHUNK, len(frames))))
            time.sleep(pause)
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--chunks", type=int, default=8)
    parser.add_argument("--pause", type=float, default=1.0, help="seconds")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        videos = [Path(scratch, f"{minutes}{arguments.video.suffix}") for minutes in MINUTES]
        for video, minutes in zip(videos, MINUTES, strict=True):
            loop_video(arguments.video, video, minutes * 60)
        print(f"{'peak MB':<10}{'18 min':>8}{'3 h':>8}{'more':>8}")
        for name, cached in (("no cache", False), ("cache", True)):
            short, long = (
                in_fresh_process(peak_megabytes, video, cached, arguments.chunks, arguments.pause)
                for video in videos
            )
            print(f"{name:<10}{short:8.0f}{long:8.0f}{long - short:8.0f}")


if __name__ == "__main__":
    main()
