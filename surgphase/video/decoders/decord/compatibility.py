"""Which files decord may be given. On others it returns wrong frames without a word, or hangs."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from surgphase.video.colour import SUPPORTED_COLORSPACES
from surgphase.video.container import demux, is_mp4, open_container
from surgphase.video.h264 import IDR_SLICE, PICTURE_PARAMETERS, SEQUENCE_PARAMETERS, SLICE, kind_of, units_of
from surgphase.video.index import FileIndex
from surgphase.video.keyframes import has_closed_gops
from surgphase.video.storage import default_folder, key_of, write_private
from surgphase.video.stored_index import index_of, worth_storing

if TYPE_CHECKING:
    from av import VideoStream
    from av.container import InputContainer

_FORMAT = "decord-v1"


def get_decord_incompatibility(index: FileIndex) -> str | None:
    """Return why decord cannot decode a file correctly, or None."""
    return _get_incompatibility(index.path, index.digest)


@lru_cache(maxsize=4096)
def _get_incompatibility(path: Path, digest: str) -> str | None:
    index = index_of(path)
    container, stream = open_container(path)
    with container:
        reason = _get_header_incompatibility(index, container, stream)
        if reason := reason or _get_timing_incompatibility(index, stream):
            return reason
        # Checking the packets reads the whole file, so a pass is remembered.
        passed = default_folder() / _FORMAT / key_of(digest, index.keys.tobytes())
        with suppress(OSError):
            if passed.exists():
                return None
        reason = _get_packet_incompatibility(index, container, stream)
    if reason is None and worth_storing(index):
        with suppress(OSError):
            write_private(passed, b"")
    return reason


def _get_header_incompatibility(
    index: FileIndex, container: InputContainer, stream: VideoStream
) -> str | None:
    codec = stream.codec_context
    if not is_mp4(container) or codec.name != "h264":
        return "it is not H.264 in MP4 or MOV"
    if len(container.streams.video) > 1:
        return "it has several video streams"
    if codec.pix_fmt != "yuv420p" or codec.colorspace not in SUPPORTED_COLORSPACES:
        return "its colours are not plain 8-bit 4:2:0"
    if index.interlaced:
        return "it is interlaced"
    if index.turns or index.mirrored:
        return "it is stored rotated or mirrored"
    return None


def _get_timing_incompatibility(index: FileIndex, stream: VideoStream) -> str | None:
    if stream.frames != len(index.times) or stream.start_time != 0:
        return "it is fragmented, trimmed or cut short"
    if not index.timed:
        return "its timestamps are not in display order"
    steps = np.diff(index.times) * index.rate
    if (np.abs(steps - 1) > 0.25).any():
        return "its frame rate varies"
    if not has_closed_gops(index):
        return "its groups of pictures are open"
    return None


def _get_packet_incompatibility(
    index: FileIndex, container: InputContainer, stream: VideoStream
) -> str | None:
    """Check that each packet is one sound frame, since decord numbers frames by counting them."""
    import av

    codec = stream.codec_context
    header = codec.extradata or b""
    if len(header) < 5 or header[4] & 3 != 3:
        return "its packets are laid out in an unusual way"
    # The decoder parses each slice's header, complains of any fault, and goes no further.
    codec.options = {"err_detect": "explode"}
    codec.skip_frame, codec.thread_count = "ALL", 1
    for packet in demux(container, stream):
        units = list(units_of(memoryview(packet)))
        kinds = set(map(kind_of, units))
        if packet.is_corrupt or not kinds & {SLICE, IDR_SLICE}:
            return "it is damaged"
        if packet.is_keyframe != (IDR_SLICE in kinds):
            return "its groups of pictures are open"
        parameters = (unit for unit in units if kind_of(unit) in (SEQUENCE_PARAMETERS, PICTURE_PARAMETERS))
        if any(bytes(unit).rstrip(b"\0") not in header for unit in parameters):
            return "its encoding changes part of the way through"
        try:
            codec.decode(packet)
        except av.FFmpegError:
            return "it is damaged"
    return None
