"""Labelled stretches of time: the one form that every label file is read into."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from surgphase.errors import InputError
from surgphase.labels.spelling import label_key
from surgphase.video.timeline import TIME_NOISE

UNLABELLED = -1


def place(origin: Path | None, line: int | None = None) -> str:
    """The file and line that a message is about."""
    return f"{origin or 'labels'}" + (f" line {line}" if line else "")


@dataclass(frozen=True, slots=True)
class Segment:
    """A label from `start` up to, but not including, `end`, in seconds. `line` is for messages."""

    start: float
    end: float
    label: str
    line: int | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, init=False)
class Labels:
    """The segments of one video: sorted, never overlapping, with equal neighbours merged.

    Args:
        segments: In any order. Those of no length are dropped.
        step: Seconds per row if the labels came from a per-frame file, else 0.
        origin: The file they came from, for messages.
        offline: Whether a model made them with the help of later frames, which live use does not have.

    >>> labels = Labels([Segment(0, 2, "cut"), Segment(3, 4, "sew")])
    >>> labels.sample([0, 1, 2, 3, 4], ["cut", "sew"]).tolist()
    [0, 0, -1, 1, -1]
    """

    segments: tuple[Segment, ...]
    step: float = field(compare=False)
    origin: Path | None = field(compare=False)
    offline: bool = field(compare=False)

    def __init__(
        self,
        segments: Iterable[Segment] = (),
        step: float = 0.0,
        origin: Path | None = None,
        offline: bool = False,
    ) -> None:
        object.__setattr__(self, "segments", _merged(segments, origin))
        object.__setattr__(self, "step", step)
        object.__setattr__(self, "origin", origin)
        object.__setattr__(self, "offline", offline)

    @classmethod
    def from_samples(cls, labels: Sequence[str], fps: float, end: float | None = None) -> "Labels":
        """Labels in which sample k holds from k / fps to the next. The last holds until `end`, if given."""
        segments, first = [], 0
        for label, run in groupby(labels):
            after = first + len(list(run))
            segments.append(Segment(first / fps, after / fps, label))
            first = after
        if end is None or not segments:
            return cls(segments, 1 / fps)
        segments[-1] = replace(segments[-1], end=max(segments[-1].end, end))
        return cls(segments, 1 / fps).clip(0, end)

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    def __getitem__(self, index: int) -> Segment:
        return self.segments[index]

    @property
    def names(self) -> tuple[str, ...]:
        """The labels used, in order of first appearance."""
        return tuple(dict.fromkeys(segment.label for segment in self))

    @property
    def end(self) -> float:
        """The second at which the last segment ends."""
        return self.segments[-1].end if self.segments else 0.0

    def sample(self, times: ArrayLike, phases: Sequence[str]) -> NDArray[np.int64]:
        """The index into `phases` of the label at each time, or `UNLABELLED`."""
        edges = [edge for segment in self for edge in (segment.start, segment.end)]
        values = np.full(len(edges) + 1, UNLABELLED, dtype=np.int64)
        values[1::2] = self._indices(phases)
        return values[np.searchsorted(edges, np.asarray(times, dtype=float) + TIME_NOISE, side="right")]

    def clip(self, start: float, end: float | None = None) -> "Labels":
        """The part between two times, on a clock that is 0 at `start`."""
        stop = math.inf if end is None else end
        kept = (
            Segment(max(s.start, start) - start, min(s.end, stop) - start, s.label, s.line)
            for s in self
            if max(s.start, start) < min(s.end, stop)
        )
        return Labels(kept, self.step, self.origin, self.offline)

    def _indices(self, phases: Sequence[str]) -> list[int]:
        exact = {phase: index for index, phase in enumerate(phases)}
        loose = {label_key(phase): index for phase, index in exact.items()}
        indices = []
        for segment in self:
            index = exact.get(segment.label, loose.get(label_key(segment.label)))
            if index is None:
                raise InputError(
                    f'{place(self.origin, segment.line)}: unknown phase "{segment.label}". '
                    f"Known phases: {', '.join(phases)}."
                )
            indices.append(index)
        return indices


def check_times(segment: Segment, origin: Path | None) -> None:
    """Refuse a segment that is not a stretch of a video."""
    if not 0 <= segment.start <= segment.end < math.inf:
        raise InputError(
            f'{place(origin, segment.line)}: "{segment.label}" runs from {segment.start:g} s to '
            f"{segment.end:g} s. Times count from the video's start, and an end cannot precede its start."
        )


def _merged(segments: Iterable[Segment], origin: Path | None) -> tuple[Segment, ...]:
    merged: list[Segment] = []
    for segment in sorted(segments, key=lambda s: s.start):
        check_times(segment, origin)
        if segment.end - segment.start <= TIME_NOISE:
            continue
        if not merged or segment.start > merged[-1].end + TIME_NOISE:
            merged.append(segment)
        elif segment.label == (last := merged[-1]).label:
            merged[-1] = replace(last, end=max(last.end, segment.end))
        elif segment.start >= last.end - TIME_NOISE:
            merged.append(segment if segment.start == last.end else replace(segment, start=last.end))
        else:
            raise InputError(f'{place(origin, segment.line)}: "{segment.label}" overlaps "{last.label}".')
    return tuple(merged)
