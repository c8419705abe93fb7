"""The samples that wait between a feed and a model that may be slower than it."""

import threading
import time
from collections import deque
from collections.abc import Callable

_CAPACITY = 16


class Backlog[Item]:
    """A queue that loses nothing while its reader keeps to real time, and otherwise hands over the newest.

    So a recording that is piped in at full speed is held back, and a camera is not. Once the reader is
    `max_lag` seconds late it gets only the newest item, until it has to wait for one again.
    """

    def __init__(self, max_lag: float, now: Callable[[], float] = time.monotonic) -> None:
        self._max_lag, self._now = max_lag, now
        self._items: deque[tuple[float, Item]] = deque(maxlen=_CAPACITY)
        self._changed = threading.Condition()
        self._time_zero: float | None = None
        self._behind = self._starved = self.closed = False

    def put(self, item: Item, seconds: float) -> None:
        """Add the item for so many seconds into the feed."""
        with self._changed:
            self._changed.wait_for(lambda: len(self._items) < _CAPACITY or self._behind or self.closed)
            self._items.append((seconds, item))
            self._changed.notify_all()

    def take(self, timeout: float) -> Item | None:
        """The next item to work on, or None if there is none within `timeout` seconds."""
        with self._changed:
            self._starved = self._starved or not self._items
            self._changed.wait_for(lambda: self._items or self.closed, timeout)
            if not self._items:
                return None
            self._judge(self._now() - self._items[0][0])
            while self._behind and len(self._items) > 1:
                self._items.popleft()
            self._changed.notify_all()
            return self._items.popleft()[1]

    def close(self) -> None:
        """Let nobody wait any longer. What is queued can still be taken."""
        with self._changed:
            self.closed = True
            self._changed.notify_all()

    def _judge(self, time_zero: float) -> None:
        """Compare the wall time at which the feed would have begun, going by the next item, with its pace."""
        if self._time_zero is None or (self._starved and self._behind):
            self._time_zero, self._behind = time_zero, False
        elif self._starved:
            # The source is late, not the reader.
            self._time_zero = max(self._time_zero, time_zero)
        elif time_zero - self._time_zero > self._max_lag:
            self._behind = True
        self._starved = False
