"""Measure training, annotation and live latency on a GPU, with ConvNeXt-T and an LSTM at 224 pixels.

    python -m tests.benchmarks.gpu VIDEO

VIDEO is looped, without re-encoding, into operations of half an hour, which are sampled at 1 fps. Training is
EndoN2N with every layer learning, in chunks of 500 frames. Its first epoch compiles and is not counted, and
the median of the others is. "annotate" is a call with the model loaded, and includes indexing the file.
"""

import argparse
import gc
import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from lightning.pytorch import Trainer

from surgphase import Recognizer, open_video
from surgphase.cli.console import quieten_lightning
from surgphase.data import PhaseDataModule
from surgphase.tasks import EndoN2N
from surgphase.video.workers import get_core_count
from tests.benchmarks import live
from tests.benchmarks.operations import write_looped_operations
from tests.benchmarks.training import EpochTimer
from tests.benchmarks.usual import PHASES, Settings, UsualLoop, dump

BACKBONE = "convnext_tiny"
CHUNK_LENGTH = 500
LIVE_STEP_COUNT = 2000
PARTS = ["annotate", "live", "training", "uncached", "usual"]


def print_row(label, value):
    print(f"{label:<34}{value}", flush=True)


def reset_peak_memory():
    gc.collect()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()


def print_training_row(label, frame_count, epoch_seconds):
    rate = frame_count / statistics.median(epoch_seconds[1:])
    allocated, reserved = torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved()
    memory = f"{allocated / 1e9:.1f} GB ({reserved / 1e9:.1f} reserved)"
    print_row(label, f"{rate:6.0f} frames/s, {memory}, first epoch {epoch_seconds[0]:.0f} s")


def measure_training(label, root, split, epoch_count, model=None, **data_settings):
    reset_peak_memory()
    timer = EpochTimer()
    task = EndoN2N(backbone=f"timm/{BACKBONE}", weights=None, **{"compile": True} | (model or {}))
    data = PhaseDataModule(root, split=split, **data_settings)
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    Trainer(max_epochs=epoch_count, devices=1, callbacks=[timer], enable_model_summary=False, **quiet).fit(
        task, data
    )
    print_training_row(label, sum(len(recording.times(1)) for recording in data.recordings), timer.seconds)


def measure_usual_loop(label, clip, directory, lengths, **options):
    reset_peak_memory()
    source = open_video(clip, fps=25)
    files = dump(source.read(range(min(len(source), CHUNK_LENGTH))), directory / "jpeg")
    videos = [([files[k % len(files)] for k in range(n)], np.arange(n) * PHASES // n) for n in lengths]
    loop = UsualLoop(Settings(BACKBONE, CHUNK_LENGTH, bf16=True, workers=get_core_count(), **options), videos)
    timer = EpochTimer()
    for _ in range(3):
        timer.on_train_epoch_start()
        loop.epoch()
        timer.on_train_epoch_end()
    print_training_row(label, sum(lengths), timer.seconds)


def measure_annotation(recognizer, video, directory, decoder):
    rates = []
    for run_index in range(4):
        # A copy has no stored index, and no verified GPU decoder.
        copy = shutil.copy(video, directory / f"{decoder}{run_index}{video.suffix}")
        start = time.perf_counter()
        sample_count = len(recognizer.annotate(copy, decoder=decoder).probabilities)
        rates.append(sample_count / (time.perf_counter() - start))
        names = open_video(copy, decoder=decoder, device="cuda").decoder
        Path(copy).unlink()
    print_row(
        f"annotate, {names}", f"{statistics.median(rates[1:]):6.0f} samples/s, first call {rates[0]:.0f}"
    )


def measure_live_steps(recognizer, clip):
    frames, stream = open_video(clip).read(range(16)), recognizer.stream()
    milliseconds = [
        live.milliseconds(time.perf_counter, stream.step, frames[index % len(frames)])
        for index in range(LIVE_STEP_COUNT)
    ]
    median, p99 = np.percentile(milliseconds, [50, 99])
    print_row("live step", f"{median:6.1f} ms median, {p99:.1f} ms p99")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--videos", type=int, default=4)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--decoders", nargs="+", default=["auto", "pyav", "nvdec"], help="for annotate")
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("no CUDA device is available")
    quieten_lightning()
    print_row(torch.cuda.get_device_name(), f"{get_core_count()} cores, torch {torch.__version__}")
    with tempfile.TemporaryDirectory() as name:
        directory, root = Path(name), Path(name, "videos")
        os.environ["SURGPHASE_CACHE"] = str(directory / "cache")
        split = write_looped_operations(arguments.video, root, arguments.videos, minutes=30)
        videos = sorted(root.glob(f"*{arguments.video.suffix}"))
        model = live.recognizer(f"timm/{BACKBONE}", "lstm")
        recognizer = Recognizer(model.card, model.network, device="cuda")
        if "annotate" in arguments.parts:
            for decoder in arguments.decoders:
                measure_annotation(recognizer, videos[0], directory, decoder)
        if "live" in arguments.parts:
            measure_live_steps(recognizer, arguments.video)
        del model, recognizer
        if "training" in arguments.parts:
            measure_training("training", root, split, 5)
            measure_training("training, exact gradient", root, split, 3, {"gradient": "exact"})
            measure_training("training, compile: false", root, split, 3, {"compile": False})
        if "uncached" in arguments.parts:
            measure_training("training, uncached", root, split, 2, cache=False)
        if "usual" in arguments.parts:
            lengths = [len(open_video(video)) for video in videos]
            measure_usual_loop("usual loop, bfloat16", arguments.video, directory, lengths)


if __name__ == "__main__":
    main()
