"""List what a data folder holds and every problem in it. Exits with 1 if any would stop training."""

from jsonargparse import ArgumentParser, Namespace

from surgphase.cli.options import add_label_options
from surgphase.recordings import SplitOptions, inspect_survey, survey_folder


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("root", help="The folder that holds the videos and their labels.")
    parser.add_argument("--manifest", help="A table of the recordings to use. By default ROOT's own, if any.")
    parser.add_argument("--fps", type=float, default=1.0, help="Samples a second.")
    parser.add_argument("--phases", type=list[str | int] | None, help="The only names that labels may use.")
    add_label_options(parser)
    parser.add_class_arguments(SplitOptions, "split")


def run(args: Namespace) -> None:
    phases = None if args.phases is None else [str(phase) for phase in args.phases]
    survey = survey_folder(
        args.root,
        manifest=args.manifest,
        source_fps=args.source_fps,
        labels=args.label_options,
        phases=phases,
    )
    inspection = inspect_survey(survey, args.split, args.fps, phases)
    print(inspection.text)
    if not inspection.ready:
        raise SystemExit(1)
