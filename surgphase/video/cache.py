"""The frame cache: preprocessed samples as JPEG, a few dozen to a file."""

import os
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np
import simplejpeg  # type: ignore[import-untyped]

from surgphase.errors import InputError
from surgphase.video.folder import FolderIndex
from surgphase.video.preprocess import Preprocess
from surgphase.video.source import PathLike, Source
from surgphase.video.storage import default_folder, key_of, write_private
from surgphase.video.video import Video

# Raise the version with any change to the layout, the crop, the resize or the choice of frames.
_FORMAT = "frames-v1"
_QUALITY = 90
BLOCK = 32
"""Samples in a file. A file starts with a row for each (offset, length, checksum); the JPEGs follow."""
_ROW = struct.Struct("<III")


class FrameCache:
    """Where preprocessed frames are kept. It is safe to delete at any time.

    Args:
        folder: By default `$SURGPHASE_CACHE`, or else the user's cache folder.
    """

    def __init__(self, folder: PathLike | None = None) -> None:
        self.folder = (default_folder() if folder is None else Path(folder).expanduser()).absolute()


class DamagedBlock(Exception):
    """A block is missing, or is not what was written."""


class CacheEntry:
    """One source's samples at one rate and preprocessing. It keeps nothing open."""

    def __init__(
        self,
        cache: FrameCache,
        source: Source,
        fps: float,
        preprocess: Preprocess,
        decoder: str,
        allow_truncated: bool = False,
        device: str = "cpu",
    ) -> None:
        self._source, self._preprocess = source, preprocess
        self._open_video = partial(
            Video, source, fps, decoder, device, allow_truncated, allow_device_output=False
        )
        # In host memory NVDEC gives PyAV's pixels, so both fill the same entry.
        video = Video(source, fps, "pyav" if decoder == "nvdec" else decoder, "cpu", allow_truncated)
        self.count, self.duration = len(video), video.duration
        self._digests = [part.digest for part in video.timeline.parts]
        content = [p.stamp() if isinstance(p, FolderIndex) else p.digest for p in video.timeline.parts]
        key = key_of(content, video.span, float(fps), preprocess.size, preprocess.crop_margin, video.decoder)
        self.folder = cache.folder / _FORMAT / key
        self._seed = int(key[:8], 16)

    def samples_of(self, block: int) -> range:
        """The samples that a block holds."""
        return range(block * BLOCK, min((block + 1) * BLOCK, self.count))

    def missing_blocks(self) -> list[int]:
        """The blocks that have no file yet."""
        present = set(os.listdir(self.folder)) if self.folder.is_dir() else set()  # noqa: PTH208
        return [block for block in range(-(-self.count // BLOCK)) if self._path(block).name not in present]

    def fill(self, blocks: Sequence[int], thread_count: int = 1) -> Iterator[int]:
        """Decode and store ascending blocks, yielding the number of samples in each decoded segment."""
        samples = np.concatenate([self.samples_of(block) for block in blocks])
        pending: list[bytes] = []
        remaining = list(blocks)
        with self._open_video() as video:
            if [part.digest for part in video.timeline.parts] != self._digests:
                raise InputError(f"{self._source.parts[0]}: changed while in use. Run this again.")
            for rows in video.split_indices(samples):
                for frame in video.read_segment(samples[rows], self._preprocess, thread_count):
                    pending.append(simplejpeg.encode_jpeg(frame, _QUALITY, colorsubsampling="420"))
                while remaining and len(pending) >= (count := len(self.samples_of(remaining[0]))):
                    self._write(remaining.pop(0), pending[:count])
                    del pending[:count]
                yield len(rows)

    def read(self, block: int, targets: Iterable[tuple[int, np.ndarray]]) -> None:
        """Decode samples of one block, each into the array paired with it."""
        try:
            with self._path(block).open("rb", buffering=0) as file:
                table = file.read(BLOCK * _ROW.size)
                size = os.fstat(file.fileno()).st_size
                for sample, target in targets:
                    offset, length, checksum = _ROW.unpack_from(table, sample % BLOCK * _ROW.size)
                    file.seek(offset)
                    jpeg = file.read(min(length, size))
                    if not jpeg or self._checksum(sample, jpeg) != checksum:
                        raise DamagedBlock
                    simplejpeg.decode_jpeg(jpeg, fastupsample=True, buffer=target)
        except (FileNotFoundError, struct.error):
            raise DamagedBlock from None

    def _write(self, block: int, jpegs: list[bytes]) -> None:
        offsets = accumulate(map(len, jpegs), initial=len(jpegs) * _ROW.size)
        rows = [
            _ROW.pack(offset, len(jpeg), self._checksum(sample, jpeg))
            for sample, offset, jpeg in zip(self.samples_of(block), offsets, jpegs, strict=False)
        ]
        try:
            write_private(self._path(block), b"".join(rows + jpegs))
        except OSError as error:
            raise InputError(
                f"{self.folder.parents[1]}: cannot write the frame cache ({error.strerror}). "
                "Make room, or choose another folder with SURGPHASE_CACHE."
            ) from None

    def _checksum(self, sample: int, jpeg: bytes) -> int:
        # Seeding it makes a sound picture in the wrong place fail too.
        return zlib.crc32(jpeg, self._seed ^ sample)

    def _path(self, block: int) -> Path:
        return self.folder / f"{block:06d}.frames"
