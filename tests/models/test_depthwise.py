import copy

import pytest
import torch
from torch import nn

from surgphase.models.depthwise import DepthwiseConv2d, speed_up_depthwise


def gradients(layer, pictures):
    pictures = pictures.clone().requires_grad_()
    outputs = layer(pictures)
    return outputs, *torch.autograd.grad(outputs.double().sin().sum(), [pictures, *layer.parameters()])


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize(("shape", "kernel", "bias"), [((3, 4, 9, 6), 7, True), ((1, 2, 2, 2), 5, False)])
def test_gradients_equal_pytorchs(shape, kernel, bias, layout):
    torch.manual_seed(0)
    plain = nn.Conv2d(shape[1], shape[1], kernel, padding=kernel // 2, groups=shape[1], bias=bias).double()
    fast = speed_up_depthwise(copy.deepcopy(plain))
    pictures = torch.randn(shape).double().contiguous(memory_format=layout)
    assert isinstance(fast, DepthwiseConv2d)
    torch.testing.assert_close(gradients(fast, pictures), gradients(plain, pictures), rtol=1e-12, atol=1e-12)


def test_bfloat16_gradients_are_close():
    torch.manual_seed(0)
    plain, pictures = nn.Conv2d(8, 8, 7, padding=3, groups=8), torch.randn(8, 8, 14, 14)
    with torch.autocast("cpu", torch.bfloat16):
        halves = gradients(speed_up_depthwise(copy.deepcopy(plain)), pictures)
    for half, full in zip(halves, gradients(plain, pictures), strict=True):
        assert (half - full).norm() < 0.02 * full.norm()


@pytest.mark.parametrize("other", [{"stride": 2}, {"dilation": 2}, {"padding": 0}, {"groups": 2}])
def test_other_convolutions_are_left_alone(other):
    assert type(speed_up_depthwise(nn.Conv2d(4, 4, 7, **{"padding": 3, "groups": 4} | other))) is nn.Conv2d
