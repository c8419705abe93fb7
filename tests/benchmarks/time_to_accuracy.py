"""How soon surgphase's recipes reach the usual loop's best validation accuracy.

    python -m tests.benchmarks.time_to_accuracy FRAMES OUT

FRAMES holds Cholec80's first five videos as frame folders. Videos 1 to 3 train and video 4 validates. Video 5
is scored once, with the final weights, and chooses no trial.

Each side tries sixteen settings on three seeds. The usual loop keeps its most accurate. surgphase keeps the
most accurate of those that reach that accuracy four times sooner, or else the soonest. What no trial varies
is as in cpu.yaml or, for shuffled frames alone, small_dataset.yaml. The winners then run on nine new seeds,
where the target is the peak of the usual loop's mean curve. The peak of a noisy curve falls anywhere, so the
ratio is also given for every three of those seeds. The first three also run the usual loop in a short run and
after the paper's first stage, which gets three trials; each gradient; and uncached frames.

The clock counts training and validation, after the frames have been dumped at 250 pixels or cached. The usual
loop computes in float32. Every run has one core, its loading included, and OUT keeps the finished ones.
"""

import argparse
import json
import multiprocessing
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import combinations
from math import ceil
from pathlib import Path

import numpy as np
import torch
import yaml
from lightning.pytorch import Callback, seed_everything

import surgphase.tasks  # noqa: F401  (small_dataset.yaml names its task without the module)
from surgphase.data import Augmentation
from surgphase.labels import phase_names
from surgphase.models.allocator import reuse_freed_memory
from surgphase.recordings import find_recordings
from surgphase.shipped import CONFIGS
from surgphase.training import CosineDecay
from surgphase.training.cli import TaskCLI
from surgphase.video import FrameCache, Preprocess, fill_cache, open_frames
from tests.benchmarks import usual

SPLIT = {"train": ["video01", "video02", "video03"], "val": ["video04"], "test": ["video05"]}
SOURCE_FPS, CHUNK_LENGTH, BATCH_SIZE = 25, 128, 32
TUNING_SEEDS, SEEDS, WANTED_RATIO = (0, 1, 2), tuple(range(4, 13)), 4
PLAIN = {"gradient": "truncated", "chunks_per_update": None, "gradient_share": 1.0, "shuffled_share": 0.0}
PLAIN |= {"cache": True}
SAMPLED = {"gradient": "exact", "gradient_share": 0.25}
USUAL_TRIALS = [
    *(("usual", {"lr": lr}) for lr in (1e-4, 2e-4, 3e-4, 5e-4, 1e-3)),
    *(("usual", {"lr": lr, "epochs": 6}) for lr in (2e-4, 3e-4, 5e-4, 7e-4)),
    *(("usual", {"lr": lr, "epochs": epochs}) for lr, epochs in ((3e-4, 3), (4e-4, 9), (3e-4, 18))),
    *(("usual", {"lr": lr, "chunks_per_update": 2}) for lr in (1e-4, 3e-4)),
    ("usual", {"lr": 5e-5, "chunks_per_update": 1, "epochs": 6}),
    ("usual", {"lr": 2e-4, "chunks_per_update": 4, "epochs": 9}),
]
STAGED_TRIALS = [("usual", {"lr": lr, "first_stage": 2, "epochs": 6}) for lr in (1e-4, 2e-4, 4e-4)]
GRADIENTS = [
    ("endon2n", {"lr": 3e-4}),
    *(("endon2n", {"lr": 3e-4, "gradient": "exact", "gradient_share": share}) for share in (1.0, 0.25, 0.1)),
]
OUR_TRIALS = [
    *GRADIENTS,
    ("endon2n", SAMPLED | {"lr": 1e-3}),
    *(("endon2n", {"lr": lr, "chunks_per_update": 2, "gradient_share": 0.25}) for lr in (1e-4, 3e-4)),
    *(("frames", {"lr": lr}) for lr in (1e-4, 2e-4, 4e-4)),
    *(("endon2n", SAMPLED | {"lr": lr, "shuffled_share": 0.5, "epochs": 6}) for lr in (4e-4, 2e-4)),
    ("endon2n", SAMPLED | {"lr": 2e-4, "shuffled_share": 0.5, "epochs": 6, "shuffled_batch": 16}),
    *(
        ("endon2n", SAMPLED | {"lr": 2e-4, "shuffled_share": share, "epochs": epochs})
        for share, epochs in ((1.0, 4), (1.0, 8), (0.25, 8))
    ),
]
SHORT_USUAL = ("usual", {"lr": 2e-4, "epochs": 6})  # The runner-up, in a third of the winner's time.
WINNERS = (
    ("usual", {"lr": 3e-4, "epochs": 18}),
    ("usual", {"lr": 4e-4, "first_stage": 2, "epochs": 6}),
    ("endon2n", SAMPLED | {"lr": 2e-4, "shuffled_share": 1.0, "epochs": 8}),
)


def recipe(name="cpu.yaml"):
    return yaml.safe_load((CONFIGS / name).read_text())


def prepare(args):
    """Fill the cache, and dump the same cropped pictures for the usual loop."""
    fps, recordings = recipe()["data"]["fps"], find_recordings(args.frames, source_fps=SOURCE_FPS)
    fill_cache([r.source for r in recordings], fps, Preprocess(args.size), FrameCache(args.out / "cache"))
    phases, videos = phase_names(r.labels for r in recordings), {}
    for r in recordings:
        frames = open_frames(r.source, fps, Preprocess(usual.JPEG_SIZE), cache=None)
        files = usual.dump(frames.read(range(len(frames))), args.out / "jpeg" / r.name)
        videos[r.name] = files, r.labels.sample(r.times(fps), phases)
    return {subset: [videos[name] for name in names] for subset, names in SPLIT.items()}


class Curve(Callback):
    """The seconds and the validation accuracy after each epoch."""

    def on_train_start(self, *_):
        self.points, self.started = [], time.perf_counter()

    def on_validation_end(self, trainer, _):
        self.add(float(trainer.callback_metrics["val/accuracy"]))

    def add(self, accuracy):
        self.points.append((time.perf_counter() - self.started, accuracy))


def train_endon2n(args, seed, curve, lr, cache, epochs=None, **settings):
    config = recipe()
    config["model"]["init_args"] |= settings | {"chunk_length": CHUNK_LENGTH}
    return fit(config, epochs or args.epochs, args, seed, curve, lr, cache)


def train_frames(args, seed, curve, lr, cache, phase_order=False, **_):
    study = recipe("studies/small_dataset.yaml")
    stage = study["stages"]["phases"]
    stage["model"]["init_args"]["phase_order"] = phase_order
    config = {"model": stage["model"], "data": study["data"]}
    return fit(config, stage["trainer"]["max_epochs"], args, seed, curve, lr, cache)


def fit(config, epochs, args, seed, curve, lr, cache):
    config["seed_everything"] = seed
    config["model"]["init_args"]["image_size"] = args.size
    config["model"]["init_args"]["optimizer"]["init_args"]["lr"] = lr
    config["data"] |= {"root": args.frames, "source_fps": SOURCE_FPS, "split": SPLIT}
    config["data"] |= {"cache": cache, "cache_dir": str(args.out / "cache")}
    with tempfile.TemporaryDirectory() as folder:
        config["trainer"] = {"default_root_dir": folder, "max_epochs": epochs, "devices": 1}
        config["trainer"] |= {"enable_progress_bar": False, "enable_model_summary": False}
        cli = TaskCLI([f"--config={json.dumps(config)}"], run=False, save_config_callback=None)
        cli.trainer.callbacks.append(curve)
        cli.trainer.fit(cli.model, cli.datamodule)
        return cli.trainer.test(cli.model, datamodule=cli.datamodule, verbose=False)[0]["test/accuracy"]


def train_usual(args, seed, curve, lr, chunks_per_update, epochs=None, first_stage=0, **_):
    epochs = epochs or args.epochs
    seed_everything(seed, verbose=False)
    model = recipe()["model"]["init_args"]
    settings = usual.Settings(
        model["backbone"].removeprefix("timm/"),
        CHUNK_LENGTH,
        chunks_per_update,
        pretrained=True,
        frozen=("stem", *(f"stages.{stage}" for stage in range(model["frozen_stages"] - 1))),
        size=args.size,
        lr=lr,
        weight_decay=model["optimizer"]["init_args"]["weight_decay"],
        clip_norm=model["clip_norm"],
        augmentation=Augmentation(**recipe()["data"]["augmentation"]),
        **model["temporal_args"],
    )
    loop = usual.UsualLoop(settings, args.videos["train"])
    stages = [(loop, epochs, sum(map(len, loop.videos)))]
    if first_stage:
        shuffled = replace(settings, chunk_length=BATCH_SIZE, dropout=0.0)
        first = usual.FirstStage(shuffled, args.videos["train"], loop.cnn)
        stages.insert(0, (first, first_stage, ceil(len(first.phases) / BATCH_SIZE)))
    curve.on_train_start()
    for stage, length, updates in stages:
        schedule = CosineDecay(stage.optimizer)
        schedule.span(length * updates)
        for _ in range(length):
            stage.epoch(schedule)
            curve.add(stage.accuracy(*args.videos["val"][0]))
    return loop.accuracy(*args.videos["test"][0])


def name_of(side, settings):
    changed = sorted((PLAIN | settings).items() - PLAIN.items())
    return " ".join([side, *(f"{key}={value}" for key, value in changed)])


def run(args, side, settings, seed):
    path = args.out / f"{name_of(side, settings)}, {args.size} px, {args.epochs} epochs, seed {seed}.json"
    if not path.exists():
        curve = Curve()
        test = globals()[f"train_{side}"](args, seed, curve, **PLAIN | settings)
        path.write_text(json.dumps({"curve": curve.points, "test": test}))
    return json.loads(path.read_text())


def take_a_core(cores):
    os.sched_setaffinity(0, {cores.get()})
    torch.set_num_threads(1)
    reuse_freed_memory()  # It stays on after any run of ours, so the usual loop always gets it too.


def mean_curve(runs):
    return np.mean([result["curve"] for result in runs], axis=0)


def peak(runs):
    return mean_curve(runs)[:, 1].max()


def seconds_to(target, runs):
    return next((seconds for seconds, accuracy in mean_curve(runs) if accuracy >= target), np.inf)


def compare(pool, args, entries, seeds):
    """Run each (side, settings) on each seed, and return the runs by name."""
    entries = {name_of(*entry): entry for entry in entries}
    jobs = {name: [] for name in entries}
    for seed in seeds:  # Outermost, so that a machine's slow spells hit all alike.
        for name, entry in entries.items():
            jobs[name].append(pool.submit(run, args, *entry, seed))
    return {name: [job.result() for job in own] for name, own in jobs.items()}


def times_sooner(runs, theirs, ours):
    """How much sooner `ours` reaches the peak of `theirs`; 0 if it never does."""
    slow, fast = runs[name_of(*theirs)], runs[name_of(*ours)]
    return seconds_to(peak(slow), slow) / seconds_to(peak(slow), fast)


def tune(pool, args):
    """The winners among the usual loop's trials, those with a first stage, and ours."""
    runs = compare(pool, args, USUAL_TRIALS + STAGED_TRIALS + OUR_TRIALS, TUNING_SEEDS)

    def accuracy(trial):
        return peak(runs[name_of(*trial)])

    plain, staged = (max(trials, key=accuracy) for trials in (USUAL_TRIALS, STAGED_TRIALS))
    ours = max(OUR_TRIALS, key=lambda t: (min(times_sooner(runs, plain, t), WANTED_RATIO), accuracy(t)))
    show(runs, TUNING_SEEDS, plain, staged)
    return plain, staged, ours


def show(runs, seeds, *baselines):
    targets = [peak(runs[name_of(*baseline)]) for baseline in baselines]
    goals = ", ".join(f"to {target:.1f}" for target in targets)
    print(f"\nSeeds {seeds}: peak and final validation accuracy, test, seconds {goals} and in all")
    for name, own in runs.items():
        (total, final), tests = mean_curve(own)[-1], [result["test"] for result in own]
        scores = f"{peak(own):5.1f} {final:5.1f} {np.mean(tests):5.1f} ± {np.std(tests):4.1f}"
        seconds = (f"{value:5.0f}" for value in [*(seconds_to(target, own) for target in targets), total])
        print(f"{name:95} {scores}", *seconds, flush=True)


def show_ratios(runs, theirs, ours):
    def ratio(places):
        return times_sooner({name: [own[i] for i in places] for name, own in runs.items()}, theirs, ours)

    places = range(len(SEEDS))
    in_turn = ", ".join(f"{ratio(places[start : start + 3]):.1f}" for start in places[::3])
    every = np.array([ratio(three) for three in combinations(places, 3)])
    print(f"\nTimes sooner than {name_of(*theirs)}: {ratio(places):.1f}. By threes in turn: {in_turn}.")
    print(
        f"Of every three: median {np.median(every):.1f}, {np.mean(every >= WANTED_RATIO):.0%} reach the aim."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("frames")
    parser.add_argument("out", type=Path)
    parser.add_argument("--size", type=int, default=96)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--skip_tuning", action="store_true", help="take the settings that won at 96 pixels")
    args = parser.parse_args()
    args.videos = prepare(args)

    spawn = multiprocessing.get_context("spawn")
    cores = spawn.Queue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), spawn, take_a_core, (cores,)) as pool:
        plain, staged, ours = WINNERS if args.skip_tuning else tune(pool, args)
        show(runs := compare(pool, args, [plain, ours], SEEDS), SEEDS, plain)
        show_ratios(runs, plain, ours)

        three, baselines = SEEDS[:3], [plain, SHORT_USUAL, staged]
        show(compare(pool, args, [*baselines, ours], three), three, *baselines)
        uncached = (ours[0], ours[1] | {"cache": False})
        small_dataset = ("frames", {"lr": 2e-4, "phase_order": True})
        show(compare(pool, args, [*GRADIENTS[:3], ours, uncached, small_dataset], three), three, GRADIENTS[0])


if __name__ == "__main__":
    main()
