"""A manifest's header and cells, as people type them into a spreadsheet."""

import re
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz.distance import OSA

from surgphase.errors import InputError
from surgphase.labels import read_rows
from surgphase.labels.spelling import plain_text
from surgphase.labels.tables.cells import clock_seconds, is_time, number
from surgphase.labels.tables.headings import parse_heading
from surgphase.labels.tables.times import SECONDS_IN
from surgphase.recordings.problems import Problems, listed

_HEADINGS = {
    "video": "video videos videofile videofiles videopath parts",
    "labels": "labels label labelfile labelsfile labelpath labelspath annotation annotations annotationfile",
    "name": "name recording",
    "split": "split subset set",
    "group": "group",
    "skill": "skill skilllevel",
    "start": "start",
    "end": "end",
}
_COLUMNS = {heading: column for column, headings in _HEADINGS.items() for heading in headings.split()}
# These stand in for a column that is missing, where just one of them is there.
_STAND_INS = {
    "video": {"file", "filename", "path"},
    "group": {"surgeon", "centre", "center", "site", "hospital", "patient"},
}
_NOTHING = {"", "-", "–", "n/a", "na", "nan", "none", "null"}
_SECONDS_IN = {"auto": 1.0, "seconds": 1.0, "mm:ss": 1.0, **SECONDS_IN}
_LONGEST_OPERATION = 12 * 3600


@dataclass(frozen=True)
class Row:
    """One row's cells, and the headings over them, by column."""

    line: int
    cells: dict[str, str]
    headings: dict[str, str]

    def text(self, column: str) -> str | None:
        """A cell, or None if it is empty or says that there is nothing."""
        cell = plain_text(self.cells.get(column, ""))
        return None if cell.casefold() in _NOTHING else cell

    def is_remark(self) -> bool:
        """Whether the row is a note or a total. One that gives units under the headings must not be lost."""
        times = filter(None, map(self.text, ("start", "end")))
        return not any(map(self.text, ("video", "labels", "split"))) and all(map(is_time, times))

    def seconds(self, column: str) -> float | None:
        """A cell's time, in the unit that its heading gives."""
        if (cell := self.text(column)) is None:
            return None
        unit = parse_heading(self.headings[column]).unit
        if unit not in _SECONDS_IN:
            raise InputError(f'"{self.headings[column]}" is in {unit}. Give the span in seconds or h:mm:ss.')
        if (clock := clock_seconds(cell)) is not None:
            return clock
        value, grouped = number(cell), number(cell, grouped=True)
        if value is None or grouped is None or value < 0:
            raise InputError(f'the {column}, "{cell[:40]}", is not a time. Write seconds, mm:ss or h:mm:ss.')
        if value != grouped and grouped * _SECONDS_IN[unit] < _LONGEST_OPERATION:
            raise InputError(
                f'the {column}, "{cell}", could be {value:g} or {grouped:g}. Write it as h:mm:ss.'
            )
        return value * _SECONDS_IN[unit]


def read_table(path: Path, encoding: str, problems: Problems) -> tuple[set[str], list[Row]]:
    """The columns that a manifest has, and its rows under any title."""
    rows = read_rows(path, encoding)
    for index, (line, header) in enumerate(rows):
        if "video" in (columns := _columns(header)):
            _check_header(header, columns, f"{path} line {line}", problems)
            headings = {column: header[at] for column, at in columns.items()}
            below = (
                Row(line, {column: cells[at] for column, at in columns.items()}, headings)
                for line, cells in rows[index + 1 :]
                if cells != header
            )
            if not (body := [row for row in below if not row.is_remark()]):
                raise InputError(
                    f"{path}: the manifest has a header but no rows. Add one for each recording."
                )
            return set(columns), body
    raise InputError(
        f'{path}: no column is headed "video". A manifest\'s columns are {", ".join(_HEADINGS)}; '
        "if this file is something else, rename it."
    )


def _letters(heading: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", heading.casefold())


def _column_of(heading: str) -> str | None:
    role = parse_heading(heading).role
    return role if role in ("start", "end") else _COLUMNS.get(_letters(heading))


def _columns(header: list[str]) -> dict[str, int]:
    columns = {column: at for at, heading in enumerate(header) if (column := _column_of(heading))}
    for column, headings in _STAND_INS.items():
        found = [at for at, heading in enumerate(header) if _letters(heading) in headings]
        if len(found) == 1:
            columns.setdefault(column, found[0])
    return columns


def _check_header(header: list[str], columns: dict[str, int], place: str, problems: Problems) -> None:
    unused = [heading for at, heading in enumerate(header) if heading and at not in columns.values()]
    for heading in unused:
        if column := _column_of(heading):
            raise InputError(f'{place}: "{heading}" and "{header[columns[column]]}" mean the same. Keep one.')
        # Passing over a misspelt split column would train on the test videos.
        for column in _HEADINGS:
            if column not in columns and len(column) > 4 and OSA.distance(_letters(heading), column) == 1:
                raise InputError(f'{place}: unknown column "{heading}". Did you mean "{column}"?')
    if unused:
        problems.warnings.append(f"{place}: these columns are not used: {listed(unused)}.")
