"""Keeping a bounded number of idle decoders open between reads."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from typing import Protocol


class Closeable(Protocol):
    def close(self) -> None: ...


class IdlePool[Item: Closeable]:
    """Open items that no thread is using. Beyond `max_size`, the least recently used is closed."""

    def __init__(self, max_size: int) -> None:
        self.max_size = max_size
        self._reset()
        if hasattr(os, "register_at_fork"):
            # A child has none of its parent's decoding threads, so using or closing their items would hang.
            os.register_at_fork(before=self.clear, after_in_child=self._reset)

    @contextmanager
    def borrow(self, owner: Hashable, key: Hashable, create: Callable[[], Item]) -> Iterator[Item]:
        """Lend an idle item with this `owner` and `key`, or a new one. An exception closes the item."""
        with self._lock:
            matches = [item for item, tag in self._idle.copy().items() if tag == (owner, key)]
            if matches:
                del self._idle[matches[-1]]
        item = matches[-1] if matches else create()
        try:
            yield item
        except BaseException:
            item.close()
            raise
        with self._lock:
            self._idle[item] = owner, key
            self._close(list(self._idle)[: -self.max_size])

    def discard(self, owner: Hashable) -> None:
        """Close the idle items of `owner`."""
        with self._lock:
            self._close([item for item, tag in self._idle.copy().items() if tag[0] == owner])

    def clear(self) -> None:
        """Close every idle item."""
        with self._lock:
            self._close(list(self._idle))

    def _close(self, items: list[Item]) -> None:
        for item in items:
            if self._idle.pop(item, None):
                item.close()

    def _reset(self) -> None:
        self._idle: dict[Item, tuple[Hashable, Hashable]] = {}
        # Reentrant, because garbage collection can call `discard` on a thread that holds the lock.
        self._lock = threading.RLock()
