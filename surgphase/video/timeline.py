"""When each frame of a source is on screen."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from surgphase.errors import InputError
from surgphase.video.decoders.selection import Part, get_default_decoder
from surgphase.video.folder import index_folder
from surgphase.video.limits import check_duration, check_rate
from surgphase.video.source import Source, SourceLike, as_source
from surgphase.video.storage import key_of
from surgphase.video.stored_index import index_of

# Times closer than this are the same time, whatever floating point made of them.
# Label files hold microseconds, so that their rounding moves no sample.
TIME_NOISE = 1e-6
TOLERATED_SHORTFALL = 1.0  # seconds


class Timeline:
    """The frames of one or more parts on one clock, which starts at the first displayed frame.

    Attributes:
        duration: Seconds until the last frame leaves the screen.
        rate: Nominal frame numbers a second.
        frame_count: The number of pictures.
    """

    def __init__(self, parts: Sequence[Part]) -> None:
        self.parts = tuple(parts)
        *starts, self.duration = np.cumsum([0.0, *(part.duration for part in parts)]).tolist()
        self._starts = np.array(starts)
        self.rate = parts[0].rate
        self.frame_count = sum(len(part.times) for part in parts)

    @property
    def decoder(self) -> str:
        """The default decoder on the CPU: "pyav" or "pillow", joined by "+" if the parts differ."""
        return "+".join(sorted({get_default_decoder(part) for part in self.parts}))

    def frame_times(self, numbers: ArrayLike) -> np.ndarray:
        """The second at which each frame starts.

        Files count from 0 and on through later parts; a frame folder uses the numbers in its file names.
        Numbers outside the footage go on at the nominal rate.
        """
        numbers = np.asarray(numbers, dtype=float)
        times = self.parts[0].frame_times(numbers)
        first = self.parts[0].numbers.stop
        for part, start in zip(self.parts[1:], self._starts[1:], strict=True):
            own_numbers = numbers - first + part.numbers.start
            times = np.where(numbers >= first, start + part.frame_times(own_numbers), times)
            first += len(part.numbers)
        return times

    def locate(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each time, the part that is on screen and the position of the frame within that part."""
        times = times + TIME_NOISE / 2
        parts = np.searchsorted(self._starts, times, side="right") - 1
        frames = np.empty_like(parts)
        for number in np.unique(parts):
            within = times[parts == number] - self._starts[number]
            frames[parts == number] = np.searchsorted(self.parts[number].times, within, side="right") - 1
        return parts, frames


def probe(source: SourceLike, *, allow_truncated: bool = False) -> Timeline:
    """Read the timeline of a source, ignoring its span. Files are read once, and then remembered."""
    source = as_source(source)
    timeline = Timeline([_index(path, source.source_fps, allow_truncated) for path in source.parts])
    check_duration(source.parts[0], timeline.duration)
    return timeline


def span_of(source: Source, timeline: Timeline) -> tuple[float, float]:
    """The seconds at which the footage in use starts and ends."""
    start, end = source.span or (0.0, None)
    if start >= timeline.duration - TIME_NOISE:
        raise InputError(
            f"{source.parts[0]}: the span starts at {start:g} s, but the video ends at "
            f"{timeline.duration:g} s. Correct the span."
        )
    return float(start), float(timeline.duration if end is None else min(end, timeline.duration))


def sample_times(duration: float, fps: float) -> np.ndarray:
    """The times k / fps that lie before `duration`.

    >>> sample_times(2.0, 1.0).tolist(), sample_times(2.04, 1.0).tolist()
    ([0.0, 1.0], [0.0, 1.0, 2.0])
    """
    check_rate("fps", fps)
    return np.arange(max(0, math.ceil((duration - TIME_NOISE) * fps))) / fps


def fingerprint(source: SourceLike) -> str:
    """Identify footage by its content and span. A copy under another name has the same fingerprint."""
    source = as_source(source)
    timeline = probe(source, allow_truncated=True)
    return key_of([part.digest for part in timeline.parts], span_of(source, timeline))


def _index(path: Path, source_fps: float | None, allow_truncated: bool) -> Part:
    if path.is_dir():
        return index_folder(path, source_fps)
    index = index_of(path)
    if index.missing > max(TOLERATED_SHORTFALL, 2 / index.rate) and not allow_truncated:
        raise InputError(
            f"{path}: is cut short: it ends at {index.duration:.1f} s of a declared "
            f"{index.duration + index.missing:.1f} s. Copy it again from the recorder. "
            "To annotate what is left, set allow_truncated."
        )
    return index
