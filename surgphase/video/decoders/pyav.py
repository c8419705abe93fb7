"""Reading chosen frames through PyAV, decoding only what they depend on."""

from __future__ import annotations

import heapq
import warnings
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np

from surgphase.errors import InputError
from surgphase.video.container import decode
from surgphase.video.cursor import PacketCursor
from surgphase.video.decoders.registry import Decoder, ReaderOptions, register_decoder
from surgphase.video.index import FileIndex
from surgphase.video.keyframes import REORDER_WINDOW, get_seek_table
from surgphase.video.orientation import upright

if TYPE_CHECKING:
    from av import VideoFrame

# In these, nothing is predicted from a frame that is marked as no reference. HEVC's layers break that rule.
_SKIPPING_CODECS = ("h264", "mpeg2video")
# After a flush, other decoders still conceal damage with frames from their earlier reads.
_FULLY_FLUSHED_CODECS = ("h264", "hevc")
# A frame that cannot be decoded leaves the one before it on screen, but for no longer than this.
_HOLD_SECONDS = 1.0


class PyAVReader:
    """Decodes any file. Each packet is stamped with its own number, so a lost frame shifts no other."""

    def __init__(self, index: FileIndex, options: ReaderOptions) -> None:
        from av.video.reformatter import VideoReformatter

        self._index = index
        self._is_worker, self._has_decoded = options.thread_count == 1, False
        self._cursor = PacketCursor(index, options.thread_count)
        self._reformatter = VideoReformatter()
        self._frame_of_packet, self._key_packets, self._key_frames = get_seek_table(index)
        # Where the last read stopped, for files that must be decoded without a break.
        self._ongoing: Iterator[tuple[int, VideoFrame]] = iter(())
        self._reached = len(index.times)

    def read(self, frames: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the frames with ascending, distinct indices, each as upright uint8 RGB [1, H, W, 3]."""
        is_flushed = not self._has_decoded or self._cursor.stream.codec_context.name in _FULLY_FLUSHED_CODECS
        if self._is_worker and not is_flushed:
            # A segment must not depend on which segment this worker decoded before.
            self._cursor.reopen()
            self._reached = len(self._index.times)
        self._has_decoded = True
        entries = self._entry_of(frames)
        for wanted in np.split(frames, np.flatnonzero(np.diff(entries)) + 1):
            decoded = self._decode_chosen(wanted) if self._index.timed else self._decode_until(wanted)
            number, frame = -1, None
            for target in wanted.tolist():
                if number < target:
                    number, frame = next(
                        (x for x in decoded if x[0] >= target), (len(self._index.times), None)
                    )
                yield self._to_rgb(frame if frame and number == target else self._stand_in(target))

    def close(self) -> None:
        """Close the file."""
        self._cursor.close()

    def _entry_of(self, frames: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._key_frames, frames, side="right") - 1

    def _decode_chosen(self, wanted: np.ndarray) -> Iterator[tuple[int, VideoFrame]]:
        """Decode from a key frame up to the last wanted packet, leaving out what nothing refers to."""
        first = int(self._key_packets[self._entry_of(wanted[:1])[0]])
        chosen = set(self._index.packets[wanted].tolist())
        # A packet with no frame of its own may be the second field of the one before.
        needed = chosen | {packet + 1 for packet in chosen if self._frame_of_packet[packet + 1] < 0}
        for frame in self._decode(first, max(needed) + 1, needed):
            if frame.pts in chosen:
                yield int(self._frame_of_packet[frame.pts]), frame

    def _decode_until(self, wanted: np.ndarray) -> Iterator[tuple[int, VideoFrame]]:
        """Decode every frame, going on from the last read if that is nearer than a key frame."""
        entry = self._entry_of(wanted[:1])[0]
        if not self._key_frames[entry] - REORDER_WINDOW <= self._reached < wanted[0]:
            self._ongoing = self._decode_all(int(self._key_packets[entry]))
        for number, frame in self._ongoing:
            self._reached = number
            yield number, frame
        self._reached = len(self._index.times)

    def _decode_all(self, first: int) -> Iterator[tuple[int, VideoFrame]]:
        frames = self._decode(first, len(self._frame_of_packet))
        stamped = ((f.pts or 0, f) for f in frames) if self._index.timed else _sort_stamps(frames, first)
        for packet, frame in stamped:
            if packet < len(self._frame_of_packet) and self._frame_of_packet[packet] >= 0:
                yield int(self._frame_of_packet[packet]), frame

    def _decode(self, first: int, stop: int, chosen: set[int] | None = None) -> Iterator[VideoFrame]:
        """Decode a range of packets. Frames come in display order, with their packet's number as `pts`."""
        packets = islice(self._cursor.packets_from(first), stop - first)
        stream = self._cursor.stream
        codec = stream.codec_context
        codec.flush_buffers()
        may_skip = codec.name in _SKIPPING_CODECS
        for number, packet in enumerate(packets, first):
            packet.pts = packet.dts = number
            if chosen is not None and may_skip:
                codec.skip_frame = "DEFAULT" if number in chosen else "NONREF"
            yield from decode(stream, packet)
        yield from decode(stream, None)

    def _stand_in(self, target: int) -> VideoFrame:
        """The picture that a full decode has on screen at a frame that did not come out."""
        index = self._index
        time = index.times[target]
        earliest = np.searchsorted(index.times, [time - _HOLD_SECONDS])
        # The reader in use is in the middle of a group, so this takes a second one.
        reader = PyAVReader(index, ReaderOptions())
        shown, picture = -1, None
        entry = self._entry_of(earliest)[0]
        for number, frame in reader._decode_all(int(self._key_packets[entry])):
            if earliest[0] <= number <= target and number > shown:
                shown, picture = number, frame
            if number > target + REORDER_WINDOW:
                break
        reader.close()
        if picture is None:
            raise InputError(
                f"{index.path}: is damaged at {time:.1f} s, where no picture can be decoded. "
                "Copy it again from the recorder, or use a span that leaves this part out."
            )
        if shown != target:
            warnings.warn(
                f"{index.path}: the frame at {time:.2f} s cannot be decoded; the one before stands in.",
                stacklevel=1,
            )
        return picture

    def _to_rgb(self, frame: VideoFrame) -> np.ndarray:
        return upright(frame, self._reformatter, self._index.turns, self._index.mirrored)[None]


def _sort_stamps(frames: Iterator[VideoFrame], first: int) -> Iterator[tuple[int, VideoFrame]]:
    """Give frames, in display order, the sorted numbers of the packets that they came from."""
    waiting: deque[VideoFrame] = deque()
    stamps: list[int] = []
    expected = first
    for frame in frames:
        waiting.append(frame)
        heapq.heappush(stamps, expected if frame.pts is None else frame.pts)
        while stamps and (stamps[0] <= expected or len(waiting) > REORDER_WINDOW):
            expected = heapq.heappop(stamps) + 1
            yield expected - 1, waiting.popleft()
    yield from zip(sorted(stamps), waiting, strict=True)


def _get_unavailability(device: str) -> str | None:
    return None if device == "cpu" else "PyAV decodes on the CPU only"


register_decoder("pyav", Decoder(PyAVReader, _get_unavailability, get_incompatibility=lambda _: None))
