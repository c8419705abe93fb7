import shutil

import numpy as np
import pytest
from PIL import Image

from surgphase.errors import InputError
from surgphase.video import Source, fingerprint, is_frame_folder, open_video, probe
from tests.support.videos import numbers_in, write_frame_folder


@pytest.mark.parametrize("name", ["{}.jpg", "{:06d}.PNG", "video01_{}.png", "case 7 frame{:03d}_1080p.bmp"])
@pytest.mark.parametrize(("first", "step"), [(0, 1), (1, 1), (0, 75), (1, 25), (37, 5)])
def test_each_picture_comes_once_in_numeric_order(name, first, step, tmp_path):
    numbers = list(range(first, first + 12 * step, step))
    video = open_video(write_frame_folder(tmp_path, numbers, name), 25 / step, source_fps=25)
    assert numbers_in(video.read(range(len(video)))) == numbers
    assert video.timeline.frame_times([first, first + 50]).tolist() == [0, 2]


def test_a_missing_picture_leaves_the_one_before_on_screen(tmp_path):
    video = open_video(write_frame_folder(tmp_path, [1, 2, 3, 6, 7]), source_fps=1)
    assert numbers_in(video.read(range(len(video)))) == [1, 2, 3, 3, 3, 6, 7]


def test_other_files_are_passed_over(tmp_path):
    for name in ("Thumbs.db", "._1.png", "poster.png", "notes1.txt"):
        (tmp_path / name).touch()
    assert not is_frame_folder(tmp_path)
    assert is_frame_folder(write_frame_folder(tmp_path, [1, 2]))
    assert probe(Source((tmp_path,), 1)).frame_count == 2


def test_the_rate_must_be_given(tmp_path):
    with pytest.raises(InputError, match="Set source_fps"):
        open_video(write_frame_folder(tmp_path, [0, 1]))


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ([], "no numbered pictures"),
        (["1.png", "01.png"], "same number"),
        (["1.png", "mask1.png"], "not named alike"),
        (["v1_1.png", "v2_2.png"], "more than one number changes"),
        (["1.png", "20240131120000.png"], "past the limit of 24 hours. Check source_fps"),
        (["1.png"], r"1\.png: cannot be read as a picture"),
    ],
)
def test_what_cannot_be_read_is_named(names, message, tmp_path):
    for name in names:
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=message):
        open_video(tmp_path, source_fps=25)


def test_a_picture_past_the_limit_is_refused(tmp_path):
    Image.new("1", (9000, 4400)).save(tmp_path / "0.png")
    with pytest.raises(InputError, match="9000×4400 are past the limit"):
        open_video(tmp_path, source_fps=1)


def test_grey_deep_transparent_and_turned_pictures_become_upright_rgb(tmp_path):
    Image.new("L", (8, 4), 100).save(tmp_path / "0.png")
    Image.new("I;16", (8, 4), 100 * 256).save(tmp_path / "1.png")
    Image.new("RGBA", (8, 4), (100, 100, 100, 255)).save(tmp_path / "2.png")
    assert (open_video(tmp_path, source_fps=1).read(range(3)) == np.full((3, 4, 8, 3), 100)).all()
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "turned").mkdir()
    Image.new("RGB", (8, 4)).save(tmp_path / "turned" / "0.jpg", exif=exif)
    assert open_video(tmp_path / "turned", source_fps=1).read([0]).shape == (1, 8, 4, 3)


def test_a_copied_folder_has_the_same_fingerprint(tmp_path):
    first = write_frame_folder(tmp_path / "a", range(5))
    folders = first, shutil.copytree(first, tmp_path / "b"), write_frame_folder(tmp_path / "c", range(1, 6))
    original, copy, other = (fingerprint(Source((folder,), 1)) for folder in folders)
    assert original == copy != other
