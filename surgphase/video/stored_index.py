"""Remembering files' indexes, so that a data set is read from end to end only once."""

import io
import zipfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import numpy as np

from surgphase.video.index import FileIndex, build_index
from surgphase.video.source import identity
from surgphase.video.storage import default_folder, key_of, write_private

_FORMAT = "index-v1"


def index_of(path: Path) -> FileIndex:
    """A file's index: from memory, from the cache folder, or by reading the file."""
    return _index_of(path.absolute(), identity(path))


def worth_storing(index: FileIndex) -> bool:
    """Whether reading the file again would take noticeable time."""
    return len(index.times) >= 2000 or index.path.stat().st_size >= 16_000_000


@lru_cache(maxsize=64)
def _index_of(path: Path, file_identity: tuple[int, ...]) -> FileIndex:
    stored = default_folder() / _FORMAT / f"{key_of(str(path), file_identity)}.npz"
    with suppress(OSError, ValueError, TypeError, EOFError, NotImplementedError, zipfile.BadZipFile):
        return _load(stored, path)
    index = build_index(path)
    if worth_storing(index):
        # A read-only home folder costs time, and nothing else.
        with suppress(OSError):
            _save(stored, index)
    return index


def _load(stored: Path, path: Path) -> FileIndex:
    with np.load(io.BytesIO(stored.read_bytes())) as arrays:
        fields = {name: value if value.ndim else value.item() for name, value in arrays.items()}
    return FileIndex(path=path, **fields)


def _save(stored: Path, index: FileIndex) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **{name: value for name, value in vars(index).items() if name != "path"})
    write_private(stored, buffer.getvalue())
