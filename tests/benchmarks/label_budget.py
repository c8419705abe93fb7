"""The shipped label-budget study, shrunk, on generated surgeries that follow real timelines.

    python -m tests.benchmarks.label_budget TIMELINES OUT

TIMELINES is a label table for many videos, such as Cholec80's phase segments. Each becomes a generated
surgery 30 times shorter, in which the instrument is out of view in 30% of the frames. The results are
synthetic. The stages and arms are the shipped ones, with a very small network trained from nothing.
"""

import argparse
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from surgphase.cli.console import show_study_progress
from surgphase.labels import Labels, Segment, read_label_sets
from surgphase.reports import learning_curve
from surgphase.shipped import CONFIGS
from surgphase.studies import Plan, Study, run_study
from surgphase.studies.results import format_results
from surgphase.studies.surgeries import write_surgery

SHORTER, INSTRUMENT_SHARE = 30, 0.7
LSTM = {"temporal_args": {"hidden": 64}}
# By config: the epochs, and changes to the model. Every arm gets the same.
SHRUNK = {
    "progress": (5, {}),
    "temporal_order": (2, {"batch_size": 32, "pairs_per_video": 150}),
    "rsd": (10, LSTM | {"rsd_unit": 5 / SHORTER}),
    "frame_phase": (6, {}),
    "endon2n": (15, LSTM),
}


def generate(timelines, root):
    for index, (name, real) in enumerate(sorted(read_label_sets(timelines).items())):
        seconds = np.array([max(round((s.end - s.start) / SHORTER), 1) for s in real])
        ends = seconds.cumsum()
        short = Labels(map(Segment, (ends - seconds).tolist(), ends.tolist(), (s.label for s in real)))
        if not (root / f"{name}.csv").exists():
            write_surgery(root, name, short, np.random.default_rng(index), INSTRUMENT_SHARE)


def plan(args):
    study, stages = Study.load(CONFIGS / "studies" / "label_budget.yaml"), {}
    for name, stage in study.stages.items():
        epochs, model = SHRUNK[config := Path(stage.config).stem]
        epochs *= 1 if config in ("frame_phase", "endon2n") else args.pretrain_longer
        stages[name] = replace(
            stage, model=stage.model | model, trainer={"max_epochs": epochs, "max_steps": -1}
        )
    study = replace(
        study,
        title="Pre-training and the label budget, on synthetic surgeries",
        stages=stages,
        model=Study.load(CONFIGS / "studies" / "demo.yaml").model,
        data={"split": {"test_fraction": 0.25, "val_fraction": 0.1}},
        trainer={"enable_progress_bar": False},
        folds=None,
        arms={name: study.arms[name] for name in args.arms},
        budgets=args.budgets,
        repeats=1,
        seeds=args.seeds,
    )
    return Plan(study, args.out / "surgeries")


def work(args, step, shard):
    torch.set_num_threads(1)
    show_study_progress()
    run_study(plan(args), args.out, step=step, shard=shard)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("timelines", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--arms", nargs="+", default=["none", "TempCon", "RSD"])
    parser.add_argument("--budgets", nargs="+", type=float, default=[0.1, 0.25, 0.5, 1])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--pretrain_longer", type=int, default=1, help="Multiplies the pre-training epochs.")
    args = parser.parse_args()
    generate(args.timelines, args.out / "surgeries")
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        for step in ("shared", "cells"):
            list(pool.map(partial(work, args, step), [(job, args.jobs) for job in range(args.jobs)]))
    results = run_study(plan(args), args.out, step="collect")
    print(format_results(results))
    figure = learning_curve(results, "accuracy")
    figure.suptitle("Synthetic surgeries")
    figure.savefig(args.out / "label_budget.png", dpi=110)


if __name__ == "__main__":
    main()
