"""Where in an operation a restarted feed belongs."""

import time
import zlib
from dataclasses import dataclass, field, replace

from surgphase.video.clock import JOIN_SECONDS, RESTART_SECONDS
from surgphase.video.live.frames import Frame
from surgphase.video.live.sampling import RunningClock

# A source that is joined again may first repeat its last few groups of pictures.
_OVERLAP_SECONDS = 30


@dataclass(frozen=True)
class Position:
    """How far an operation's feed has been read. It holds no picture, name or address.

    Attributes:
        clock: The operation's clock.
        start: The time of this feed's first frame.
        marks: What recognises the feed: a file's fingerprint, or checksums of frames 1, 2, 4, 8 and so on.
        read_at: When that was, in Unix time.
    """

    clock: RunningClock = field(default_factory=RunningClock)
    start: float = 0.0
    marks: tuple[int | str, ...] = ()
    read_at: float = field(default_factory=time.time)


class Placement:
    """Puts a feed's frames on the operation's clock, after those of the feed that reached `before`.

    The new timestamps may carry on from the old ones. If not, the feed is a replay for as long as its
    pictures are the old feed's, and otherwise it follows where that one ended.
    """

    def __init__(self, before: Position) -> None:
        self._before, self._start, self._marks = before, before.start, before.marks
        self._count, self._read_at = 0, before.read_at
        self.clock = replace(before.clock)

    @property
    def position(self) -> Position:
        """The position after the latest frame. Repeated footage does not move it back."""
        if self.clock.end <= self._before.clock.end:
            return self._before
        return Position(replace(self.clock), self._start, self._marks, self._read_at)

    def place(self, frame: Frame) -> float | None:
        """The time of the next frame, or None if it is out of order."""
        if self._count == 0:
            self._begin(frame.stamp)
        self._count, self._read_at = self._count + 1, time.time()
        if self._count.bit_count() == 1:
            self._mark(frame, self._count.bit_length() - 1)
        if (placed := self.clock.place(frame.stamp, frame.longest_gap)) is not None:
            placed = frame.unrounded(placed)
            self.clock.end = placed + frame.lasts
        return placed

    def _begin(self, stamp: float) -> None:
        old = self._before.clock
        if old.offset is not None:
            earliest = max(old.since + RESTART_SECONDS, old.end - _OVERLAP_SECONDS)
            latest = old.end + max(0.0, time.time() - self._before.read_at) + JOIN_SECONDS
            if earliest < (now := stamp + old.offset) < latest:
                self.clock.last, self._start, self._marks = now, now, ()
                return
        self._start = self._start if self._marks else old.end
        self.clock = RunningClock(self._start, self._start)

    def _mark(self, frame: Frame, number: int) -> None:
        mark = 0 if frame.picture is None else zlib.crc32(frame.picture().tobytes())
        if number < len(self._marks) and mark != self._marks[number]:
            # No replay after all. A test card can make two feeds open alike.
            shift, old = self._before.clock.end - self._start, self.clock
            offset = None if old.offset is None else old.offset + shift
            self.clock = RunningClock(old.end + shift, old.last + shift, offset, old.since + shift)
            self._start, self._marks = self._start + shift, self._marks[:number]
        if number == len(self._marks):
            self._marks += (mark,)
