"""Telling 1,470 and 1.470 the whole number from 1.47."""

import re

import numpy as np

from surgphase.labels.context import Context, Numbers
from surgphase.labels.tables.cells import number
from surgphase.labels.tables.table import Table

EITHER = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
# Read as decimals, the thousands of an operation's seconds stay below this.
TOO_SHORT = 30


def settle_thousands(values: Numbers, table: Table, role: str, whole: bool, context: Context) -> Numbers:
    """The numbers that a column means, given its `values` with every lone point or comma as decimal.

    `whole` says that the table counts something without fractions, such as frames.
    """
    cells = table.cells[role]
    row = next((row for row, cell in enumerate(cells) if EITHER.fullmatch(cell)), None)
    if row is None:
        return values
    mark = cells[row][-4]
    clear = [cell for cell in table.time_cells if not EITHER.fullmatch(cell)]
    ending = (re.search(r"([.,])\d+$", cell) for cell in clear)
    decimal_marks = {match[1] for match in ending if match and match.string.count(match[1]) == 1}
    if mark in decimal_marks or any(re.match(r"\d{4}", cell) for cell in clear):
        return values
    grouped = np.array([number(cell, grouped=True) for cell in cells], dtype=float)
    if decimal_marks or whole:
        return grouped
    sorted_only_if_grouped = (np.diff(grouped) >= 0).all() and not (np.diff(values) >= 0).all()
    too_short = mark == "," and max(number(cell) or 0 for cell in table.time_cells) < TOO_SHORT
    if sorted_only_if_grouped or too_short:
        raise context.error(
            f'"{cells[row]}" could be {values[row]:g} or {grouped[row]:g}. Save the times with a decimal '
            "point and no thousands separator.",
            table.lines[row],
        )
    return values
