"""Time `surgphase prepare` and `surgphase annotate` on one file, on one core and on all.

    python -m tests.benchmarks.scaling VIDEO

Linux only. VIDEO is looped, without re-encoding, to `--minutes`. Every run is a fresh process with an empty
cache, so start-up and indexing count. The model has random weights, and samples at 1 fps. The two core counts
take turns, and the medians are reported.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from tests.benchmarks.annotate import write_model
from tests.support.videos import loop_video


def time_command(arguments, cores):
    with tempfile.TemporaryDirectory() as directory:
        start = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "surgphase", *(str(value).format(directory) for value in arguments)],
            check=True,
            capture_output=True,
            env=os.environ | {"SURGPHASE_CACHE": directory},
            preexec_fn=partial(os.sched_setaffinity, 0, cores),
        )
        return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--backbone", default="timm/convnext_atto")
    parser.add_argument(
        "--commands", nargs="+", choices=["prepare", "annotate"], default=["prepare", "annotate"]
    )
    arguments = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as name:
        model, root = Path(name, "model.ckpt"), Path(name, "videos")
        root.mkdir()
        loop_video(arguments.video, root / f"case{arguments.video.suffix}", 60 * arguments.minutes)
        write_model(model, arguments.backbone)
        commands = {
            "prepare": ["prepare", root, "--device=cpu"],
            "annotate": ["annotate", model, root, "--device=cpu", "--out={}/drafts"],
        }
        print(f"{'':<10}{'1 core s':>10}{f'{len(cores)} cores s':>12}{'ratio':>8}")
        for command in arguments.commands:
            subsets = (cores[:1], cores)
            rounds = [
                [time_command(commands[command], subset) for subset in subsets]
                for _ in range(arguments.rounds)
            ]
            one, every = map(statistics.median, zip(*rounds, strict=True))
            print(f"{command:<10}{one:10.1f}{every:12.1f}{one / every:8.2f}", flush=True)


if __name__ == "__main__":
    main()
