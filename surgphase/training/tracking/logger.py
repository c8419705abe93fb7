"""A Lightning logger that sends W&B metrics and harmless settings only."""

from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from lightning.pytorch.loggers.logger import Logger, rank_zero_experiment
from lightning.pytorch.utilities import rank_zero_only

from surgphase.errors import InputError
from surgphase.training.tracking.redaction import shareable
from surgphase.training.tracking.runs import WandbOptions, require_login, start_run

if TYPE_CHECKING:
    from wandb import Run

_STEP = "trainer/global_step"


class PrivateWandbLogger(Logger):
    """Log to Weights & Biases without paths, video names, console text or anything about the machine.

    Each `fit`, `validate` or `test` is one run. Inside `with logger:` they share a run.

    Args:
        options: The project, and the run's names.
        settings: The run's nested config. Only what `shareable` keeps of it is sent.
        save_dir: The folder in which W&B keeps its local files, under `wandb/`.
    """

    def __init__(self, options: WandbOptions, settings: Mapping[str, Any], save_dir: str | Path) -> None:
        super().__init__()
        if options.project is None:
            raise InputError("the W&B logger has no project. Set wandb.project.")
        self._options, self._config, self._save_dir = options, shareable(settings), str(save_dir)
        self._run: Run | None = None
        self._held_open = False
        rank_zero_only(require_login)()  # Now, rather than after the videos have been cached.

    @property
    def name(self) -> str:
        return ""

    @property
    def version(self) -> str | None:
        return self._run.id if self._run else None

    @property
    def save_dir(self) -> str:
        return self._save_dir

    @property
    @rank_zero_experiment
    def experiment(self) -> "Run":
        """The W&B run, started on first use. What you log to it yourself is not filtered."""
        if self._run is None:
            self._run = start_run(self._options, self._config, self._save_dir)
            self._run.define_metric("*", step_metric=_STEP)
        return self._run

    @rank_zero_only
    def log_hyperparams(self, params: dict[str, Any] | Namespace, *_: Any, **__: Any) -> None:
        if config := shareable(vars(params) if isinstance(params, Namespace) else params):
            self.experiment.config.setdefaults(config)

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        # W&B's own step may not repeat, but training and validation log at the same one.
        row = {name: float(value) for name, value in metrics.items()}
        self.experiment.log(row if step is None else row | {_STEP: step})

    def finalize(self, status: str) -> None:
        if not self._held_open:
            self._finish(failed=status != "success")

    def __enter__(self) -> Self:
        self._held_open = True
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._held_open = False
        self._finish(failed=error_type is not None)

    def _finish(self, failed: bool) -> None:
        run, self._run = self._run, None
        if run is not None:
            run.finish(exit_code=int(failed))
