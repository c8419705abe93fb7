"""Cataract-101: start frames for all videos in one table, beside `videos.csv` and `phases.csv`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from surgphase.labels.context import Context, Draft
from surgphase.labels.formats import Reader, starts
from surgphase.labels.spelling import label_key, tidy
from surgphase.labels.tables.cells import number
from surgphase.labels.tables.grid import read_rows
from surgphase.labels.tables.table import Table
from surgphase.labels.tables.times import read_times

HEADINGS = {"video": "videoid", "start": "frameno", "label": "phase"}


def matches(table: Table) -> bool:
    """Whether a table has Cataract-101's headings and numbered videos."""
    headings = {role: label_key(title) for role, title in table.titles.items()}
    return headings == HEADINGS and number(table.cells["video"][0]) is not None


def readers(tables: dict[str, Table], context: Context) -> dict[str, Reader]:
    """A reader for each video, under the name of its file, `case_<id>`."""
    videos = _side_table(context.path.with_name("videos.csv"), "videoid", context.options.encoding)
    phases = _side_table(context.path.with_name("phases.csv"), "phase", context.options.encoding)
    names = {phase: row["meaning"] for phase, row in phases.items() if row.get("meaning")}
    return {
        f"case_{video}": partial(_read, table, videos.get(label_key(video), {}), names)
        for video, table in tables.items()
    }


def surgeons(table: Path, encoding: str) -> dict[str, str]:
    """The surgeon of each video, if `table` is the annotations and `videos.csv` lies beside it."""
    if table.name != "annotations.csv":
        return {}
    videos = _side_table(table.with_name("videos.csv"), "videoid", encoding)
    return {f"case_{video}": tidy(row["surgeon"]) for video, row in videos.items() if row.get("surgeon")}


def _side_table(path: Path, key: str, encoding: str) -> dict[str, dict[str, str]]:
    """The rows of a file beside the annotations, by their `key` column."""
    rows = [cells for _, cells in read_rows(path, encoding)] if path.is_file() else []
    header = next(([*map(label_key, row)] for row in rows if key in map(label_key, row)), None)
    records = (dict(zip(header, row, strict=True)) for row in rows) if header else ()
    return {label_key(record[key]): record for record in records}


def _read(table: Table, video: dict[str, str], names: dict[str, str], context: Context) -> Draft:
    frames, rate = number(video.get("frames", ""), grouped=True), number(video.get("fps", ""))
    end = frames / rate if frames and rate and context.timeline is None else None
    options = replace(context.options, first_frame=context.options.first_frame or 0)
    context = replace(context, options=options, source_fps=rate or context.source_fps)
    draft = starts.read(table, read_times(table, "start", context), context, end)
    return Draft([replace(s, label=names.get(label_key(s.label), s.label)) for s in draft.segments])
