"""Opening a pipe, a URL or a device, and telling its end from its loss."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from surgphase.errors import InputError
from surgphase.video.container import choose_stream
from surgphase.video.limits import check_picture_size
from surgphase.video.live.frames import FeedLost, Frame, FrameDecoder
from surgphase.video.timeline import TOLERATED_SHORTFALL

if TYPE_CHECKING:
    from av import Packet, VideoStream
    from av.container import InputContainer

_STANDARD_INPUT = ("-", "pipe:", "pipe:0")
_URL = re.compile(r"([a-z][a-z0-9+.-]+):/", re.IGNORECASE)


def is_live(source: str) -> bool:
    """Whether this is a pipe, a URL or a device, and not a recording or a path that leads nowhere."""
    return bool(_URL.match(source)) or _is_pipe(source) or Path(source).is_char_device()


def public_name(source: str) -> str:
    """A name for messages. Passwords and stream keys may be in any part of a URL, so only its kind is given.

    >>> public_name("rtsp://admin:secret@camera/main?token=secret")
    'the rtsp source'
    """
    if url := _URL.search(source):
        return f"the {url[1].lower()} source"
    return "standard input" if source in _STANDARD_INPUT else source


def read_frames(
    source: str, format: str | None, options: Mapping[str, str], max_lag: float, timeout: float
) -> Iterator[Frame]:
    """Every frame of a live source. Raises `FeedLost` unless it comes to a proper end."""
    import av

    name, frame, first = public_name(source), None, None
    try:
        with ExitStack() as stack:
            container = stack.enter_context(_open(source, format, options, timeout, stack))
            stream = _video_stream(container, name)
            decoder = FrameDecoder(stream, max_lag)
            for frame in decoder.frames(_packets(container, stream)):
                first = first or frame
                yield frame
            if first is None or frame is None:
                raise FeedLost(f"{name}: ended before its first picture. Check what writes to it.")
            excess = _excess_seconds(stream, first.stamp, frame.stamp + frame.lasts)
    except av.FFmpegError as error:
        # PyAV's own message holds the whole URL.
        remedy = "Check the connection" if first else "Check that it is there and can be read without seeking"
        raise FeedLost(f"{name}: cannot be read ({error.strerror}). {remedy}, and start again.") from None
    # A closed pipe is its writer's way to finish. A camera does not finish.
    if _is_pipe(source) or (not _URL.match(source) and Path(source).is_file()):
        ended = not decoder.broke_off and (excess is None or excess > -TOLERATED_SHORTFALL)
    else:
        ended = excess is not None and abs(excess) < TOLERATED_SHORTFALL
    if not ended:
        raise FeedLost(f"{name}: broke off. Check the source, and start again.")


def _is_pipe(source: str) -> bool:
    return source in _STANDARD_INPUT or (not _URL.match(source) and Path(source).is_fifo())


def _open(
    source: str, format: str | None, options: Mapping[str, str], timeout: float, stack: ExitStack
) -> InputContainer:
    import av

    if format is not None and format not in av.formats_available:
        raise InputError(f'unknown format "{format}". Give one that FFmpeg reads, such as mpegts or v4l2.')
    if _is_pipe(source):
        if source in _STANDARD_INPUT:
            pipe = sys.stdin.fileno()
        else:
            stack.callback(os.close, pipe := os.open(source, os.O_RDONLY))
        # A piped playlist must not lead to files or hosts.
        source, options = f"pipe:{pipe}", {"protocol_whitelist": "pipe", **options}
    return av.open(source, "r", format, container_options=dict(options), timeout=timeout)


def _video_stream(container: InputContainer, name: str) -> VideoStream:
    if (stream := choose_stream(container)) is None:
        raise InputError(f"{name}: holds no video that can be decoded. Send H.264 in MPEG-TS, for example.")
    check_picture_size(Path(name), stream.codec_context.width, stream.codec_context.height)
    return stream


def _packets(container: InputContainer, stream: VideoStream) -> Iterator[Packet]:
    # PyAV raises IndexError at the end of a feed in which a new stream appeared.
    with suppress(IndexError):
        yield from (packet for packet in container.demux(stream) if packet.size)


def _excess_seconds(stream: VideoStream, start: float, end: float) -> float | None:
    """By how much the frames outlasted the duration in the header, or None if there is none to trust."""
    container = stream.container
    if "matroska" in container.format.name and len(container.streams) == 1:
        declared = getattr(container, "duration", None)
        return end - declared / 1e6 if declared else None
    if stream.duration and stream.time_base and container.format.name != "avi":
        return end - start - float(stream.duration * stream.time_base)
    return None
