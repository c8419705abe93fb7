"""Score any model's predictions against labels. Both may be in any supported format."""

import json
import sys
from dataclasses import replace
from pathlib import Path

from jsonargparse import ArgumentParser, Namespace

from surgphase.cli.options import add_label_options
from surgphase.errors import InputError
from surgphase.labels import LabelOptions
from surgphase.metrics import Evaluation, compare, format_csv, format_table, score_files
from surgphase.metrics.tables import comparison_table, duration_table


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--labels", type=Path, required=True, help="A label file, or a folder of them.")
    add("--predictions", type=Path, required=True, help="A file or folder, matched to the labels by name.")
    add("--compare", type=Path | None, help="Another model's predictions, for a paired comparison.")
    add("--fps", type=float, default=1.0, help="Samples a second at which both sides are scored.")
    add("--videos", nargs="+", default=[], help="Score only these; video41..video80 is a range.")
    add("--phases", nargs="+", default=[], help="Every phase, in order; by default those in the files.")
    add("--partial_labels", action="store_true", help="Accept predictions that all far outlast their labels.")
    add("--relaxed", action="store_true", help="Add Cholec80's relaxed scores, corrected and legacy.")
    add("--json", action="store_true", help="Print all results as JSON.")
    add("--csv", action="store_true", help="Print one row of scores and durations a video.")
    add("--report", type=Path | None, help="Also write this HTML file.")
    add_label_options(parser)
    parser.add_class_arguments(LabelOptions, "prediction_options", help="How to read the predictions")


def run(args: Namespace) -> None:
    if args.csv and (args.json or args.compare or args.relaxed):
        raise InputError("--csv prints one model's strict scores. Leave out --json, --compare and --relaxed.")
    evaluation, comparison = _score(args, args.predictions), None
    if args.compare:
        other = _score(args, args.compare)
        comparison = compare(evaluation, other)
        theirs = [f"Other model: {note}" for note in other.notes if note not in evaluation.notes]
        evaluation = replace(evaluation, notes=(*evaluation.notes, *theirs))
    if args.report:
        from surgphase.reports import write_report

        write_report(evaluation, args.report, comparison=comparison)
    if args.json:
        results = evaluation.to_dict() | ({"comparison": comparison} if comparison else {})
        print(json.dumps(results, indent=1, allow_nan=False))
    elif args.csv:
        sys.stdout.write(format_csv(evaluation))
        sys.stderr.writelines(f"note: {note}\n" for note in evaluation.notes)
    else:
        tables = [duration_table(evaluation), *([comparison_table(comparison)] if comparison else [])]
        print(format_table(evaluation, *tables))


def _score(args: Namespace, predictions: Path) -> Evaluation:
    return score_files(
        args.labels,
        predictions,
        fps=args.fps,
        source_fps=args.source_fps,
        label_options=args.label_options,
        prediction_options=args.prediction_options,
        videos=args.videos,
        phases=args.phases,
        partial_labels=args.partial_labels,
        relaxed=args.relaxed,
    )
