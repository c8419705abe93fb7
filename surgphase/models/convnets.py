"""Image networks that torchvision and timm do not provide."""

from collections import OrderedDict
from itertools import pairwise

from torch import nn


def caffenet() -> nn.Sequential:
    """CaffeNet up to fc7, for 227×227 pictures: AlexNet with pooling before normalisation."""

    def convolution(*args: int, pool: bool = False, norm: bool = False, **kwargs: int) -> nn.Sequential:
        layers = nn.Sequential(nn.Conv2d(*args, **kwargs), nn.ReLU(inplace=True))  # type: ignore[arg-type]
        if pool:
            layers.append(nn.MaxPool2d(3, stride=2, ceil_mode=True))
        if norm:
            layers.append(nn.LocalResponseNorm(5, alpha=1e-4, beta=0.75))
        return layers

    def dense(inputs: int) -> nn.Sequential:
        return nn.Sequential(nn.Flatten(), nn.Linear(inputs, 4096), nn.ReLU(inplace=True), nn.Dropout(0.5))

    return nn.Sequential(
        OrderedDict(
            conv1=convolution(3, 96, 11, stride=4, pool=True, norm=True),
            conv2=convolution(96, 256, 5, padding=2, groups=2, pool=True, norm=True),
            conv3=convolution(256, 384, 3, padding=1),
            conv4=convolution(384, 384, 3, padding=1, groups=2),
            conv5=convolution(384, 256, 3, padding=1, groups=2, pool=True),
            fc6=dense(256 * 6 * 6),
            fc7=dense(4096),
        )
    )


def small_cnn() -> nn.Sequential:
    """Four strided convolutions: enough for generated surgeries, and quick to train from nothing."""
    stages = (
        nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride=2, padding=1), nn.GroupNorm(4, outputs), nn.ReLU())
        for inputs, outputs in pairwise((3, 16, 32, 64, 64))
    )
    return nn.Sequential(*stages, nn.AdaptiveAvgPool2d(1), nn.Flatten())
