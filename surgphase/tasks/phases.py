"""Phase recognition: the frame-only first stage, and the paper's two sequence models."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from math import isclose
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn import functional as F
from torchmetrics import Metric

from surgphase.data.dataset import Targets
from surgphase.errors import InputError
from surgphase.labels import UNLABELLED
from surgphase.models import ModelCard, Outputs
from surgphase.models.phase_order import EVIDENCE_SECONDS, count_changes
from surgphase.recordings import Recording
from surgphase.tasks import remaining_time
from surgphase.tasks.base import FrameTask, SequenceTask
from surgphase.training import PhaseScores, Task
from surgphase.training.module import refuse_changes


class PhaseTask(Task):
    """Cross-entropy on the labelled samples.

    Args:
        class_weights: "balanced" makes every phase count equally in training. A mapping gives weights
            by phase name, and 1 to the rest.
        label_smoothing: The share of each training target that is spread over all phases.
        phase_order: Filter the predictions by the order of phases in the training labels. It helps most
            with few operations.
        evidence_seconds: For that filter, the length of video that counts as one independent look.
    """

    default_monitor = "accuracy"

    def __init__(
        self,
        class_weights: Literal["balanced"] | dict[str | int, float] | None = None,
        label_smoothing: float = 0.0,
        phase_order: bool = False,
        evidence_seconds: float = EVIDENCE_SECONDS,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not 0 <= label_smoothing < 1:
            raise InputError(f"label_smoothing is {label_smoothing}. Give a share from 0 to 1.")
        self.class_weights, self.label_smoothing = class_weights, label_smoothing
        self.architecture = replace(self.architecture, phase_order=phase_order)
        self.evidence_seconds = evidence_seconds

    @property
    def heads(self) -> Mapping[str, int]:  # type: ignore[override]
        return {"phase": len(self.phases)}

    def targets(self, recording: Recording) -> Targets:
        assert recording.labels
        return {"phase": torch.from_numpy(recording.labels.sample(recording.times(self.fps), self.phases))}

    def scored(self, targets: Targets) -> Tensor:
        return targets["phase"] != UNLABELLED

    def frame_losses(self, outputs: Outputs, targets: Targets) -> Tensor:
        logits, phases = outputs["phase"], targets["phase"]
        if not self.training:
            return F.cross_entropy(logits, phases, reduction="none")
        stages = [logits, *(outputs["phase_drafts"].unbind(1) if "phase_drafts" in outputs else ())]
        loss = partial(F.cross_entropy, target=phases, reduction="none", label_smoothing=self.label_smoothing)
        return torch.stack([loss(scores) for scores in stages]).mean(0) * self._phase_weights[phases]

    def create_metrics(self) -> dict[str, Metric]:
        return {"phase": PhaseScores(self.phases, self.fps)}

    def on_fit_start(self) -> None:
        super().on_fit_start()
        videos = [self.targets(recording)["phase"] for recording in self.data.subset("train")]
        self._phase_weights = self._weights_by_phase(torch.cat(videos)).to(self.network.backbone.scale)
        changes = count_changes(videos, len(self.phases))
        self.card = replace(self.card, phase_changes=changes.tolist())
        if order := self.network.phase_order:
            order.count(changes, self._phase_weights, self._evidence_per_sample)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        # `fit` counts the filter anew. Elsewhere the stored one would override the setting.
        if self.network.phase_order and self._trainer and self.trainer.state.fn != "fit":
            stored = float(checkpoint["state_dict"]["network.phase_order.weight"])
            if not isclose(stored, self._evidence_per_sample, rel_tol=1e-6):
                before = {"evidence_seconds": float(f"{1 / stored / self.fps:g}")}
                refuse_changes(before, {"evidence_seconds": self.evidence_seconds}, self.trainer.ckpt_path)

    @property
    def _evidence_per_sample(self) -> float:
        return 1 / max(self.fps * self.evidence_seconds, 1)

    def _weights_by_phase(self, phases: Tensor) -> Tensor:
        if self.class_weights == "balanced":
            counts = phases[phases != UNLABELLED].bincount(minlength=len(self.phases)).double()
            return counts.sum() / counts.count_nonzero() / counts.clamp(min=1)
        given = {str(phase): weight for phase, weight in (self.class_weights or {}).items()}
        if unknown := given.keys() - set(self.phases):
            raise InputError(
                f'class_weights: unknown phase "{min(unknown)}". Known: {", ".join(self.phases)}.'
            )
        return torch.tensor([given.get(phase, 1.0) for phase in self.phases], dtype=torch.float64)


class FramePhase(PhaseTask, FrameTask):
    """Tell the phase from one frame. This is the first stage of both sequence models."""


class EndoN2N(PhaseTask, SequenceTask):
    """Train the backbone and the temporal model together, on whole operations.

    Args:
        remaining_time: Also predict the minutes left, and keep training that head.
        rsd_unit: Minutes per unit of that head.
    """

    def __init__(
        self, remaining_time: bool = False, rsd_unit: float = ModelCard.rsd_unit, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.remaining_time, self.rsd_unit = remaining_time, rsd_unit

    @property
    def heads(self) -> Mapping[str, int]:  # type: ignore[override]
        return {**super().heads, **(remaining_time.HEADS if self.remaining_time else {})}

    def targets(self, recording: Recording) -> Targets:
        return super().targets(recording) | remaining_time.targets(recording, self.fps, self.rsd_unit)

    def frame_losses(self, outputs: Outputs, targets: Targets) -> Tensor:
        losses = super().frame_losses(outputs, targets)
        return losses + remaining_time.frame_losses(outputs, targets) if "rsd" in outputs else losses

    def create_metrics(self) -> dict[str, Metric]:
        return super().create_metrics() | remaining_time.create_metrics(self.card)


class EndoLSTM(EndoN2N):
    """Train the temporal model alone, on features that a frozen backbone computes once."""

    fixed_features = True

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(frozen_stages="all", **kwargs)
