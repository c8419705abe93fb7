"""An image network together with the input that it expects."""

from collections.abc import Sequence
from typing import Literal, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.modules.batchnorm import _BatchNorm

from surgphase.errors import InputError
from surgphase.models.depthwise import speed_up_depthwise

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


class Backbone(nn.Module):
    """Turn RGB frames [N, 3, size, size] with values 0–255 into features [N, width].

    Args:
        body: Maps normalised pictures to one vector each.
        size: Side of the square pictures that `body` takes.
        mean: Channel means, on a 0–1 scale.
        std: Channel deviations, on a 0–1 scale.
        stages: For each stage, first to last, the names of its modules in `body`.
            By default each child with weights is a stage.
    """

    scale: Tensor
    shift: Tensor

    def __init__(
        self,
        body: nn.Module,
        size: int = 224,
        mean: Sequence[float] = IMAGENET_MEAN,
        std: Sequence[float] = IMAGENET_STD,
        stages: Sequence[Sequence[str]] | None = None,
    ) -> None:
        super().__init__()
        self.body = speed_up_depthwise(body).to(memory_format=torch.channels_last)
        self.size = size
        self.stages = stages or [[name] for name, child in body.named_children() if list(child.parameters())]
        self.batch_statistics = True
        self.eval_crop = 1.0
        means, deviations = torch.tensor(mean).view(3, 1, 1), torch.tensor(std).view(3, 1, 1)
        self.register_buffer("scale", 1 / (255 * deviations))
        self.register_buffer("shift", -means / deviations)

    def forward(self, frames: Tensor) -> Tensor:
        pictures = frames.to(self.scale.dtype, memory_format=torch.channels_last)
        if self.eval_crop < 1 and not self.training:
            edge = round(self.size * (1 - self.eval_crop) / 2)
            middle = pictures[..., edge : self.size - edge, edge : self.size - edge]
            pictures = F.interpolate(middle, (self.size, self.size), mode="bilinear")
        return self.body(torch.addcmul(self.shift, pictures, self.scale))

    def blank(self) -> Tensor:
        """One empty frame, to find out what the backbone does."""
        return self.scale.new_zeros(1, 3, self.size, self.size)

    def freeze(self, stages: int | Literal["all"]) -> None:
        """Stop the first `stages` stages from learning. The stem counts as one."""
        if stages == "all":
            self.requires_grad_(False)
            return
        if not 0 <= stages <= len(self.stages):
            raise InputError(f"frozen_stages is {stages}, but the backbone has {len(self.stages)} stages.")
        prefixes = tuple(f"{name}." for stage in self.stages[:stages] for name in stage)
        for name, parameter in self.body.named_parameters():
            if f"{name}.".startswith(prefixes):
                parameter.requires_grad_(False)

    @property
    def frozen(self) -> bool:
        return _is_frozen(self)

    @property
    def mixes_frames(self) -> bool:
        """Whether a frame's features now depend on the rest of its batch."""
        return any(norm.training for norm in self._batch_norms())

    def train(self, mode: bool = True) -> Self:
        """Set the mode. Frozen BatchNorm layers, and all if `batch_statistics` is off, use stored ones."""
        super().train(mode and not self.frozen)
        for norm in self._batch_norms():
            if not self.batch_statistics or _is_frozen(norm):
                norm.training = False
        return self

    def _batch_norms(self) -> list[_BatchNorm]:
        return [module for module in self.modules() if isinstance(module, _BatchNorm)]


class Arrays(Backbone):
    """Stands where the backbone would, for features that come ready-made as [N, width, 1, 1]."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.Flatten(), size=1)
        self.width = width

    def forward(self, frames: Tensor) -> Tensor:
        return self.body(frames.to(self.scale.dtype))

    def blank(self) -> Tensor:
        return self.scale.new_zeros(1, self.width, 1, 1)


def _is_frozen(module: nn.Module) -> bool:
    return not any(parameter.requires_grad for parameter in module.parameters())
