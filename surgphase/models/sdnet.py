"""SD-Net (Zhang et al.): symmetric dilated convolutions around one layer of self-attention."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from surgphase.models.dilated import DilatedStack
from surgphase.models.feature_noise import FeatureNoise, stretch
from surgphase.models.temporal import State, TemporalModel, register_temporal_model


def sinusoidal_positions(like: Tensor) -> Tensor:
    """For [T, width]: sines in the even columns and cosines in the odd, with wavelengths up to 10000·2π."""
    length, width = like.shape
    columns = torch.arange(width, dtype=like.dtype, device=like.device)
    rates = 10000 ** -((columns - columns % 2) / width)
    angles = torch.arange(length, dtype=like.dtype, device=like.device)[:, None] * rates
    return torch.where(columns % 2 == 0, angles.sin(), angles.cos())


class SelfAttention(nn.Module):
    """Positions, one head of attention and a feed-forward layer, each sum normalised afterwards."""

    def __init__(self, channels: int, key_width: int, hidden: int) -> None:
        super().__init__()
        self.project = nn.Linear(channels, 3 * key_width)
        self.restore = nn.Linear(key_width, channels)
        self.feed_forward = nn.Sequential(nn.Linear(channels, hidden), nn.ReLU(), nn.Linear(hidden, channels))
        self.norms = nn.ModuleList([nn.LayerNorm(channels), nn.LayerNorm(channels)])

    def forward(self, values: Tensor) -> Tensor:
        values = values + sinusoidal_positions(values)
        # With a batch and a head axis, PyTorch picks the kernel that never holds the T×T scores.
        attended = F.scaled_dot_product_attention(*self.project(values)[None, None].chunk(3, dim=-1))
        values = self.norms[0](values + self.restore(attended[0, 0]))
        return self.norms[1](values + self.feed_forward(values))


@register_temporal_model("sdnet")
class SymmetricDilation(TemporalModel):
    """Encoder, pooling, attention, decoder, upsampling. Each can be left out, as in the paper's ablation.

    Args:
        inputs: The width of the features.
        channels: The width of every layer.
        layers: Dilated layers in the encoder, and again in the decoder.
        dropout: On each dilated layer's residual branch.
        pool: Samples that are pooled into one after the encoder. They share one output.
        average_offsets: In evaluation, pool at each of the `pool` offsets and average the outputs, so that
            a boundary can fall on any sample. The paper does not.
        key_width: The width of the attention's queries, keys and values.
        feed_forward: The width of its feed-forward layer.
        encoder: Whether there is one.
        attention: Likewise.
        decoder: Likewise.
        noise: Settings for `FeatureNoise` in training. The paper has none.
    """

    causal = False

    def __init__(
        self,
        inputs: int,
        channels: int = 128,
        layers: int = 10,
        dropout: float = 0.5,
        pool: int = 4,
        average_offsets: bool = False,
        key_width: int = 16,
        feed_forward: int = 512,
        encoder: bool = True,
        attention: bool = True,
        decoder: bool = True,
        noise: dict[str, float] | None = None,
    ) -> None:
        super().__init__()
        if min(channels, layers, pool, key_width, feed_forward) < 1:
            raise ValueError("its sizes must be 1 or more")
        self.width, self.pool, self.average_offsets = channels, pool, average_offsets
        self.entry = nn.Linear(inputs, channels)
        self.noise = FeatureNoise(**noise or {})
        self.encoder = DilatedStack(channels, layers if encoder else 0, dropout)
        self.attention = SelfAttention(channels, key_width, feed_forward) if attention else nn.Identity()
        self.decoder = DilatedStack(channels, layers if decoder else 0, dropout)

    def forward(self, features: Tensor, state: State) -> tuple[Tensor, State]:
        encoded = self.encoder.centred(self.entry(self.noise(features)))
        offsets = range(self.pool if self.average_offsets and not self.training else 1)
        outputs = torch.stack([self._decode(encoded, offset) for offset in offsets]).mean(dim=0)
        return stretch(outputs, len(features)), state  # This undoes only the noise's change of tempo.

    def _decode(self, encoded: Tensor, offset: int) -> Tensor:
        """The first pool is `offset` samples short."""
        padded = F.pad(encoded.T, (offset, 0), value=-torch.inf)
        decoded = self.decoder.centred(self.attention(F.max_pool1d(padded, self.pool, ceil_mode=True).T))
        # Stretching to the length instead would shift outputs off the samples that they were pooled from.
        return decoded.repeat_interleave(self.pool, dim=0)[offset : offset + len(encoded)]
