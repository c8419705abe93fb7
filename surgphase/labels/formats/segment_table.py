"""Tables with a start and an end, or a duration, in each row."""

import numpy as np

from surgphase.labels.context import Context, Draft, Numbers, counts_from
from surgphase.labels.segments import Segment
from surgphase.labels.tables.table import Table
from surgphase.labels.tables.times import read_times


def read(table: Table, context: Context) -> Draft:
    """One segment a row. The last may leave its end empty, if it runs to the video's end."""
    labels = table.cells["label"]
    if not all(labels):
        raise context.error(
            "the label is missing. Fill it in, or delete the row.", table.lines[labels.index("")]
        )
    open_row = _open_row(table, context)
    if open_row is not None:
        ends = table.cells["end"].copy()
        ends[open_row] = table.cells["start"][open_row]
        table = Table(table.lines, table.cells | {"end": ends}, table.titles)
    starts, stops = _seconds(table, context)
    if open_row is not None:
        stops[open_row] = context.video_end(labels[open_row], table.lines[open_row])
    return Draft(list(map(Segment, starts.tolist(), stops.tolist(), labels, table.lines)))


def _open_row(table: Table, context: Context) -> int | None:
    """The row of the last segment to start, if its end is empty."""
    ends = table.cells.get("end", [])
    if ends.count("") != 1:
        return None
    last = int(read_times(table, "start", context).values.argmax())
    return None if ends[last] else last


def _seconds(table: Table, context: Context) -> tuple[Numbers, Numbers]:
    role = "end" if "end" in table.cells else "duration"
    start, other = read_times(table, "start", context), read_times(table, role, context)
    if start.frames != other.frames:
        raise context.error(f"only one of the start and the {role} counts frames. Set label_options.columns.")
    starts = start.values
    ends = other.values if role == "end" else starts + other.values
    if not start.frames:
        return starts, ends
    if role == "end" and _includes_end(table, starts, ends):
        ends = ends + 1
    first_frame = counts_from(starts)
    return context.frame_times(starts, first_frame), context.frame_times(ends, first_frame)


def _includes_end(table: Table, starts: Numbers, ends: Numbers) -> bool:
    """An end frame is part of its segment, unless the heading says not or other segments start on it."""
    words = table.heading("end").words
    if words & {"inclusive", "exclusive"}:
        return "inclusive" in words
    ends = ends[ends > starts]
    return bool(np.isin(ends, starts).sum() <= np.isin(ends + 1, starts).sum())
