import os
import socket
import struct
import warnings

import pytest

from surgphase.errors import InputError
from surgphase.video import open_video, probe
from tests.support.videos import encode, numbers_in, overwrite, packet_places, x264


@pytest.mark.parametrize(
    ("suffix", "codec", "muxer"),
    [
        ("mov", "libx264", {"movflags": "faststart"}),
        ("webm", "libvpx", None),
        ("flv", "libx264", None),
        ("wmv", "wmv2", None),
        ("avi", "mjpeg", None),
    ],
)
def test_a_file_cut_short_is_refused(suffix, codec, muxer, tmp_path):
    path = encode(tmp_path / f"case.{suffix}", range(200), codec=codec, muxer=muxer, options={"g": "25"})
    os.truncate(path, packet_places(path)[110][0])
    with pytest.raises(InputError, match=r"cut short: it ends at [2-4]\.\d s of a declared 8\.\d s"):
        probe(path)


@pytest.mark.parametrize("packet", [33, 35, 36])
@pytest.mark.parametrize(
    ("suffix", "codec"), [("mp4", "libx264"), ("mkv", "libx264"), ("avi", "libx264"), ("avi", "mpeg4")]
)
def test_a_ruined_frame_shifts_no_other(suffix, codec, packet, tmp_path):
    options = x264() if codec == "libx264" else {"bf": "2", "g": "30"}
    path = encode(tmp_path / f"case.{suffix}", codec=codec, options=options)
    position, size = packet_places(path)[packet]
    # In Matroska the position is that of the block's four-byte header.
    overwrite(path, position + 4 * (suffix == "mkv"), b"\xff" * size)
    video = open_video(path, 25)
    with pytest.warns(UserWarning, match="cannot be decoded; the one before stands in"):
        numbers = numbers_in(video.read(range(len(video))))
    assert video.decoder == "pyav"
    assert numbers[:30] + numbers[60:] == [*range(30), *range(60, 100)]


def test_a_long_ruined_stretch_is_an_error_and_the_rest_stays_readable(tmp_path):
    path = encode(tmp_path / "case.mp4", range(150), options=x264())
    for position, size in packet_places(path)[30:90]:
        overwrite(path, position, bytes(size))
    video = open_video(path)
    assert numbers_in(video.read([0, 4, 5])) == [0, 100, 125]
    with pytest.raises(InputError, match=r"case\.mp4: is damaged at 3\.0 s"):
        video.read([3])


@pytest.mark.parametrize("suffix", ["ts", "mkv"])
def test_lost_bytes_shift_no_later_frame(suffix, tmp_path):
    muxer = {"cluster_time_limit": "500"} if suffix == "mkv" else None
    path = encode(tmp_path / f"case.{suffix}", range(150), options=x264(), muxer=muxer)
    places = packet_places(path)
    overwrite(path, places[40][0], bytes(places[50][0] - places[40][0]))
    with warnings.catch_warnings(action="ignore"):
        assert numbers_in(open_video(path).read([0, 1, 3, 4, 5])) == [0, 25, 75, 100, 125]


@pytest.mark.parametrize("field", [9, 14], ids=["display time", "decoding time"])
def test_one_ruined_timestamp_shifts_no_later_frame(field, tmp_path):
    path = encode(tmp_path / "case.ts", range(150), options=x264())
    data = path.read_bytes()
    header = data.index(b"\0\0\1\xe0", packet_places(path)[35][0])
    overwrite(path, header + field + 1, b"\x40")
    video = open_video(path)
    assert numbers_in(video.read(range(len(video)))) == [0, 25, 50, 75, 100, 125]


def test_a_broken_fragment_does_not_pass_for_the_end(tmp_path):
    path = encode(
        tmp_path / "case.mp4", range(300), options=x264(), muxer={"movflags": "empty_moov+frag_keyframe"}
    )
    overwrite(path, path.read_bytes().index(b"moof", packet_places(path)[40][0]) - 4, bytes(200))
    with pytest.raises(InputError, match=r"cut short: it ends at 2\.4 s"):
        probe(path)


def test_an_avi_of_unknown_length_is_not_cut_short(tmp_path):
    path = encode(tmp_path / "case.avi", codec="mpeg4")
    overwrite(path, path.read_bytes().index(b"strh") + 40, struct.pack("<I", 2**30))
    assert probe(path).duration == 4


def test_an_avi_that_lost_packets_is_refused(tmp_path):
    path = encode(tmp_path / "case.avi", codec="mpeg4")
    places = packet_places(path)
    overwrite(path, places[40][0], bytes(places[43][0] - places[40][0]))
    with pytest.raises(InputError, match=r"damaged near 1\.[56] s"):
        probe(path, allow_truncated=True)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "case.mp4")
    with pytest.raises(InputError, match="is a pipe"):
        open_video(tmp_path / "case.mp4")


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\n{url}/a.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:4\n#EXTINF:4,\nother.ts\n",
        "ffconcat version 1.0\nfile other.ts\n",
    ],
)
@pytest.mark.parametrize("name", ["case.mp4", "case.m3u8"])
def test_a_playlist_leads_nowhere(name, text, tmp_path):
    encode(tmp_path / "other.ts", range(5))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        (tmp_path / name).write_text(text.format(url=url))
        with pytest.raises(InputError, match="cannot be read as a video"):
            open_video(tmp_path / name)
        with pytest.raises(InputError, match="Give the path of a video"):
            open_video(f"{url}/case.mp4")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no colons in names")
def test_a_name_is_never_taken_for_a_protocol_or_pattern(tmp_path, monkeypatch):
    encode(tmp_path / "plain.mp4", range(30)).rename(tmp_path / "concat:10%d?.mp4")
    monkeypatch.chdir(tmp_path)
    assert numbers_in(open_video("concat:10%d?.mp4").read([1])) == [25]


def test_a_picture_past_the_limit_is_refused_from_the_header(tmp_path):
    path = encode(tmp_path / "case.avi", range(2), codec="wmv2")
    path.write_bytes(path.read_bytes().replace(struct.pack("<ii", 80, 48), struct.pack("<ii", 9000, 9000)))
    with pytest.raises(InputError, match="9000×9000 are past the limit"):
        probe(path)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_duration_past_the_limit_is_refused_from_the_header(suffix, tmp_path, monkeypatch):
    path = encode(tmp_path / f"case.{suffix}", range(0, 26 * 3600, 600), rate=1, options={"bf": "0"})
    monkeypatch.delattr("surgphase.video.index.scan_packets")
    with pytest.raises(InputError, match=r"lasts 25\.8 hours, past the limit of 24"):
        probe(path)
