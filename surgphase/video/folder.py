"""Folders of numbered pictures."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from surgphase.errors import InputError
from surgphase.video.limits import check_duration, check_picture_size
from surgphase.video.source import PathLike, identity
from surgphase.video.storage import key_of

_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")
_FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP")
_NUMBER = re.compile(r"[0-9]+")


@dataclass(frozen=True, eq=False)
class FolderIndex:
    """A folder's pictures in numeric order. The first appears at time 0, whatever its number."""

    path: Path
    names: np.ndarray
    numbers: range
    times: np.ndarray
    duration: float
    rate: float
    height: int
    width: int

    def frame_times(self, numbers: np.ndarray) -> np.ndarray:
        """The second at which each frame number, as the file names count them, starts."""
        return (numbers - self.numbers.start) / self.rate

    def picture(self, position: int) -> Path:
        """The file of the picture at a position in the order."""
        return self.path / os.fsdecode(self.names[position])

    @cached_property
    def digest(self) -> str:
        """A hash of the times and of sixteen pictures spread over the folder."""
        positions = np.unique(np.linspace(0, len(self.names) - 1, 16).astype(int))
        return key_of(self.times.tobytes(), *(key_of(self.picture(i).read_bytes()) for i in positions))

    def stamp(self) -> str:
        """A hash that changes when any one picture is rewritten."""
        # The inode is left out because some network drives renumber at each mount.
        return key_of(self.digest, [identity(self.picture(i))[1:] for i in range(len(self.names))])


def is_frame_folder(path: PathLike) -> bool:
    """Whether the path is a folder with numbered pictures directly inside."""
    return Path(path).is_dir() and any(_numbered_pictures(Path(path)))


def index_folder(path: Path, source_fps: float | None) -> FolderIndex:
    """List a frame folder whose numbers count at `source_fps`."""
    return _index_folder(path.absolute(), identity(path), source_fps)


def read_picture(path: Path) -> np.ndarray:
    """One upright picture as uint8 RGB [H, W, 3]."""
    with _open_picture(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I;16"):
            # Pillow would clip these to white.
            return np.repeat((np.asarray(image) >> 8).astype(np.uint8)[..., None], 3, axis=2)
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


@lru_cache(maxsize=64)
def _index_folder(path: Path, _identity: tuple[int, ...], source_fps: float | None) -> FolderIndex:
    names = sorted(_numbered_pictures(path))
    if not names:
        raise InputError(
            f"{path}: holds no numbered pictures. Give a video file, or a folder of pictures like 0001.jpg."
        )
    if source_fps is None:
        raise InputError(
            f"{path}: a frame folder does not say how fast its numbers count. Set source_fps: the video's "
            "rate, such as 25, if they are its frame numbers, or 1 if there is one number a second."
        )
    by_number = _by_number(path, names)
    first, *_ = numbers = sorted(by_number)
    remedy = "Check source_fps, and that the numbers in the names count frames."
    check_duration(path, (numbers[-1] - first) / source_fps, remedy)
    counts = np.array([number - first for number in numbers])
    step = int(np.quantile(np.diff(counts), 0.5, method="lower")) if len(counts) > 1 else 1
    height, width, _ = read_picture(path / by_number[first]).shape
    return FolderIndex(
        path=path,
        names=np.array([os.fsencode(by_number[number]) for number in numbers]),
        numbers=range(first, numbers[-1] + step),
        times=counts / source_fps,
        duration=float((counts[-1] + step) / source_fps),
        rate=float(source_fps),
        height=height,
        width=width,
    )


def _numbered_pictures(folder: Path) -> Iterator[str]:
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name
            is_named_so = name.lower().endswith(_SUFFIXES) and name[0] != "." and _NUMBER.search(name)
            # A broken link counts, so that it is reported and does not leave a silent gap.
            if is_named_so and (entry.is_file() or not Path(entry).exists()):
                yield name


def _by_number(folder: Path, names: list[str]) -> dict[int, str]:
    """Find the frame number in each name: the one number that differs between them."""
    patterns = {tuple(_NUMBER.split(name.rpartition(".")[0].lower())): name for name in names}
    rows = [[int(digits) for digits in _NUMBER.findall(name)] for name in names]
    if len(patterns) > 1:
        one, other, *_ = patterns.values()
        raise InputError(
            f'{folder}: "{one}" and "{other}" are not named alike. Keep one series of pictures in a folder.'
        )
    varying = [i for i, column in enumerate(zip(*rows, strict=True)) if len(set(column)) > 1] or [-1]
    if len(varying) > 1:
        raise InputError(
            f'{folder}: more than one number changes between names such as "{names[0]}" and "{names[-1]}". '
            "Give each video its own folder, with only the frame number changing."
        )
    by_number: dict[int, str] = {}
    for name, row in zip(names, rows, strict=True):
        if (other := by_number.setdefault(row[varying[0]], name)) != name:
            raise InputError(f'{folder}: "{other}" and "{name}" have the same number. Remove one.')
    return by_number


@contextmanager
def _open_picture(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as image:
            check_picture_size(path, *image.size)
            yield image
    except Image.DecompressionBombError:
        raise InputError(f"{path}: the picture is far past the size limit. Scale it down.") from None
    except (OSError, SyntaxError) as error:
        raise InputError(f"{path}: cannot be read as a picture ({error}). Replace or remove it.") from None
