"""One small reader for each kind of label file."""

from collections.abc import Callable

from surgphase.labels.context import Context, Draft

Reader = Callable[[Context], Draft]
