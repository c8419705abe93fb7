"""Tables that give only the start of each phase."""

from surgphase.labels.context import Context, Draft, counts_from
from surgphase.labels.formats.per_frame import in_order
from surgphase.labels.rules import LEAST_PLAUSIBLE_SHARE
from surgphase.labels.segments import Segment
from surgphase.labels.spelling import label_key
from surgphase.labels.tables.table import Table
from surgphase.labels.tables.times import Times

END_MARKS = {"", "end", "stop", "ende", "fin", "endofvideo", "endofsurgery", "endofoperation"}


def read(table: Table, times: Times, context: Context, end: float | None = None) -> Draft:
    """Each phase runs to the next start. The last runs to a row labelled "end", or to the video's end."""
    table, positions = in_order(table, times.values, context)
    if times.frames:
        positions = context.frame_times(positions, counts_from(positions))
    edges, labels = positions.tolist(), table.cells["label"]
    if label_key(labels[-1]) not in END_MARKS:
        edges.append(_last_end(table, edges, context) if end is None else max(end, edges[-1]))
    rows = zip(edges, edges[1:], labels, table.lines, strict=False)
    return Draft([Segment(*row) for row in rows if row[2]])


def _last_end(table: Table, starts: list[float], context: Context) -> float:
    """The video's end. A segment that always reaches it would hide starts that do not fit the video."""
    label, line = table.cells["label"][-1], table.lines[-1]
    end = context.video_end(label, line)
    settled = context.options.unit != "auto" or context.options.fps
    crowded = len(starts) > 2 and starts[-1] < LEAST_PLAUSIBLE_SHARE * end and not settled
    if crowded or starts[-1] > end + 1:
        raise context.error(
            f'the last phase, "{label}", starts at {starts[-1]:g} s in a video of {end:g} s. Check that this '
            "is its video, and say what the times count with label_options.unit or label_options.fps.",
            line,
        )
    return max(end, starts[-1])
