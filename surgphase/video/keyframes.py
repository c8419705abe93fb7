"""Where decoding can start, and how a read is split there into independent segments."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from surgphase.video.cursor import PacketCursor
from surgphase.video.folder import FolderIndex
from surgphase.video.index import FileIndex

if TYPE_CHECKING:
    from av import Packet

# No codec moves a frame further than this between file order and display order.
REORDER_WINDOW = 34
# Short GOPs share a segment, so that seeking and scheduling stay a small fraction of its cost.
_SEGMENT_FRAME_COUNT = 240
# Without display times, each segment also decodes a reorder window that it does not return.
_UNTIMED_SEGMENT_FRAME_COUNT = 1000
_SEGMENT_IMAGE_COUNT = 16


class SeekTable(NamedTuple):
    """A file's entry points.

    Attributes:
        frame_of_packet: Each packet's frame index, or -1 if it has no frame.
        key_packets: The packets at which decoding can start.
        key_frames: For each of those, the first frame that decodes correctly from it.
    """

    frame_of_packet: np.ndarray
    key_packets: np.ndarray
    key_frames: np.ndarray


@lru_cache(maxsize=64)
def get_seek_table(index: FileIndex) -> SeekTable:
    """Return the entry points of a file. The first is always its first packet."""
    frame_of_packet = np.full(index.packets.max() + 2, -1, np.int32)
    frame_of_packet[index.packets] = np.arange(len(index.packets))
    packets = index.keys[:, 0]
    packets = packets[packets < len(frame_of_packet)]
    frames = frame_of_packet[packets]
    packets, frames = packets[frames >= 0], frames[frames >= 0]
    if index.gradual:
        # One intra-refresh cycle should be enough, but can leave traces of the decoder's earlier state.
        packets, frames = packets[:-3], frames[3:]
    if index.reorders and not index.timed:
        # Frames that reference the previous GOP may be lost, and only decoding reveals how many.
        frames = frames + REORDER_WINDOW
    return SeekTable(frame_of_packet, np.append([0], packets), np.maximum.accumulate(np.append([0], frames)))


def get_segment_ids(part: FileIndex | FolderIndex, frames: np.ndarray) -> np.ndarray:
    """Return the segment of each frame index. Segments start at keyframes and depend on the file alone."""
    if isinstance(part, FolderIndex):
        return frames // _SEGMENT_IMAGE_COUNT
    key_frames = get_seek_table(part).key_frames
    entry_frames = key_frames[np.searchsorted(key_frames, frames, side="right") - 1]
    return entry_frames // (_SEGMENT_FRAME_COUNT if part.timed else _UNTIMED_SEGMENT_FRAME_COUNT)


def has_closed_gops(index: FileIndex) -> bool:
    """Whether every packet is one frame, and no frame is displayed outside the GOP that stores it."""
    keys = index.keys[:, 0]
    if keys[:1].tolist() != [0] or max(keys[-1], index.packets.max()) >= len(index.packets):
        return False
    return bool((index.packets[keys] == keys).all())


def split_by_gop(index: FileIndex, frames: np.ndarray) -> list[np.ndarray]:
    """Split ascending frame indices of a file with closed GOPs at its keyframes."""
    gop_indices = np.searchsorted(index.keys[:, 0], frames, side="right")
    return np.split(frames, np.flatnonzero(np.diff(gop_indices)) + 1)


def iter_gop_packets(
    index: FileIndex, cursor: PacketCursor, frames: np.ndarray
) -> Iterator[tuple[int, Packet]]:
    """Yield (packet index, packet) from the keyframe of one closed GOP to the last packet of `frames`."""
    keys = index.keys[:, 0]
    first = int(keys[np.searchsorted(keys, frames[0], side="right") - 1])
    last = int(index.packets[frames].max())
    return enumerate(islice(cursor.packets_from(first), last + 1 - first), first)
