"""The causal multi-stage temporal convolutional network of TeCNO (Czempiel et al.)."""

import torch
from torch import Tensor, nn

from surgphase.models.dilated import DilatedStack
from surgphase.models.temporal import State, TemporalModel, register_temporal_model


@register_temporal_model("tcn")
class TCN(TemporalModel):
    """Each stage refines the phase probabilities of the one before. The state is each stage's past.

    An output depends on the last 1 + stages × (2 ** (layers + 1) − 2) samples.

    Args:
        inputs: The width of the features.
        phases: How many there are; the network fills this in. With 0, stages pass on all their channels.
        channels: The width of every layer.
        layers: Dilated layers in a stage.
        stages: Stages.
        dropout: On each layer's residual branch.
    """

    def __init__(
        self,
        inputs: int,
        phases: int = 0,
        channels: int = 64,
        layers: int = 8,
        stages: int = 2,
        dropout: float = 0.5,
    ) -> None:
        super().__init__()
        if min(channels, layers, stages) < 1:
            raise ValueError("channels, layers and stages must be 1 or more")
        self.drafts = phases * (stages - 1)
        self.width = channels + self.drafts
        widths = [inputs] + [phases or channels] * (stages - 1)
        self.entries = nn.ModuleList(nn.Linear(width, channels) for width in widths)
        self.stacks = nn.ModuleList(DilatedStack(channels, layers, dropout) for _ in widths)
        self.exits = nn.ModuleList(nn.Linear(channels, phases) for _ in widths[1:] if phases)
        self._past_shape = (2 ** (layers + 1) - 2, channels)

    def initial_state(self) -> State:
        return tuple(next(self.parameters()).new_zeros(self._past_shape) for _ in self.stacks)

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        values, drafts, pasts = features, [], []
        for stage, (entry, stack, past) in enumerate(zip(self.entries, self.stacks, state, strict=True)):
            values, past = stack.causal(entry(values), past)  # type: ignore[operator]
            pasts.append(past)
            if stage < len(self.exits):
                drafts.append(self.exits[stage](values))
                values = drafts[-1].softmax(dim=1)
        return torch.cat([values, *drafts], dim=1), tuple(pasts)

    def each_alone(self, features: Tensor) -> Tensor:
        return torch.vmap(super().each_alone, randomness="different")(features[:, None])[:, 0]
