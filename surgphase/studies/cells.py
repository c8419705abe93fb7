"""The units of a study's work. Each is named by a hash of all that decides its result."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from surgphase.recordings import Recording


@dataclass(frozen=True, eq=False)
class Run:
    """One stage, trained once on certain videos. Cells that need the same run share the object."""

    stage: str
    key: str
    settings: dict[str, Any]
    earlier: dict[str, "Run"]
    train: list[Recording]
    val: list[Recording]
    needs_labels: bool

    @property
    def folder(self) -> Path:
        """Within the study's folder."""
        return Path("runs", f"{self.stage}-{self.key}")

    @cached_property
    def chain(self) -> list["Run"]:
        """The runs that this one needs, in an order in which they can train, and then itself."""
        return [*dict.fromkeys(run for earlier in self.earlier.values() for run in earlier.chain), self]


@dataclass(frozen=True, eq=False)
class Cell:
    """An arm's last run for one fold, budget, repeat and seed, and the videos to test it on."""

    arm: str
    fold: int
    budget: float
    repeat: int
    seed: int
    run: Run
    test: list[Recording]
    key: str

    @property
    def place(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("arm", "fold", "budget", "repeat", "seed")}

    @property
    def name(self) -> str:
        return f"{self.arm}-fold{self.fold}-budget{self.budget:g}-repeat{self.repeat}-seed{self.seed}"

    @property
    def folder(self) -> Path:
        """Within the study's folder."""
        return Path("cells", f"{self.name}-{self.key}")

    def videos(self, labelled: bool) -> int:
        """How many videos its stages with labels, or those without, train on."""
        runs = [run for run in self.run.chain if run.needs_labels == labelled]
        return len({recording.name for run in runs for recording in run.train})


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


def content_keys(recordings: Iterable[Recording], labels: bool) -> dict[str, str]:
    """A hash of each recording's footage and, if asked, labels, wherever its files are."""
    return {
        r.name: digest(
            r.name, r.fingerprint, labels and [r.skill, [(s.start, s.end, s.label) for s in r.labels or ()]]
        )
        for r in recordings
    }
