"""Writing labels, in our own `start,end,label` form and in others."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

import numpy as np

from surgphase.errors import InputError
from surgphase.files import write_text
from surgphase.labels.segments import Labels, place
from surgphase.labels.spelling import spreadsheet_text
from surgphase.labels.tables.table import OFFLINE_COLUMN, OUR_HEADER
from surgphase.video import sample_times


def format_csv(labels: Labels) -> str:
    """`start,end,label` rows, in seconds. Offline labels get a fourth column that says so."""
    return format_rows([OUR_HEADER, *_rows(labels)], offline=labels.offline)


def format_csv_sets(sets: Mapping[str, Labels]) -> str:
    """`video,start,end,label` rows for many videos."""
    rows = ((spreadsheet_text(name), *row) for name, labels in sets.items() for row in _rows(labels))
    return format_rows([("video", *OUR_HEADER), *rows])


def write_labels(labels: Labels, path: str | PathLike[str]) -> None:
    """Write `start,end,label` rows to a file, atomically."""
    write_text(Path(path), format_csv(labels))


def format_frames(labels: Labels, fps: float) -> str:
    """Cholec80's form: a row for every frame, with an empty label in gaps."""
    rows = ((str(frame), label) for frame, label in enumerate(_samples(labels, fps)))
    return format_rows([("Frame", "Phase"), *rows], separator="\t")


def format_lines(labels: Labels, fps: float) -> str:
    """One label a line."""
    samples = _samples(labels, fps)
    if "" in samples:
        raise InputError(
            f"{place(labels.origin)}: there is no label at {samples.index('') / fps:g} s, and one label a "
            "line cannot hold a gap. Set label_options.gaps to idle, or choose another format."
        )
    # Quotes keep a label with a separator or a leading number in one piece.
    needs_quotes = any(re.search(r'[,;|"]|^\d.* ', name) for name in labels.names)
    return format_rows(((label,) for label in samples), quote_all=needs_quotes)


def format_json(labels: Labels) -> str:
    """MultiBypass140's form, in milliseconds."""
    phases = [
        {"start": round(s.start * 1000, 3), "end": round(s.end * 1000, 3), "label_name": s.label}
        for s in labels
    ]
    return json.dumps({"phases": phases}, indent=1, ensure_ascii=False) + "\n"


def format_anvil(labels: Labels) -> str:
    """An Anvil annotation with one track."""
    root = ElementTree.Element("annotation")
    track = ElementTree.SubElement(
        ElementTree.SubElement(root, "body"), "track", name="phases", type="primary"
    )
    for index, s in enumerate(labels):
        element = ElementTree.SubElement(
            track, "el", index=str(index), start=_time(s.start), end=_time(s.end)
        )
        ElementTree.SubElement(element, "attribute", name="phase").text = s.label
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def format_rows(
    rows: Iterable[Sequence[object]], separator: str = ",", *, quote_all: bool = False, offline: bool = False
) -> str:
    """Rows as CSV. `offline` adds a column of that name, which unlike a comment survives a spreadsheet."""
    if offline:
        rows = ((*row, "yes" if number else OFFLINE_COLUMN) for number, row in enumerate(rows))
    text = io.StringIO()
    quoting: Literal[0, 1] = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=separator, lineterminator="\n", quoting=quoting).writerows(rows)
    return text.getvalue()


def _rows(labels: Labels) -> list[tuple[str, str, str]]:
    return [(_time(s.start), _time(s.end), spreadsheet_text(s.label)) for s in labels]


def _time(seconds: float) -> str:
    """Microseconds, with a decimal point even when whole, which shows that they are not frames."""
    return np.format_float_positional(float(seconds), precision=6, trim="0")


def _samples(labels: Labels, fps: float) -> list[str]:
    names = [*map(spreadsheet_text, labels.names), ""]  # UNLABELLED, as an index, picks the last
    return [names[index] for index in labels.sample(sample_times(labels.end, fps), labels.names).tolist()]
