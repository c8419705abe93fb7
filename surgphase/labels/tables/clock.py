"""Columns of clock times, which a spreadsheet may have mistaken for hours and minutes."""

import numpy as np

from surgphase.labels.context import Context, Numbers
from surgphase.labels.options import Unit
from surgphase.labels.tables.cells import clock_seconds
from surgphase.labels.tables.table import Table

HOUR = 3600


def settle_clock_times(seconds: Numbers, table: Table, role: str, unit: Unit, context: Context) -> Numbers:
    """The seconds that a column means, given those that it shows."""
    cells = table.cells[role]
    colons = np.array([cell.count(":") for cell in cells])
    if unit == "hh:mm":
        return np.where(colons == 1, seconds * 60, seconds)
    if not _may_be_mangled(table, unit, context):
        return seconds
    if unit == "mm:ss":
        return np.where(colons == 2, seconds / 60, seconds)
    raise context.error(
        f'every time is a whole minute, as in "{cells[-1]}": a spreadsheet may have taken mm:ss for hours '
        "and minutes. Set label_options.unit to mm:ss if so, or to hh:mm if these are hours.",
        table.lines[-1],
    )


def _may_be_mangled(table: Table, unit: Unit, context: Context) -> bool:
    """Whether the times look like mm:ss typed into a spreadsheet, which stores 12:30 as 12:30:00."""
    with_hours = [clock_seconds(cell) or 0.0 for cell in table.time_cells if cell.count(":") == 2]
    if not with_hours or any(seconds % 60 for seconds in with_hours):
        return False
    if any(cell.count(":") == 1 for cell in table.time_cells):
        return min(with_hours) >= 24 * HOUR  # Spreadsheets show the added :00 only from 24:00 on.
    if unit == "mm:ss":
        return True
    # Up to an hour, the other reading would be an operation of under a minute.
    return max(with_hours) > (context.timeline.duration + 60 if context.timeline else HOUR)
