"""Tables with a row per frame, or per any regular step: Cholec80, M2CAI16 and most models' output."""

from itertools import groupby

import numpy as np

from surgphase.labels.context import Context, Draft, Numbers, counts_from
from surgphase.labels.segments import Segment
from surgphase.labels.spelling import label_key
from surgphase.labels.tables.cells import PICTURE
from surgphase.labels.tables.table import Table
from surgphase.labels.tables.times import Times

# Rows more than this many steps apart have a hole between them. Less is rounding, as at 29.97 fps.
HOLE = 1.5
# Nobody's phases are evenly spaced by chance this many times.
MANY_ROWS = 10


def matches(table: Table, times: Times, context: Context) -> bool:
    """Whether the rows are samples, rather than the starts of phases."""
    if context.options.rows != "auto":
        return context.options.rows == "samples"
    if len(table) < 2 or table.heading("start").role == "start":
        return False
    order = np.argsort(times.values, kind="stable")[:1000]
    gaps = np.diff(times.values[order])
    labels = np.array([label_key(table.cells["label"][row]) for row in order.tolist()])
    repeats = labels[1:] == labels[:-1]
    step = _step(gaps)
    if repeats.mean() > 0.5 or step <= 1 or PICTURE.fullmatch(table.cells["start"][0]):
        return True
    even = (np.abs(gaps - step) <= 0.05 * step).mean() > 0.75
    rate = context.timeline.rate if context.timeline else context.source_fps or 0
    a_second = times.frames and step <= round(rate)
    return bool(even and (repeats.any() or a_second or len(table) >= MANY_ROWS))


def read(table: Table, times: Times, context: Context) -> Draft:
    """Each row holds until the next, and for one step before a hole and at the end."""
    table, positions = in_order(table, times.values, context)
    gaps = np.diff(positions)
    step = _step(gaps)
    run_lengths = [len(list(run)) for _, run in groupby(table.cells["label"])]
    before_hole = np.append(gaps > HOLE * step, True)
    lasts = np.union1d(np.cumsum(run_lengths) - 1, np.flatnonzero(before_hole))
    firsts = np.append(0, lasts[:-1] + 1)
    ends = np.where(before_hole[lasts], positions[lasts] + step, np.roll(positions[firsts], -1))
    edges = np.array([*positions[firsts], *ends, positions[-1]])
    if times.frames:
        edges = context.frame_times(edges, counts_from(positions))
    seconds, labels = edges.tolist(), table.cells["label"]
    segments = [
        Segment(start, end, labels[row], table.lines[row])
        for row, start, end in zip(firsts.tolist(), seconds, seconds[len(firsts) :], strict=False)
        if labels[row]
    ]
    return Draft(segments, step=seconds[-2] - seconds[-1])


def in_order(table: Table, positions: Numbers, context: Context) -> tuple[Table, Numbers]:
    """The rows sorted by time, without repeated ones. Two labels at one time are an error."""
    if (np.diff(positions) > 0).all():
        return table, positions
    order = np.argsort(positions, kind="stable")
    table, positions = table.select(order.tolist()), positions[order]
    labels = table.cells["label"]
    repeated = np.append(False, np.diff(positions) == 0)
    for row in np.flatnonzero(repeated).tolist():
        if label_key(labels[row]) != label_key(labels[row - 1]) or repeated.mean() > 0.5:
            raise context.error(
                f"{table.cells['start'][row]} already has a label on line {table.lines[row - 1]}. Keep one "
                "row for each time, or set label_options.columns.video if the rows are of several videos.",
                table.lines[row],
            )
    return table.select(np.flatnonzero(~repeated).tolist()), positions[~repeated]


def _step(gaps: Numbers) -> float:
    """The usual distance between rows: the lower median, which is one that occurs."""
    gaps = np.sort(gaps[gaps > 0])
    return float(gaps[(len(gaps) - 1) // 2]) if len(gaps) else 1.0
