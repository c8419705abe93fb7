"""What a network's outputs say about one video."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from torch import Tensor

from surgphase.labels import Labels, format_csv, spreadsheet_text
from surgphase.labels.names import MINUTES_FOLDER, PROBABILITIES_FOLDER, SKILL_FOLDER
from surgphase.labels.writing import format_rows
from surgphase.models.best_path import best_path
from surgphase.models.checkpoint import ModelCard
from surgphase.models.network import Outputs
from surgphase.models.phase_order import PhaseOrder
from surgphase.recordings import write_predictions
from surgphase.video import sample_times


def estimates(outputs: Outputs, card: ModelCard) -> dict[str, Tensor]:
    """The "probabilities" [T, phases] and "minutes_left" [T], as far as the network has heads for them."""
    values = {}
    if "phase" in outputs:
        values["probabilities"] = outputs["phase"].softmax(dim=1)
    if "rsd" in outputs:
        values["minutes_left"] = (outputs["rsd"][:, 0] * card.rsd_unit).clamp(min=0)
    return values


class Annotation:
    """A model's reading of one video.

    Args:
        outputs: The network's, for every sample.
        card: What they mean.
        duration: The video's, in seconds.
        causal: Whether each output was made without later frames.
        order: If given, the segments are the best path under it.

    Attributes:
        times: The second of each sample.
        phases: The model's phase names.
        probabilities: The network's own, as [samples, phases], or `None` if it has no phase head.
        segments: The likeliest phase over time, from 0 to the video's end, or `None` likewise.
        uncertainty: The mean of 1 − each sample's highest probability before any order filter, or `None`.
        offline: Whether later frames were used, so that live use could not give this result.
        minutes_left: One estimate per sample, or `None` if the model has no remaining-time head.
        skill: The likeliest skill level of the whole video, or `None` if the model has no skill head.
        skill_probabilities: The probability of each level. Empty likewise.
    """

    def __init__(
        self,
        outputs: Outputs,
        card: ModelCard,
        duration: float,
        *,
        causal: bool = True,
        order: PhaseOrder | None = None,
    ) -> None:
        self.times = sample_times(duration, card.fps)
        self.phases = tuple(card.phases)
        self.offline = not causal or order is not None
        self._causal = causal
        self.probabilities: np.ndarray | None = None
        self.segments: Labels | None = None
        self.uncertainty: float | None = None
        self.skill: str | None = None
        self.skill_probabilities: dict[str, float] = {}
        values = {name: column.cpu().numpy() for name, column in estimates(outputs, card).items()}
        self.minutes_left = values.get("minutes_left")
        if "probabilities" in values:
            self.probabilities = values["probabilities"]
            # The order filter is sure of nearly every sample, and a path through it would count order twice.
            scores = outputs.get("unfiltered_phase", outputs["phase"])
            self.uncertainty = float(1 - scores.softmax(dim=1).amax(dim=1).mean())
            path = self.probabilities.argmax(axis=1) if order is None else best_path(scores, order)
            segments = Labels.from_samples([card.phases[index] for index in path], card.fps, end=duration)
            self.segments = replace(segments, offline=self.offline)
        if "skill" in outputs:
            levels = outputs["skill"].mean(0).softmax(0)
            self.skill = card.skills[int(levels.argmax())]
            self.skill_probabilities = dict(zip(card.skills, levels.tolist(), strict=True))

    def save(self, folder: str | Path, name: str, *, probabilities: bool = False) -> list[Path]:
        """Write the `tables`. Nothing is written if that would replace a file that a person may have made."""
        return write_predictions(dict(self.tables(folder, name, probabilities=probabilities)))

    def tables(self, folder: str | Path, name: str, *, probabilities: bool) -> Iterator[tuple[Path, str]]:
        """The path and text of `<name>.csv`, and of its namesake in a subfolder for each other output."""
        folder, file = Path(folder), f"{name}.csv"
        if self.segments is not None:
            yield folder / file, format_csv(self.segments)
        if probabilities and self.probabilities is not None:
            yield folder / PROBABILITIES_FOLDER / file, self._by_sample(self.phases, self.probabilities, 4)
        if self.minutes_left is not None:
            minutes = self.minutes_left[:, None]
            yield folder / MINUTES_FOLDER / file, self._by_sample(["minutes_left"], minutes, 2)
        if self.skill is not None:
            levels = sorted(self.skill_probabilities.items(), key=lambda level: -level[1])
            rows = [(spreadsheet_text(level), f"{probability:.4f}") for level, probability in levels]
            yield folder / SKILL_FOLDER / file, format_rows([("skill", "probability"), *rows])

    def _by_sample(self, headings: Sequence[str], values: np.ndarray, decimals: int) -> str:
        rows = (
            (f"{time:.10g}", *(f"{value:.{decimals}f}" for value in row))
            for time, row in zip(self.times, values.tolist(), strict=True)
        )
        return format_rows([("time", *map(spreadsheet_text, headings)), *rows], offline=not self._causal)
