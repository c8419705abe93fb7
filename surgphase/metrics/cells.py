"""The results of a study: its cells, averaged by arm and label budget."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from surgphase.errors import InputError
from surgphase.metrics.evaluation import FORMAT_VERSION, Evaluation
from surgphase.metrics.frames import phase_scores
from surgphase.metrics.skill import skill_confusion
from surgphase.metrics.statistics import bootstrap_interval, column_means, deviation, mean, plain
from surgphase.metrics.summaries import columns, means_and_deviations, phase_summary
from surgphase.metrics.tables import SCORE_NAMES


@dataclass(frozen=True)
class CellResult:
    """One pipeline of a study, trained once and scored on its fold's test videos.

    Attributes:
        arm: The method's name.
        fold: Which split of the videos.
        budget: How much of the labelled training set was used; None is all of it.
        repeat: Which draw of labelled videos at this budget.
        seed: The training seed.
        labelled_videos: How many labelled videos it trained on.
        pretraining_videos: How many videos it was pre-trained on.
        evaluation: Its phase scores; None if it failed or predicts no phases.
        error: Why it failed.
        extra: Further test scores, such as remaining-time errors.
        skills: The true and the predicted skill level of each test video.
    """

    arm: str
    fold: int
    budget: float | None
    repeat: int
    seed: int
    labelled_videos: int
    pretraining_videos: int
    evaluation: Evaluation | None
    error: str | None = None
    extra: dict[str, float] = field(default_factory=dict)
    skills: dict[str, tuple[str, str]] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        """Whether the cell ended with an error or with no score at all."""
        return self.error is not None or (self.evaluation is None and not self.extra)


class Group:
    """The cells of one arm at one budget, over folds, repeats and seeds.

    A video that several cells test is averaged over them first, so every test video weighs the same.
    If any cell failed, every score is NaN.
    """

    def __init__(self, cells: Sequence[CellResult]) -> None:
        self.cells = cells
        self.arm, self.budget = cells[0].arm, cells[0].budget
        self.failed = any(cell.failed for cell in cells)
        self.labelled_videos = mean([cell.labelled_videos for cell in cells])
        self.pretraining_videos = mean([cell.pretraining_videos for cell in cells])
        self.evaluations = [cell.evaluation for cell in cells if cell.evaluation]
        self.has_phase_scores = not self.failed and len(self.evaluations) == len(cells)
        self.phases = tuple(dict.fromkeys(phase for each in self.evaluations for phase in each.phases))
        if len(rates := sorted({each.fps for each in self.evaluations})) > 1:
            raise InputError(
                f'arm "{self.arm}" was scored at {rates[0]:g} and {rates[1]:g} fps. Use one rate.'
            )
        self.fps = rates[0] if rates else None

    @cached_property
    def per_video(self) -> dict[str, np.ndarray]:
        """Each phase score as one value a test video."""
        if not self.has_phase_scores:
            return {key: np.array([]) for key in SCORE_NAMES}
        return self._by_video(lambda evaluation: evaluation.per_video())

    @cached_property
    def scores(self) -> dict[str, float]:
        """The mean of each phase score and of each extra score."""
        means = {key: mean(values) for key, values in self.per_video.items()}
        extras = dict.fromkeys(key for cell in self.cells for key in cell.extra if key not in means)
        return means | {key: self._extra(key) for key in extras}

    @cached_property
    def run_deviations(self) -> dict[str, float]:
        """How much each mean varies between runs. A run is one repeat and seed, over all folds."""
        runs = [
            Group(cells) for cells in _grouped(self.cells, lambda cell: (cell.repeat, cell.seed)).values()
        ]
        return {
            key: np.nan if math.isnan(score) else deviation([run.scores[key] for run in runs])
            for key, score in self.scores.items()
        }

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The group's results as plain data; what is undefined is None."""
        per_phase = phase_summary(self._by_video(self._phase_scores)) if self.has_phase_scores else {}
        skills = [] if self.failed else [pair for cell in self.cells for pair in cell.skills.values()]
        return plain(
            {
                "budget": self.budget,
                "labelled_videos": self.labelled_videos,
                "pretraining_videos": self.pretraining_videos,
                "cells": len(self.cells),
                "failed_cells": sum(cell.failed for cell in self.cells),
                "fps": self.fps,
                "videos": len({name for each in self.evaluations for name in each.videos}),
                **means_and_deviations(self.per_video),
                **self.scores,
                "std_between_runs": self.run_deviations,
                "phases": self.phases,
                "per_phase": per_phase.get("per_phase"),
                "phases_first": per_phase.get("phases_first"),
                **({"skill_confusion": skill_confusion(skills)} if skills else {}),
            }
        )

    def _by_video(self, scores_of: Callable[[Evaluation], dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        names = np.array([name for each in self.evaluations for name in each.videos])
        scores = [scores_of(each) for each in self.evaluations]
        tested = {key: np.concatenate([each[key] for each in scores]) for key in scores[0]}
        rows = [names == name for name in np.unique(names)]
        return {key: np.array([column_means(values[row]) for row in rows]) for key, values in tested.items()}

    def _phase_scores(self, evaluation: Evaluation) -> dict[str, np.ndarray]:
        videos = evaluation.with_phases(self.phases).videos.values()
        return columns([phase_scores(video.confusion) for video in videos])

    def _extra(self, key: str) -> float:
        """Average within each fold, then weigh the folds by their test videos, where those are known."""
        if self.failed:
            return np.nan
        folds = _grouped(self.cells, lambda cell: cell.fold).values()
        means = [np.mean([cell.extra.get(key, np.nan) for cell in fold]) for fold in folds]
        sizes = [len(fold[0].evaluation.videos) if fold[0].evaluation else 1 for fold in folds]
        return float(np.average(means, weights=sizes))


def group_cells(cells: Iterable[CellResult]) -> dict[str, list[Group]]:
    """Each arm's groups by rising budget, with the arms in their given order."""
    arms = {}
    for arm, own in _grouped(cells, lambda cell: cell.arm).items():
        budgets = _grouped(own, lambda cell: math.inf if cell.budget is None else cell.budget)
        arms[arm] = [Group(budgets[budget]) for budget in sorted(budgets)]
    return arms


def budget_name(budget: float | None) -> str:
    """A budget as its key in `summarise`: "0.25", "1", or "all" for None."""
    return "all" if budget is None else f"{budget:g}"


def summarise(cells: Sequence[CellResult]) -> dict[str, Any]:
    """A study's results as plain data for strict JSON.

    `arms.<name>` holds the arm's mean test scores at its largest budget, and `arms.<name>.budgets`
    the same for each budget. `<key>_std` is the deviation over test videos. A group with a failed
    cell has None for every score, and `failed` lists those cells with their errors.
    """
    place = ("arm", "fold", "budget", "repeat", "seed", "error")
    return {
        "format_version": FORMAT_VERSION,
        "variant": "strict",
        "failed": plain([{key: getattr(cell, key) for key in place} for cell in cells if cell.failed]),
        "arms": {arm: summarise_arm(groups) for arm, groups in group_cells(cells).items()},
    }


def summarise_arm(groups: Sequence[Group]) -> dict[str, Any]:
    """One arm's entry in `summarise`."""
    largest = groups[-1]
    return largest.summary | {
        "intervals": plain({key: bootstrap_interval(values) for key, values in largest.per_video.items()}),
        "budgets": {budget_name(group.budget): group.summary for group in groups},
    }


def _grouped[Key](
    cells: Iterable[CellResult], key: Callable[[CellResult], Key]
) -> dict[Key, list[CellResult]]:
    groups: dict[Key, list[CellResult]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups
