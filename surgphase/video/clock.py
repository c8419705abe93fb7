"""From packets' timestamps to the second at which each frame appears."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from surgphase.video.packets import Packets

# In a broadcast stream, a longer leap with no bytes lost is two recordings joined. FFmpeg takes it so too.
JOIN_SECONDS = 10
_JOIN_BYTES = 65536
# A shorter step back is disorder, and not a new start.
RESTART_SECONDS = 0.5
# Ticks up to this long only round the times of frames; longer ones are whole frames.
FINE_TICK = 0.002


@dataclass(frozen=True)
class Clock:
    """The displayed frames in order: when each appears, and the number of the packet that has that time."""

    times: np.ndarray
    packets: np.ndarray
    duration: float
    rate: float


def fill_gaps(stamps: np.ndarray, step: float) -> np.ndarray:
    """Give packets without a timestamp one that counts on from the last that had one.

    >>> fill_gaps(np.array([np.nan, 10, np.nan, np.nan, 50]), 10).tolist()
    [0.0, 10.0, 20.0, 30.0, 50.0]
    """
    numbers = np.arange(len(stamps))
    known = np.isfinite(stamps)
    if not known.any():
        return numbers * step
    last_known = np.maximum.accumulate(np.where(known, numbers, known.argmax()))
    return stamps[last_known] + (numbers - last_known) * step


def mend_strays(packets: Packets, *, broadcast: bool) -> Packets:
    """Put back timestamps that damage has thrown far off. They would delay all that follows."""
    dts = fill_gaps(packets.dts, 0)
    offsets = np.zeros(len(dts))
    for before, after in _excursions(dts * packets.tick):
        offsets[before:after] = dts[before:after] - np.linspace(
            dts[before], dts[after], after - before, False
        )
    pts, dts = packets.pts - offsets, packets.dts - offsets
    if broadcast:
        pts = np.where(np.abs(pts - dts) * packets.tick > JOIN_SECONDS, dts, pts)
    return replace(packets, pts=pts, dts=dts)


def _excursions(seconds: np.ndarray) -> Iterator[tuple[int, int]]:
    """The sound packets on either side of each stretch whose decoding times leave the clock and rejoin it."""
    steps = np.diff(seconds)
    # Pauses only go forwards.
    if (steps >= 0).all():
        return
    strays = steps - np.median(steps)
    leaps, rejoined = np.flatnonzero(np.abs(strays) > 1), 0
    for number, away in enumerate(leaps):
        for back in leaps[number + 1 : number + 4]:
            slack = np.clip(abs(strays[away]) / 10, 1, JOIN_SECONDS)
            if away >= rejoined and abs(strays[away : back + 1].sum()) < slack:
                rejoined = int(back) + 1
                yield int(away), rejoined


def build_clock(packets: Packets, stamps: np.ndarray, step: float, *, broadcast: bool) -> Clock | None:
    """Put the frames on one clock that starts at 0, or return None if no frame can be shown.

    Args:
        packets: The stream's packets.
        stamps: Each packet's display time in ticks.
        step: The ticks that a frame lasts if nothing else tells.
        broadcast: Whether this is MPEG-TS or -PS, whose timestamps may leap.
    """
    times, numbers, end, last_step = [], [], 0.0, step
    for start, stop in pairwise([0, *_restarts(packets, stamps, broadcast), len(stamps)]):
        shown = _displayed(packets, stamps, start, stop)
        if len(shown):
            run = stamps[shown] - stamps[shown[0]] + end
            usual = float(np.median(np.diff(run))) if len(run) > 1 else step
            # A last frame may be held for long, but reordered packets often carry a neighbour's duration.
            held = packets.duration[shown[-1]] if shown[-1] == stop - 1 else 0
            last_step = max(usual, held)
            end = run[-1] + last_step
            times.append(run)
            numbers.append(shown)
    if not times or end <= 0:
        return None
    edges, rate = _undo_rounding(np.append(np.concatenate(times), end) * packets.tick, packets.tick)
    return Clock(edges[:-1], np.concatenate(numbers).astype(np.int32), float(edges[-1]), rate)


def _restarts(packets: Packets, stamps: np.ndarray, broadcast: bool) -> np.ndarray:
    """The packets at which timestamps start afresh."""
    # A key frame is displayed after everything that precedes it in the file.
    goes_back = np.diff(stamps) * packets.tick < -RESTART_SECONDS
    restarts = packets.is_key[1:] & goes_back & ~packets.is_hidden[1:]
    if broadcast:
        leap = np.diff(fill_gaps(packets.dts, 0)) * packets.tick
        advance = np.diff(np.maximum.accumulate(packets.position))
        nothing_lost = advance < 1.2 * packets.size[:-1] + _JOIN_BYTES
        restarts |= (leap < -RESTART_SECONDS) | ((leap > JOIN_SECONDS) & nothing_lost)
    return np.flatnonzero(restarts) + 1


def _displayed(packets: Packets, stamps: np.ndarray, start: int, stop: int) -> np.ndarray:
    """The packets of one unbroken run whose frames are displayed, in display order."""
    numbers = np.arange(start, stop)
    keys = numbers[packets.is_key[start:stop]]
    if len(keys):
        # What comes before the first key frame depends on footage that was cut off.
        numbers = numbers[(numbers >= keys[0]) & (stamps[numbers] >= stamps[keys[0]])]
    numbers = numbers[~packets.is_hidden[numbers]]
    return numbers[np.argsort(stamps[numbers], kind="stable")]


def _undo_rounding(edges: np.ndarray, tick: float) -> tuple[np.ndarray, float]:
    """Find the nominal rate, and restore exact times where the container rounded a standard rate's.

    Matroska stores the third frame of 30 fps footage at 67 ms, just after the sample that should show it.
    """
    steps = np.diff(edges)
    usual = np.quantile(steps[steps > 0], 0.5, method="lower")
    rate = float(1 / steps[np.abs(steps - usual) <= usual / 4].mean())
    if tick <= FINE_TICK and rate >= 1:
        for standard in (float(round(rate)), round(rate * 1.001) / 1.001):
            exact = np.round(edges * standard) / standard
            error = np.abs(exact - edges)
            if error[:-1].max() < tick * 0.999 and error[-1] < 2 * tick and abs(standard / rate - 1) < 0.02:
                return exact, standard
    return edges, round(rate, 9)
