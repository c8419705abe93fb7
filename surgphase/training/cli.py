"""LightningCLI with safe defaults: local logs, a new folder for each run, and checkpoints read as data."""

import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from jsonargparse import ArgumentError, Namespace
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI, SaveConfigCallback
from lightning.pytorch.loggers import CSVLogger, Logger
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.exceptions import MisconfigurationException

import surgphase.data.jigsaws  # noqa: F401  (so that configs can name its DataModule without the module)
from surgphase.data import PhaseDataModule
from surgphase.errors import InputError
from surgphase.files import write_text
from surgphase.models import ModelCard, find_checkpoint
from surgphase.models.checkpoint import MODEL_FILE
from surgphase.models.weights import read_tensors
from surgphase.training.checkpoints import RESUME_FILE, resume_point
from surgphase.training.results import Results
from surgphase.training.task import Task
from surgphase.training.tracking import PrivateWandbLogger, WandbOptions

TRAINER_DEFAULTS = {
    "default_root_dir": "runs",
    "log_every_n_steps": 1,
    "num_sanity_val_steps": 0,
    "enable_model_summary": False,
}
# Parts of jsonargparse's errors to omit: enclosing union types, the JSON attempt and the source excerpt.
_ERROR_NOISE = re.compile(
    r"Expected type: .*\n\s*Subtype errors:\n\s*- [^:\n]+: |Failed to parse as JSON: .*|^\s*\d+ \| .*",
    re.MULTILINE,
)


class _ArgumentParser(LightningArgumentParser):
    """Accepts the two calls of Lightning 2.6 that jsonargparse 5 renamed."""

    def instantiate_classes(self, namespace: Namespace) -> Namespace:
        return self.instantiate(namespace)

    def save(self, *args: Any, **kwargs: Any) -> None:
        if "skip_none" in kwargs:
            kwargs["skip_unset"] = kwargs.pop("skip_none")
        super().save(*args, **kwargs)


class SaveConfig(SaveConfigCallback):
    """Write `config.yaml`, and `split.yaml`, which holds the same videos out when others are added."""

    def __init__(self, parser: LightningArgumentParser, config: Namespace, **kwargs: Any) -> None:
        config = config.clone()
        # Left in, these would make the saved config load an earlier run's weights.
        for key in ("ckpt_path", "weights_only"):
            config.pop(key, None)
        super().__init__(parser, config, **kwargs)

    def setup(self, trainer: Trainer, pl_module: LightningModule, stage: str) -> None:
        try:
            super().setup(trainer, pl_module, stage)
        except RuntimeError as error:
            raise InputError(
                f"{trainer.log_dir} holds an earlier run. Set another trainer.default_root_dir, or leave "
                "trainer.logger on."
            ) from error
        folder, split = Path(trainer.log_dir or "."), trainer.datamodule.split  # type: ignore[attr-defined]
        lists = {
            subset: [recording.name for recording in getattr(split, subset)] for subset in ("val", "test")
        }
        if trainer.is_global_zero:
            settings = {"data": {"split": {"name": None, "folds": None, "fold": 0, **lists}}}
            write_text(folder / "split.yaml", yaml.safe_dump(settings, allow_unicode=True))


class _RunLogger(CSVLogger):
    """Claims its folder as it picks the number, so that jobs started together never share one."""

    def _get_next_version(self) -> int:
        version = super()._get_next_version()
        while rank_zero_only.rank == 0:  # type: ignore[attr-defined]
            try:
                Path(self.root_dir, f"version_{version}").mkdir(parents=True)
                break
            except FileExistsError:
                version += 1
        return version


class TaskCLI(LightningCLI):
    """`fit`, `validate`, `test` and `predict` for any `Task` that has been imported."""

    def __init__(self, args: Sequence[str], **kwargs: Any) -> None:
        warnings.filterwarnings("ignore", "LightningCLI's args parameter")
        kwargs.setdefault("save_config_callback", SaveConfig)
        super().__init__(
            Task,
            PhaseDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            trainer_defaults=TRAINER_DEFAULTS,
            seed_everything_default=0,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
            parser_class=_ArgumentParser,
            parser_kwargs={"prog": "surgphase", "exit_on_error": False},
            args=list(args),
            **kwargs,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        parser.add_class_arguments(WandbOptions, "wandb")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        try:
            super().parse_arguments(parser, args)
        except ArgumentError as error:
            raise InputError(_format_parse_error(error)) from error

    def instantiate_classes(self) -> None:
        try:
            super().instantiate_classes()
        except ValueError as error:
            # jsonargparse wraps what a constructor raises.
            raise InputError(
                str(error.__cause__ if isinstance(error.__cause__, InputError) else error)
            ) from error

    def _parse_ckpt_path(self) -> None:
        """Check the checkpoint. Lightning's version lets it override the command line and name classes."""
        command = self.config.get("subcommand")
        settings: Any = self.config[command] if command else {}
        if settings.get("ckpt_path") == "last":
            folder = Path(settings.trainer.default_root_dir or ".")
            # Without one `fit` starts afresh, so that one command both starts a run and continues it.
            settings.ckpt_path = resume_point(folder)
            if not settings.ckpt_path and command != "fit":
                raise InputError(f"{folder}: no {RESUME_FILE} in this folder. Train first, or give a file.")
        if not settings.get("ckpt_path"):
            if command not in (None, "fit"):
                raise InputError(
                    f"{command} needs trained weights. Give --ckpt_path: a model.ckpt or a run's folder."
                )
            return
        path = find_checkpoint(settings.ckpt_path, RESUME_FILE if command == "fit" else MODEL_FILE)
        checkpoint = read_tensors(path)
        ModelCard.stored_in(checkpoint, path)
        if command == "fit" and "optimizer_states" not in checkpoint:
            raise InputError(f"{path}: holds weights only. Resume from {RESUME_FILE}, or use model.transfer.")
        settings.ckpt_path, settings.weights_only = str(path), True

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings = self._get(self.config_init, "trainer")
        if settings.precision is not None:
            self.model.mixed_precision = False
        try:
            trainer = super().instantiate_trainer(logger=self._loggers(settings), **kwargs)
        except MisconfigurationException as error:
            raise InputError(f"trainer: {error}") from error
        if self.subcommand in ("test", "predict") and not settings.fast_dev_run:
            trainer.callbacks.append(Results())  # type: ignore[attr-defined]
        return trainer

    def settings(self) -> dict[str, Any]:
        """The run's whole config, as plain data."""
        config = self.config[self.subcommand] if self.subcommand else self.config
        return yaml.safe_load(self._parser(self.subcommand).dump(config, skip_unset=False))

    def _loggers(self, settings: Any) -> list[Logger]:
        folder = settings.default_root_dir or "."
        # The first logger names the run's folder, so it is the local one.
        loggers: list[Logger] = [] if settings.logger is False else [_RunLogger(folder, name="")]
        if settings.logger not in (None, True, False):
            loggers += settings.logger if isinstance(settings.logger, list) else [settings.logger]
        if (wandb := self._get(self.config_init, "wandb")).project and self.subcommand != "predict":
            loggers.append(PrivateWandbLogger(wandb, self.settings(), folder))
        return loggers

    def after_fit(self) -> None:
        if (path := Path(getattr(self.trainer.checkpoint_callback, "best_model_path", ""))).is_file():
            self.trainer.print(f"Model: {path}", file=sys.stderr)

    def after_test(self) -> None:
        if not self.trainer.fast_dev_run:  # type: ignore[attr-defined]
            self.trainer.print(f"Results: {self.trainer.log_dir}", file=sys.stderr)

    after_predict = after_test


def _format_parse_error(error: ArgumentError) -> str:
    """jsonargparse's message on one line, with the config file or flag that caused it."""
    lines = (line.strip(" -") for line in _ERROR_NOISE.sub("", str(error)).splitlines())
    message = " ".join(filter(None, lines)).replace(" Source: ", ". Source: ")
    return f"{message}. See surgphase fit --help, and --model.help TASK."
