"""Time a live step against the eager float32 step, and follow a simulated 10-hour operation.

    python -m tests.benchmarks.live [VIDEO]

The step is ConvNeXt-T and an LSTM, with random weights, on 854×480 frames: those of VIDEO, or generated
ones. Both sides crop and resize, and they take turns, so that a busy machine slows both. The operation is
36,000 timestamped samples with the state saved every minute. To stay short it uses a small network; the
backbone remembers nothing, so only what is kept here could grow.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import torch

from surgphase import Recognizer, open_video
from surgphase.models import Architecture, ModelCard, Network
from surgphase.video.pictures import resize_frames
from tests.support.live import pictures

WARM_UP = 5
HOUR = 3600


def recognizer(backbone, temporal, **settings):
    architecture = Architecture(backbone, temporal, {"phase": 7, "rsd": 1}, **settings)
    return Recognizer(ModelCard(architecture, list("abcdefg"), fps=1.0), Network(architecture))


def eager_step(model):
    state, count = model.network.initial_state(), 0

    @torch.inference_mode()
    def step(frame):
        nonlocal state, count
        batch = torch.from_numpy(model.preprocess(frame[None])).permute(0, 3, 1, 2)
        outputs, state = model.network(batch, torch.tensor([count]), state)
        count += 1
        return outputs["phase"].softmax(dim=1)

    return step


def milliseconds(clock, function, *arguments):
    started = clock()
    function(*arguments)
    return 1000 * (clock() - started)


def compare_steps(frames, count, clock):
    model = recognizer("timm/convnext_tiny", "lstm")
    steps = {"eager fp32": eager_step(model), "live": model.stream().step}
    rounds = [
        [milliseconds(clock, step, frames[number % len(frames)]) for step in steps.values()]
        for number in range(WARM_UP + count)
    ]
    p50, p99 = np.percentile(rounds[WARM_UP:], [50, 99], axis=0)
    print(f"{count} steps, {torch.get_num_threads()} threads, live in {model.dtype or torch.float32}")
    print(f"{'ms':<12}{'p50':>8}{'p99':>8}")
    for name, median, tail in zip(steps, p50, p99, strict=True):
        print(f"{name:<12}{median:8.1f}{tail:8.1f}")
    print(f"{'speed-up':<12}{p50[0] / p50[1]:8.2f}{p99[0] / p99[1]:8.2f}")


def follow_operation(hours, temporal, clock):
    settings = {"time_inputs": "temporal", "phase_order": True, "image_size": 32}
    small = {"hidden": 128} if temporal != "tcn" else {}
    live, frames = recognizer("small_cnn", temporal, temporal_args=small, **settings).stream(), pictures(64)
    print(f"\n{'hour':<6}{'p50 ms':>8}{'p99 ms':>8}{'memory MB':>11}{'state kB':>10}")
    with tempfile.TemporaryDirectory() as folder:
        state, times = Path(folder, "state"), np.zeros(HOUR)
        for hour in range(hours):
            for second in range(HOUR):
                times[second] = milliseconds(clock, live.step, frames[second % 64], hour * HOUR + second)
                if second % 60 == 0:
                    live.save(state)
            p50, p99 = np.percentile(times, [50, 99])
            memory, size = psutil.Process().memory_info().rss / 1e6, state.stat().st_size / 1e3
            print(f"{hour + 1:<6}{p50:8.2f}{p99:8.2f}{memory:11.1f}{size:10.1f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("video", type=Path, nargs="?")
    parser.add_argument("--steps", type=int, default=300)
    parser.add_argument("--hours", type=int, default=10)
    parser.add_argument("--temporal", choices=["lstm", "gru", "tcn"], default="lstm", help="in the operation")
    parser.add_argument("--cpu_time", action="store_true", help="in place of wall time, on a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    video = arguments.video and open_video(arguments.video)
    frames = video.read(range(min(len(video), 16))) if video else pictures(16)
    compare_steps(resize_frames(frames, 480, 854), arguments.steps, clock)
    follow_operation(arguments.hours, arguments.temporal, clock)


if __name__ == "__main__":
    main()
