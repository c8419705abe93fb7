"""Residual layers of dilated convolutions over time, which the TCN and SD-Net are made of."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class DilatedLayer(nn.Module):
    """x + dropout(conv1×1(ReLU(dilated conv3(x)))), on [T, channels].

    The convolution is one matrix product over three shifted views, which suits any length down to 1.
    """

    def __init__(self, channels: int, dilation: int, dropout: float) -> None:
        super().__init__()
        self.dilation = dilation
        self.taps = nn.Linear(3 * channels, channels)
        self.mix = nn.Linear(channels, channels)
        self.dropout = nn.Dropout(dropout)

    def forward(self, inputs: Tensor, padded: Tensor) -> Tensor:
        """`padded` is `inputs` with 2 × dilation more rows. Where they are decides what an output sees."""
        step = self.dilation
        views = torch.cat([padded[: -2 * step], padded[step:-step], padded[2 * step :]], dim=1)
        return inputs + self.dropout(self.mix(self.taps(views).relu()))


class DilatedStack(nn.ModuleList):
    """Layers with dilations 1, 2, 4 and so on. Together they see 2 ** (layers + 1) − 1 samples."""

    def __init__(self, channels: int, layers: int, dropout: float) -> None:
        super().__init__(DilatedLayer(channels, 2**layer, dropout) for layer in range(layers))
        self.history = [2 * 2**layer for layer in range(layers)]

    def centred(self, values: Tensor) -> Tensor:
        """Look equally far back and ahead, with zeros beyond the ends."""
        for layer, rows in zip(self, self.history, strict=True):
            values = layer(values, F.pad(values, (0, 0, rows // 2, rows // 2)))
        return values

    def causal(self, values: Tensor, past: Tensor) -> tuple[Tensor, Tensor]:
        """Look back only. `past` holds each layer's latest inputs, `history` rows each, and is renewed."""
        latest = []
        for layer, before in zip(self, past.split(self.history), strict=True):
            padded = torch.cat([before, values])
            latest.append(padded[-len(before) :])
            values = layer(values, padded)
        return values, torch.cat(latest)
