"""Generate small surgeries, run the paper's whole chain on them, and score the held-out ones."""

from jsonargparse import ArgumentParser, Namespace

from surgphase.cli.console import failing_if_terminated, show_study_progress


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", default="demo", help="Where model.ckpt, metrics.json and report.html go.")


def run(args: Namespace) -> None:
    from surgphase.studies.demo import describe, run_demo

    show_study_progress()
    with failing_if_terminated():
        print(describe(run_demo(args.out)))
    print(f"Wrote model.ckpt, metrics.json and report.html to {args.out}")
