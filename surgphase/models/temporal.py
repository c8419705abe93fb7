"""Models of time. Each is `forward(features, state) -> (outputs, state)` and remembers nothing itself."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from surgphase.models.registry import Registry

State = tuple[Tensor, ...]


class TemporalModel(nn.Module):
    """Turn one video's features [T, inputs] into outputs [T, width], carrying on from `state`.

    `causal` says that an output never depends on a later frame. Other models see each video whole.
    A model whose constructor takes `phases` is told their number. It may end its outputs with `drafts`
    columns of its earlier stages' phase scores, which are trained like the phase head and reach no head.
    """

    width: int
    causal: bool = True
    drafts: int = 0

    def initial_state(self) -> State:
        """The state before a video's first frame."""
        return ()

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        raise NotImplementedError

    def each_alone(self, features: Tensor) -> Tensor:
        """The outputs if every row began a video of its own. Override it to take them in one batch."""
        return torch.cat([self(row, self.initial_state())[0] for row in features.split(1)])


_TEMPORAL_MODELS: Registry[TemporalModel] = Registry(
    "temporal model", "Call register_temporal_model with this name first."
)


def register_temporal_model[Factory: Callable[..., Any]](name: str) -> Callable[[Factory], Factory]:
    """Decorate a `TemporalModel` class, built as `(inputs: int, **args)`, to make it available as `name`."""
    return _TEMPORAL_MODELS.register(name)


def create_temporal_model(name: str, inputs: int, phases: int = 0, **args: Any) -> TemporalModel:
    """Build a temporal model for features of width `inputs`, and for so many `phases` if it asks."""
    if _TEMPORAL_MODELS.takes(name, "phases"):
        args["phases"] = phases
    return _TEMPORAL_MODELS.create(name, inputs, **args)


@register_temporal_model("none")
class Framewise(TemporalModel):
    """No memory: each frame stands alone."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.width = inputs

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        return features, state

    def each_alone(self, features: Tensor) -> Tensor:
        return features


class _Recurrent(TemporalModel):
    """`layers` recurrent layers of `hidden` units, with `dropout` on their inputs."""

    cell: Callable[..., nn.RNNBase]
    state_tensors: int

    def __init__(self, inputs: int, hidden: int = 512, layers: int = 1, dropout: float = 0.0) -> None:
        super().__init__()
        self.width = hidden if self.causal else 2 * hidden
        self.dropout = nn.Dropout(dropout)
        between = dropout if layers > 1 else 0.0
        self.rnn = self.cell(inputs, hidden, layers, dropout=between, bidirectional=not self.causal)

    def initial_state(self) -> State:
        like = next(self.parameters())
        return tuple(like.new_zeros(self.rnn.num_layers, self.width) for _ in range(self.state_tensors))

    def each_alone(self, features: Tensor) -> Tensor:
        return self.rnn(self.dropout(features)[None])[0][0]


@register_temporal_model("lstm")
class LSTM(_Recurrent):
    """The state is (hidden, cell)."""

    cell = nn.LSTM
    state_tensors = 2

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        return self.rnn(self.dropout(features), state)


@register_temporal_model("gru")
class GRU(_Recurrent):
    """The state is (hidden,)."""

    cell = nn.GRU
    state_tensors = 1

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        outputs, hidden = self.rnn(self.dropout(features), state[0])
        return outputs, (hidden,)


@register_temporal_model("bilstm")
class BiLSTM(_Recurrent):
    """An LSTM in each direction, for finished recordings. It has no state."""

    cell = nn.LSTM
    state_tensors = 0
    causal = False

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        return self.rnn(self.dropout(features))[0], state
