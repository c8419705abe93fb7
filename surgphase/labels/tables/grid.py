"""A table file as cells, whatever separates them."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, takewhile, zip_longest
from os import PathLike
from pathlib import Path
from statistics import mode

from surgphase.errors import InputError
from surgphase.labels.content import read_text
from surgphase.labels.names import OTHER_WORKBOOKS
from surgphase.labels.tables.cells import is_time
from surgphase.labels.tables.workbook import read_sheets

Row = tuple[int, list[str]]
SEPARATORS = "\t;|,"  # In order of preference: a comma may also mark decimals.
SAMPLE_LINES = 30
MAX_COLUMNS = 256


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty, as stripped cells. Kept by column, which is fast for long files."""

    lines: Sequence[int]
    columns: list[list[str]]
    comma_cells: Sequence[int] = ()
    """How many cells each row was written with, if commas separate them and the rows may differ."""

    @classmethod
    def from_rows(cls, rows: Iterable[Row], commas: bool = False) -> "Grid":
        """Pad numbered rows to one width."""
        filled = [(line, cells[:MAX_COLUMNS]) for line, cells in rows if any(map(str.strip, cells))]
        columns = zip_longest(*(cells for _, cells in filled), fillvalue="")
        counts = [len(cells) for _, cells in filled] if commas else ()
        return cls([line for line, _ in filled], [list(map(str.strip, column)) for column in columns], counts)

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, index: int) -> list[str]:
        """The cells of one row."""
        return [column[index] for column in self.columns]


def read_rows(path: str | PathLike[str], encoding: str = "utf-8") -> list[Row]:
    """The line number and stripped cells of each filled row of a text table or a workbook's first sheet."""
    grid = next(iter(read_grids(Path(path), encoding).values()))
    return [(line, grid.row(index)) for index, line in enumerate(grid.lines)]


def read_grids(path: Path, encoding: str) -> dict[str, Grid]:
    """A workbook's filled sheets by name, or a text file's one table under the name ""."""
    if path.suffix.lower() in OTHER_WORKBOOKS:
        raise InputError(f"{path}: {path.suffix} workbooks cannot be read. Save it as .xlsx or CSV.")
    if path.suffix.lower() == ".xlsx":
        grids = {name: Grid.from_rows(rows) for name, rows in read_sheets(path, MAX_COLUMNS).items()}
        return {name: grid for name, grid in grids.items() if grid} or {"": Grid([], [])}
    try:
        return {"": _split(read_text(path, encoding).rstrip("\n"))}
    except csv.Error as error:
        raise InputError(f"{path}: not a table ({error}). Check its quotation marks.") from None


def _split(text: str) -> Grid:
    sample = [match[0] for match in islice(re.finditer(r"(?m)^.*\S.*$", text), SAMPLE_LINES)]
    if separator := _separator(sample):
        return _split_regular(text, separator) or _split_quoted(text, separator)
    lines = text.split("\n")
    if splits := _leading_times(sample):
        return Grid.from_rows((number, line.split(None, splits)) for number, line in enumerate(lines, 1))
    if '"' in text:
        return _split_quoted(text, "\t")
    return _split_regular(text, "\t") or Grid.from_rows(enumerate(([line] for line in lines), 1))


def _separator(sample: list[str]) -> str | None:
    """A separator other than the comma that is in every line; else the one that uncovers most times."""
    if sample and sample[0].endswith(("start,end,label", "end,label,offline")):  # ours, whatever its labels
        return ","
    scores = {}
    for separator in SEPARATORS:
        rows = csv.reader([line for line in sample if separator in line], delimiter=separator)
        split = [row for row in rows if len(row) > 1]
        times = sum(is_time(cell.strip()) for row in split for cell in row)
        if split and (2 * len(split) >= len(sample) or times >= 2):
            scores[separator] = (separator != "," and len(split) == len(sample), times, len(split))
    return max(scores, key=scores.__getitem__, default=None)


def _leading_times(sample: list[str]) -> int:
    """How many times, separated by spaces, usually come before the rest of a line."""
    return mode([len(list(takewhile(is_time, line.split()[:-1]))) for line in reversed(sample)] or [0])


def _split_regular(text: str, separator: str) -> Grid | None:
    """Split text with no quotes, empty rows or ragged rows, without a Python step per row."""
    if '"' in text or "\n\n" in text:
        return None
    count = text.count("\n") + 1
    stride = text.partition("\n")[0].count(separator) + 2
    # Each line end becomes a cell, so that the rows are regular just if those cells are evenly spaced.
    cells = text.replace("\n", f"{separator}\n{separator}").split(separator)
    if len(cells) != count * stride - 1 or cells[stride - 1 :: stride].count("\n") != count - 1:
        return None
    columns = [list(map(str.strip, cells[index::stride])) for index in range(min(stride - 1, MAX_COLUMNS))]
    return Grid(range(1, count + 1), columns) if all(columns[0]) else None


def _split_quoted(text: str, separator: str) -> Grid:
    # An unclosed quotation mark would swallow the rows after it; `strict` objects, also to `"a" ,`.
    text = re.sub(f'" +(?={re.escape(separator)}|$)', '"', text, flags=re.MULTILINE)
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    return Grid.from_rows(((reader.line_num, cells) for cells in reader), commas=separator == ",")
