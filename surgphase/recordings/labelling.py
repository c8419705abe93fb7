"""Each recording's labels: from the file that a manifest gives it, or from the one that its name leads to."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels import LabelOptions, Labels, read_labels
from surgphase.recordings.contents import Contents, probe_all
from surgphase.recordings.footage import Entry
from surgphase.recordings.layouts import footage_name
from surgphase.recordings.lookup import Lookup
from surgphase.recordings.pairing import Pair, pair_labels
from surgphase.recordings.problems import Problems
from surgphase.video import Source, Timeline


def find_labels(
    contents: Contents,
    timelines: Mapping[Source, Timeline],
    source_fps: float | None,
    options: LabelOptions,
    problems: Problems,
) -> dict[str, Pair]:
    """The labels of each recording that has a label file, by name, on the clock of its whole footage."""
    manifest = contents.manifest
    if manifest is None or manifest.labels is None:
        return _by_name(contents, timelines, source_fps, options, problems)
    label_files = Lookup(contents.listing.root, contents.listing.label_files)
    entries = {entry.name: entry for entry in contents.entries}
    pairs = {}
    for name, (line, cell) in manifest.labels.items():
        pairs[name] = Pair(manifest.path, None)
        with problems.collect(f"{manifest.path} line {line}: "):
            file = label_files.find(cell)
            if timeline := timelines.get(entries[name].source):
                pairs[name] = Pair(file, _read(file, entries[name], timeline, source_fps, options))
    return pairs


def _read(
    file: Path, entry: Entry, timeline: Timeline, source_fps: float | None, options: LabelOptions
) -> Labels:
    # A table for many videos may know a recording by the manifest's name for it, or by its file's.
    video = footage_name(entry.source.parts[0])
    try:
        return read_labels(file, source_fps=source_fps, timeline=timeline, options=options, video=entry.name)
    except InputError as error:
        if video == entry.name or f'"{entry.name}"' not in str(error):
            raise
    return read_labels(file, source_fps=source_fps, timeline=timeline, options=options, video=video)


def _by_name(
    contents: Contents,
    timelines: Mapping[Source, Timeline],
    source_fps: float | None,
    options: LabelOptions,
    problems: Problems,
) -> dict[str, Pair]:
    listing = contents.listing
    if manifest := contents.manifest:
        listing = replace(
            listing, label_files=[f for f in listing.label_files if not f.samefile(manifest.path)]
        )
    # Footage that a manifest leaves out still takes its own labels, so that they do not count as strays.
    unlisted = {entry.source.parts[0] for entry in contents.unlisted}
    used = {part for e in contents.entries for part in e.source.parts if part.is_relative_to(listing.root)}
    timelines = {**probe_all((entry.source for entry in contents.unlisted), Problems()), **timelines}
    clocks = {source.parts[0]: timeline for source, timeline in timelines.items()}
    pairs = pair_labels(listing, used, unlisted, clocks, source_fps, options, problems)
    problems.errors += [
        f"{pairs[part].file} labels a later part of {entry.name}. Put its labels in one file, on one clock."
        for entry in contents.entries
        for part in entry.source.parts[1:]
        if part in pairs
    ]
    return {e.name: pairs[e.source.parts[0]] for e in contents.entries if e.source.parts[0] in pairs}
