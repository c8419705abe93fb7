"""Opening a video file with PyAV, and nothing but that file; its stream, packets and frames."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from surgphase.errors import InputError
from surgphase.video.limits import MAX_PIXELS

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.container import Container, InputContainer

# FFmpeg goes by content, not by name. Playlists and scripts lead to other files and hosts, so are left out.
_OPTIONS = {
    "format_whitelist": "mov,matroska,avi,mpegts,mpeg,flv,asf,mxf",
    "protocol_whitelist": "file",
}


def open_container(path: Path) -> tuple[InputContainer, VideoStream]:
    """Open a file and choose its video stream."""
    import av

    try:
        container = av.open(f"file:{path.absolute()}", container_options=_OPTIONS)
    except av.FFmpegError as error:
        cause = "the file is empty" if path.stat().st_size == 0 else error.strerror
        raise InputError(
            f"{path}: cannot be read as a video ({cause}). If it was cut short, copy it again from the "
            "recorder; if it is of another kind, convert it to MP4."
        ) from None
    if (stream := choose_stream(container)) is None:
        container.close()
        raise InputError(f"{path}: holds no video that can be decoded. Export it again as H.264 MP4.")
    return container, stream


def choose_stream(container: InputContainer) -> VideoStream | None:
    """The largest video stream that can be decoded, if any, with its decoder held to the size limit."""
    import av

    cover_art = av.stream.Disposition.attached_pic
    streams = [s for s in container.streams.video if s.codec_context and not s.disposition & cover_art]
    if not streams:
        return None
    stream = max(streams, key=lambda s: s.codec_context.width * s.codec_context.height)
    # Twice the limit leaves room for padding, and still stops a picture that grows in mid-stream.
    stream.codec_context.options = {"max_pixels": str(2 * MAX_PIXELS)}
    return stream


def is_broadcast(container: Container) -> bool:
    """Whether this is MPEG-TS or -PS: they have no index or declared duration, and timestamps may leap."""
    return container.format.name in ("mpegts", "mpeg")


def is_mp4(container: Container) -> bool:
    """Whether this is MP4 or MOV."""
    return "mp4" in container.format.name


def frame_seconds(stream: VideoStream) -> float:
    """How long a frame lasts at the stream's nominal rate."""
    return 1 / float(stream.guessed_rate or stream.average_rate or 25)


def demux(container: InputContainer, *streams: VideoStream) -> Iterator[Packet]:
    """The packets that hold data, up to the end of the file or to damage that cannot be passed."""
    import av

    try:
        # PyAV raises IndexError at the end of a file in which a new stream appeared.
        with suppress(av.InvalidDataError, IndexError):
            yield from (packet for packet in container.demux(*streams) if packet.size)
    except av.FFmpegError as error:
        raise InputError(
            f"{container.name.removeprefix('file:')}: cannot be read to its end ({error.strerror}). "
            "Check the drive, or copy it again from the recorder."
        ) from None


def decode(stream: VideoStream, packet: Packet | None) -> list[VideoFrame]:
    """The frames that a packet releases; none if it is damaged. No packet drains the decoder."""
    import av

    try:
        return stream.codec_context.decode(packet)
    except av.FFmpegError:
        return []
