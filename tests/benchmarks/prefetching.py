"""Measure how long the network waits for frames, with the backbone replaced by a fixed delay per frame.

    python -m tests.benchmarks.prefetching VIDEO

VIDEO is looped into several operations. Training takes the exact gradient with few stored activations, so
nearly every frame is read twice. A backward pass takes twice the delay. The wait is all time in which the
consumer is blocked on a queue, from the first frame of the first video on. Each case runs in a fresh process,
and the memory cases repeat cached training on one video of each length.
"""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path

import torch
from lightning.pytorch import Trainer
from torch import nn

from surgphase import Recognizer
from surgphase.cli.console import quieten_lightning
from surgphase.data import Augmentation, PhaseDataModule
from surgphase.data.prefetch import BlockQueue
from surgphase.inference import annotate_all
from surgphase.models import Architecture, Backbone, ModelCard, Network, register_backbone
from surgphase.tasks import EndoN2N
from surgphase.video import FrameCache, Preprocess, fill_cache
from tests.benchmarks.memory import in_fresh_process
from tests.benchmarks.operations import write_looped_operations
from tests.benchmarks.training import EpochTimer


class Delay(nn.Module):
    def __init__(self, seconds):
        super().__init__()
        self.seconds, self.linear = seconds, nn.Linear(3, 8)

    def forward(self, images):
        time.sleep(self.seconds * len(images))
        features = self.linear(images[:, :, 0, 0].clone())
        if features.requires_grad:
            features.register_hook(lambda gradient: time.sleep(2 * self.seconds * len(gradient)))
        return features


@register_backbone("delay")
def create_delay_backbone(pretrained, seconds):
    return Backbone(Delay(seconds))


def record_waits():
    """Return a list that receives the seconds of each `next` on a queue."""
    wait_seconds, get_next = [], BlockQueue.__next__

    def get_next_timed(queue):
        start = time.perf_counter()
        try:
            return get_next(queue)
        finally:
            wait_seconds.append(time.perf_counter() - start)

    BlockQueue.__next__ = get_next_timed
    return wait_seconds


def fit(root, split, delay_seconds, cache):
    quieten_lightning()
    timer = EpochTimer()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    model = {"backbone": "delay", "weights": None, "backbone_args": {"seconds": delay_seconds}}
    task = EndoN2N(**model, temporal_args={"hidden": 8}, gradient="exact", frames_held=64, compile=False)
    data = PhaseDataModule(root, split=split, cache=cache, augmentation=Augmentation(0, 0, 0, 0))
    Trainer(max_epochs=1, accelerator="cpu", callbacks=[timer], enable_model_summary=False, **quiet).fit(
        task, data
    )
    return timer.seconds[0]


def annotate(root, split, delay_seconds, cache):
    architecture = Architecture("delay", "lstm", {"phase": 2}, {"seconds": delay_seconds}, {"hidden": 8})
    recognizer = Recognizer(ModelCard(architecture, ["a", "b"], fps=1.0), Network(architecture))
    with tempfile.TemporaryDirectory() as output_directory:
        start = time.perf_counter()
        list(annotate_all(recognizer, [root], output_directory))
        return time.perf_counter() - start


def measure_job(job, *arguments):
    """Return the job's seconds, the first and the later waits in seconds, and the peak memory in MB."""
    # The delay uses no core, so the conversion of frames to float should not start a thread team either.
    torch.set_num_threads(1)
    wait_seconds = record_waits()
    total_seconds = job(*arguments)
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return total_seconds, wait_seconds[0], sum(wait_seconds[1:]), peak_megabytes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--videos", type=int, default=4)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--cached_delay_ms", type=float, default=1, help="per frame, in the forward pass")
    parser.add_argument("--uncached_delay_ms", type=float, default=20)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        os.environ["SURGPHASE_CACHE"] = str(directory / "cache")

        def write_data(label, count, minutes):
            split = write_looped_operations(arguments.video, directory / label, count, minutes)
            videos = sorted((directory / label).glob(f"*{arguments.video.suffix}"))
            fill_cache(videos, 1.0, Preprocess(), FrameCache(), progress=False)
            return directory / label, split

        data = write_data("several", arguments.videos, arguments.minutes)
        print(
            f"{'':<16}{'delay ms':>9}{'total s':>9}{'first block s':>15}{'later waits s':>15}{'waiting':>9}"
        )
        for label, job, cache in [
            ("fit, cached", fit, True),
            ("fit, uncached", fit, False),
            ("annotate", annotate, False),
        ]:
            delay_ms = arguments.cached_delay_ms if cache else arguments.uncached_delay_ms
            total, first, later, _ = in_fresh_process(measure_job, job, *data, delay_ms / 1e3, cache)
            row = f"{delay_ms:9g}{total:9.1f}{first:15.2f}{later:15.2f}{(first + later) / total:9.1%}"
            print(f"{label:<16}{row}", flush=True)
        for minutes in (2 * arguments.minutes, 20 * arguments.minutes):
            data = write_data(str(minutes), 1, minutes)
            *_, peak = in_fresh_process(measure_job, fit, *data, arguments.cached_delay_ms / 1e3, True)
            print(f"peak memory, {minutes:g} minutes: {peak:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
