"""Gestures and skill together, with SD-Net."""

from collections.abc import Mapping
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional as F
from torchmetrics import Metric

from surgphase.data.dataset import Targets
from surgphase.errors import InputError
from surgphase.labels import UNLABELLED
from surgphase.models import Outputs
from surgphase.recordings import Recording
from surgphase.tasks.base import SequenceTask
from surgphase.tasks.phases import PhaseTask
from surgphase.training import SkillAccuracy


class SDNet(PhaseTask, SequenceTask):
    """Segment gestures, and tell the surgeon's skill from the same network. Gestures are its phases.

    Args:
        temporal: The temporal model.
        skill_weight: The skill loss's share of the whole. With 0 there is no skill head.
        frozen_stages: With "all", features are computed once, as in the paper. With fewer, the backbone
            learns from pixels too.
    """

    def __init__(
        self,
        temporal: str = "sdnet",
        skill_weight: float = 0.1,
        frozen_stages: int | Literal["all"] = "all",
        **kwargs: Any,
    ) -> None:
        super().__init__(temporal=temporal, frozen_stages=frozen_stages, **kwargs)
        if not 0 <= skill_weight <= 1:
            raise InputError(f"skill_weight is {skill_weight}. Give a share from 0 to 1.")
        self.skill_weight = skill_weight
        self.fixed_features = frozen_stages == "all"

    @property
    def heads(self) -> Mapping[str, int]:  # type: ignore[override]
        return {**super().heads, **({"skill": max(len(self.skills), 1)} if self.skill_weight else {})}

    def targets(self, recording: Recording) -> Targets:
        targets = super().targets(recording)
        skill = self.skills.index(recording.skill) if recording.skill in self.skills else UNLABELLED
        return targets | {"skill": torch.full_like(targets["phase"], skill)}

    def frame_losses(self, outputs: Outputs, targets: Targets) -> Tensor:
        return (1 - self.skill_weight) * super().frame_losses(outputs, targets)

    def video_loss(self, outputs: Outputs, targets: Targets) -> Tensor | float:
        if not self.skill_weight:
            return 0.0
        logits, skill = outputs["skill"].mean(dim=0), targets["skill"][0]
        return self.skill_weight * F.cross_entropy(logits, skill, ignore_index=UNLABELLED, reduction="sum")

    def create_metrics(self) -> dict[str, Metric]:
        return super().create_metrics() | ({"skill": SkillAccuracy()} if self.skill_weight else {})

    def on_fit_start(self) -> None:
        super().on_fit_start()
        if self.skill_weight and (unrated := [r.name for r in self.data.subset("train") if not r.skill]):
            raise InputError(
                f"{self.data.root}: {unrated[0]} has no skill level. Give it one in the meta file or a "
                "manifest's skill column, or set skill_weight to 0."
            )
