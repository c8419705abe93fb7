"""A study's folder: what is finished, and each cell's stored result."""

import json
import shutil
from pathlib import Path
from typing import Any

from surgphase.errors import InputError
from surgphase.files import atomic, write_text
from surgphase.metrics import CellResult, score_videos
from surgphase.models import find_checkpoint
from surgphase.models.checkpoint import MODEL_FILE
from surgphase.studies.cells import Cell, Run
from surgphase.training import Results

FORMAT_VERSION = 1
_OUTPUTS = ("results.json", "results.csv", "report.html", MODEL_FILE)


class StudyFolder:
    """Nothing in `runs/` or `cells/` is ever replaced: other settings or data give other names."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self._marker = self.path / "study.json"
        if not self._marker.exists():
            if theirs := [name for name in _OUTPUTS if (self.path / name).exists()]:
                raise InputError(f"{self.path / theirs[0]} is not from a study. Choose another --out.")
        elif (version := json.loads(self._marker.read_text())["version"]) > FORMAT_VERSION:
            raise InputError(
                f"{self.path}: study format {version} is newer than this release. Upgrade surgphase."
            )

    def create(self) -> None:
        write_text(self._marker, json.dumps({"version": FORMAT_VERSION}))

    def is_trained(self, run: Run) -> bool:
        return (self.path / run.folder / MODEL_FILE).exists()

    def model_of(self, run: Run) -> Path:
        return self.path / run.folder / MODEL_FILE

    def finish(self, run: Run) -> None:
        """Move the best model up from the attempt that ended, and drop what was kept for resuming."""
        folder = self.path / run.folder
        find_checkpoint(folder).replace(self.model_of(run))
        for checkpoint in folder.glob("version_*/*.ckpt"):
            checkpoint.unlink()

    def copy_model(self, run: Run, folder: Path) -> None:
        with atomic(self.path / folder / MODEL_FILE) as scratch:
            shutil.copyfile(self.model_of(run), scratch)

    def is_scored(self, cell: Cell) -> bool:
        return (self.path / cell.folder / "cell.json").exists()

    def store(self, cell: Cell, results: Results) -> None:
        stored: dict[str, object] = {"extra": results.other_scores, "skills": results.skills}
        if evaluation := results.evaluation:
            videos = {name: (v.truth.tolist(), v.predicted.tolist()) for name, v in evaluation.videos.items()}
            stored["samples"] = {"videos": videos, "phases": evaluation.phases, "fps": evaluation.fps}
        write_text(self.path / cell.folder / "cell.json", json.dumps(stored))
        (self.path / cell.folder / "error.txt").unlink(missing_ok=True)

    def store_error(self, cell: Cell, error: str) -> None:
        write_text(self.path / cell.folder / "error.txt", error)

    def result(self, cell: Cell) -> CellResult:
        """A cell that has not run counts as failed, so that no mean leaves it out."""
        counts: dict[str, Any] = {
            "labelled_videos": cell.videos(labelled=True),
            "pretraining_videos": cell.videos(labelled=False),
        }
        if not self.is_scored(cell):
            file = self.path / cell.folder / "error.txt"
            error = file.read_text(encoding="utf-8") if file.exists() else "not run yet"
            return CellResult(**cell.place, **counts, evaluation=None, error=error, extra={})
        stored = json.loads((self.path / cell.folder / "cell.json").read_text())
        evaluation = score_videos(**stored.pop("samples")) if "samples" in stored else None
        return CellResult(**cell.place, **counts, evaluation=evaluation, **stored)
