"""One operation: its footage, its labels and what the splits need to know of it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from surgphase.labels import Labels
from surgphase.video import Source, fingerprint, sample_times
from surgphase.video.storage import key_of

Subset = Literal["train", "val", "test"]
SUBSETS: tuple[Subset, ...] = get_args(Subset)


@dataclass(frozen=True)
class Recording:
    """One operation. Its duration and labels count seconds from the start of the source's span.

    Args:
        name: Unique in its data folder. Where file names repeat it is a path, such as `case01/video`.
        source: The footage.
        duration: Seconds of footage.
        labels: None if the recording is unlabelled.
        group: The surgeon, centre or patient, for splits by group.
        split: The subset that a manifest puts it in: `train`, `val` or `test`.
        skill: The surgeon's level, such as `novice`.
        has_video: False where only labels and feature arrays are at hand. `source` is then the label file.
        is_trial: Whether it is a public data set's trial, which any footage under its name shows.
    """

    name: str
    source: Source
    duration: float
    labels: Labels | None = None
    group: str | None = None
    split: str | None = None
    skill: str | None = None
    has_video: bool = True
    is_trial: bool = False

    @cached_property
    def fingerprint(self) -> str:
        """The same for a copy of the footage under another name. Without footage, a hash of the name."""
        return fingerprint(self.source) if self.has_video else key_of(self.name)

    @property
    def identities(self) -> set[str]:
        """What a checkpoint remembers of it. A trial is also known through another camera, or as arrays."""
        return {self.fingerprint, key_of(self.name)} if self.is_trial else {self.fingerprint}

    def times(self, fps: float) -> np.ndarray:
        """The second at which each sample is taken."""
        return sample_times(self.duration, fps)
