"""Which picture is on screen at k / fps, decided as the frames come."""

import math
from dataclasses import dataclass

from surgphase.video.clock import RESTART_SECONDS
from surgphase.video.timeline import TIME_NOISE


@dataclass
class RunningClock:
    """Turns timestamps into seconds from the first frame. Where they restart, it runs on.

    >>> clock = RunningClock()
    >>> [clock.place(stamp) for stamp in (100, 101, 102, 0, 1)]
    [0.0, 1.0, 2.0, 3.0, 4.0]

    Attributes:
        end: When the next frame is expected, and so where new timestamps start.
        last: The time of the latest frame.
        offset: Time minus timestamp, or None before the first frame.
        since: The time at which the present timestamps started.
    """

    end: float = 0.0
    last: float = 0.0
    offset: float | None = None
    since: float = 0.0

    def place(self, stamp: float, longest_gap: float = math.inf) -> float | None:
        """The time of a frame, or None if it is out of order. A leap past `longest_gap` is a restart."""
        if self.offset is None or not -RESTART_SECONDS <= stamp + self.offset - self.last <= longest_gap:
            self.offset, self.since, usual = self.end - stamp, self.end, max(0.0, self.end - self.last)
        elif (usual := stamp + self.offset - self.last) < -TIME_NOISE:
            return None
        self.last = stamp + self.offset
        self.end = self.last + usual
        return self.last


@dataclass
class Sampler[Shown]:
    """Gives each picture the samples at which it is on screen, as soon as they are certain.

    >>> sampler = Sampler(fps=1)
    >>> sampler.show("a", 0), sampler.show("b", 0.9), sampler.show("c", 3)
    ([('a', range(0, 1))], [], [('b', range(1, 3)), ('c', range(3, 4))])

    Attributes:
        count: The samples so far.
        on_screen: The latest picture.
    """

    fps: float
    count: int = 0
    on_screen: Shown | None = None

    def show(self, picture: Shown | None, time: float) -> list[tuple[Shown, range]]:
        """Put a picture on screen. While that is None, samples are left out."""
        before = self._take(math.ceil((time - TIME_NOISE / 2) * self.fps))
        self.on_screen = picture
        return before + self._take(math.floor((time + TIME_NOISE / 2) * self.fps) + 1)

    def finish(self, end: float) -> list[tuple[Shown, range]]:
        """Keep the last picture on screen until `end`."""
        return self._take(math.ceil((end - TIME_NOISE) * self.fps))

    def _take(self, stop: int) -> list[tuple[Shown, range]]:
        samples, self.count = range(self.count, stop), max(self.count, stop)
        return [(self.on_screen, samples)] if samples and self.on_screen is not None else []
