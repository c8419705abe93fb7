"""Labelled time segments, label vocabularies, and the files that they come in."""

from surgphase.labels.content import MAX_LABEL_BYTES
from surgphase.labels.names import is_label_file, recording_name
from surgphase.labels.options import DEFAULT_OPTIONS, Columns, LabelOptions
from surgphase.labels.reading import read_label_sets, read_labels
from surgphase.labels.segments import UNLABELLED, Labels, Segment
from surgphase.labels.spelling import label_key, spreadsheet_text
from surgphase.labels.tables.grid import read_rows
from surgphase.labels.vocabulary import CHOLEC80_PHASES, phase_names, unify
from surgphase.labels.writing import format_csv, write_labels

__all__ = [
    "CHOLEC80_PHASES",
    "DEFAULT_OPTIONS",
    "MAX_LABEL_BYTES",
    "UNLABELLED",
    "Columns",
    "LabelOptions",
    "Labels",
    "Segment",
    "format_csv",
    "is_label_file",
    "label_key",
    "phase_names",
    "read_label_sets",
    "read_labels",
    "read_rows",
    "recording_name",
    "spreadsheet_text",
    "unify",
    "write_labels",
]
