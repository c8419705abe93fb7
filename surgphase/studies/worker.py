"""Training a study's runs and testing its cells, in this process."""

import gc
import json
import logging
import traceback
from copy import deepcopy
from dataclasses import asdict, replace
from typing import Any

from filelock import FileLock

from surgphase.errors import InputError
from surgphase.files import write_text
from surgphase.studies.cells import Cell, Run
from surgphase.studies.folder import StudyFolder
from surgphase.studies.plan import Plan
from surgphase.training import Results
from surgphase.training.checkpoints import resume_point
from surgphase.training.cli import TaskCLI
from surgphase.training.tracking import WandbOptions

log = logging.getLogger(__name__)


class RunFailed(Exception):
    """A run ended with an error, which the message gives."""


class Worker:
    """Does what is not done yet. Several workers can share a folder: a run is locked while it trains."""

    def __init__(self, plan: Plan, folder: StudyFolder, wandb: WandbOptions) -> None:
        self._plan, self._folder, self._wandb = plan, folder, wandb
        self.failures: dict[Run, RunFailed] = {}

    def train(self, last: Run) -> None:
        """Train a run, after those that it starts from."""
        for run in last.chain:
            if run in self.failures:
                raise self.failures[run]
            folder = self._folder.path / run.folder
            folder.mkdir(parents=True, exist_ok=True)
            with FileLock(folder / ".lock"):
                if self._folder.is_trained(run):
                    continue
                log.info("Training %s on %d videos", run.folder.name, len(run.train))
                try:
                    self._fit(run)
                except Exception as error:
                    write_text(folder / "traceback.txt", traceback.format_exc())
                    self.failures[run] = RunFailed(f"stage {run.stage}: {_describe(error)}")
                    raise self.failures[run] from error

    def score(self, cell: Cell) -> None:
        """Train and test a cell. A failure is stored, and does not stop the study."""
        if self._folder.is_scored(cell):
            return
        try:
            self.train(cell.run)
            self._test(cell)
        except Exception as error:
            log.warning("%s failed: %s", cell.name, _describe(error))
            self._folder.store_error(cell, _describe(error))

    def _fit(self, run: Run) -> None:
        folder = self._folder.path / run.folder
        settings = self._settings(run)
        settings["trainer"]["default_root_dir"] = str(folder)
        settings["wandb"] = asdict(self._tracking(run))
        cli = self._cli(settings)
        cli.trainer.fit(cli.model, cli.datamodule, ckpt_path=resume_point(folder), weights_only=True)
        self._folder.finish(run)

    def _test(self, cell: Cell) -> None:
        settings = self._settings(cell.run)
        settings["data"]["init_args"]["split"]["test"] = [recording.name for recording in cell.test]
        settings["trainer"] |= {"logger": False, "enable_progress_bar": False, "limit_test_batches": None}
        cli = self._cli(settings, save_config_callback=None)
        results = Results(self._folder.path / cell.folder, self._plan.study.score_fps)
        cli.trainer.callbacks.append(results)  # type: ignore[attr-defined]
        model = self._folder.model_of(cell.run)
        cli.trainer.test(
            cli.model, ckpt_path=model, datamodule=cli.datamodule, verbose=False, weights_only=True
        )
        self._folder.copy_model(cell.run, cell.folder)
        if results.evaluation:
            del results.other_scores["loss"]
        self._folder.store(cell, results)

    def _settings(self, run: Run) -> dict[str, Any]:
        settings = deepcopy(run.settings)
        for part, earlier in run.earlier.items():
            settings["model"]["init_args"]["transfer"][part] = str(self._folder.model_of(earlier))
        return settings

    def _cli(self, settings: dict[str, Any], **options: Any) -> TaskCLI:
        gc.collect()  # The last run's task and Trainer hold each other, and so its weights.
        cli = TaskCLI([f"--config={json.dumps(settings)}"], run=False, **options)
        # The labels that named this run, even if someone has edited a file since.
        cli.datamodule.recordings = self._plan.recordings
        return cli

    def _tracking(self, run: Run) -> WandbOptions:
        """A run's W&B settings, with those of arm, fold, budget, repeat and seed that all its cells share."""
        first, *others = [cell.place for cell in self._plan.users(run)] or [{}]
        shared = {key: value for key, value in first.items() if all(place[key] == value for place in others)}
        return replace(
            self._wandb, name=run.folder.name, config={**self._wandb.config, "stage": run.stage, **shared}
        )


def _describe(error: Exception) -> str:
    return str(error) if isinstance(error, InputError | RunFailed) else f"{type(error).__name__}: {error}"
