"""What a format's reader is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from surgphase.errors import InputError
from surgphase.labels.options import LabelOptions
from surgphase.labels.segments import Segment, place
from surgphase.labels.spelling import label_key

Numbers = NDArray[np.float64]
Track = TypeVar("Track")


class Timeline(Protocol):
    """The part of `surgphase.video.Timeline` that labels need."""

    @property
    def duration(self) -> float: ...
    @property
    def rate(self) -> float: ...
    @property
    def frame_count(self) -> int: ...
    def frame_times(self, numbers: Numbers) -> Numbers: ...


def first_number(timeline: Timeline) -> int:
    """The number of a video's first frame: 0 in a file, but a frame folder has its own."""
    return round(-timeline.frame_times(np.zeros(1))[0] * timeline.rate)


def counts_from(frames: Numbers) -> int | None:
    """0 or 1 if the frames start there, which shows how their file counts."""
    return int(frames.min()) if frames.min() <= 1 else None


@dataclass(frozen=True)
class Draft:
    """One video's segments as the file has them, before renaming, overlaps and gaps are dealt with.

    Attributes:
        segments: In seconds, in any order. They may overlap.
        step: Seconds per row in a per-frame file.
        events: The labels that the format lays over its phases.
        offline: Whether the file says that a model made it with the help of later frames.
    """

    segments: Sequence[Segment]
    step: float = 0.0
    events: frozenset[str] = frozenset()
    offline: bool = False


@dataclass(frozen=True)
class Context:
    """The file being read, the settings, and what is known of its video.

    `video` names it in messages, where the file has no lines to point to.
    """

    path: Path
    options: LabelOptions
    source_fps: float | None = None
    timeline: Timeline | None = None
    video: str | None = None

    def error(self, message: str, line: int | None = None) -> InputError:
        """An error about this file."""
        video = f', video "{self.video}"' if self.video else ""
        return InputError(f"{place(self.path, line)}{video}: {message}")

    def chosen_track(self, tracks: Mapping[str, Track], kind: str) -> Track:
        """The only track, or the one that the settings name. `kind` is what the format calls them."""
        wanted = self.options.track
        fitting = [name for name in tracks if wanted is None or label_key(name) == label_key(str(wanted))]
        if len(fitting) != 1:
            raise self.error(f"set label_options.track to one of its {kind}: {', '.join(tracks)}.")
        return tracks[fitting[0]]

    def frame_times(self, frames: Numbers, first_frame: int | None) -> Numbers:
        """The second at which each frame starts.

        `first_frame` is the number that the file gives a video's first frame, or None if it does not show.
        """
        if self.options.first_frame is not None:
            first_frame = self.options.first_frame
        if self.timeline and not self.options.fps:
            own_first = first_number(self.timeline)
            if first_frame is not None and own_first in (0, 1):
                frames = frames - first_frame + own_first
            return np.maximum(self.timeline.frame_times(frames), 0)
        if rate := self.options.fps or self.source_fps:
            return np.maximum(frames - (first_frame or 0), 0) / rate
        raise self.error(
            "it counts frames, and there is no video to give their rate. Set source_fps (25 for Cholec80, "
            "30 for JIGSAWS). If bare numbers with no header are not frames, set label_options.unit."
        )

    def video_end(self, label: str, line: int) -> float:
        """The end of a last segment that states none."""
        if self.timeline is None:
            raise self.error(
                f'"{label}" has no end, and there is no video to give one. Give the video, or add the '
                'time at which it ends (in a table of starts, as a last row labelled "end").',
                line,
            )
        return self.timeline.duration
