import math
import shutil
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surgphase.errors import InputError
from surgphase.video import Source, fingerprint, index, is_video_file, open_video, probe, sample_times
from surgphase.video.stored_index import _index_of
from tests.support.videos import ODD_VIDEOS, encode, numbers_in, write_frame_folder, x264

PLAIN = ODD_VIDEOS / "h264_b.mp4"


@given(
    count=st.integers(1, 300_000),
    rate=st.sampled_from([Fraction(25), Fraction(30), Fraction(30000, 1001), Fraction(60000, 1001)]),
    fps=st.sampled_from(["0.1", "0.25", "1", "2.5", "5", "25"]),
)
def test_samples_are_counted_as_in_exact_arithmetic(count, rate, fps):
    assert len(sample_times(count * (1 / float(rate)), float(fps))) == math.ceil(count / rate * Fraction(fps))


@given(start=st.integers(0, 1100), length=st.integers(1, 1500), fps=st.sampled_from(["0.5", "1", "3"]))
def test_a_span_shows_what_is_on_screen_from_its_start(start, length, fps):
    start, end = Fraction(start, 100), Fraction(start + length, 100)
    video = open_video(Source((PLAIN,), span=(float(start), float(end))), float(fps), "pyav")
    times = [start + k / Fraction(fps) for k in range(40)]
    assert numbers_in(video.read(range(len(video)))) == [int(t * 25) for t in times if t < min(end, 12)]


def test_frame_numbers_follow_the_files_own_times_and_run_on_outside(tmp_path):
    timeline = probe(encode(tmp_path / "case.mp4", [0, 1, 2, 10, 11, 12], rate=10, offset=70))
    assert timeline.frame_times([-1, 0, 2, 3, 5, 6, 16]) == pytest.approx([-0.1, 0, 0.2, 1, 1.2, 1.3, 2.3])


def test_parts_share_one_clock_and_one_picture_size(tmp_path):
    first = encode(tmp_path / "a.mp4", range(35), options=x264())
    second = encode(tmp_path / "b.avi", range(100, 200), codec="mpeg4", rate=50, offset=-100, size=(96, 160))
    third = write_frame_folder(tmp_path / "c", [301, 302])
    video = open_video([first, second, third], source_fps=1)
    assert video.duration == pytest.approx(5.4)
    assert numbers_in(video.read(range(len(video)))) == [0, 25, 130, 180, 301, 302]
    assert video.timeline.frame_times([34, 35, 85, 136, 140]) == pytest.approx([1.36, 1.4, 2.4, 4.4, 8.4])


def test_indexing_gives_channels_first_tensors():
    video = open_video(str(PLAIN))
    assert (video[3].shape, video[2:9:3].shape, video[5:5].shape) == (
        (3, 120, 160),
        (3, 3, 120, 160),
        (0, 3, 120, 160),
    )
    assert numbers_in(video[[4, -1, 4]].permute(0, 2, 3, 1)) == [100, 275, 100]
    assert len(list(video)) == 12
    with pytest.raises(IndexError, match="sample 12 is outside"):
        video[12]
    with pytest.raises(TypeError, match="integers"):
        video.read([1.5])


@pytest.mark.parametrize("span", [(-1, 3), (3, 3), (12, None), (math.nan, 5)])
def test_an_empty_span_is_refused(span):
    with pytest.raises(InputError, match="span"):
        open_video(Source((PLAIN,), span=span))


@pytest.mark.parametrize("fps", [0, -1, math.nan, math.inf])
def test_an_impossible_rate_is_refused(fps):
    with pytest.raises(InputError, match="fps is"):
        open_video(PLAIN, fps)


def test_a_fingerprint_follows_the_footage_and_not_its_name(tmp_path):
    copy = shutil.copy(PLAIN, tmp_path / "copy.mp4")
    assert fingerprint(copy) == fingerprint(PLAIN) == fingerprint(Source((PLAIN,), span=(0, None)))
    others = [
        Source((PLAIN,), span=(1, None)),
        [PLAIN, PLAIN],
        ODD_VIDEOS / "rot90.mp4",
        ODD_VIDEOS / "vfr.mp4",
    ]
    assert len({fingerprint(source) for source in [PLAIN, *others]}) == 5


def test_a_long_file_is_read_through_once_until_it_or_its_index_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("SURGPHASE_CACHE", str(tmp_path / "cache"))
    scans, real = [], index.scan_packets
    monkeypatch.setattr(index, "scan_packets", lambda *args: scans.append(1) or real(*args))
    path = encode(tmp_path / "Jane Doe.mp4", range(2000), size=(18, 20), options={"preset": "ultrafast"})

    def as_if_in_a_new_process():
        _index_of.cache_clear()
        return open_video(path, decoder="pyav").duration, len(scans)

    assert as_if_in_a_new_process() == as_if_in_a_new_process() == (80, 1)
    assert numbers_in(open_video(path).read([40])) == [1000]
    (stored,) = (tmp_path / "cache").rglob("*.npz")
    assert b"Jane" not in stored.read_bytes()
    stored.write_bytes(stored.read_bytes()[:9000] + b"damage" + stored.read_bytes()[9006:])
    assert as_if_in_a_new_process() == as_if_in_a_new_process() == (80, 2)
    encode(path, range(50))
    assert as_if_in_a_new_process() == (2, 3)


def test_video_files_are_known_by_their_ending(tmp_path):
    (tmp_path / "folder.mp4").mkdir()
    names = ["a.mp4", "B.MTS", "._a.mp4", "a.csv", "folder.mp4"]
    assert [name for name in names if is_video_file(tmp_path / name)] == ["a.mp4", "B.MTS"]
