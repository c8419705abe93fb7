import numpy as np
import pytest
import torch
from PIL import Image

from surgphase.errors import InputError
from surgphase.video import Preprocess
from surgphase.video.margin import find_margins
from tests.support.devices import needs_cuda

ROWS, COLUMNS = np.mgrid[:480, :854]
TISSUE = np.random.default_rng(0).integers(90, 200, (480, 854, 3), np.uint8)


def endoscope(radius=300, centre=426.5, scene=TISSUE):
    return scene * (np.hypot(ROWS - 239.5, COLUMNS - centre) < radius)[..., None].astype(np.uint8)


def crop_margin(frame):
    """Crop by the margins of the array, after checking that a tensor has the same."""
    ((top, side),) = find_margins(frame[None])
    assert find_margins(torch.from_numpy(frame.copy())[None]).tolist() == [[top, side]]
    return frame[top : frame.shape[0] - top, side : frame.shape[1] - side]


def with_text(picture):
    picture = picture.copy()
    picture[10:60, 5:150] = picture[430:470, 700:850] = 255
    return picture


def with_noise(picture):
    noise = np.random.default_rng(1).normal(16, 1.5, picture.shape)
    return np.maximum(picture, noise.astype(np.uint8))


@pytest.mark.parametrize(
    "picture",
    [
        endoscope(),
        endoscope() // 10,
        with_text(endoscope()),
        with_noise(endoscope()),
        endoscope(scene=TISSUE * (COLUMNS > 400)[..., None].astype(np.uint8)),
        endoscope(scene=TISSUE * (ROWS > 200)[..., None].astype(np.uint8)),
    ],
    ids=["plain", "dim", "text in corners", "grey noisy margin", "left in shadow", "top in shadow"],
)
def test_the_crop_is_the_circles_width_whatever_the_scene(picture):
    assert crop_margin(picture).shape == (480, 600, 3)


def test_bars_above_and_below_are_removed():
    picture = TISSUE.copy()
    picture[:60] = picture[-60:] = 0
    np.testing.assert_array_equal(crop_margin(picture), TISSUE[60:-60])


@pytest.mark.parametrize(
    "picture",
    [
        TISSUE,
        TISSUE // 9,
        np.zeros_like(TISSUE),
        endoscope(450),
        endoscope(centre=350),
        endoscope(60),
        TISSUE[:1, :1],
    ],
    ids=["full", "dim", "black", "wide circle", "off centre", "spot of light", "one pixel"],
)
def test_nothing_lit_is_cut_off(picture):
    cropped = crop_margin(picture)
    assert cropped.sum() == picture.sum()
    assert cropped.shape[1] >= 0.9 * picture.shape[0]


def test_each_frame_depends_on_itself_alone():
    frames = np.stack([endoscope(), TISSUE, endoscope(250)])
    together = Preprocess(64)(frames)
    np.testing.assert_array_equal(together, np.concatenate([Preprocess(64)(frame[None]) for frame in frames]))
    assert together[0, 32, 0].min() > 80
    assert Preprocess(64, crop_margin=False)(frames)[0, 32, 0].max() == 0


@pytest.mark.parametrize("size", [224, 700])
def test_arrays_and_tensors_are_resized_as_pillow_does(size):
    expected = Image.fromarray(endoscope()[:, 127:727]).resize((size, size), Image.Resampling.BILINEAR)
    tensor = Preprocess(size)(torch.from_numpy(endoscope()[None]))
    assert (type(tensor), tensor.dtype) == (torch.Tensor, torch.uint8)
    for resized in (tensor.numpy(), Preprocess(size)(endoscope()[None])):
        assert np.abs(resized[0].astype(int) - np.asarray(expected)).mean() < 0.5


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
def test_preprocess_crops_each_frame_of_a_tensor_batch_like_an_array(device):
    letterboxed = TISSUE * (abs(ROWS - 239.5) < 180)[..., None].astype(np.uint8)
    frames = np.stack([endoscope(), TISSUE, endoscope(250), letterboxed])
    actual = Preprocess(96)(torch.from_numpy(frames).to(device))
    assert actual.device.type == device
    actual = actual.cpu().numpy().astype(int)
    assert np.abs(actual - Preprocess(96)(frames)).mean(axis=(1, 2, 3)).max() < 0.5
    expected = [
        Image.fromarray(crop_margin(frame)).resize((96, 96), Image.Resampling.BILINEAR) for frame in frames
    ]
    assert np.abs(actual - np.stack(expected)).max() <= 1


def test_preprocess_never_copies_a_tensor_to_the_host():
    # The meta device has no data, so any synchronization would raise.
    frames = torch.empty(40, 480, 854, 3, dtype=torch.uint8, device="meta")
    assert Preprocess(64)(frames).shape == (40, 64, 64, 3)


def test_views_are_read_as_they_appear():
    turned = TISSUE[None, ::-1, :, ::-1].swapaxes(1, 2)
    np.testing.assert_array_equal(Preprocess(32)(turned), Preprocess(32)(turned.copy()))


@pytest.mark.parametrize("frames", [TISSUE, TISSUE[None] / 255, TISSUE[None].transpose(0, 3, 1, 2)])
def test_other_layouts_are_refused(frames):
    with pytest.raises(InputError, match=r"\[T, H, W, 3\]"):
        Preprocess()(frames)
