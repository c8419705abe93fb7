"""Augmentation for a whole video's features.

An extractor is nearly always right on its own training videos. A temporal model that sees only those
features learns to trust each sample, and not the order and length of gestures.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_SPAN = 5  # samples


class FeatureNoise(nn.Module):
    """In training, change features [T, width] as another surgeon and a less sure extractor might.

    Args:
        channels: The share of features that is blanked throughout the video.
        spans: The share of time that is blanked, five samples at a time.
        tempo: The video runs up to exp(tempo) times faster or slower, so T changes.
    """

    def __init__(self, channels: float = 0.0, spans: float = 0.0, tempo: float = 0.0) -> None:
        super().__init__()
        if not all(0 <= value < 1 for value in (channels, spans, tempo)):
            raise ValueError("each kind of noise must be from 0 to below 1")
        self.channels, self.spans, self.tempo = channels, spans, tempo

    def forward(self, features: Tensor) -> Tensor:
        if not self.training:
            return features
        if self.tempo:
            factor = math.exp(self.tempo * (2 * torch.rand(()).item() - 1))
            features = stretch(features, max(round(factor * len(features)), 1))
        if self.spans:
            shown = torch.rand(len(features) // _SPAN + 2, 1, device=features.device) >= self.spans
            first = int(torch.randint(_SPAN, ()))
            features = features * shown.repeat_interleave(_SPAN, dim=0)[first : first + len(features)]
        return features * F.dropout(features.new_ones(features.shape[1]), self.channels)


def stretch(values: Tensor, length: int) -> Tensor:
    """Resample [T, width] to `length` rows, by the nearest row."""
    return values[(2 * torch.arange(length, device=values.device) + 1) * len(values) // (2 * length)]
