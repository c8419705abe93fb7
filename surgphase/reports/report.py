"""The HTML report of one evaluation."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from markupsafe import Markup

from surgphase.metrics import Evaluation, tables
from surgphase.reports.page import render, section, table_section, write_page
from surgphase.reports.timelines import legend, timeline_section

_TILES = ("accuracy", "f1", "jaccard", "edit")


def write_report(
    evaluation: Evaluation,
    path: str | PathLike[str],
    *,
    title: str = "Phase recognition",
    note: str | None = None,
    comparison: Mapping[str, Mapping[str, Any]] | None = None,
    skill: Mapping[str, Any] | None = None,
) -> None:
    """Write one HTML file that opens offline: scores, phases, confusion, timelines and durations.

    Args:
        evaluation: What `score_videos` or `score_files` returns.
        path: The file to write. An earlier report there is replaced; any other file is an error.
        title: The page's heading.
        note: Shown under the heading.
        comparison: What `compare` returns, to add a paired comparison.
        skill: What `skill_confusion` returns, to add that matrix.
    """
    results = evaluation.to_dict()
    sections = [
        tiles(results),
        *([table_section(tables.comparison_table(comparison))] if comparison else []),
        table_section(tables.score_table(results)),
        table_section(tables.variant_table(results)),
        table_section(tables.phase_table(results)),
        confusion_section(evaluation),
        *([skill_section(skill)] if skill else []),
        timeline_section(evaluation),
        table_section(tables.duration_table(evaluation), legend(evaluation.phases)),
    ]
    write_page(
        path, sections, title=title, subtitle=tables.describe(results), notes=[note, *evaluation.notes]
    )


def tiles(results: tables.Results) -> Markup:
    """The main scores in large type, each with its interval."""
    entries = [
        (tables.SCORE_NAMES[key], tables.number(results[key], ".1f"), ends if None not in ends else None)
        for key in _TILES
        for ends in [results["intervals"][key]]
    ]
    return render("tiles", entries=entries)


def confusion_section(evaluation: Evaluation) -> Markup:
    """The confusion matrix as a shaded table."""
    shares = [[(percent, tables.share(percent)) for percent in row] for row in evaluation.confusion_shares]
    rows = zip(tables.phase_labels(evaluation.phases), shares, strict=True)
    matrix = render("confusion", codes=tables.phase_codes(evaluation.phases), rows=rows)
    caption = (
        "Percent of each true phase (rows) predicted as each phase (columns), over the samples of all videos."
    )
    return section("Confusion", caption, matrix)


def skill_section(confusion: Mapping[str, Any], title: str = "Skill") -> Markup:
    """Videos by true and predicted level, from what `skill_confusion` returns."""
    levels, counts = confusion["levels"], confusion["counts"]
    cells = [[(100 * count / max(sum(row), 1), str(count)) for count in row] for row in counts]
    right, total = sum(row[level] for level, row in enumerate(counts)), sum(map(sum, counts))
    caption = f"{right} of {total} right. Test videos by true level (rows) and predicted level (columns)."
    return section(title, caption, render("confusion", codes=levels, rows=zip(levels, cells, strict=True)))
