"""The cache folder, in which everything is private to the user."""

import hashlib
import os
from pathlib import Path

from platformdirs import user_cache_path

from surgphase.files import atomic


def default_folder() -> Path:
    """`$SURGPHASE_CACHE`, or else the user's cache folder."""
    return Path(os.environ.get("SURGPHASE_CACHE") or user_cache_path("surgphase")).expanduser()


def key_of(*values: object) -> str:
    """A name that depends on the values and reveals nothing about them."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:32]


def write_private(path: Path, data: bytes) -> None:
    """Write a file atomically. Only the user can read it, or enter the folders made for it."""
    for folder in reversed(path.parents):
        if not folder.is_dir():
            folder.mkdir(mode=0o700, exist_ok=True)
    with atomic(path) as scratch:
        scratch.touch(mode=0o600)
        scratch.write_bytes(data)
