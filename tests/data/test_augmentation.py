import numpy as np
import pytest
import torch
from torchvision.transforms import functional as reference

from surgphase.data import Augmentation

FRAMES = torch.randint(60, 160, (3, 3, 16, 16), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
ZOOM, RIGHT, DOWN, TURN, MIRROR, BRIGHTNESS, CONTRAST, SATURATION = range(8)


def only(draws, **strength):
    """Apply one kind of change, with the given draws for every frame."""
    table = torch.zeros(3, 11)
    for column, value in draws.items():
        table[:, column] = value
    return Augmentation(**{"crop": 0, "rotation": 0, "flip": 0, "colour": 0} | strength)(FRAMES, table)


def assert_same(pictures, expected):
    torch.testing.assert_close(pictures, expected.float(), atol=1e-2, rtol=0)


def test_mirroring():
    assert_same(only({MIRROR: -0.1}, flip=0.5), FRAMES.flip(3))
    assert_same(only({MIRROR: 0.1}, flip=0.5), FRAMES)


def test_turning():
    assert_same(only({TURN: 1}, rotation=90), FRAMES.rot90(1, (2, 3)))


def test_cropping_equals_torchvisions_away_from_the_edge():
    expected = reference.resized_crop(FRAMES.float(), 0, 8, 8, 8, [16, 16], antialias=False)
    assert_same(only({ZOOM: 1, RIGHT: 1, DOWN: -1}, crop=0.5)[..., 1:-1, 1:-1], expected[..., 1:-1, 1:-1])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (BRIGHTNESS, 0.5 * FRAMES),
        (CONTRAST, 0.5 * FRAMES + 0.5 * FRAMES.float().mean((1, 2, 3), keepdim=True)),
        (SATURATION, 0.5 * FRAMES + 0.5 * FRAMES.float().mean(1, keepdim=True)),
    ],
)
def test_colour(column, expected):
    assert_same(only({column: -1}, colour=0.5), expected)


def test_a_frame_does_not_depend_on_its_batch():
    draws = torch.from_numpy(Augmentation.draw(3, np.random.default_rng(0)))
    assert_same(Augmentation()(FRAMES[1:2], draws[1:2]), Augmentation()(FRAMES, draws)[1:2])
