"""AutoLaparo: `label_01.txt`, whose "frames" are one a second, counted from 1."""

import re
from dataclasses import replace

from surgphase.labels.context import Context, Draft
from surgphase.labels.formats import per_frame
from surgphase.labels.spelling import label_key
from surgphase.labels.tables.table import Table
from surgphase.labels.tables.times import Times

PHASE_IDS = {*"1234567", ""}


def matches(table: Table, times: Times, context: Context) -> bool:
    """Whether name, numbering and ids are AutoLaparo's, and neither a setting nor the video disagrees."""
    if not re.fullmatch(r"label_\d\d", context.path.stem) or not times.frames or context.options.fps:
        return False
    ids = set(map(label_key, table.cells["label"]))
    if (times.values.min(), times.values.max()) != (1, len(table)) or ids - PHASE_IDS:
        return False
    if context.timeline:
        return 0.5 < len(table) / context.timeline.duration < 1.5
    return context.source_fps is None


def read(table: Table, times: Times, context: Context) -> Draft:
    """Row n holds from second n - 1 to second n."""
    return per_frame.read(table, times, replace(context, options=replace(context.options, fps=1.0)))
