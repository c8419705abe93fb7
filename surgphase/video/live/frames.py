"""Decoding a source that can be read only once, from front to back."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING

import numpy as np

from surgphase.errors import InputError
from surgphase.video.clock import FINE_TICK, JOIN_SECONDS, RESTART_SECONDS
from surgphase.video.container import decode, frame_seconds, is_broadcast
from surgphase.video.keyframes import REORDER_WINDOW
from surgphase.video.orientation import orientation_of, upright

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream

_LONGEST_PAUSE = 3600  # seconds


class FeedLost(InputError):
    """A live source could not be reached, stalled, or broke off."""


@dataclass(frozen=True)
class Frame:
    """A decoded frame, with what its container says about time. All times are seconds.

    Attributes:
        picture: Gives upright uint8 RGB [H, W, 3]. None stands for frames that were left undecoded.
        stamp: The source's timestamp.
        lasts: The time between frames at the nominal rate.
        rounding: How far the container may have rounded the timestamp.
        longest_gap: A longer leap in the timestamps is two recordings joined.
    """

    picture: Callable[[], np.ndarray] | None
    stamp: float
    lasts: float
    rounding: float = 0.0
    longest_gap: float = math.inf

    def unrounded(self, seconds: float) -> float:
        """The exact time at the nominal rate, if only the container's rounding has moved the frame off it."""
        exact = round(seconds / self.lasts) * self.lasts
        return exact if abs(exact - seconds) < self.rounding else seconds


class FrameDecoder:
    """Decodes a stream's packets in order. If that is slower than real time, it leaps to key frames.

    Attributes:
        broke_off: Whether the packets ended in the middle of a picture.
    """

    def __init__(self, stream: VideoStream, max_lag: float) -> None:
        from av.video.reformatter import VideoReformatter

        self._stream, self._max_lag, self._reformatter = stream, max_lag, VideoReformatter()
        self._tick, kind = float(stream.time_base or 0), stream.container.format.name
        lasts = frame_seconds(stream)
        rounding = self._tick * 0.999 if self._tick <= FINE_TICK else 0.0
        gap = JOIN_SECONDS if is_broadcast(stream.container) else _LONGEST_PAUSE
        self._latest = Frame(None, -lasts, lasts, rounding, gap)
        # AVI stores no display times: frames take those of the packets in turn.
        self._packet_times = deque[int | None](maxlen=REORDER_WINDOW) if kind == "avi" else None
        self._orientation: tuple[int, bool] | None = None
        self._packet_stamp, self._lag = math.inf, 0.0
        self.broke_off = False

    def frames(self, packets: Iterator[Packet]) -> Iterator[Frame]:
        """The frames in display order. What a cut may have spoiled at the end is left out."""
        doubtful: list[VideoFrame] = []
        decoding = False
        for packet in packets:
            yield from map(self._stamped, doubtful)
            doubtful = []
            if decoding and self._lag > self._max_lag:
                yield from self._break_off_decoding()
            decoding = self._lag <= self._max_lag and (decoding or packet.is_keyframe)
            frames = self._decode(packet) if decoding else []
            self._lag = max(0.0, self._lag - self._seconds_in(packet))
            if any(frame.is_corrupt for frame in frames):
                doubtful = frames
            else:
                yield from map(self._stamped, frames)
        self.broke_off = bool(doubtful)
        yield from () if doubtful else self._drain()

    def _seconds_in(self, packet: Packet) -> float:
        # The nominal rate of a variable-rate feed may be far above its real one.
        before, self._packet_stamp = self._packet_stamp, (packet.dts or 0) * self._tick
        return max(self._latest.lasts, self._packet_stamp - before)

    def _decode(self, packet: Packet | None) -> list[VideoFrame]:
        if packet is not None and self._packet_times is not None:
            self._packet_times.append(packet.dts)
        started, frames = monotonic(), decode(self._stream, packet)
        self._lag += monotonic() - started
        return frames

    def _drain(self) -> Iterator[Frame]:
        for decoded in self._decode(None):
            before, frame = self._latest, self._stamped(decoded)
            # B-frames are stored after the frame that follows them, so a cut leaves a short hole here.
            after_hole = 1.5 * frame.lasts < frame.stamp - before.stamp < RESTART_SECONDS
            self.broke_off = decoded.is_corrupt
            if decoded.is_corrupt or after_hole:
                self._latest = before
                return
            yield frame

    def _break_off_decoding(self) -> Iterator[Frame]:
        yield from self._drain()
        yield replace(self._latest, picture=None, stamp=self._latest.stamp + self._latest.lasts)
        self._stream.codec_context.flush_buffers()
        if self._packet_times is not None:
            self._packet_times.clear()

    def _stamped(self, frame: VideoFrame) -> Frame:
        ticks = self._packet_times.popleft() if self._packet_times else frame.pts
        stamp = self._latest.stamp + self._latest.lasts if ticks is None else ticks * self._tick
        self._orientation = self._orientation or orientation_of(frame)
        picture = partial(upright, frame, self._reformatter, *self._orientation)
        self._latest = replace(self._latest, picture=picture, stamp=stamp)
        return self._latest
