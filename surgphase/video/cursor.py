"""Going to an exact packet, which FFmpeg's own seeking does not promise."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from surgphase.errors import InputError
from surgphase.video.container import demux, open_container
from surgphase.video.index import FileIndex

if TYPE_CHECKING:
    from av import Packet

_READ_THROUGH = 100  # packets that are quicker to read and drop than to seek over


class PacketCursor:
    """An open file that knows the number of its next packet.

    After a seek it finds out where it has landed by recognising a key packet's position and size.
    """

    def __init__(self, index: FileIndex, threads: int) -> None:
        self._index, self._threads = index, threads
        marks = [(position, size) for _, position, size, _ in index.keys.tolist()]
        counts = Counter(marks)
        self._keys = index.keys[[mark[0] >= 0 and counts[mark] == 1 for mark in marks]]
        self._number_of = {(position, size): number for number, position, size, _ in self._keys.tolist()}
        self._open()

    def packets_from(self, number: int) -> Iterator[Packet]:
        """The packets from a number on. This may replace `stream`."""
        if not 0 <= number - self._next <= _READ_THROUGH:
            self._go_before(number)
        return self._counted(number)

    def close(self) -> None:
        """Close the file."""
        self._container.close()

    def reopen(self) -> None:
        """Return to the first packet, with a new decoder."""
        self.close()
        self._open()

    def _open(self) -> None:
        self._container, self.stream = open_container(self._index.path)
        self.stream.codec_context.thread_count = self._threads
        self.stream.codec_context.thread_type = "AUTO"
        self._packets = demux(self._container, self.stream)
        self._next = 0

    def _counted(self, first: int) -> Iterator[Packet]:
        for packet in self._packets:
            number, self._next = self._next, self._next + 1
            if packet.is_keyframe and self._number_of.get((packet.pos, packet.size), number) != number:
                raise InputError(f"{self._index.path}: changed while it was being read. Run this again.")
            if number >= first:
                yield packet

    def _go_before(self, number: int) -> None:
        nearest = int(np.searchsorted(self._keys[:, 0], number, side="right")) - 1
        for key in (nearest, nearest - 1, nearest - 4, nearest - 32):
            if key >= 0 and self._keys[key, 0] > 0 and self._seek(key) and self._next <= number:
                return
        self.reopen()

    def _seek(self, key: int) -> bool:
        """Seek towards a key packet, and say whether the place reached is known."""
        import av

        _, position, _, stamp = self._keys[key].tolist()
        try:
            if self._index.broadcast:
                # Their timestamps may restart, so that one time is in several places.
                self._container.seek(position, stream=self.stream, unsupported_byte_offset=True)
            else:
                self._container.seek(stamp, stream=self.stream)
        except av.FFmpegError:
            return False
        packets = demux(self._container, self.stream)
        for packet in packets:
            if (number := self._number_of.get((packet.pos, packet.size))) is not None:
                self._packets, self._next = chain([packet], packets), number
                return True
        return False
