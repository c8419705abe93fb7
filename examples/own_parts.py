"""The surgphase command with a backbone and a temporal model of your own: python examples/own_parts.py fit"""

import torch
from torch import Tensor, nn

from surgphase.cli import main
from surgphase.models import Backbone, State, TemporalModel, register_backbone, register_temporal_model


@register_backbone("patches")
def patches(pretrained: bool, width: int = 32) -> Backbone:
    body = nn.Sequential(nn.Conv2d(3, width, 8, stride=8), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return Backbone(body, size=64, mean=(0.5, 0.5, 0.5), std=(0.25, 0.25, 0.25))


@register_temporal_model("running_mean")
class RunningMean(TemporalModel):
    """Each frame's features beside the mean of all so far. The state is their sum and their number."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.width = 2 * inputs
        self.register_buffer("blank", torch.zeros(inputs + 1))

    def initial_state(self) -> State:
        return (self.blank,)

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        sums = state[0] + nn.functional.pad(features, (0, 1), value=1).cumsum(0)
        return torch.cat([features, sums[:, :-1] / sums[:, -1:]], dim=1), (sums[-1],)


if __name__ == "__main__":
    main()
