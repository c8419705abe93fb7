"""Run a pipeline of stages, or a whole ablation. Run it again to continue."""

from dataclasses import replace
from typing import Literal

from jsonargparse import ArgumentParser, Namespace

from surgphase.cli.console import failing_if_terminated, show_study_progress
from surgphase.errors import InputError

_SECTIONS = ("model", "data", "trainer")
_SETTINGS = {
    "folds": (int, "Cross-validate with this many folds."),
    "budgets": (list[float], "Shares of the labelled videos, such as [0.25,1]."),
    "repeats": (int, "Subsets to draw for each budget."),
    "seeds": (list[int], "Such as [0,1,2]."),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--config", required=True, help="The study file.")
    parser.add_argument("--root", required=True, help="The data folder.")
    parser.add_argument("--out", required=True, help="The study's folder.")
    parser.add_argument("--dry_run", action="store_true", help="List the runs, and train nothing.")
    parser.add_argument(
        "--source_fps", type=float | None, help="The rate that a frame folder's numbers count in."
    )
    parser.add_argument("--arms", nargs="+", help="Run only these arms.")
    for name, (kind, summary) in _SETTINGS.items():
        parser.add_argument(f"--{name}", type=kind | None, help=summary)
    for name, summary in (
        ("leave_one_out", "Test on each labelled video in turn."),
        ("final_model", "Also train on all videos, for model.ckpt."),
    ):
        parser.add_argument(f"--{name}", type=bool, nargs="?", const=True, help=summary)
    for section in _SECTIONS:
        summary = f"Settings for every stage, as --{section}.NAME VALUE."
        parser.add_argument(f"--{section}", type=dict, default={}, help=summary)
    parser.add_argument(
        "--step",
        type=Literal["all", "fetch", "shared", "cells", "collect"],
        default="all",
        help="On a cluster: fetch weights, train the shared stages, run the cells, collect the results.",
    )
    parser.add_argument("--shard", default="0/1", help="INDEX/COUNT: this job's share of the step, from 0.")
    for name in ("project", "entity", "group"):
        parser.add_argument(f"--wandb.{name}", help=f"The W&B {name}.")


def run(args: Namespace) -> None:
    from surgphase.studies import Plan, Study, run_study
    from surgphase.studies.results import format_results
    from surgphase.studies.run import describe
    from surgphase.training.tracking import WandbOptions

    show_study_progress()
    index, _, count = args.shard.partition("/")
    if not (index.isdecimal() and count.isdecimal()):
        raise InputError(f"--shard is {args.shard}. Give INDEX/COUNT, such as 0/4.")
    study = Study.load(args.config)
    changes = {
        name: args[name] for name in (*_SETTINGS, "leave_one_out", "final_model") if args[name] is not None
    }
    changes |= {section: _merged(getattr(study, section), args[section]) for section in _SECTIONS}
    if unknown := set(args.arms or ()) - study.arms.keys():
        raise InputError(f'{args.config}: no arm "{min(unknown)}". It has: {", ".join(study.arms)}.')
    changes["arms"] = {name: study.arms[name] for name in args.arms or study.arms}
    if args.source_fps:
        changes["data"]["source_fps"] = args.source_fps
    plan = Plan(replace(study, **changes), args.root)
    if args.dry_run:
        print(describe(plan, args.out))
        return
    wandb = WandbOptions(**args.wandb.as_dict())
    with failing_if_terminated():
        results = run_study(plan, args.out, step=args.step, shard=(int(index), int(count)), wandb=wandb)
    if results:
        print(format_results(results))
        print(f"Wrote results.json, results.csv and report.html to {args.out}")


def _merged(settings: dict, flags: dict) -> dict:
    """The file's settings with the flags', keeping what stands beside a changed one."""
    merged = dict(settings)
    for key, value in flags.items():
        both = isinstance(value, dict) and isinstance(settings.get(key), dict) and "class_path" not in value
        merged[key] = _merged(settings[key], value) if both and value else value
    return merged
