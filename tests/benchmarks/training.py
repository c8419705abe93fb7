"""EndoN2N training speed beside the usual loop, in frames a second.

    python -m tests.benchmarks.training VIDEO

The first pictures of VIDEO, repeated if need be, stand for an operation sampled at 1 fps. Every method
trains the same network on it with AdamW, one update per pass, in a process of its own. They take turns.
The first pass warms up and compiles, and the median of the others counts.

ours         surgphase under a Lightning Trainer, from the frame cache; compiled unless --eager is given
exact        ours with gradient: exact
bare         ours' network and passes, on frames that are in memory and not augmented: the limit
usual_fp32   250×250 JPEG files, a DataLoader with a worker per core, per-image transforms, fp32
usual_bf16   the same with bf16 autocast, where the hardware has bf16
usual_tuned  usual_bf16 with channels-last, torch.compile and fused AdamW
"""

import argparse
import json
import multiprocessing
import resource
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer
from torch import nn

from surgphase import open_video
from surgphase.data import PhaseDataModule
from surgphase.labels import Labels, write_labels
from surgphase.models import Architecture, Network
from surgphase.models.allocator import reuse_freed_memory
from surgphase.models.encoder import FrameEncoder
from surgphase.models.precision import fast_dtype
from surgphase.tasks import EndoN2N
from surgphase.training.compilation import select_batch_size
from surgphase.video import write_video
from surgphase.video.workers import get_core_count
from tests.benchmarks.usual import DEVICE, PHASES, Settings, UsualLoop, dump

ROW = (
    "{backbone:14} {frames:5} frames, chunk {chunk_length:3}  {method:11} "
    "{frames_per_second:6.1f} frames/s {peak_gb:5.2f} GB"
)


class EpochTimer(Callback):
    def __init__(self):
        self.seconds = []

    def on_train_epoch_start(self, *_):
        self.started = time.perf_counter()

    def on_train_epoch_end(self, *_):
        if DEVICE.type == "cuda":
            torch.cuda.synchronize()
        self.seconds.append(time.perf_counter() - self.started)


class Turns(EpochTimer):
    """Times one method's passes. The methods take turns, so that a machine's slow spells hit all alike."""

    def __init__(self, mine, following):
        super().__init__()
        self.mine, self.following = mine, following

    def on_train_epoch_start(self, *_):
        if not self.mine.acquire(timeout=1800):
            raise TimeoutError("another method has died, perhaps for lack of memory")
        super().on_train_epoch_start()

    def on_train_epoch_end(self, *_):
        super().on_train_epoch_end()
        self.following.release()


def write_data(video, count, folder):
    source = open_video(video, fps=25)
    pictures = source.read(np.arange(min(count, len(source))))
    write_video(folder / "ours" / "case.mp4", (pictures[k % len(pictures)] for k in range(count)), fps=1)
    phases = [str(k * PHASES // count) for k in range(count)]
    write_labels(Labels.from_samples(phases, fps=1), folder / "ours" / "case.csv")
    dump((pictures[k % len(pictures)] for k in range(count)), folder / "usual")


def ours(folder, backbone, chunk_length, passes, compiles, turns, **settings):
    settings["compile"] = compiles
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    Trainer(max_epochs=passes, devices=1, callbacks=[turns], enable_model_summary=False, **quiet).fit(
        EndoN2N(backbone=f"timm/{backbone}", weights=None, chunk_length=chunk_length, **settings),
        PhaseDataModule(folder / "ours", cache_dir=folder / "cache"),
    )


def exact(*settings):
    return ours(*settings, gradient="exact")


def bare(folder, backbone, chunk_length, passes, compiles, turns):
    reuse_freed_memory()
    network = Network(Architecture(f"timm/{backbone}", "lstm", {"phase": PHASES})).to(DEVICE).train()
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-4, fused=True)
    count, size = len(list((folder / "usual").iterdir())), network.backbone.size
    encoder = FrameEncoder(network, fast_dtype(DEVICE))
    lengths = np.array([len(samples) for samples in torch.arange(count).split(chunk_length)])
    if compiles:
        encoder.compile(select_batch_size(lengths, encoder.micro_batch_size))
    chunk = torch.randint(256, (chunk_length, size, size, 3), dtype=torch.uint8, device=DEVICE)
    for _ in range(passes):
        turns.on_train_epoch_start()
        state = network.initial_state()
        optimizer.zero_grad()
        for samples in torch.arange(count, device=DEVICE).split(chunk_length):
            features = encoder.encode_in_micro_batches(chunk[: len(samples)])
            outputs, state = network.advance(features, samples, state)
            loss = nn.functional.cross_entropy(outputs["phase"], samples * PHASES // count, reduction="sum")
            (loss / count).backward()
            state = tuple(values.detach() for values in state)
        optimizer.step()
        turns.on_train_epoch_end()


def usual_fp32(folder, backbone, chunk_length, passes, compiles, turns, **options):
    files = sorted((folder / "usual").iterdir())
    settings = Settings(backbone, chunk_length, workers=get_core_count(), **options)
    loop = UsualLoop(settings, [(files, np.arange(len(files)) * PHASES // len(files))])
    for _ in range(passes):
        turns.on_train_epoch_start()
        loop.epoch()
        turns.on_train_epoch_end()


def usual_bf16(*settings):
    return usual_fp32(*settings, bf16=fast_dtype(DEVICE) is not None)


def usual_tuned(*settings):
    return usual_fp32(*settings, bf16=fast_dtype(DEVICE) is not None, tuned=True)


def measure(method, settings, turns):
    globals()[method](*settings, turns)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return statistics.median(turns.seconds[1:] or turns.seconds), torch.cuda.max_memory_allocated() or peak


def side_by_side(methods, *settings):
    spawn = multiprocessing.get_context("spawn")
    with spawn.Manager() as manager, ProcessPoolExecutor(len(methods), spawn) as processes:
        ring = [manager.Semaphore(int(place == 0)) for place in range(len(methods))]
        jobs = [
            processes.submit(measure, method, settings, Turns(ring[place], ring[(place + 1) % len(ring)]))
            for place, method in enumerate(methods)
        ]
        return {method: job.result() for method, job in zip(methods, jobs, strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video")
    parser.add_argument("--backbones", nargs="+", default=["convnext_atto"])
    parser.add_argument("--chunk_lengths", nargs="+", type=int, default=[64])
    parser.add_argument("--methods", nargs="+", default=["ours", "bare", "usual_bf16", "usual_tuned"])
    parser.add_argument("--frames", nargs="+", type=int, default=[256])
    parser.add_argument("--passes", type=int, default=4)
    parser.add_argument("--eager", action="store_true", help="do not compile ours, exact and bare")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if fast_dtype(DEVICE) is None:
        print("This device has no bfloat16, so every method computes in float32.", file=sys.stderr)
    rows = []
    for frames, backbone, chunk_length in product(args.frames, args.backbones, args.chunk_lengths):
        with tempfile.TemporaryDirectory() as name:
            write_data(args.video, frames, folder := Path(name))
            results = side_by_side(args.methods, folder, backbone, chunk_length, args.passes, not args.eager)
        for method, (seconds, peak) in results.items():
            row = {"backbone": backbone, "frames": frames, "chunk_length": chunk_length, "method": method}
            rows.append(row | {"frames_per_second": frames / seconds, "peak_gb": peak / 1e9})
            print(ROW.format(**rows[-1]), file=sys.stderr if args.json else sys.stdout, flush=True)
    if args.json:
        print(json.dumps(rows, indent=1))


if __name__ == "__main__":
    main()
