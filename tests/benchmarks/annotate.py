"""Time labelling an MP4 against dumping its frames with ffmpeg and running the same network in float32.

    python -m tests.benchmarks.annotate VIDEO

Needs ffmpeg on PATH. The video is looped, without re-encoding, to each of `--minutes`. The model is a
ConvNeXt-T and an LSTM with random weights. "python" is a call with the model loaded and warm; "command" is a
fresh process, so imports and loading count on both sides. Its ratio therefore grows with the video.
No run finds the video's index stored.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from surgphase.labels import CHOLEC80_PHASES
from surgphase.models import Architecture, ModelCard, Network, load_checkpoint

BATCH = 16
DUMP_COMMAND = (
    "import sys; from tests.benchmarks.annotate import dump_and_run, load_checkpoint; "
    "dump_and_run(load_checkpoint(sys.argv[1])[1], *sys.argv[2:])"
)


@torch.inference_mode()
def dump_and_run(network, video, out):
    """The usual way: a JPEG a second, which ffmpeg already scales to the network's size."""
    size = network.backbone.size
    options = ["-vf", f"fps=1,scale={size}:{size}", "-q:v", "2"]
    subprocess.run(
        ["ffmpeg", "-nostdin", "-v", "error", "-i", video, *options, f"{out}/%06d.jpg"], check=True
    )
    files, state, phases = sorted(Path(out).glob("*.jpg")), network.initial_state(), []
    for first in range(0, len(files), BATCH):
        pictures = np.stack([Image.open(file) for file in files[first : first + BATCH]])
        times = torch.arange(first, first + len(pictures))
        outputs, state = network(torch.from_numpy(pictures).permute(0, 3, 1, 2), times, state)
        phases += outputs["phase"].argmax(dim=1).tolist()
    return [(phase, len(list(run))) for phase, run in groupby(phases)]


def write_model(path, backbone):
    architecture = Architecture(backbone, "lstm", {"phase": len(CHOLEC80_PHASES)})
    weights = Network(architecture).state_dict()
    checkpoint = {"state_dict": {f"network.{name}": values for name, values in weights.items()}}
    ModelCard(architecture, list(CHOLEC80_PHASES), fps=1.0).store(checkpoint)
    torch.save(checkpoint, path)


def python(*arguments):
    subprocess.run([sys.executable, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def timed(method, video):
    """Wall and CPU seconds, on a new name for the video and with an empty cache."""
    with tempfile.TemporaryDirectory() as out:
        os.environ["SURGPHASE_CACHE"] = out
        os.link(video, linked := Path(out, video.name))
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        method(linked, out)
        return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def methods_for(model):
    """For each way of calling, the baseline and ours."""
    from surgphase import Recognizer  # Not at the top, where the baseline's process would pay for it.

    recognizer = Recognizer.load(model, "cpu")
    print(f"{torch.get_num_threads()} threads; annotate computes in {recognizer.dtype or torch.float32}")
    return {
        "python": (
            partial(dump_and_run, load_checkpoint(model)[1]),
            lambda video, out: recognizer.annotate(video).segments,
        ),
        "command": (
            partial(python, "-c", DUMP_COMMAND, model),
            lambda video, out: python(
                "-m", "surgphase", "annotate", model, video, "--device=cpu", "--out", out
            ),
        ),
    }


def main():
    from tests.support.videos import loop_video

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=float, nargs="+", default=[0.5, 8])
    parser.add_argument("--calls", nargs="+", choices=["python", "command"], default=["python", "command"])
    parser.add_argument("--backbone", default="timm/convnext_tiny.fb_in1k")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        write_model(model := Path(scratch, "model.ckpt"), arguments.backbone)
        methods = methods_for(model)
        loop_video(arguments.video, shortest := Path(scratch, "warm.mp4"), 1)
        for method in methods["python"]:
            timed(method, shortest)
        print("minutes  call       dump s  annotate s  times as fast  in CPU time")
        for minutes in arguments.minutes:
            seconds = loop_video(arguments.video, looped := Path(scratch, f"{minutes}.mp4"), minutes * 60)
            for call in arguments.calls:
                (dump, dump_cpu), (ours, our_cpu) = (timed(method, looped) for method in methods[call])
                ratios = f"{dump / ours:15.2f}{dump_cpu / our_cpu:13.2f}"
                print(f"{seconds / 60:7.1f}  {call:<9}{dump:8.2f}{ours:12.2f}{ratios}", flush=True)


if __name__ == "__main__":
    main()
