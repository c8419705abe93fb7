"""Small MP4 files in memory that hold some frames of a long one, without re-encoding.

While decord waits for a frame it queues the file's packets as fast as it can read them, and it reads the
whole file when it opens one. Given clips, its memory and start-up time do not grow with the video.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from surgphase.video.cursor import PacketCursor
from surgphase.video.h264 import is_referenced
from surgphase.video.index import FileIndex
from surgphase.video.keyframes import iter_gop_packets, split_by_gop

if TYPE_CHECKING:
    from av import Packet, VideoStream

_MAX_CLIP_BYTES = 16_000_000
_TICK = Fraction(1, 25)


@dataclass(frozen=True)
class RemuxedClip:
    """An MP4 file, and the positions that the requested frames have in it."""

    file: io.BytesIO
    positions: np.ndarray


def iter_clips(index: FileIndex, cursor: PacketCursor, frames: np.ndarray) -> Iterator[RemuxedClip]:
    """Cut ascending frames, and what they depend on, out of H.264 with closed groups of pictures.

    A clip ends with the GOP in which it reaches 16 MB.
    """
    packets: list[Packet] = []
    is_requested: list[bool] = []
    for gop_frames in split_by_gop(index, frames):
        requested = set(index.packets[gop_frames].tolist())
        for packet_index, packet in iter_gop_packets(index, cursor, gop_frames):
            if packet_index in requested or is_referenced(memoryview(packet)):
                packets.append(packet)
                is_requested.append(packet_index in requested)
        if gop_frames[-1] == frames[-1] or sum(packet.size for packet in packets) >= _MAX_CLIP_BYTES:
            yield _mux(cursor.stream, packets, is_requested)
            packets, is_requested = [], []


def _mux(template: VideoStream, packets: list[Packet], is_requested: list[bool]) -> RemuxedClip:
    import av

    # Frames were left out, and decord needs an even rate: number those that remain afresh.
    positions = np.argsort(np.argsort(np.array([packet.pts for packet in packets])))
    delay = int((np.arange(len(packets)) - positions).max())
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as container:
        stream = container.add_stream_from_template(template, opaque=True)
        stream.time_base = _TICK
        for number, (packet, position) in enumerate(zip(packets, positions.tolist(), strict=True)):
            packet.stream, packet.time_base = stream, _TICK
            packet.pts, packet.dts, packet.duration = position, number - delay, 1
            # With no other key frame to seek to, decord must count its way through, so no loss goes unseen.
            packet.is_keyframe = number == 0
            container.mux_one(packet)
    file.seek(0)
    return RemuxedClip(file, np.sort(positions[is_requested]))
