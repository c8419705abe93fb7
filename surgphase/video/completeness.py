"""Whether a file holds all the footage that its header promises."""

from __future__ import annotations

import struct
import uuid
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from surgphase.errors import InputError
from surgphase.video.clock import Clock
from surgphase.video.container import is_broadcast, is_mp4
from surgphase.video.packets import Packets

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer

# What FFmpeg writes when it cannot go back to fill in the header.
_AVI_UNKNOWN_LENGTH = 2**30
_TRAILER_BYTES = 4096
_ASF_FILE_PROPERTIES = uuid.UUID("8cabdca1-a947-11cf-8ee4-00c00c205365").bytes_le


def declared_duration(path: Path, container: InputContainer, stream: VideoStream) -> float:
    """The seconds that the header states, or 0 if it states none."""
    kind, tick = container.format.name, float(stream.time_base or 0)
    if is_broadcast(container):
        return 0.0
    if kind == "asf":
        return _asf_duration(path)
    if kind == "avi":
        # FFmpeg scales an AVI's duration down to what is left of the file, but not its frame count.
        return 0.0 if stream.frames == _AVI_UNKNOWN_LENGTH else stream.frames * tick
    if is_mp4(container):
        return (stream.duration or 0) * tick
    return (container.duration or 0) / 1e6


def missing_seconds(
    path: Path,
    container: InputContainer,
    stream: VideoStream,
    packets: Packets,
    stamps: np.ndarray,
    clock: Clock,
) -> float:
    """How long before its declared duration the file ends."""
    declared = declared_duration(path, container, stream)
    if not is_mp4(container):
        # Their headers count from timestamp 0, and all but AVI's to the end of the longest stream.
        ends = [clock.duration, float((stamps + packets.duration).max()) * packets.tick]
        return max(0.0, declared - max(*ends, 0 if container.format.name == "avi" else packets.others_end))
    if 0 < stream.frames <= len(stamps):
        # With every listed packet present, a shortfall is a last picture that is held.
        return 0.0
    if not stream.frames and container.size and container.size > 1.2 * packets.last_byte + _TRAILER_BYTES:
        # A fragmented file declares only the fragments before a broken one, so go by the bytes left over.
        declared = max(declared, clock.duration * container.size / packets.last_byte)
    return max(0.0, declared - clock.duration)


def check_avi_index(path: Path, listed_sizes: list[int], packets: Packets) -> None:
    """Refuse an AVI that lost packets in the middle: its times are counted, so the rest would shift."""
    count = max(0, min(len(listed_sizes), len(packets.size)) - 1)
    differing = np.flatnonzero(packets.size[:count] != listed_sizes[:count])
    if len(differing):
        raise InputError(
            f"{path}: is damaged near {packets.dts[differing[0]] * packets.tick:.1f} s, and the frames after "
            "that have lost their times. Copy it again from the recorder."
        )


def _asf_duration(path: Path) -> float:
    # FFmpeg hides this figure exactly when it matters: when the file is shorter than it says.
    with path.open("rb") as file:
        _, _, properties = file.read(65536).partition(_ASF_FILE_PROPERTIES)
    if len(properties) < 76:
        return 0.0
    hundred_nanoseconds, _, preroll_milliseconds, flags = struct.unpack_from("<QQQI", properties, 48)
    is_live = flags & 1
    return 0.0 if is_live else hundred_nanoseconds / 1e7 - preroll_milliseconds / 1e3
