"""The recordings that a folder's videos and frame folders make, before any of them is opened."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from surgphase.labels import recording_name
from surgphase.recordings import layouts
from surgphase.recordings.matching import name_key
from surgphase.recordings.problems import Problems, listed
from surgphase.recordings.scan import Listing
from surgphase.video import Source


@dataclass(frozen=True)
class Entry:
    """A recording as the folder or a manifest describes it."""

    name: str
    source: Source
    group: str | None = None
    split: str | None = None
    skill: str | None = None


def folder_entries(listing: Listing, source_fps: float | None, problems: Problems) -> list[Entry]:
    """One entry for each video or frame folder."""
    videos = [video for video in listing.videos if not layouts.is_second_camera(video)]
    footage = sorted(videos + _frame_folders(listing, source_fps, problems), key=Path.as_posix)
    subsets = layouts.subsets_from_folders(footage, listing.root)
    return [
        Entry(name, source_of([path], source_fps), layouts.group_in_name(path), subsets.get(path))
        for path, name in zip(footage, unique_names(footage, listing), strict=True)
    ]


def source_of(
    parts: Sequence[Path], source_fps: float | None, span: tuple[float, float | None] | None = None
) -> Source:
    """A source that carries `source_fps` only if it has a frame folder to apply it to."""
    return Source(tuple(parts), source_fps if any(part.is_dir() for part in parts) else None, span)


def unique_names(footage: Sequence[Path], listing: Listing) -> list[str]:
    """Each file's name without its ending or, where that repeats, its path from the root."""
    spellings = [_spellings(path, listing) for path in footage]
    distinct = set(spellings)
    counts = [Counter(map(name_key, column)) for column in zip(*distinct, strict=True)]
    return [
        next(
            (name for name, count in zip(names, counts, strict=True) if count[name_key(name)] == 1), names[-1]
        )
        for names in spellings
    ]


def _spellings(path: Path, listing: Listing) -> tuple[str, ...]:
    name = layouts.footage_name(path)
    above = path.parent.relative_to(listing.root if path.is_relative_to(listing.root) else path.anchor)
    folder = Path(*(part for part in above.parts if part != ".."))
    names = name, (folder / name).as_posix(), (folder / path.name).as_posix()
    # macOS lists accented names in another Unicode form than Linux and Windows do.
    return tuple(unicodedata.normalize("NFC", name) for name in names)


def _frame_folders(listing: Listing, source_fps: float | None, problems: Problems) -> list[Path]:
    """The frame folders that are recordings, rather than a video's extracted frames or some snapshots."""
    video_names = {
        name_key(name) for video in listing.videos for name in (video.stem, layouts.footage_name(video))
    }
    label_names = {name_key(recording_name(file)) for file in listing.label_files}
    homes = Counter(video.parent for video in listing.videos if video.parent != listing.root)
    kept, extracted, without_rate = [], [], []
    for folder in listing.frame_folders:
        named_by_labels = name_key(folder.name) in label_names
        if name_key(folder.name) in video_names or (homes[folder.parent] == 1 and not named_by_labels):
            extracted.append(listing.show(folder))
        elif listing.videos and source_fps is None and not named_by_labels:
            without_rate.append(listing.show(folder))
        else:
            kept.append(folder)
    if extracted:
        problems.warnings.append(
            f"passed over as pictures from a video that is here: {listed(extracted, 3)}."
        )
    if without_rate:
        problems.warnings.append(
            f"passed over pictures without labels: {listed(without_rate, 3)}. Set source_fps to use them."
        )
    return kept
