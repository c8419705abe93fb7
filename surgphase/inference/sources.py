"""The videos that a list of files and folders holds, and which of them have labels."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels import LabelOptions, is_label_file, recording_name
from surgphase.labels.formats.label_studio import NotAnnotatedError
from surgphase.labels.reading import labelled_videos
from surgphase.recordings import is_unedited_prediction
from surgphase.recordings.contents import list_contents, probe_all
from surgphase.recordings.labelling import find_labels
from surgphase.recordings.layouts import footage_name
from surgphase.recordings.matching import name_key
from surgphase.recordings.notes import is_note
from surgphase.recordings.problems import Problems
from surgphase.recordings.scan import scan
from surgphase.video import Source, is_frame_folder


@dataclass(frozen=True)
class NamedSource:
    """Footage, the name of its outputs, and the folder that it was given as part of or else lies in."""

    name: str
    source: Source
    folder: Path


def named_sources(
    paths: Sequence[str | Path], source_fps: float | None, problems: Problems
) -> list[NamedSource]:
    """Each recording among video files, frame folders and data folders, once. No two share a name."""
    videos = []
    for path in map(Path, paths):
        with problems.collect():
            if _is_data_folder(path):
                entries = list_contents(path, None, source_fps, "utf-8-sig", problems).entries
                videos += [NamedSource(entry.name, entry.source, path) for entry in entries]
            else:
                videos.append(NamedSource(_own_name(path), Source((path,), source_fps), path.parent))
    # Some file systems ignore letter case.
    first: dict[str, NamedSource] = {}
    for video in videos:
        other = first.setdefault(video.name.casefold(), video)
        if (other.source.parts, other.source.span) != (video.source.parts, video.source.span):
            raise InputError(
                f"{other.source.parts[0]} and {video.source.parts[0]} would both be written to "
                f"{video.name}.csv. Give the folder above both instead, or use an output folder for each."
            )
    return list(first.values())


def labelled_in_place(
    paths: Sequence[str | Path], source_fps: float | None, options: LabelOptions
) -> set[str]:
    """The names of the videos with labels in their data folder or, if given singly, beside them."""
    names: set[str] = set()
    beside: dict[Path, set[str]] = {}
    for path in map(Path, paths):
        if _is_data_folder(path):
            names |= _labelled_in_data_folder(path, source_fps, options)
        elif path.exists():
            if path.parent not in beside:
                files = [f for f in path.parent.iterdir() if is_label_file(f) and f.is_file()]
                beside[path.parent] = _named_by(files, options)
            if name_key(footage_name(path)) in beside[path.parent]:
                names.add(_own_name(path))
    return names


def labelled_by(places: Sequence[Path], videos: Sequence[NamedSource], options: LabelOptions) -> set[str]:
    """The names of the videos that these label files, or folders of them, have labels for."""
    named = set()
    for place in places:
        if place.is_file():
            with suppress(NotAnnotatedError):
                named |= set(map(name_key, labelled_videos(place, options)))
            continue
        files = scan(place, Problems()).label_files
        named |= _named_by(files, options)
        # The drafts of namesakes lie in subfolders, as `centre/case.csv`.
        named |= {
            name_key(f.relative_to(place).with_suffix("").as_posix()) for f in files if f.suffix == ".csv"
        }
    # A bare file name says nothing about which of two namesakes is meant.
    bare = {video.name: name_key(footage_name(video.source.parts[0])) for video in videos}
    counts = Counter(bare.values())
    return {
        name for name, own in bare.items() if name_key(name) in named or (own in named and counts[own] == 1)
    }


def _own_name(footage: Path) -> str:
    return footage.resolve().name if footage.is_dir() else footage.stem


def _is_data_folder(path: Path) -> bool:
    return path.is_dir() and not is_frame_folder(path)


def _labelled_in_data_folder(root: Path, source_fps: float | None, options: LabelOptions) -> set[str]:
    faults = Problems()
    contents = list_contents(root, None, source_fps, "utf-8-sig", Problems())
    timelines = probe_all((entry.source for entry in contents.entries), Problems())
    names = set(find_labels(contents, timelines, source_fps, options, faults))
    for fault in faults.errors:
        logging.getLogger(__name__).warning("warning: %s", fault)
    return names


def _named_by(files: Sequence[Path], options: LabelOptions) -> set[str]:
    return {name_key(name) for file in files for name in _videos_in(file, options)}


def _videos_in(file: Path, options: LabelOptions) -> Iterator[str]:
    if is_unedited_prediction(file) or is_note(file, named_after_video=True):
        return
    try:
        yield from labelled_videos(file, options)
    except NotAnnotatedError:
        pass
    except InputError:
        yield recording_name(file)  # Labels with a fault need mending, not a new draft.
