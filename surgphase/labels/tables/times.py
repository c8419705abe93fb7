"""A table's times as numbers, and the unit that they count in."""

from dataclasses import dataclass

import numpy as np

from surgphase.labels.context import Context, Numbers
from surgphase.labels.options import Unit
from surgphase.labels.tables.cells import PICTURE, clock_seconds, number
from surgphase.labels.tables.clock import HOUR, settle_clock_times
from surgphase.labels.tables.table import Table
from surgphase.labels.tables.thousands import settle_thousands

SECONDS_IN = {"minutes": 60.0, "milliseconds": 0.001}
CLOCK_UNITS = ("mm:ss", "hh:mm")
WHOLE_UNITS = ("frames", "milliseconds")
# Few operations last this long, while as frames it is under 20 minutes.
LONGEST_PLAUSIBLE = 8 * HOUR
LARGEST_NUMBER = 1e12


@dataclass(frozen=True)
class Times:
    """One column's values: frame numbers if `frames`, else seconds."""

    values: Numbers
    frames: bool


def read_times(table: Table, role: str, context: Context, *, usual: Unit = "auto") -> Times:
    """Read a column of times.

    `usual` is what this kind of table counts in when nothing says otherwise and the numbers are whole.
    """
    cells = table.cells[role]
    if PICTURE.fullmatch(cells[0]):
        numbers = [float(match[1]) if (match := PICTURE.fullmatch(cell)) else None for cell in cells]
        return Times(_checked(numbers, table, role, context), frames=True)
    values = _plain_numbers(cells)
    if values is None and any(clock_seconds(cell) is not None for cell in cells):
        return Times(_clock_times(table, role, context), frames=False)
    if values is None:
        values = _checked([number(cell) for cell in cells], table, role, context)
    unit = _unit_of_numbers(table, role, usual, context)
    if (values != np.floor(values)).any():
        values = settle_thousands(values, table, role, unit in WHOLE_UNITS, context)
    misfits = np.flatnonzero(
        values if unit in CLOCK_UNITS else (unit == "frames") & (values != np.floor(values))
    )
    if misfits.size:
        row = int(misfits[0])
        raise context.error(
            f'"{cells[row]}" cannot be {unit}. Correct it, the heading or label_options.unit.',
            table.lines[row],
        )
    return Times(values * SECONDS_IN.get(unit, 1.0), frames=unit == "frames")


def _plain_numbers(cells: list[str]) -> Numbers | None:
    """The quick way, for cells that are all written as a program writes them."""
    try:
        values = np.fromiter(map(float, cells), float, len(cells))
    except ValueError:
        return None
    return values if ((values >= 0) & (values < LARGEST_NUMBER)).all() else None


def _checked(values: list[float | None], table: Table, role: str, context: Context) -> Numbers:
    for value, cell, line in zip(values, table.cells[role], table.lines, strict=True):
        if value is None or not 0 <= value < LARGEST_NUMBER:
            what = f'"{cell[:40]}" is not a time' if cell else f"the {role} is missing"
            raise context.error(
                f"{what}. Write seconds, mm:ss, h:mm:ss or a frame number, counted from the video's "
                "start, and the same kind in every row.",
                line,
            )
    return np.array(values, dtype=float)


def _clock_times(table: Table, role: str, context: Context) -> Numbers:
    shown = [0.0 if number(cell) == 0 else clock_seconds(cell) for cell in table.cells[role]]
    unit = context.options.unit if context.options.unit in CLOCK_UNITS else _unit_in_headings(table, role)
    return settle_clock_times(_checked(shown, table, role, context), table, role, unit, context)


def _unit_in_headings(table: Table, role: str) -> Unit:
    """The column's own, or another's: "Start (ms), End" states it once for both."""
    units = (table.heading(each).unit for each in (role, "start", "end"))
    return next((unit for unit in units if unit != "auto"), "auto")


def _unit_of_numbers(table: Table, role: str, usual: Unit, context: Context) -> Unit:
    """What the file states comes before the setting, which is shared by all files."""
    if (stated := _unit_in_headings(table, role)) != "auto":
        return stated
    setting = context.options.unit
    if table.has_our_header and setting != "minutes" and all("." in cell for cell in table.time_cells):
        return "seconds"
    if setting not in ("auto", *CLOCK_UNITS):
        return setting
    return _unit_by_content(table, usual, context)


def _unit_by_content(table: Table, usual: Unit, context: Context) -> Unit:
    values = _plain_numbers(table.time_cells)
    if values is None:
        values = np.array([number(cell) or 0.0 for cell in table.time_cells])
    if 0 < values.max() < 1 and (values != values.round(3)).any():
        raise context.error(
            f"the times (up to {values.max():g}) look like a spreadsheet's fractions of a day. Format the "
            "cells as h:mm:ss and save again, or set label_options.unit to seconds."
        )
    if (values != np.floor(values)).any():
        return "seconds"
    if usual != "auto" or not values.any():
        return "seconds" if usual == "auto" else usual
    if table.titles and not _may_be_frames(table, float(values.max()), context):
        return "seconds"
    raise context.error(
        f"the times (up to {values.max():.0f}) could be frames or seconds. Set label_options.unit, "
        "or say it in the headings, as in start_s or start_frame."
    )


def _may_be_frames(table: Table, largest: float, context: Context) -> bool:
    """Whether something speaks against reading whole numbers under a plain heading as seconds."""
    if context.timeline:
        return largest > 2 * context.timeline.duration + 1
    says_seconds = table.has_our_header or "time" in table.heading("start").words
    has_rate = bool(context.source_fps or context.options.fps)
    return largest > LONGEST_PLAUSIBLE or (has_rate and (not says_seconds or _counts_inclusively(table)))


def _counts_inclusively(table: Table) -> bool:
    """Whether most segments start one after another's end, as frames do."""
    starts, ends = (np.array([*map(number, table.cells.get(role, []))], float) for role in ("start", "end"))
    return bool(2 * np.isin(ends + 1, starts).sum() >= max(len(ends), 1) and not np.isin(ends, starts).any())
