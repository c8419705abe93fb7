"""One label a line, with no times."""

from itertools import groupby

import numpy as np

from surgphase.labels.context import Context, Draft, first_number
from surgphase.labels.segments import Segment
from surgphase.labels.tables.table import Table


def read(table: Table, context: Context) -> Draft:
    """Line k holds from k / rate to the next line."""
    _refuse_empty_lines(table, context)
    runs = [(label, len(list(run))) for label, run in groupby(table.cells["label"])]
    rows = np.cumsum([0, *(length for _, length in runs)])
    timeline = context.timeline
    if timeline and not context.options.fps and abs(len(table) - timeline.frame_count) <= 2:
        # A frame folder may hold every nth frame, and a line then stands for a picture.
        frames_per_line = max(1, round(timeline.duration * timeline.rate / timeline.frame_count))
        rate = timeline.rate / frames_per_line
        edges = timeline.frame_times(rows + first_number(timeline)) if frames_per_line == 1 else rows / rate
    else:
        rate = _line_rate(len(table), context)
        edges = rows / rate
    seconds = edges.tolist()
    segments = [
        Segment(start, end, label, table.lines[row])
        for start, end, (label, _), row in zip(seconds, seconds[1:], runs, rows.tolist(), strict=False)
    ]
    return Draft(segments, step=1 / rate)


def _line_rate(count: int, context: Context) -> float:
    if rate := context.options.fps or context.source_fps:
        return rate
    if context.timeline is None:
        raise context.error("it has one label a line and no times. Set source_fps to the lines per second.")
    raise context.error(
        f"it has one label a line, but {count} lines for {context.timeline.frame_count} frames. Set "
        f"label_options.fps to the lines per second ({count / context.timeline.duration:.3g} would fill "
        "the video)."
    )


def _refuse_empty_lines(table: Table, context: Context) -> None:
    """Skipping a line that stands for an unlabelled sample would shift every label after it."""
    gaps = np.diff(table.lines)
    if len(gaps) and gaps.min() != gaps.max():
        raise context.error(
            "an empty line among the labels could be an unlabelled sample or nothing. Delete it, or write "
            "a label there and list that in label_options.ignore.",
            table.lines[int(gaps.argmax())] + 1,
        )
