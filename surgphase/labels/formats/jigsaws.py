"""JIGSAWS transcriptions: `80 219 G1`, with frames counted from 1 and ends included."""

import re

from surgphase.labels.context import Context, Draft
from surgphase.labels.segments import Segment
from surgphase.labels.tables.table import Table
from surgphase.labels.tables.times import read_times


def matches(table: Table, context: Context) -> bool:
    """Whether a table has no header, two frame numbers a row, and gestures for labels."""
    return (
        not table.titles
        and "end" in table.cells
        and context.options.unit in ("auto", "frames")
        and all(map(str.isdecimal, table.cells["start"] + table.cells["end"]))
        and all(re.fullmatch(r"[Gg]\d+", label) for label in table.cells["label"])
    )


def read(table: Table, context: Context) -> Draft:
    """One gesture a row."""
    firsts, lasts = (read_times(table, role, context, usual="frames").values for role in ("start", "end"))
    first_frame = int(firsts.min() > 0)
    starts, ends = (context.frame_times(frames, first_frame).tolist() for frames in (firsts, lasts + 1))
    return Draft(list(map(Segment, starts, ends, table.cells["label"], table.lines)))
