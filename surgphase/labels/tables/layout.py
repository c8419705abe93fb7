"""Which cells of a grid are the label table: not titles, notes or totals."""

import re
from itertools import islice

from surgphase.labels.context import Context
from surgphase.labels.tables.cells import is_time
from surgphase.labels.tables.doubts import refuse_cut_labels, refuse_several_videos, refuse_title
from surgphase.labels.tables.grid import SAMPLE_LINES, Grid
from surgphase.labels.tables.header import find_header, named_columns, roles_by_heading
from surgphase.labels.tables.headings import parse_heading
from surgphase.labels.tables.table import OFFLINE_HEADER, OUR_HEADER, Table

TOTAL = re.compile(r"(total|sum|summe|gesamt)( time| duration)?:?", re.IGNORECASE)
LABEL_HEADING = re.compile(
    r"(label|phase|gesture|step|class|pred|prediction)s?([ _](id|name))?", re.IGNORECASE
)


def find_table(grid: Grid, context: Context) -> Table:
    """The label table in a grid."""
    if not grid:
        raise context.error("it is empty. Add labels, or remove the file.")
    # Our own files need no column settings, and may lie among ones that do.
    if grid.row(0) in (OUR_HEADER, OFFLINE_HEADER):
        first, roles = 1, {role: column for column, role in enumerate(OUR_HEADER)}
        titles = {role: role for role in roles}
    else:
        first, roles, titles = _columns(grid, context)
    last = len(grid) - bool(len(roles) > 1 and TOTAL.fullmatch(next(filter(None, grid.row(-1)))))
    cells = {role: grid.columns[column][first:last] for role, column in roles.items()}
    table = _without_notes(Table(grid.lines[first:last], cells, titles))
    if "label" in titles:
        refuse_cut_labels(grid, first - 1, roles["label"], table, context)
        if "video" not in roles and (spare := set(range(len(grid.columns))) - set(roles.values())):
            refuse_several_videos(grid, first - 1, sorted(spare), table, context)
    return table


def _columns(grid: Grid, context: Context) -> tuple[int, dict[str, int], dict[str, str]]:
    """The first row of data, and the column and title for each role."""
    header = find_header(grid, context)
    if header is None:
        first = _first_data_row(grid)
        roles, titles = _roles_by_content(grid, first, context), {}
        if first == 0 and len(roles) == 1:
            refuse_title(grid.columns[roles["label"]], grid.lines[0], context)
    else:
        first, roles = header + 1, roles_by_heading(grid, header, context)
        titles = {role: grid.columns[column][header] for role, column in roles.items()}
    if context.options.columns.frame is not None:
        titles["start"] = "frame"
    return first, roles, titles


def _first_data_row(grid: Grid) -> int:
    """In a table with no header, the first row below any titles."""
    rows = [[cell for cell in grid.row(index) if cell] for index in range(min(len(grid), SAMPLE_LINES))]
    if all(len(row) == 1 for row in rows) and sum(map(any, grid.columns)) == 1:
        return next((i + 1 for i, row in enumerate(rows[:5]) if LABEL_HEADING.fullmatch(row[0])), 0)
    width = min(3, max(map(len, rows)))
    filled = next((i for i, row in enumerate(rows) if len(row) >= width and any(map(is_time, row))), 0)
    # Rows before the first label are data too.
    return next((i for i in range(filled) if len(rows[i]) == 1 and is_time(rows[i][0])), filled)


def _roles_by_content(grid: Grid, first: int, context: Context) -> dict[str, int]:
    named = named_columns(context)
    numbered = all(isinstance(n, int) and 0 < n <= len(grid.columns) for n in named.values())
    if numbered and {"start", "label"} <= named.keys():
        return {role: int(number) - 1 for role, number in named.items()}
    samples = (list(islice(filter(None, column[first:]), SAMPLE_LINES)) for column in grid.columns)
    filled = {index: cells for index, cells in enumerate(samples) if cells}
    above = [cell for cell in grid.row(first - 1) if cell] if first else []
    if len(filled) <= 1 and parse_heading(grid.row(0)[0]).role not in ("start", "frame", "time"):
        return {"label": next(iter(filled), 0)}
    times = [i for i, cells in filled.items() if 2 * sum(map(is_time, cells)) >= len(cells)][
        : len(filled) - 1
    ]
    has_header = len(above) >= len(filled) > 0
    if not has_header and 1 <= len(times) == len(filled) - 1 <= 2:
        [label] = set(filled) - set(times)
        return {"label": label, **dict(zip(("start", "end"), times, strict=False))}
    shown = min(first - has_header, len(grid) - 1)
    raise context.error(
        f"cannot tell what the columns hold ({', '.join(cell[:30] for cell in grid.row(shown)[:8])}). "
        "Head them start, end and label (or frame and label), or name them in label_options.columns.",
        grid.lines[shown],
    )


def _without_notes(table: Table) -> Table:
    """Drop notes, and in a segment table the phases that are listed with no times."""
    if "start" not in table.cells or (all(table.cells["start"]) and all(table.cells["label"])):
        return table
    starts, labels = table.cells["start"], table.cells["label"]
    ends = table.cells.get("end")

    def is_data(row: int) -> bool:
        if labels[row]:
            return ends is None or bool(starts[row] or ends[row])
        return starts[row][:1].isdigit() or is_time(starts[row])

    return table.select([row for row in range(len(table)) if is_data(row)])
