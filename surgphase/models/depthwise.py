"""A faster weight gradient for ConvNeXt's large depthwise kernels on the CPU.

PyTorch has no tuned CPU kernel for that gradient, which then takes a third of a training step. It equals
a forward depthwise convolution of each input plane with its output gradient, for which there is one.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class _Depthwise(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, pictures: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(pictures, weight)
        return F.conv2d(pictures, weight, bias, padding=weight.shape[-1] // 2, groups=len(weight))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (gradient,) = gradients
        pictures, weight = ctx.saved_tensors
        count, channels, height, width = pictures.shape
        padding = weight.shape[-1] // 2
        planes = pictures.permute(2, 3, 0, 1).reshape(1, height, width, -1).permute(0, 3, 1, 2)
        kernels = gradient.reshape(-1, 1, height, width)
        per_plane = F.conv2d(planes, kernels, padding=padding, groups=count * channels)
        for_pictures, _, for_bias = ctx.needs_input_grad
        return (
            F.conv2d(gradient, weight.flip(2, 3), padding=padding, groups=channels) if for_pictures else None,
            per_plane.reshape(count, *weight.shape).sum(0),
            gradient.sum((0, 2, 3)) if for_bias else None,
        )


class DepthwiseConv2d(nn.Conv2d):
    """A depthwise `Conv2d` with stride 1 and "same" padding, with equal weights and results."""

    def forward(self, input: Tensor) -> Tensor:
        if not (input.is_cpu and torch.is_grad_enabled() and self.weight.requires_grad):
            return super().forward(input)
        dtype = self.weight.dtype
        if torch.is_autocast_enabled("cpu") and dtype == torch.float32:
            dtype = torch.get_autocast_dtype("cpu")
        bias = None if self.bias is None else self.bias.to(dtype)
        return _Depthwise.apply(input.to(dtype), self.weight.to(dtype), bias)


def speed_up_depthwise(network: nn.Module) -> nn.Module:
    """Switch the layers of `network` that gain from it to `DepthwiseConv2d`, in place."""
    for layer in network.modules():
        if type(layer) is nn.Conv2d and _is_large_depthwise(layer):
            layer.__class__ = DepthwiseConv2d
    return network


def _is_large_depthwise(layer: nn.Conv2d) -> bool:
    half = layer.kernel_size[0] // 2
    return (
        half > 1
        and layer.groups == layer.in_channels == layer.out_channels
        and layer.kernel_size == (2 * half + 1, 2 * half + 1)
        and layer.padding == (half, half)
        and layer.stride == layer.dilation == (1, 1)
        and layer.padding_mode == "zeros"
    )
