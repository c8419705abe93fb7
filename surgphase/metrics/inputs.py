"""Which label files and predictions are scored, and which go together."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels import LabelOptions, Labels, is_label_file, read_label_sets, recording_name
from surgphase.recordings.matching import name_key
from surgphase.recordings.notes import is_video_list
from surgphase.recordings.problems import listed

_RANGE = re.compile(r"(.*?)(\d{1,5})\.\.\1(\d{1,5})")


def expand_names(names: Iterable[str]) -> list[str]:
    """Write out ranges of video names.

    >>> expand_names(["video08..video10", "extra"])
    ['video08', 'video09', 'video10', 'extra']
    """
    expanded = []
    for name in names:
        if match := _RANGE.fullmatch(name):
            prefix, first, last = match.groups()
            if int(first) > int(last):
                raise InputError(f'the range "{name}" runs backwards. Put the lower number first.')
            expanded += [f"{prefix}{n:0{len(first)}}" for n in range(int(first), int(last) + 1)]
        else:
            expanded.append(name)
    return expanded


def read_videos(
    path: Path, wanted: Collection[str], source_fps: float | None, options: LabelOptions
) -> tuple[dict[str, Labels], list[str]]:
    """Read a label file, or a folder of them. Give the videos read, and the names of files passed over.

    If every `wanted` video has a file of its name, the other files are not opened.
    """
    files = _label_files(path)
    keys = set(map(name_key, wanted))
    named = [file for file in files if name_key(recording_name(file)) in keys]
    if not keys or {name_key(recording_name(file)) for file in named} != keys:
        named = files
    videos: dict[str, tuple[str, Labels]] = {}
    for file in named:
        for name, labels in read_label_sets(file, source_fps=source_fps, options=options).items():
            if name_key(name) in videos:
                raise InputError(
                    f'{videos[name_key(name)][1].origin} and {file} both hold "{name}". Keep one.'
                )
            videos[name_key(name)] = name, labels
    return dict(videos.values()), [recording_name(file) for file in sorted(set(files) - set(named))]


def pick(videos: Mapping[str, Labels], names: Collection[str]) -> tuple[dict[str, str], list[str]]:
    """Find each name among `videos`. Give the names found, with their spelling there, and those not found."""
    spelling = {name_key(name): name for name in videos}
    found = {name: spelling[name_key(name)] for name in names if name_key(name) in spelling}
    return found, [name for name in names if name not in found]


def select(videos: Mapping[str, Labels], names: Sequence[str], path: Path) -> dict[str, Labels]:
    """The named videos, all of which must be there."""
    found, missing = pick(videos, names)
    if missing:
        raise InputError(
            f"{path} has no labels for {listed(missing)}, which --videos names. It has {listed(videos)}."
        )
    return {name: videos[name] for name in found.values()}


def pair(truth: Mapping[str, Labels], predictions: Mapping[str, Labels], path: Path) -> dict[str, str]:
    """The name of each labelled video's prediction, which must be there."""
    found, missing = pick(predictions, truth)
    if missing:
        raise InputError(
            f"{path} has no prediction for {len(missing)} of the {len(truth)} labelled videos: "
            f"{listed(missing)}. It has {listed(predictions)}. Add or rename the predictions, or name the "
            "videos to score with --videos, as in --videos video41..video80."
        )
    return found


def _label_files(path: Path) -> list[Path]:
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a label file or a folder of them.")
    if not path.is_dir():
        return [path]
    named = (file for file in path.iterdir() if is_label_file(file) and not file.is_dir())
    if files := sorted(file for file in named if not is_video_list(file)):
        return files
    raise InputError(f"{path} holds no label files. Give the folder that they are in, not one above it.")
