import av
import numpy as np
import pytest
import torch

from surgphase.video.colour import (
    BT709,
    SMPTE170M,
    apply_colour_matrix,
    compute_yuv_to_rgb_matrix,
    convert_nv12_to_rgb,
)


@pytest.mark.parametrize("is_full_range", [False, True])
@pytest.mark.parametrize("colorspace", [BT709, SMPTE170M])
def test_convert_nv12_to_rgb_matches_ffmpeg(colorspace, is_full_range):
    planar = np.random.default_rng(0).integers(16, 236, (48, 64), np.uint8)
    frame = av.VideoFrame.from_ndarray(planar, format="yuv420p")
    frame.colorspace, frame.color_range = colorspace, 1 + is_full_range
    nv12 = np.concatenate([planar[:32], planar[32:].reshape(2, -1).T.reshape(16, 64)])
    actual = convert_nv12_to_rgb(
        torch.from_numpy(nv12)[None], compute_yuv_to_rgb_matrix(colorspace, is_full_range)
    )
    assert np.abs(actual[0].numpy().astype(int) - frame.to_ndarray(format="rgb24")).max() <= 3


def test_apply_colour_matrix_turns_bt601_output_into_bt709():
    """Y, Cb, Cr = 100, 100, 200, converted by hand with the equations of each standard."""
    bt601, bt709 = (compute_yuv_to_rgb_matrix(colorspace, False) for colorspace in (SMPTE170M, BT709))
    pixel = torch.tensor([[[[213, 50, 41]]]], dtype=torch.uint8)
    corrected = apply_colour_matrix(pixel, bt709 @ np.linalg.inv(bt601))
    assert corrected.flatten().tolist() == pytest.approx([227, 65, 38], abs=1)
