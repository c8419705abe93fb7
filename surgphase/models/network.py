"""A backbone, a temporal model and named heads, joined."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor, nn

from surgphase.models.backbone import Backbone
from surgphase.models.footprint import Footprint
from surgphase.models.phase_order import PhaseOrder
from surgphase.models.precision import computing_in
from surgphase.models.temporal import State, create_temporal_model
from surgphase.models.zoo import create_backbone

Outputs = dict[str, Tensor]
TimeInputs = Literal["none", "temporal", "heads"]


@dataclass(frozen=True)
class Architecture:
    """All that is needed to build a `Network`, as plain values.

    Args:
        backbone: A name from the backbone registry.
        temporal: A name from the temporal model registry.
        heads: The width of each named output.
        backbone_args: Passed to the backbone's factory.
        temporal_args: Passed to the temporal model.
        image_size: Side of the input pictures, if not the backbone's own.
        eval_crop: The share of the picture's side that the backbone enlarges and sees while not learning.
        time_inputs: "temporal" gives the temporal model the elapsed minutes and the progress estimated
            from the frame. "heads" gives only the heads the elapsed minutes, as RSDNet does.
        phase_order: Outside training, pass the "phase" output through a `PhaseOrder` filter.
    """

    backbone: str
    temporal: str
    heads: dict[str, int]
    backbone_args: dict[str, Any] = field(default_factory=dict)
    temporal_args: dict[str, Any] = field(default_factory=dict)
    image_size: int | None = None
    time_inputs: TimeInputs = "none"
    phase_order: bool = False
    eval_crop: float = 1.0

    def create_backbone(self, weights: str | Path | None) -> Backbone:
        """Its backbone, with "pretrained" weights, those in a file, or random ones."""
        return create_backbone(self.backbone, weights, self.image_size, **self.backbone_args)


class Network(nn.Module):
    """`forward(frames, times, state) -> (outputs, state)` over consecutive frames of one video.

    Frames are RGB [T, 3, size, size] with values 0–255, and times are seconds [T]. Weights start random.

    >>> network = Network(Architecture("small_cnn", "lstm", heads={"phase": 7}))
    >>> outputs, state = network(torch.zeros(5, 3, 64, 64), torch.arange(5), network.initial_state())
    >>> outputs["phase"].shape
    torch.Size([5, 7])
    """

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.backbone = architecture.create_backbone(weights=None)
        self.backbone.eval_crop = architecture.eval_crop
        # Batch statistics over consecutive frames would leak the future into the past.
        self.backbone.batch_statistics = False
        self.footprint = Footprint.measure(self.backbone)

        width = self.footprint.width
        self.frame_progress = None
        if architecture.time_inputs == "temporal":
            self.frame_progress = nn.Linear(width, 1)
            width += 2
        args = {"phases": architecture.heads.get("phase", 0), **architecture.temporal_args}
        self.temporal = create_temporal_model(architecture.temporal, width, **args)
        width = self.temporal.width - self.temporal.drafts + (architecture.time_inputs == "heads")
        self.heads = nn.ModuleDict(
            {name: nn.Linear(width, size) for name, size in architecture.heads.items()}
        )
        self.phase_order = PhaseOrder(architecture.heads["phase"]) if architecture.phase_order else None

    def freeze(self, stages: int | Literal["all"]) -> None:
        """Stop the backbone's first `stages` stages from learning."""
        self.backbone.freeze(stages)
        self.footprint = Footprint.measure(self.backbone)

    def initial_state(self) -> State:
        """The state before a video's first frame."""
        state = self.temporal.initial_state()
        return state if self.phase_order is None else (*state, self.phase_order.start)

    def forward(self, frames: Tensor, times: Tensor, state: State) -> tuple[Outputs, State]:
        return self.advance(self.backbone(frames), times, state)

    def advance(
        self, features: Tensor, times: Tensor, state: State, shuffled: bool = False
    ) -> tuple[Outputs, State]:
        """Run all that follows the backbone, in full precision: a half-precision state drifts.

        `shuffled` samples, in training, each pass as if they began a video, and leave the state as it is.
        """
        with computing_in(None, features.device):
            features = features.to(self.backbone.scale.dtype)
            minutes = times.to(features.dtype)[:, None] / 60
            if self.frame_progress is not None:
                features = torch.cat([features, minutes, self.frame_progress(features).sigmoid()], dim=1)
            filter_state = state[-1:] if self.phase_order else ()
            state = state[: len(state) - len(filter_state)]
            if shuffled:
                hidden = self.temporal.each_alone(features)
            else:
                hidden, state = self.temporal(features, state)
            hidden, drafts = hidden.tensor_split([self.temporal.width - self.temporal.drafts], dim=1)
            if self.architecture.time_inputs == "heads":
                hidden = torch.cat([hidden, minutes], dim=1)
            outputs = {name: head(hidden) for name, head in self.heads.items()}
            if self.temporal.drafts and self.training:
                outputs["phase_drafts"] = drafts.unflatten(1, (-1, outputs["phase"].shape[1]))
            if self.phase_order and not self.training:
                outputs["unfiltered_phase"] = outputs["phase"]
                outputs["phase"], expected = self.phase_order(outputs["phase"], *filter_state)
                filter_state = (expected,)
            return outputs, (*state, *filter_state)

    def over_video(self, stretches: Iterable[tuple[Tensor, Tensor]]) -> Outputs:
        """The outputs for a whole video, given as consecutive (features, times)."""
        if not self.temporal.causal:
            features, times = map(torch.cat, zip(*stretches, strict=True))
            stretches = [(features, times)]
        state, parts = self.initial_state(), []
        for features, times in stretches:
            outputs, state = self.advance(features, times, state)
            parts.append(outputs)
        return {name: torch.cat([outputs[name] for outputs in parts]) for name in parts[0]}

    def parts(self) -> dict[str, nn.Module]:
        """The modules with weights, under the names by which they transfer. Each head is a part."""
        parts = {"backbone": self.backbone, "frame_progress": self.frame_progress, "temporal": self.temporal}
        named = {**parts, **self.heads}
        return {name: part for name, part in named.items() if part is not None and list(part.parameters())}
