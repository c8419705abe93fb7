"""Learning-rate schedules stated in shares of the run, so that they scale with data and epochs."""

import math
from typing import Any

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler


class RunSchedule(LRScheduler):
    """A schedule that steps with every update. The task tells it how many there will be."""

    total_updates = 1

    def span(self, total_updates: int) -> None:
        self.total_updates = max(total_updates, 1)
        for group, rate in zip(self.optimizer.param_groups, self.get_lr(), strict=True):
            group["lr"] = rate

    def factor(self, update: int) -> float:
        """The share of the initial rate to use for an update, counted from 0."""
        raise NotImplementedError

    def get_lr(self) -> list[Any]:
        return [rate * self.factor(self.last_epoch) for rate in self.base_lrs]

    def state_dict(self) -> dict[str, Any]:
        # A resumed run follows its own settings and length.
        return {"last_epoch": self.last_epoch}


class StepDecay(RunSchedule):
    """Multiply the rate by `gamma` each time another share `every` of the run has passed."""

    def __init__(self, optimizer: Optimizer, every: float = 0.25, gamma: float = 0.1) -> None:
        self.every, self.gamma = every, gamma
        super().__init__(optimizer)

    def factor(self, update: int) -> float:
        return self.gamma ** (update // max(round(self.every * self.total_updates), 1))


class CosineDecay(RunSchedule):
    """Raise the rate evenly over the share `warmup` of the run, then lower it to 0 along a cosine."""

    def __init__(self, optimizer: Optimizer, warmup: float = 0.05) -> None:
        self.warmup = warmup
        super().__init__(optimizer)

    def factor(self, update: int) -> float:
        warm = round(self.warmup * self.total_updates)
        if update < warm:
            return (update + 1) / warm
        return (1 + math.cos(math.pi * min((update - warm) / max(self.total_updates - warm, 1), 1))) / 2
