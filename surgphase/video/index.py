"""What one video file holds: its frames' times, and where decoding can start."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from surgphase.errors import InputError
from surgphase.video.clock import Clock, build_clock, fill_gaps, mend_strays
from surgphase.video.completeness import check_avi_index, declared_duration, missing_seconds
from surgphase.video.container import decode, demux, frame_seconds, is_broadcast, open_container
from surgphase.video.limits import check_duration, check_picture_size
from surgphase.video.orientation import orientation_of
from surgphase.video.packets import Packets, scan_packets

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream

_FIRST_PICTURE_WITHIN = 2000  # packets


@dataclass(frozen=True, eq=False)
class FileIndex:
    """A video file's displayed frames, numbered from 0."""

    path: Path
    times: np.ndarray
    """The second at which each frame appears."""
    packets: np.ndarray
    """For each frame, the number of the packet that has its time."""
    keys: np.ndarray
    """A row for each key packet: its number, byte position, size and timestamp."""
    duration: float
    rate: float
    missing: float
    """The seconds by which the file ends before its declared duration."""
    timed: bool
    """Whether each packet's time is its own frame's. If not, only decoding reveals the order."""
    reorders: bool
    """Whether the codec may display frames in another order than it stores them."""
    broadcast: bool
    """Whether this is MPEG-TS or -PS, which have no index and no declared duration."""
    gradual: bool
    """Whether key packets only begin to refresh the picture, which then takes a group to come right."""
    interlaced: bool
    height: int
    width: int
    """The size of the upright picture."""
    turns: int
    mirrored: bool
    """To stand a picture upright, turn it anticlockwise by `turns` quarters, then mirror it if so."""
    digest: str
    """A hash of everything that decides the pictures and their times."""

    @property
    def numbers(self) -> range:
        """The frame numbers that the file covers."""
        return range(len(self.times))

    def frame_times(self, numbers: np.ndarray) -> np.ndarray:
        """The second at which each frame starts. Numbers outside the file go on at the nominal rate."""
        edges = np.append(self.times, self.duration)
        inside = np.clip(numbers, 0, len(self.times))
        return np.interp(inside, np.arange(len(edges)), edges) + (numbers - inside) / self.rate


def build_index(path: Path) -> FileIndex:
    """Read a file from end to end. What is past a limit is refused first, from the header."""
    first = _first_frame(path)
    turns, mirrored = orientation_of(first)
    height, width = (first.width, first.height) if turns % 2 else (first.height, first.width)
    container, stream = open_container(path)
    with container:
        kind = container.format.name
        broadcast, reorders = is_broadcast(container), bool(stream.codec_context.has_b_frames)
        listed = [entry.size for entry in stream.index_entries if entry.size] if kind == "avi" else []
        packets = mend_strays(scan_packets(container, stream, first.interlaced_frame), broadcast=broadcast)
        check_avi_index(path, listed, packets)
        timed = kind != "avi" and _has_display_times(packets, reorders)
        stamps, clock = _clock(path, stream, packets, timed, broadcast)
        missing = missing_seconds(path, container, stream, packets, stamps, clock)
    check_duration(path, clock.duration)
    keys = np.column_stack([np.arange(len(stamps)), packets.position, packets.size, stamps])[packets.is_key]
    digest = hashlib.sha256(packets.digest + clock.times.tobytes() + bytes([turns, mirrored]))
    return FileIndex(
        path=path,
        times=clock.times,
        packets=clock.packets,
        keys=keys.astype(np.int64),
        duration=clock.duration,
        rate=clock.rate,
        missing=missing,
        timed=timed,
        reorders=reorders,
        broadcast=broadcast,
        gradual=packets.gradual,
        interlaced=first.interlaced_frame,
        height=height,
        width=width,
        turns=turns,
        mirrored=mirrored,
        digest=digest.hexdigest(),
    )


def _has_display_times(packets: Packets, reorders: bool) -> bool:
    # Reordered frames whose times never step back were copied from AVI, or from a bare stream.
    pts, is_key = packets.pts[~packets.is_hidden], packets.is_key[~packets.is_hidden]
    steps_back = (np.diff(pts) < 0) & ~is_key[1:]
    return bool(np.isfinite(pts).all() and (not reorders or steps_back.any()))


def _clock(
    path: Path, stream: VideoStream, packets: Packets, timed: bool, broadcast: bool
) -> tuple[np.ndarray, Clock]:
    step = frame_seconds(stream) / packets.tick
    in_order = np.isfinite(packets.pts).all() and (np.diff(packets.pts) > 0).all()
    use_pts = timed or (in_order and stream.container.format.name != "avi")
    stamps = fill_gaps(packets.pts if use_pts else packets.dts, step)
    clock = build_clock(packets, stamps, step, broadcast=broadcast)
    if clock is None:
        raise _no_pictures(path)
    return stamps, clock


def _first_frame(path: Path) -> VideoFrame:
    container, stream = open_container(path)
    with container:
        check_picture_size(path, stream.codec_context.width, stream.codec_context.height)
        check_duration(path, declared_duration(path, container, stream))
        stream.codec_context.thread_count = 1
        packets = islice(demux(container, stream), _FIRST_PICTURE_WITHIN)
        frames = next(filter(None, (decode(stream, packet) for packet in packets)), None)
        frames = frames or decode(stream, None)
    if not frames:
        raise _no_pictures(path)
    check_picture_size(path, frames[0].width, frames[0].height)
    return frames[0]


def _no_pictures(path: Path) -> InputError:
    return InputError(f"{path}: no picture in it can be decoded. Copy or export it again from the recorder.")
