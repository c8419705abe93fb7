"""Where one operation's footage is."""

import math
import os
import stat
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from surgphase.errors import InputError
from surgphase.video.limits import check_rate

VIDEO_SUFFIXES = frozenset(
    f".{suffix}"
    for family in ("mp4 m4v mov 3gp", "mkv webm", "ts mts m2ts m2t", "mpg mpeg vob", "wmv asf", "avi flv mxf")
    for suffix in family.split()
)

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Source:
    """One operation's footage.

    Args:
        parts: Video files or frame folders, in order, on one clock.
        source_fps: The rate that a frame folder's numbers count in. Video files know their own.
        span: The start and end to use, in seconds. Time 0 is then the start; an end of None means the rest.
    """

    parts: tuple[Path, ...]
    source_fps: float | None = None
    span: tuple[float, float | None] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "parts", tuple(Path(part) for part in self.parts))
        if not self.parts:
            raise InputError("the list of video files is empty. Give at least one file or frame folder.")
        check_rate("source_fps", self.source_fps)
        if self.span is not None:
            start, end = self.span
            object.__setattr__(self, "span", (start, end))
            if not 0 <= start < (math.inf if end is None else end):
                raise InputError(
                    f"{self.parts[0]}: the span from {start} s to {end} s is empty or starts before 0. "
                    "Give a start of 0 or more and a later end."
                )


SourceLike = Source | PathLike | Sequence[PathLike]


def as_source(source: SourceLike, source_fps: float | None = None) -> Source:
    """Make a `Source` of a path or a list of paths. A source's own rate wins over `source_fps`."""
    if isinstance(source, Source):
        return replace(source, source_fps=source.source_fps or source_fps)
    paths = [source] if isinstance(source, str | os.PathLike) else source
    return Source(tuple(Path(path) for path in paths), source_fps)


def is_video_file(path: PathLike) -> bool:
    """Whether the path is named like a video. It may still be broken, which `probe` reports."""
    path = Path(path)
    return path.suffix.lower() in VIDEO_SUFFIXES and not path.name.startswith(".") and not path.is_dir()


def identity(path: Path) -> tuple[int, ...]:
    """Numbers that change whenever a file or a folder's listing does."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a video or a frame folder.") from None
    # Opening a named pipe or a device would wait for ever.
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        raise InputError(f"{path}: is a pipe or a device. Save the video to a file first.")
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
