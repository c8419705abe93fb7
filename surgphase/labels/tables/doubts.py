"""Tables that could be read, but perhaps wrongly. Each check names the doubt and how to settle it."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from surgphase.labels.context import Context
from surgphase.labels.spelling import label_key, tidy
from surgphase.labels.tables.cells import clock_seconds, number
from surgphase.labels.tables.grid import Grid
from surgphase.labels.tables.table import Table

# With fewer lines than this for each name, one that stands alone is no surprise.
LINES_PER_NAME = 10


def refuse_title(cells: list[str], line: int, context: Context) -> None:
    """Above one label a line, a title would become a class and shift every label by a line."""
    first, *others = cells
    names = set(others)
    if not names or len(others) < LINES_PER_NAME * len(names) or label_key(first) in map(label_key, names):
        return
    # A prediction flickers elsewhere too, and an id such as G1 is no title.
    lone_word = first.isalpha() and len(first) > 1 and all(len(list(run)) > 1 for _, run in groupby(others))
    if lone_word or _form(first) not in map(_form, names):
        raise context.error(
            f'"{first[:40]}" is unlike the labels below it, and may be a title. If so, delete it; if it is '
            'a label, add a line "label" above it.',
            line,
        )


def refuse_cut_labels(grid: Grid, header: int, column: int, table: Table, context: Context) -> None:
    """An unquoted comma in the last column would cut "Dissection, left" and "Dissection, right" alike."""
    if not grid.comma_cells or grid.comma_cells[header] != column + 1 or column + 1 == len(grid.columns):
        return
    beyond = dict(zip(grid.lines, grid.columns[column + 1], strict=True))
    if line := next(filter(beyond.get, table.lines), None):
        raise context.error(
            f'"{beyond[line][:40]}" has no heading. If it is part of the label, put the label in quotation '
            "marks; if not, give its column a heading.",
            line,
        )


def refuse_several_videos(
    grid: Grid, header: int, spare: Iterable[int], table: Table, context: Context
) -> None:
    """Under a heading such as "Patient", the rows of several videos would be sorted into one."""
    rows = {line: row for row, line in enumerate(grid.lines)}
    for column in spare:
        cells = grid.columns[column]
        own = [cells[rows[line]] for line in table.lines]
        if any(own[:1]) and _starts_over(table, _changes(own)):  # A column of remarks begins empty.
            raise context.error(
                f'the times start over wherever "{cells[header][:40]}" changes. If that column names '
                f"videos, set label_options.columns.video to {column + 1}; if not, sort the rows by time.",
                grid.lines[header],
            )


def _form(label: str) -> tuple[bool, ...]:
    """Whether it has letters, digits, several words, and a title's punctuation."""
    return tuple(bool(re.search(sign, tidy(label))) for sign in (r"[^\W\d]", r"\d", r"\s", r"[#:]"))


def _changes(cells: Iterable[str]) -> Iterator[int]:
    """The rows at which a column takes another value. An empty cell continues the one above."""
    runs = groupby(((row, cell) for row, cell in enumerate(cells) if cell), key=lambda pair: pair[1])
    return (row for row, _ in (next(run) for _, run in runs) if row)


def _starts_over(table: Table, changes: Iterable[int]) -> bool:
    """Whether time runs on up to each of these rows and goes back there, and earlier labels come again."""
    labels, row = table.cells["label"], 0

    def time(row: int) -> float:
        return number(cell := table.cells["start"][row]) or clock_seconds(cell) or 0.0

    for row in changes:
        if row < 2 or not time(row - 2) < time(row - 1) >= time(row):
            return False
    return not set(labels[:row]).isdisjoint(labels[row:])
