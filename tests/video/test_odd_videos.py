import json

import numpy as np
import pytest

from surgphase.errors import InputError
from surgphase.video import FrameCache, Preprocess, open_frames, open_video, probe
from surgphase.video.decoders import get_decoder
from surgphase.video.stored_index import index_of
from tests.support.devices import skip_unless_available
from tests.support.videos import ODD_VIDEOS, numbers_in

EXPECTED = json.loads((ODD_VIDEOS / "expected.json").read_text(encoding="utf-8"))
SOUND = [name for name, numbers in EXPECTED.items() if numbers != "error"]


def numbers(name, pictures):
    return numbers_in(np.rot90(pictures, -1, axes=(1, 2)) if name == "rot90.mp4" else pictures)


@pytest.mark.parametrize("decoder", ["pyav", "decord"])
@pytest.mark.parametrize("name", SOUND)
def test_frames_in_order_in_slices_and_at_random(name, decoder):
    skip_unless_available(decoder, "cpu")
    if get_decoder(decoder).get_incompatibility(index_of(ODD_VIDEOS / name)):
        with pytest.raises(InputError, match=f"{decoder} cannot decode this file correctly"):
            open_video(ODD_VIDEOS / name, decoder=decoder)
        return
    video, expected = open_video(ODD_VIDEOS / name, decoder=decoder), EXPECTED[name]
    assert numbers(name, video.read(range(len(video)))) == expected
    for start in (5, 0, 7):
        assert numbers(name, video.read(range(start, start + 2))) == expected[start : start + 2]
    for sample in np.random.default_rng(0).permutation(len(video)):
        assert numbers(name, video.read([sample])) == [expected[sample]]


@pytest.mark.parametrize("name", SOUND)
def test_the_cache_holds_the_same_frames(name, tmp_path):
    frames = open_frames(
        ODD_VIDEOS / name, 1.0, Preprocess(60, crop_margin=False), cache=FrameCache(tmp_path)
    )
    assert numbers(name, frames.read(range(len(frames)))) == EXPECTED[name]


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - SOUND))
def test_broken_files_are_refused_by_name(name):
    with pytest.raises(InputError, match=name):
        open_video(ODD_VIDEOS / name)


@pytest.mark.parametrize("name", ["trunc.avi", "trunc.mkv", "trunc_faststart.mp4"])
def test_what_is_left_of_a_truncated_file_is_read_on_request(name):
    with pytest.raises(InputError, match=r"cut short.*declared 12\.0 s.*allow_truncated"):
        probe(ODD_VIDEOS / name)
    video = open_video(ODD_VIDEOS / name, allow_truncated=True)
    assert 5 <= len(video) <= 8
    assert numbers_in(video.read(range(len(video)))) == list(range(0, 25 * len(video), 25))
