"""Reading any label file."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path

from surgphase.labels.content import read_json
from surgphase.labels.context import Context, Timeline
from surgphase.labels.formats import Reader, anvil, any_table, label_studio, multibypass
from surgphase.labels.formats.label_studio_export import is_export
from surgphase.labels.names import name_in_cell, names_no_recording, recording_name
from surgphase.labels.options import DEFAULT_OPTIONS, LabelOptions
from surgphase.labels.rules import apply_rules
from surgphase.labels.segments import Labels
from surgphase.labels.spelling import label_key
from surgphase.video.limits import check_rate

TimelineOf = Callable[[str], Timeline | None]


def read_labels(
    path: str | PathLike[str],
    *,
    source_fps: float | None = None,
    timeline: Timeline | None = None,
    options: LabelOptions = DEFAULT_OPTIONS,
    video: str | None = None,
) -> Labels:
    """Read one video's labels from a file in any supported format.

    Args:
        path: The label file.
        source_fps: The rate that frame numbers count in, where there is no `timeline` to ask.
        timeline: The video's own clock, from `surgphase.video.probe`.
        options: Settings for files whose meaning is open.
        video: Which video to read from a table for many.
    """
    file = _open(Path(path), source_fps, options)
    return file.read(_chosen(file, video), timeline)


def read_label_sets(
    path: str | PathLike[str],
    *,
    source_fps: float | None = None,
    timeline_of: TimelineOf | None = None,
    options: LabelOptions = DEFAULT_OPTIONS,
) -> dict[str, Labels]:
    """Read the labels of every video in a file, by video name.

    `timeline_of` gives the clock of the video with a name, or None. See `read_labels` for the rest.
    """
    file = _open(Path(path), source_fps, options)
    find = timeline_of or (lambda name: None)
    if file.may_misname_its_video:
        [inside] = file.readers
        name = _name_of_only_video(inside, file.context.path, find)
        return {name: file.read(inside, find(name))}
    return {name: file.read(name, find(name)) for name in file.readers}


def labelled_videos(path: Path, options: LabelOptions = DEFAULT_OPTIONS) -> list[str]:
    """The names by which a file knows the videos that it labels. Their times are not read."""
    file = _open(path, None, options)
    by_file_name = [recording_name(path)] if file.may_misname_its_video else []
    return [*filter(None, file.readers), *by_file_name]


@dataclass(frozen=True)
class _File:
    """A reader for each video in a file. An export's names are exact, however few videos it holds."""

    context: Context
    readers: dict[str, Reader]
    is_export: bool = False

    @property
    def may_misname_its_video(self) -> bool:
        return len(self.readers) == 1 and not self.is_export

    def read(self, name: str, timeline: Timeline | None) -> Labels:
        context = replace(self.context, timeline=timeline, video=name if self.is_export else None)
        return apply_rules(self.readers[name](context), context)


def _open(path: Path, source_fps: float | None, options: LabelOptions) -> _File:
    check_rate("source_fps", source_fps)
    context = Context(path, options, source_fps)
    if path.suffix.lower() in (".anvil", ".xml"):
        return _File(context, {"": anvil.read})
    if path.suffix.lower() != ".json":
        return _File(context, any_table.readers(context))
    document = read_json(path)
    if is_export(document):
        return _File(context, label_studio.readers(document, context), is_export=True)
    options = replace(options, overlaps="phase") if options.overlaps == "auto" else options
    return _File(Context(path, options), {"": partial(multibypass.read, document)})


def _name_of_only_video(in_table: str, path: Path, find: TimelineOf) -> str:
    """The file's name, unless only the table's video column leads to a video."""
    in_path = recording_name(path)
    if in_table and find(in_path) is None and (names_no_recording(path) or find(in_table) is not None):
        return in_table
    return in_path


def _chosen(file: _File, video: str | None) -> str:
    names = list(file.readers)
    if video is not None:
        for name in names:
            if label_key(name) == label_key(name_in_cell(video)):
                return name
    if file.may_misname_its_video or (len(names) == 1 and video is None):
        return names[0]
    held = f"{len(names)} videos" if len(names) > 1 else "one video"
    listed = ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")
    missing = "" if video is None else f', but not of "{video}"'
    raise file.context.error(f"it holds labels of {held} ({listed}){missing}. Name one as the video.")
