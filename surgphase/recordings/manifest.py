"""The manifest: a table that gives each recording's video, labels, split, group, skill and span."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels.spelling import common_spellings
from surgphase.recordings import layouts
from surgphase.recordings.footage import Entry, source_of, unique_names
from surgphase.recordings.lookup import Lookup
from surgphase.recordings.manifest_table import Row, read_table
from surgphase.recordings.matching import name_key
from surgphase.recordings.problems import Problems, listed
from surgphase.recordings.scan import Listing
from surgphase.recordings.skill import skill_named

_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx")
_PART_SEPARATOR = re.compile(r"\s*[|;\n]\s*")


@dataclass(frozen=True)
class Manifest:
    """A manifest's recordings.

    Attributes:
        labels: The line and the labels cell of each labelled recording, by name; None without that column.
    """

    path: Path
    entries: list[Entry]
    labels: dict[str, tuple[int, str]] | None


def locate_manifest(root: Path, given: Path | None) -> Path | None:
    """The manifest that was asked for, or else the one that lies in the root."""
    if given is not None:
        if not (found := [path for path in (root / given, given) if path.is_file()]):
            raise InputError(f"{given}: no such manifest in {root} or the current folder. Correct the path.")
        return found[0]
    found = sorted(p for p in root.iterdir() if p.stem.lower() == "manifest" and p.suffix.lower() in _ENDINGS)
    if len(found) > 1:
        raise InputError(
            f"{root} holds {listed(path.name for path in found)}. Set manifest to the one to use."
        )
    return found[0] if found else None


def read_manifest(
    path: Path, listing: Listing, source_fps: float | None, encoding: str, problems: Problems
) -> Manifest:
    """Read every usable row, and note what is wrong with the others."""
    columns, rows = read_table(path, encoding, problems)
    footage = Lookup(listing.root, [*listing.videos, *listing.frame_folders])
    read: list[tuple[Row, Entry]] = []
    for row in rows:
        with problems.collect(f"{path} line {row.line}: "):
            read.append((row, _entry(row, footage, source_fps)))
    entries = _with_one_group_spelling(_with_names([entry for _, entry in read], listing))
    first_lines: dict[str, int] = {}
    manifest = Manifest(path, [], {} if "labels" in columns else None)
    for (row, _), entry in zip(read, entries, strict=True):
        if (first := first_lines.setdefault(name_key(entry.name), row.line)) != row.line:
            problems.errors.append(
                f'{path} line {row.line}: "{entry.name}" is on line {first} too. Give each recording one row '
                "and its own name; parts of one operation go in one cell, as in a.mp4 | b.mp4."
            )
            continue
        manifest.entries.append(entry)
        if manifest.labels is not None and (cell := row.text("labels")):
            manifest.labels[entry.name] = row.line, cell
    return manifest


def _entry(row: Row, footage: Lookup, source_fps: float | None) -> Entry:
    video, name = row.text("video"), row.text("name") or ""
    if video is None or not _PART_SEPARATOR.sub("", video):
        raise InputError("the video is missing. Fill it in, or delete the row; units go in the headings.")
    if "\\" in name or (name and {"", ".", ".."} & set(name.split("/"))):
        raise InputError(f'the name "{name}" cannot be a file\'s name. Choose another.')
    cells = [video] if footage.exact(video) else filter(None, _PART_SEPARATOR.split(video))
    parts = [footage.find(cell) for cell in cells]
    if len(set(parts)) < len(parts):
        raise InputError(f'"{video}" names one file twice. List each part once.')
    start, end = row.seconds("start") or 0.0, row.seconds("end")
    if end is not None and end <= start:
        raise InputError(f"the end ({end:g} s) is not after the start ({start:g} s). Correct the span.")
    source = source_of(parts, source_fps, (start, end) if start or end else None)
    group = row.text("group") or layouts.group_in_name(parts[0])
    skill = row.text("skill")
    return Entry(name, source, group, _subset(row), skill and skill_named(skill))


def _subset(row: Row) -> str | None:
    cell = row.text("split")
    if cell and not layouts.subset_named(cell):
        raise InputError(f'unknown split "{cell}". Write train, val or test, or leave it empty.')
    return cell and layouts.subset_named(cell)


def _with_names(entries: list[Entry], listing: Listing) -> list[Entry]:
    """Name the unnamed after their first file and, where rows share it, the second at which they start."""
    names = unique_names([entry.source.parts[0] for entry in entries], listing)
    counts = Counter(names)
    named = []
    for entry, name in zip(entries, names, strict=True):
        start = entry.source.span[0] if entry.source.span else 0
        named.append(
            replace(entry, name=entry.name or (f"{name}@{start:g}" if counts[name] > 1 and start else name))
        )
    return named


def _with_one_group_spelling(entries: list[Entry]) -> list[Entry]:
    spelling = common_spellings(entry.group for entry in entries if entry.group)
    return [replace(entry, group=entry.group and spelling[entry.group]) for entry in entries]
