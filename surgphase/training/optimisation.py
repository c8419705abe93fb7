"""The optimiser with its two rates, clipping, and the scheduler, which Lightning leaves to manual loops."""

import inspect
from typing import Any, Literal

import torch
from lightning.pytorch.cli import LRSchedulerCallable, OptimizerCallable
from torch.optim import Adam, AdamW, Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from surgphase.errors import InputError
from surgphase.training.module import NetworkModule, refuse_changes
from surgphase.training.schedules import RunSchedule

Interval = Literal["epoch", "update"]


def default_optimizer(parameters: Any) -> Optimizer:
    """AdamW at a rate of 0.0001."""
    return AdamW(parameters, lr=1e-4)


class OptimisedModule(NetworkModule):
    """A network and how its weights are updated.

    Args:
        optimizer: Builds the optimiser from parameters. Its rate is that of the loaded layers.
        scheduler: Builds the learning-rate scheduler from the optimiser.
        scheduler_interval: When one of PyTorch's schedulers steps. surgphase's step with every update.
        new_layer_factor: How much faster than loaded layers those that start random learn.
        clip_norm: The largest norm of an update's gradient.
    """

    def __init__(
        self,
        optimizer: OptimizerCallable = default_optimizer,
        scheduler: LRSchedulerCallable | None = None,
        scheduler_interval: Interval = "epoch",
        new_layer_factor: float = 10.0,
        clip_norm: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if new_layer_factor <= 0 or (clip_norm or 0) < 0:
            raise InputError("new_layer_factor and clip_norm must be above 0.")
        self.automatic_optimization = False
        self.create_optimizer, self.create_scheduler = optimizer, scheduler
        self.scheduler_interval = scheduler_interval
        self.new_layer_factor, self.clip_norm = new_layer_factor, clip_norm
        self._fixed_settings: dict[str, Any] = {}
        self._resumed_groups: list[dict[str, Any]] = []
        self._resumed_schedule: dict[str, Any] = {}
        self._resumed_epoch_length = 0

    def setup(self, stage: str) -> None:
        super().setup(stage)
        self._fixed_settings, self._resumed_groups, self._resumed_epoch_length = {}, [], 0

    def configure_optimizers(self) -> Any:
        try:
            optimizer = self.create_optimizer(self._groups())
        except ValueError as error:
            raise InputError(f"optimizer: {error}") from error
        for group in optimizer.param_groups:
            if group["name"] == "new":
                group["lr"] = group["lr"] * self.new_layer_factor
            # In the groups only: told at construction, it would hide fp16's scale from clipping.
            if type(optimizer) in (Adam, AdamW) and group["fused"] is None and group["foreach"] is None:
                group["fused"] = self.device.type in ("cpu", "cuda")
        self._fix_settings(optimizer)
        scheduler = self.create_scheduler(optimizer) if self.create_scheduler else None
        if self._resumed_groups:
            self._check_groups(optimizer)
            self._check_scheduler(scheduler)
        return [optimizer], [scheduler] if scheduler else []

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_save_checkpoint(checkpoint)
        if "optimizer_states" in checkpoint:
            checkpoint["optimisation"] = self._fixed_settings
            checkpoint["epoch_length"] = self.trainer.num_training_batches

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self._fixed_settings = checkpoint.get("optimisation", {})
        self._resumed_epoch_length = checkpoint.get("epoch_length", 0)
        if states := checkpoint.get("optimizer_states"):
            self._resumed_groups = states[0]["param_groups"]
            self._resumed_schedule = next(iter(checkpoint["lr_schedulers"]), {})

    def on_train_start(self) -> None:
        if isinstance(schedule := self.lr_schedulers(), RunSchedule):
            epoch_length = self.trainer.num_training_batches
            updates = epoch_length * (self.trainer.max_epochs or 0)
            limits = [limit for limit in (updates, self.trainer.max_steps) if limit > 0]
            if not limits:
                raise InputError("the schedule needs the run's length. Set trainer.max_epochs or max_steps.")
            if self._resumed_epoch_length and updates == min(limits):
                # With other ranks or batches, the epochs behind it count as another number of updates.
                schedule.last_epoch = round(schedule.last_epoch * epoch_length / self._resumed_epoch_length)
            schedule.span(int(min(limits)))

    def on_before_optimizer_step(self, optimizer: Optimizer) -> None:
        # Only here has fp16's scale been taken out of the gradients.
        if self.clip_norm:
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), self.clip_norm)

    def on_train_epoch_end(self) -> None:
        self.step_scheduler("epoch")

    def step_scheduler(self, after: Interval) -> None:
        """Step the scheduler, if this is its moment."""
        scheduler: Any = self.lr_schedulers()
        interval = "update" if isinstance(scheduler, RunSchedule) else self.scheduler_interval
        if isinstance(scheduler, ReduceLROnPlateau):
            watched = getattr(scheduler, "monitor", "val/loss")
            if after == "epoch" and watched in self.trainer.callback_metrics:
                scheduler.step(self.trainer.callback_metrics[watched])
        elif scheduler and after == interval:
            scheduler.step()

    def _groups(self) -> list[dict[str, Any]]:
        groups: dict[str, list[Any]] = {"loaded": [], "new": []}
        for name, part in self.network.parts().items():
            learning = [parameter for parameter in part.parameters() if parameter.requires_grad]
            groups["loaded" if name in self.loaded_parts else "new"] += learning
        return [{"name": name, "params": members} for name, members in groups.items() if members]

    def _fix_settings(self, optimizer: Optimizer) -> None:
        """Resuming takes these from the checkpoint, so they must be the ones asked for."""
        settings = {
            "optimizer": type(optimizer).__name__,
            "frozen_stages": self.frozen_stages,
            "new_layer_factor": self.new_layer_factor,
            **{k: value for k, value in optimizer.defaults.items() if isinstance(value, int | float | tuple)},
        }
        refuse_changes(self._fixed_settings, settings, self.trainer.ckpt_path)
        self._fixed_settings = settings

    def _check_groups(self, optimizer: Optimizer) -> None:
        stored, asked = (
            {group["name"]: len(group["params"]) for group in groups}
            for groups in (self._resumed_groups, optimizer.param_groups)
        )
        if stored != asked:
            raise InputError(
                f"{self.trainer.ckpt_path}: other parts started from loaded weights in that run. Set "
                "model.weights and model.transfer as in its config.yaml."
            )

    def _check_scheduler(self, scheduler: LRScheduler | None) -> None:
        """The state of PyTorch's schedulers holds their settings, and the optimiser's holds the last rate."""
        stored, asked = self._resumed_schedule, scheduler.state_dict() if scheduler else {}
        # A checkpoint does not name its scheduler, but each kind keeps other values.
        if any(key[0] != "_" for key in stored.keys() ^ asked.keys()):
            raise InputError(
                f"{self.trainer.ckpt_path}: trained with another scheduler. Set model.scheduler as in that "
                "run's config.yaml, or start from its weights with model.transfer."
            )
        settings = inspect.signature(type(scheduler)).parameters.keys() - {"last_epoch"} if scheduler else ()
        refuse_changes({key: stored[key] for key in asked if key in settings}, asked, self.trainer.ckpt_path)
