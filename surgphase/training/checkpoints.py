"""Keeping a run's best model, and the state to resume from."""

import io
import shutil
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint, ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO

from surgphase.errors import InputError
from surgphase.files import atomic
from surgphase.models.checkpoint import MODEL_FILE, ModelCard, checkpoints_in

RESUME_FILE = "last.ckpt"
_SECONDS_BETWEEN_RESUME_POINTS = 30


class Checkpoints(Checkpoint):
    """Write `model.ckpt`, the weights that validated best, and `last.ckpt`, the state at an epoch's end.

    Without validation, or without `monitor`, `model.ckpt` holds the final weights.

    Args:
        monitor: The logged score that chooses the model. Losses and errors are best when low.
        folder: By default, the Trainer's log folder.
    """

    def __init__(self, monitor: str | None, folder: str | Path | None = None) -> None:
        self.monitor = monitor
        self.best_model_score: float | None = None
        self.best_model_path = self.last_model_path = ""
        self._folder = folder
        self._saved_at = 0.0

    def on_fit_start(self, trainer: Trainer, pl_module: Any) -> None:
        _require_plain(pl_module.card)
        folder = Path(self._folder or trainer.log_dir or ".")
        best, last = folder / MODEL_FILE, folder / RESUME_FILE
        resumed_here = trainer.ckpt_path and Path(trainer.ckpt_path).parent.resolve() == folder.resolve()
        if trainer.strategy.broadcast(best.exists() and not (resumed_here or self.best_model_path)):
            raise InputError(f"{best} is from an earlier run. Set another trainer.default_root_dir.")
        if trainer.ckpt_path and (earlier := Path(trainer.ckpt_path).with_name(MODEL_FILE)).exists():
            if trainer.is_global_zero and not best.exists():
                with atomic(best, durable=True) as scratch:
                    shutil.copyfile(earlier, scratch)
        else:
            self.best_model_score = None
        self.best_model_path, self.last_model_path = str(best), str(last)

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        # Otherwise Lightning does not validate weights that reach max_steps inside an epoch.
        trainer.should_stop |= trainer.global_step == trainer.max_steps

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.state.fn != "fit" or trainer.sanity_checking or self.monitor is None:
            return
        if self.monitor not in trainer.callback_metrics:
            known = ", ".join(key for key in trainer.callback_metrics if key.startswith("val/"))
            raise InputError(f'monitor: no score "{self.monitor}" is logged. Choose from: {known}.')
        score = float(trainer.callback_metrics[self.monitor])
        sign = -1 if "loss" in self.monitor or "mae" in self.monitor else 1
        if self.best_model_score is None or sign * score >= sign * self.best_model_score:
            self.best_model_score = score
            _save(trainer, self.best_model_path, weights_only=True)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        final = trainer.should_stop or trainer.current_epoch + 1 == trainer.max_epochs
        if final and self.best_model_score is None:
            _save(trainer, self.best_model_path, weights_only=True)
        # Writing after every short epoch would take longer than the training.
        due = time.monotonic() - self._saved_at > _SECONDS_BETWEEN_RESUME_POINTS
        if trainer.strategy.broadcast(final or due):
            _save(trainer, self.last_model_path, weights_only=False)
            self._saved_at = time.monotonic()

    def state_dict(self) -> dict[str, Any]:
        return {"monitor": self.monitor, "best_model_score": self.best_model_score}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if state_dict["monitor"] == self.monitor:
            self.best_model_score = state_dict["best_model_score"]


def resume_point(folder: Path) -> Path | None:
    """The latest `last.ckpt` of the runs in `folder`, if any has got that far."""
    return next(reversed(checkpoints_in(folder, RESUME_FILE)), None)


def remove_stock_checkpointing(trainer: Trainer) -> bool:
    """Remove the callback that a Trainer adds when it is told nothing. Returns whether there was one."""
    if [type(callback) for callback in trainer.checkpoint_callbacks] != [ModelCheckpoint]:
        return False
    stock = ModelCheckpoint()
    settings = ("state_key", "dirpath", "filename", "save_last", "save_top_k", "save_weights_only")
    if any(getattr(trainer.checkpoint_callback, name) != getattr(stock, name) for name in settings):
        return False
    trainer.callbacks.remove(trainer.checkpoint_callback)  # type: ignore[attr-defined]
    return True


def _require_plain(card: ModelCard) -> None:
    """Refuse, before the training, settings with which its checkpoints could not be loaded."""
    settings = asdict(card)
    for name, value in (settings.pop("architecture") | settings).items():
        torch.save(value, content := io.BytesIO())
        content.seek(0)
        if kinds := torch.serialization.get_unsafe_globals_in_checkpoint(content):
            raise InputError(
                f"{name} holds {min(kinds)}, which a checkpoint cannot. Give plain numbers and text: "
                "convert it with float, int or str."
            )


def _save(trainer: Trainer, path: str, weights_only: bool) -> None:
    """Replace `path` only with a whole file that has reached the disk."""
    plugin = trainer.strategy.checkpoint_io
    trainer.strategy.checkpoint_io = _Durable()
    try:
        trainer.save_checkpoint(path, weights_only=weights_only)
    finally:
        trainer.strategy.checkpoint_io = plugin


class _Durable(TorchCheckpointIO):
    """Lightning's own stages the file in the system's temporary folder, and a move from there can tear."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        content = io.BytesIO()
        torch.save(checkpoint, content)
        with atomic(Path(path), durable=True) as scratch:
            scratch.write_bytes(content.getbuffer())
