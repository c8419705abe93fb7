"""One pass over a file's packets, without decoding them."""

from __future__ import annotations

import hashlib
import math
from array import array
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from surgphase.video.container import demux
from surgphase.video.h264 import is_predicted

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer


@dataclass(frozen=True)
class Packets:
    """A video stream's packets in file order. Times are in ticks, and NaN where the file gives none."""

    pts: np.ndarray
    dts: np.ndarray
    duration: np.ndarray
    position: np.ndarray
    size: np.ndarray
    is_key: np.ndarray
    is_hidden: np.ndarray
    """Whether a packet adds no frame: an edit list trims it, or it completes the frame before."""
    tick: float
    """Seconds in a tick."""
    others_end: float
    """The second at which the file's other streams, such as sound, end."""
    last_byte: int
    """Where in the file the last packet of any stream ends."""
    gradual: bool
    digest: bytes


def scan_packets(container: InputContainer, stream: VideoStream, interlaced: bool) -> Packets:
    """Read the whole file once."""
    values = array("d")
    header, is_h264 = stream.codec_context.extradata or b"", stream.codec_context.name == "h264"
    digest = hashlib.sha256(header)
    gradual, last_byte = False, 0
    last_of_others = {}
    for packet in demux(container):
        last_byte = max(last_byte, (packet.pos or 0) + packet.size)
        if packet.stream_index != stream.index:
            last_of_others[packet.stream_index] = packet
            continue
        pts, dts = packet.pts, packet.dts
        digest.update(packet)
        if is_h264 and packet.is_keyframe:
            gradual = gradual or is_predicted(memoryview(packet), header)
        values.extend(
            (
                math.nan if pts is None else pts,
                math.nan if dts is None else dts,
                packet.duration or 0,
                packet.pos or -1,
                packet.size,
                packet.is_keyframe,
                packet.is_discard,
            )
        )
    ends = [float(((p.pts or 0) + (p.duration or 0)) * p.time_base) for p in last_of_others.values()]
    table = np.frombuffer(values).reshape(-1, 7)
    return Packets(
        pts=table[:, 0],
        dts=table[:, 1],
        duration=table[:, 2],
        position=table[:, 3],
        size=table[:, 4],
        is_key=table[:, 5] > 0,
        is_hidden=(table[:, 6] > 0) | (interlaced & _second_fields(stream, durations=table[:, 2])),
        tick=float(stream.time_base or 0),
        others_end=max(ends, default=0.0),
        last_byte=last_byte,
        gradual=gradual,
        digest=digest.digest(),
    )


def _second_fields(stream: VideoStream, durations: np.ndarray) -> np.ndarray:
    """Interlaced H.264, as in AVCHD, may store a frame as two packets that each last half as long."""
    codec = stream.codec_context
    if codec.name != "h264" or not codec.framerate:
        return np.zeros(len(durations), bool)
    is_field = np.abs(durations * float(codec.framerate * (stream.time_base or 0)) - 0.5) < 0.1
    return is_field & (np.cumsum(is_field) % 2 == 0)
