"""What a study file says."""

import re
from dataclasses import dataclass, field, fields, replace
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import TypeAdapter, ValidationError

from surgphase.errors import InputError
from surgphase.video.limits import check_rate


@dataclass(frozen=True)
class Stage:
    """One training step: an ordinary `fit` config, and the stages that it starts from.

    Args:
        config: A `fit` config, relative to the study file.
        model: Changes to its model section, or the whole section.
        data: Changes to its data section.
        trainer: Changes to its trainer section.
        transfer: For each part, the stage that it comes from.
    """

    config: str | None = None
    model: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    trainer: dict[str, Any] = field(default_factory=dict)
    transfer: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Arm:
    """One method to score.

    Args:
        stage: Its last stage. The earlier ones follow from `transfer`.
        pretraining: Pre-train on only this share of the training videos, none of them among those
            whose labels are used. By default it pre-trains on all.
    """

    stage: str
    pretraining: float | None = None


@dataclass(frozen=True)
class Study:
    """Stages, and the cells to train them for: arms × folds × budgets × repeats × seeds.

    Args:
        stages: The stages, by name.
        arms: The methods to compare; the first is the baseline. By default, the last stage.
        title: The report's heading.
        note: Shown under it.
        model: Model settings for every stage. They win over the stages' own.
        data: Data settings for every stage, among them how to read and split the recordings.
        trainer: Trainer settings for every stage.
        folds: Cross-validate with this many folds. By default, or with 0, there is one split.
        leave_one_out: Make each labelled video, or each group under split.by_group, a fold.
        budgets: Shares of the labelled training videos to train on.
        repeats: How many subsets to draw for each budget below 1: one number, or one for each budget.
        seeds: Every cell is run once with each.
        steps_for_videos: The number of training videos that the stages' max_steps are meant for.
            They scale with the number really used. By default, all the fold's.
        score_fps: The rates to score the test videos at. The first gives the main scores. By default, the
            rate that each arm runs at.
        final_model: Also train the arm on the test videos, once they have been scored, for model.ckpt.
    """

    stages: dict[str, Stage]
    arms: dict[str, Arm] = field(default_factory=dict)
    title: str = "Study"
    note: str | None = None
    model: dict[str, Any] = field(default_factory=dict)
    data: dict[str, Any] = field(default_factory=dict)
    trainer: dict[str, Any] = field(default_factory=dict)
    folds: int | None = None
    leave_one_out: bool = False
    budgets: list[float] = field(default_factory=lambda: [1.0])
    repeats: int | list[int] = 1
    seeds: list[int] = field(default_factory=lambda: [0])
    steps_for_videos: int | None = None
    score_fps: list[float] = field(default_factory=list)
    final_model: bool = False

    def __post_init__(self) -> None:
        if not self.stages:
            raise InputError("stages is empty. List at least one.")
        if not self.arms:
            last = list(self.stages)[-1]
            object.__setattr__(self, "arms", {last: Arm(last)})
        self._check_names()
        self._check_cells()

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a study file."""
        # jsonargparse would try to build the classes that the stages name.
        try:
            study = TypeAdapter(cls).validate_python(yaml.safe_load(Path(path).read_bytes()), extra="forbid")
        except yaml.YAMLError as error:
            raise InputError(f"{path}: not valid YAML: {error}") from error
        except ValidationError as error:
            raise InputError(f"{path}: {_explain(error)}") from error
        stages = {
            name: replace(stage, config=stage.config and str(Path(path).parent / stage.config))
            for name, stage in study.stages.items()
        }
        return replace(study, stages=stages)

    def draws(self) -> list[tuple[float, int]]:
        """Each (budget, repeat). There is only one way to take all the videos."""
        counts = zip(self.budgets, self._repeats, strict=True)
        return [(budget, repeat) for budget, count in counts for repeat in range(count if budget < 1 else 1)]

    @property
    def _repeats(self) -> list[int]:
        return self.repeats if isinstance(self.repeats, list) else [self.repeats] * len(self.budgets)

    def _check_names(self) -> None:
        for name in (*self.stages, *self.arms):
            if not re.fullmatch(r"\w[\w.+-]*", name):
                raise InputError(f'"{name}" becomes a folder\'s name. Use letters, digits, "_" and "-".')
        earlier = {name: stage.transfer.values() for name, stage in self.stages.items()}
        used = {arm.stage for arm in self.arms.values()}.union(*earlier.values())
        if unknown := used - self.stages.keys():
            raise InputError(f'unknown stage "{min(unknown)}". Known stages: {", ".join(self.stages)}.')
        try:
            TopologicalSorter(earlier).prepare()
        except CycleError as error:
            raise InputError(f"stages transfer in a circle: {', '.join(error.args[1])}. Break it.") from None

    def _check_cells(self) -> None:
        for name, values in (("budgets", self.budgets), ("seeds", self.seeds)):
            if not values or len(set(values)) < len(values):
                raise InputError(f"{name} is {values}. List one or more, each once.")
        shares = [
            *self.budgets,
            *(arm.pretraining for arm in self.arms.values() if arm.pretraining is not None),
        ]
        if wrong := [share for share in shares if not 0 < share <= 1]:
            raise InputError(f"budgets and pretraining are shares above 0 and up to 1, not {wrong[0]:g}.")
        if len(self._repeats) != len(self.budgets) or min(self._repeats) < 1:
            raise InputError(
                f"repeats is {self.repeats}. Give one count, or one for each budget, of 1 or more."
            )
        if min(self.seeds) < 0 or (self.steps_for_videos or 1) < 1:
            raise InputError("seeds and steps_for_videos cannot be negative.")
        for fps in self.score_fps:
            check_rate("score_fps", fps)
        if self.final_model and len(self.arms) > 1:
            raise InputError(
                "final_model needs a single arm: choosing among several would use the test scores."
            )


def _explain(error: ValidationError) -> str:
    last = error.errors()[-1]
    if own := last.get("ctx", {}).get("error"):
        return str(own)
    cause = "unknown setting" if last["type"] == "unexpected_keyword_argument" else last["msg"].lower()
    place = ".".join(map(str, last["loc"])) or "the file"
    return f"{place}: {cause}. A study file has: {', '.join(field.name for field in fields(Study))}."
