"""Writing files so that a crash or a full disk never leaves half of one."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(path: Path, durable: bool = False) -> Iterator[Path]:
    """Give a scratch path beside `path`, which replaces `path` if the block succeeds.

    `durable` first waits until the content is on the disk, so that it also survives a power cut.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.part{path.suffix}")
    try:
        yield scratch
        if durable:
            with scratch.open("r+b") as file:
                os.fsync(file.fileno())
        scratch.replace(path)
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        remedy = f"{error.strerror}. Nothing was replaced; make room and run again"
        raise OSError(error.errno, remedy, str(path)) from error
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically, with line ends as given."""
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
