"""Kinds of file that recorders write, beyond the stored examples."""

from fractions import Fraction

import av
import numpy as np
import pytest

from surgphase.video import open_video, probe
from tests.support.field_coded import write_field_coded
from tests.support.videos import encode, numbered_picture, numbers_in, numbers_on_screen, packet_places, x264

NTSC, NTSC_60 = Fraction(30000, 1001), Fraction(60000, 1001)
COUNT = 130
HEVC = {"preset": "ultrafast", "x265-params": "keyint=20:log-level=none:pools=none:temporal-layers=2"}
KINDS = [
    ("mp4", "libx264", 50, x264(keyint=7)),
    ("mp4", "libx264", NTSC_60, x264(keyint=500)),
    ("mp4", "libx264", 25, x264(keyint=1)),
    ("mp4", "libx264", 25, x264(bframes=16, keyint=50)),
    ("mp4", "libx264", 30, x264(open_gop=1, keyint=11)),
    ("mp4", "libx264", 25, x264(intra_refresh=1, bframes=0, keyint=20)),
    ("ts", "libx264", 25, x264(intra_refresh=1, bframes=2, keyint=15)),
    ("mp4", "libx265", 50, HEVC),
    ("mp4", "mpeg4", 25, {"bf": "2", "g": "9"}),
    ("mov", "libx264", NTSC_60, x264(slices=3)),
    ("mov", "mjpeg", 24, {}),
    ("mkv", "libx264", 30, x264(open_gop=1)),
    ("mkv", "libx264", NTSC_60, x264()),
    ("webm", "libvpx-vp9", NTSC, {"g": "40", "cpu-used": "8", "deadline": "realtime"}),
    ("webm", "libvpx", 60, {"g": "13", "auto-alt-ref": "1"}),
    ("flv", "libx264", NTSC_60, x264()),
    ("flv", "flv", 30, {"g": "10"}),
    ("mts", "libx264", 50, x264(open_gop=1, keyint=12)),
    ("m2ts", "libx264", NTSC_60, x264(keyint=100)),
    ("ts", "libx265", 25, HEVC),
    ("mpg", "mpeg2video", NTSC, {"bf": "2", "g": "15"}),
    ("mpg", "mpeg1video", 25, {"bf": "2", "g": "15"}),
    ("mxf", "mpeg2video", 25, {"bf": "2", "g": "12"}),
    ("avi", "libx264", 50, x264(open_gop=1, keyint=16)),
    ("avi", "libx264", 25, x264(bframes=16, keyint=50)),
    ("avi", "mpeg4", NTSC, {"bf": "3", "g": "10"}),
    ("wmv", "wmv2", 30, {"g": "20"}),
]


def assert_reads(path, fps, expected):
    video = open_video(path, fps)
    assert numbers_in(video.read(range(len(video)))) == expected
    slices = [numbers_in(video.read(range(k, min(k + 17, len(video))))) for k in range(0, len(video), 17)]
    assert np.concatenate(slices).tolist() == expected
    for sample in np.random.default_rng(0).permutation(len(video))[:10]:
        assert numbers_in(video.read([sample])) == [expected[sample]]


def remux(source, target, retime=lambda packet: None):
    with av.open(str(source)) as before, av.open(str(target), "w") as after:
        stream = after.add_stream_from_template(before.streams.video[0])
        for packet in filter(lambda packet: packet.size, before.demux(video=0)):
            retime(packet)
            packet.stream = stream
            after.mux(packet)
    return target


@pytest.mark.parametrize(("suffix", "codec", "rate", "options"), KINDS)
def test_every_rate_container_and_group_length(suffix, codec, rate, options, tmp_path):
    path = encode(tmp_path / f"case.{suffix}", range(COUNT), codec=codec, rate=rate, options=options)
    timeline = probe(path)
    assert timeline.frame_count == COUNT
    assert (timeline.rate, timeline.duration) == pytest.approx((float(rate), float(COUNT / rate)))
    for fps in (0.5, 3, 30):
        assert_reads(path, fps, numbers_on_screen(COUNT, rate, fps))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts", "flv"])
def test_a_frame_stays_on_screen_while_others_are_dropped(suffix, tmp_path):
    kept = [n for n in range(150) if n % 7 != 3 and not 40 < n < 110]
    path = encode(tmp_path / f"case.{suffix}", kept, options=x264())
    assert_reads(path, 25, [max(n for n in kept if n <= k) for k in range(150)])


@pytest.mark.parametrize("offset", [-50, 0, 25 * 3600])
def test_the_clock_runs_on_across_joined_streams(offset, tmp_path):
    first = encode(tmp_path / "a.ts", range(50), options=x264(), offset=500)
    second = encode(tmp_path / "b.ts", range(50, 100), options=x264(), offset=offset + 50, size=(96, 160))
    (tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_reads(tmp_path / "joined.ts", 25, list(range(100)))


def test_broadcast_timestamps_may_wrap_round(tmp_path):
    path = encode(tmp_path / "case.ts", options=x264(), offset=2**33 // 3600 - 50)
    assert_reads(path, 25, list(range(100)))


def test_a_stream_cut_in_mid_group_starts_at_its_first_whole_picture(tmp_path):
    path = encode(tmp_path / "case.ts", options=x264(open_gop=1))
    path.write_bytes(path.read_bytes()[packet_places(path)[10][0] :])
    assert_reads(path, 25, list(range(30, 100)))


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_b_frames_copied_without_display_times(suffix, tmp_path):
    def forget_display_time(packet):
        packet.pts = packet.dts

    path = remux(encode(tmp_path / "a.ts", options=x264()), tmp_path / f"b.{suffix}", forget_display_time)
    assert_reads(path, 25, list(range(100)))


@pytest.mark.parametrize("suffix", ["mts", "mp4", "mkv"])
def test_two_fields_make_one_frame(suffix, tmp_path):
    path = write_field_coded(tmp_path / f"case.{suffix}", 25)
    assert (len(packet_places(path)), probe(path).frame_count, probe(path).rate) == (50, 25, 25)
    assert_reads(path, 25, list(range(25)))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "avi", "wmv", "ts"])
def test_sound_that_outlasts_the_picture_is_no_truncation(suffix, tmp_path):
    codec = "wmv2" if suffix == "wmv" else "libx264"
    assert probe(encode(tmp_path / f"case.{suffix}", range(50), codec=codec, sound=6)).duration == 2


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_pictures_stand_upright(degrees, mirrored, tmp_path):
    path = encode(tmp_path / "case.mp4", [5, 6], options={"crf": "5"}, orientation=(degrees, mirrored))
    expected = np.rot90(numbered_picture(5), degrees // 90)
    expected = expected[:, ::-1] if mirrored else expected
    assert np.abs(open_video(path).read([0])[0].astype(int) - expected).mean() < 6


@pytest.mark.parametrize(("suffix", "codec"), [("mp4", "libx264"), ("ts", "mpeg2video"), ("avi", "mpeg4")])
def test_leaving_frames_out_changes_no_pixel(suffix, codec, tmp_path):
    path = encode(tmp_path / f"case.{suffix}", codec=codec, options={"bf": "3", "g": "40"})
    with av.open(str(path)) as container:
        every_frame = np.stack([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
    video = open_video(path, 25 / 7, decoder="pyav")
    np.testing.assert_array_equal(video.read(range(len(video))), every_frame[::7])
