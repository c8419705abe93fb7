"""Features that were computed beforehand: an array for each recording, in a folder for each fold."""

import hashlib
import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from surgphase.errors import InputError
from surgphase.recordings.problems import listed
from surgphase.recordings.recording import Recording
from surgphase.video.limits import check_rate
from surgphase.video.video import Indices

SIDE_FILE = "features.json"
FORMAT_VERSION = 1
_SUFFIXES = (".npy", ".mat")
_SLACK_ROWS = 2
# Without its video, a recording is only known to last about as long as its labels.
_LONGEST_TAIL = 0.4

Origin = Literal["video", "labels"]


@dataclass(frozen=True)
class FeatureOptions:
    """Where the arrays are, and which moment each row shows.

    Args:
        folder: Holds a subfolder for each fold, whose name ends in the fold's official number or its user.
        fps: Rows a second. Arrays from surgphase extract carry this and the origin.
        origin: "video" if the rows span the whole video; "labels" if they span only from the first
            labelled frame to the last, as Lea et al.'s do.
        untrained: The extractor never learned from any of these trials, so all folds can share `folder`.
    """

    folder: str | None = None
    fps: float | None = None
    origin: Origin | None = None
    untrained: bool = False

    def __post_init__(self) -> None:
        check_rate("features.fps", self.fps)


NO_FEATURES = FeatureOptions()


class FeatureFolder:
    """The arrays from one extractor."""

    def __init__(self, path: Path, options: FeatureOptions) -> None:
        self.path = path
        self._files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in _SUFFIXES]
        facts = read_side_file(path)
        self.fps: float = _declared("fps", options.fps, facts, path)
        self.origin: Origin = _declared("origin", options.origin, facts, path)
        self.seen: list[str] = facts.get("seen", [])

    def refuse_seen(self, test: Sequence[Recording]) -> None:
        """An extractor that learned from a test recording, or was chosen on it, inflates its scores."""
        if names := [r.name for r in test if any(map(_spellings(r).fullmatch, self.seen))]:
            raise InputError(
                f"{self.path}: the model that made these features has seen {listed(names, 3)}, which this "
                "fold tests on. Extract each fold's features with a model trained for that fold."
            )

    def digest(self, recording: Recording) -> str:
        """Identifies the values, whatever the file's format."""
        return hashlib.sha256(self.load(recording).data).hexdigest()

    def load(self, recording: Recording) -> np.ndarray:
        """A recording's float32 rows, of which there must be as many as its rate and origin imply."""
        file = self._file_of(recording)
        rows = _read(file)
        start, end = self._span(recording)
        expected = (end - start) * self.fps
        tail = _LONGEST_TAIL * expected if self.origin == "video" and not recording.has_video else 0
        if not -_SLACK_ROWS <= len(rows) - expected <= _SLACK_ROWS + tail:
            raise InputError(
                f"{file}: has {len(rows)} rows, but {end - start:.1f} s of {self.origin} at {self.fps:g} fps "
                f"make {expected:.0f}. Check features.fps and features.origin, and that time runs down."
            )
        return rows

    def sampled(self, recording: Recording, fps: float) -> "SampledRows":
        """The row on screen at each sample. Beyond the array's ends, the nearest row stands in."""
        rows = self.load(recording)
        places = np.floor((recording.times(fps) - self._span(recording)[0]) * self.fps + 1e-3)
        return SampledRows(rows[places.astype(int).clip(0, len(rows) - 1)], recording.duration)

    def _span(self, recording: Recording) -> tuple[float, float]:
        if self.origin == "labels" and recording.labels:
            return recording.labels[0].start, recording.labels.end
        return 0.0, recording.duration

    def _file_of(self, recording: Recording) -> Path:
        pattern = _spellings(recording)
        files = [file for file in self._files if pattern.fullmatch(file.stem)]
        if len(files) != 1:
            found = listed(file.name for file in files) or "nothing"
            raise InputError(f"{self.path}: has {found} for {recording.name}. Give it one .npy or .mat file.")
        return files[0]


@dataclass(frozen=True)
class SampledRows:
    """Rows of features that pass through the loader as pictures of one pixel."""

    rows: np.ndarray
    duration: float
    min_job_size: int = 512

    def __len__(self) -> int:
        return len(self.rows)

    def read(self, indices: Indices) -> np.ndarray:
        return self.rows[np.asarray(indices), None, None]

    def split_indices(self, indices: np.ndarray) -> list[np.ndarray]:
        return [np.arange(len(indices))]

    read_segment = read

    def close(self) -> None:
        """Nothing is open."""


def read_side_file(folder: Path) -> dict[str, Any]:
    """What `surgphase extract` has noted about a folder's arrays, if anything."""
    if not (path := folder / SIDE_FILE).exists():
        return {}
    try:
        facts = json.loads(path.read_bytes())
        is_newer = facts["version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: not as surgphase extract wrote it. Extract the features again.") from None
    if is_newer:
        raise InputError(f"{path}: its feature format is newer than this release. Upgrade surgphase.")
    return facts


def _spellings(recording: Recording) -> re.Pattern[str]:
    """What its array may be called, without the ending."""
    return re.compile(rf"{re.escape(recording.name)}(_capture1)?(\.avi)?", re.IGNORECASE)


def _declared(name: str, given: Any, facts: dict[str, Any], folder: Path) -> Any:
    stored = facts.get(name)
    if given is None and stored is None:
        raise InputError(
            f"{folder}: arrays do not say which moments they show. Set data.features.fps and "
            "data.features.origin; for Lea et al.'s, 10 and labels."
        )
    if None not in (given, stored) and given != stored:
        raise InputError(f"{folder / SIDE_FILE}: {name} is {stored}, not {given}. Unset features.{name}.")
    return stored if given is None else given


def _read(file: Path) -> np.ndarray:
    from scipy.io import loadmat

    try:
        stored = np.load(file) if file.suffix.lower() == ".npy" else loadmat(file, variable_names=["A"])["A"]
        rows = np.ascontiguousarray(stored, dtype=np.float32)
    except Exception as error:  # Each damaged part of either format has its own error type.
        raise InputError(
            f"{file}: cannot be read ({type(error).__name__}: {error}). Give a .npy file of numbers, or a "
            '.mat file up to version 7 with them under the key "A".'
        ) from error
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"{file}: has shape {list(rows.shape)}. Give [time, features].")
    if not math.isfinite(rows.sum(dtype=np.float64)):
        raise InputError(f"{file}: holds NaN or infinite values. Extract it again.")
    return rows
