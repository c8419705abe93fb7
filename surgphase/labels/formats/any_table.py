"""Any table: which videos it holds, and which kind of table it is."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

from surgphase.labels.context import Context, Draft
from surgphase.labels.formats import (
    Reader,
    autolaparo,
    cataract101,
    jigsaws,
    lines,
    per_frame,
    segment_table,
    starts,
)
from surgphase.labels.names import name_in_cell
from surgphase.labels.spelling import common_spellings, label_key, plain_text, tidy
from surgphase.labels.tables.grid import Grid, read_grids
from surgphase.labels.tables.header import find_header
from surgphase.labels.tables.layout import find_table
from surgphase.labels.tables.table import OFFLINE_HEADER, Table
from surgphase.labels.tables.times import read_times


def readers(context: Context) -> dict[str, Reader]:
    """A reader for each video in a table, under the name "" if it has no video column."""
    sheet = _label_sheet(context)
    table = find_table(sheet, context)
    if not table:
        raise context.error("it has a header but no labels. Add some, or remove the file.")
    if cataract101.matches(table):
        return cataract101.readers(_by_video(table, context), context)
    offline = sheet.row(0) == OFFLINE_HEADER
    return {name: partial(_read, rows, offline) for name, rows in _by_video(table, context).items()}


def _label_sheet(context: Context) -> Grid:
    sheets = read_grids(context.path, context.options.encoding)
    if len(sheets) > 1 and context.options.track is not None:
        fitting = [name for name in sheets if label_key(name) == label_key(str(context.options.track))]
    else:
        fitting = [
            name for name in sheets if len(sheets) == 1 or find_header(sheets[name], context) is not None
        ]
    if len(fitting) != 1:
        raise context.error(f"set label_options.track to one of its sheets: {', '.join(fitting or sheets)}.")
    return sheets[fitting[0]]


def _by_video(table: Table, context: Context) -> dict[str, Table]:
    cells = table.cells.get("video", [])
    if not any(cells):
        return {"": table}
    if not cells[0]:
        raise context.error("the video's name is missing. Fill it in.", table.lines[0])
    names = {cell: name_in_cell(tidy(plain_text(cell))) for cell in dict.fromkeys(cells) if cell}
    spelling = common_spellings(names.values())
    rows = defaultdict(list)
    name = ""
    for row, cell in enumerate(cells):
        if cell:  # An empty or merged cell continues the video above.
            name = spelling[names[cell]]
        rows[name].append(row)
    return {name: table.select(selected) for name, selected in rows.items()}


def _read(table: Table, offline: bool, context: Context) -> Draft:
    draft = _read_by_kind(table, context)
    segments = [replace(s, label=plain_text(s.label)) if s.label[0] == "'" else s for s in draft.segments]
    return replace(draft, segments=segments, offline=offline)


def _read_by_kind(table: Table, context: Context) -> Draft:
    if "start" not in table.cells:
        return lines.read(table, context)
    if jigsaws.matches(table, context):
        return jigsaws.read(table, context)
    if "end" in table.cells or "duration" in table.cells:
        return segment_table.read(table, context)
    times = read_times(table, "start", context, usual="auto" if table.titles else "frames")
    if autolaparo.matches(table, times, context):
        return autolaparo.read(table, times, context)
    if per_frame.matches(table, times, context):
        return per_frame.read(table, times, context)
    # Bare numbers are frames in a per-frame table, but could be anything in a list of starts.
    return starts.read(table, read_times(table, "start", context), context)
