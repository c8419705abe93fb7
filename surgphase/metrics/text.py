"""Results for the terminal and for spreadsheets."""

import textwrap
from collections.abc import Sequence

from surgphase.labels import spreadsheet_text
from surgphase.labels.writing import format_rows
from surgphase.metrics.evaluation import FORMAT_VERSION, Evaluation
from surgphase.metrics.tables import SCORE_NAMES, Table, describe, phase_table, score_table, variant_table
from surgphase.recordings.text_columns import aligned_lines


def format_table(evaluation: Evaluation, *more: Table) -> str:
    """The scores, their variants and the per-phase table as aligned text, then any `more` tables."""
    results = evaluation.to_dict()
    tables = [score_table(results), variant_table(results), phase_table(results), *more]
    heading = "\n".join([describe(results), *(f"Note: {note}" for note in evaluation.notes)])
    return "\n\n".join([heading, *map(aligned, tables)])


def format_csv(evaluation: Evaluation) -> str:
    """One row a video: its scores, and each phase's true and predicted seconds."""
    durations = [f"{side}_seconds:{phase}" for side in ("true", "predicted") for phase in evaluation.phases]
    rows: list[Sequence[object]] = [["video", "format_version", "variant", "fps", *SCORE_NAMES, *durations]]
    for name, video in evaluation.to_dict()["per_video"].items():
        values = [
            *(video[key] for key in SCORE_NAMES),
            *video["durations"]["true"],
            *video["durations"]["predicted"],
        ]
        figures = [None if value is None else round(value, 4) for value in values]
        rows.append([spreadsheet_text(name), FORMAT_VERSION, "strict", evaluation.fps, *figures])
    return format_rows(rows)


def aligned(table: Table) -> str:
    """A table as indented columns under its title and caption."""
    heading = textwrap.fill(f"{table.title}. {table.caption}", 100)
    lines = aligned_lines([table.header, *table.rows], "<".ljust(len(table.header), ">"))
    return "\n  ".join([heading, *lines])
