"""Writing what `test` and `predict` found."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lightning.pytorch import Callback, LightningModule, Trainer

from surgphase.files import write_text
from surgphase.labels import Labels
from surgphase.metrics import Evaluation, score_videos
from surgphase.metrics.evaluation import FORMAT_VERSION
from surgphase.metrics.skill import skill_confusion
from surgphase.recordings import Recording
from surgphase.reports import write_report
from surgphase.training.ranks import gather

# A test video, with its predicted phases and skill.
_Tested = tuple[Recording, Labels | None, str | None]
_AT_OTHER_RATES = ("accuracy", "edit", "f1@10", "f1@25", "f1@50")


class Results(Callback):
    """Write `predictions/` and, after a test, `metrics.json` and `report.html`.

    Args:
        folder: By default, the Trainer's log folder.
        score_fps: The rates to score phases at, each prediction standing until the next. The first gives
            `evaluation`, and the others scores such as `edit@10fps`. By default, the model's own rate.

    Attributes:
        evaluation: The phase scores of the last test, if the model predicts phases.
        skills: The true and the predicted level of each video, if the model predicts skill.
        other_scores: The last test's other scores, such as remaining-time errors.
    """

    def __init__(self, folder: str | Path | None = None, score_fps: Sequence[float] = ()) -> None:
        self.evaluation: Evaluation | None = None
        self.skills: dict[str, tuple[str, str]] = {}
        self.other_scores: dict[str, float] = {}
        self._given_folder, self._score_fps = folder, score_fps
        self._tested: list[_Tested] = []

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        self.folder = Path(self._given_folder or trainer.log_dir or ".")
        self._tested = []

    def on_predict_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        if batch:
            outputs.save(self.folder / "predictions", batch[0].recordings[0].name)

    def on_test_batch_end(
        self, trainer: Trainer, pl_module: Any, outputs: Any, batch: Any, *_: Any, **__: Any
    ) -> None:
        if batch:
            (recording,) = batch[0].recordings
            annotation = pl_module.annotation(outputs, recording)
            annotation.save(self.folder / "predictions", recording.name)
            self._tested.append((recording, annotation.segments, annotation.skill))

    def on_test_end(self, trainer: Trainer, pl_module: Any) -> None:
        tested = sorted(gather(self._tested), key=lambda video: video[0].name)
        first_rate, *other_rates = self._score_fps or [pl_module.fps]
        self.evaluation = _evaluation(tested, pl_module.phases, first_rate)
        self.skills = {r.name: (r.skill, skill) for r, _, skill in tested if r.skill and skill}
        results = self.evaluation.to_dict() if self.evaluation else {"format_version": FORMAT_VERSION}
        logged = {key.removeprefix("test/"): float(value) for key, value in trainer.callback_metrics.items()}
        self.other_scores = {key: value for key, value in logged.items() if key not in results}
        for fps in other_rates:
            if other := _evaluation(tested, pl_module.phases, fps):
                self.other_scores |= {f"{key}@{fps:g}fps": other.headline()[key] for key in _AT_OTHER_RATES}
        if trainer.is_global_zero:
            self._write(results | self.other_scores)

    def _write(self, results: dict[str, Any]) -> None:
        confusion = skill_confusion(self.skills.values()) if self.skills else None
        if confusion:
            results |= {"skill_confusion": confusion, "skill_per_video": self.skills}
        write_text(self.folder / "metrics.json", json.dumps(results, indent=1) + "\n")
        if self.evaluation:
            note = remaining_time_note(self.other_scores)
            write_report(self.evaluation, self.folder / "report.html", note=note, skill=confusion)


def _evaluation(tested: Sequence[_Tested], phases: Sequence[str], fps: float) -> Evaluation | None:
    videos = {
        recording.name: (recording.labels.sample(times, phases), predicted.sample(times, phases))
        for recording, predicted, _ in tested
        if recording.labels and predicted
        for times in [recording.times(fps)]
    }
    return score_videos(videos, phases, fps) if videos else None


def remaining_time_note(scores: dict[str, float]) -> str | None:
    """A sentence for reports on the remaining-time error, if `scores` have one."""
    if "clock_mae" not in scores:
        return None
    return (
        f"Remaining time: mean absolute error {scores['mae']:.2f} min, "
        f"against {scores['clock_mae']:.2f} min from the clock alone."
    )
