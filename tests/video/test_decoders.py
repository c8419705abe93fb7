import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
import pytest

from surgphase.errors import InputError
from surgphase.video import Preprocess, open_frames, open_video, probe, write_video
from surgphase.video.decoders import get_decoder
from surgphase.video.decoders.decord import reader as decord_reader
from surgphase.video.decoders.registry import ReaderOptions
from surgphase.video.stored_index import index_of
from surgphase.video.video import READER_POOL
from tests.support.videos import (
    ODD_VIDEOS,
    encode,
    numbered_picture,
    numbers_in,
    overwrite,
    packet_places,
    write_flat_video,
    x264,
)

needs_decord = pytest.mark.skipif(
    bool(get_decoder("decord").get_unavailability("cpu")), reason="decord is not installed"
)
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and forks")
PLAIN = ODD_VIDEOS / "h264_b.mp4"


@pytest.fixture
def decord_files(monkeypatch):
    """The size of each file that decord is given."""
    import decord

    sizes, real = [], decord.VideoReader

    def recording(file, *args, **kwargs):
        sizes.append(len(file.getvalue()))
        return real(file, *args, **kwargs)

    monkeypatch.setattr(decord, "VideoReader", recording)
    return sizes


@needs_decord
def test_decord_receives_only_the_packets_that_are_needed(decord_files):
    frames = open_frames(PLAIN, 1.0, Preprocess(40), cache=None, decoder="decord")
    assert numbers_in(frames.read([6, 5])) == [150, 125]
    assert len(decord_files) == 1
    assert decord_files[0] < PLAIN.stat().st_size / 4


@needs_decord
def test_long_reads_are_cut_into_batches(decord_files, monkeypatch):
    monkeypatch.setattr(decord_reader, "_BATCH_BYTES", 160 * 120 * 3 * 7)
    assert numbers_in(open_video(PLAIN, 5, "decord").read(range(28))) == list(range(0, 140, 5))
    assert len(decord_files) == 4


@needs_decord
def test_written_videos_are_fit_for_decord(tmp_path):
    write_video(tmp_path / "case.mp4", map(numbered_picture, range(60)), fps=2.5)
    video = open_video(tmp_path / "case.mp4", 2.5, "decord")
    assert (video.decoder, video.duration) == ("decord", 24)
    assert numbers_in(video.read(range(60))) == list(range(60))


@needs_decord
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "not H.264 in MP4") for name in ("h264_b.ts", "concat.ts", "mpeg2.mpg", "av1.mp4")),
        *((name, "not H.264 in MP4") for name in ("dx50_b.avi", "h264_b.avi")),
        ("h264_opengop.mp4", "groups of pictures are open"),
        ("editlist.mp4", "trimmed"),
        ("h264_frag.mp4", "fragmented"),
        ("vfr.mp4", "rate varies"),
        ("rot90.mp4", "rotated"),
    ],
)
def test_decord_is_refused_where_it_is_unsafe(name, cause):
    assert probe(ODD_VIDEOS / name).decoder == "pyav"
    with pytest.raises(InputError, match=f"{name}: decord cannot decode this file correctly.*{cause}"):
        open_video(ODD_VIDEOS / name, decoder="decord")


@needs_decord
def test_decord_is_refused_a_file_with_one_bad_slice_header(tmp_path):
    path = encode(tmp_path / "case.mp4", options=x264())
    overwrite(path, packet_places(path)[40][0] + 5, b"\x80\x01")
    with pytest.raises(InputError, match="it is damaged"):
        open_video(path, decoder="decord")


@needs_decord
def test_a_frame_that_decord_loses_is_an_error_and_not_a_shift(tmp_path):
    path = Path(shutil.copy(PLAIN, tmp_path))
    # One bit of the frame's counter: the header still parses, but the decoder drops frames.
    position = packet_places(path)[65][0] + 6
    overwrite(path, position, bytes([path.read_bytes()[position] ^ 16]))
    with pytest.raises(InputError, match=r'may be damaged.*decoder="pyav"'):
        open_video(path, decoder="decord").read(range(12))
    assert numbers_in(open_video(path, decoder="pyav").read(range(5, 12))) == list(range(125, 300, 25))


@needs_decord
@pytest.mark.parametrize("colours", [{}, {"colormatrix": "bt709"}, {"colormatrix": "smpte170m"}])
@pytest.mark.parametrize("size", [(48, 80), (50, 854), (720, 1280)])
def test_decoders_agree_on_colours(size, colours, tmp_path):
    path = encode(tmp_path / "case.mp4", range(5), size=size, options=x264(**colours))
    ours, theirs = (open_video(path, 25, decoder).read([0, 3]).astype(int) for decoder in ("pyav", "decord"))
    assert np.abs(ours - theirs).max() <= 3


@pytest.mark.parametrize(
    ("tags", "rgb"),
    [
        ("colormatrix=smpte170m", (213, 50, 41)),
        ("colormatrix=bt709", (227, 65, 38)),
        ("colormatrix=smpte170m:fullrange=on", (201, 58, 50)),
    ],
)
def test_colours_follow_the_files_matrix_and_range(tags, rgb, tmp_path):
    """Y, Cb, Cr = 100, 100, 200, converted by hand with the BT.601 and BT.709 equations."""
    write_flat_video(tmp_path / "case.mp4", tags)
    assert open_video(tmp_path / "case.mp4").read([0])[0, 16, 16] == pytest.approx(rgb, abs=3)


@needs_decord
def test_decords_torch_bridge_changes_nothing():
    import decord

    with decord.bridge.use_torch():
        pictures = open_video(PLAIN, decoder="decord").read([1])
    assert isinstance(pictures, np.ndarray)
    assert numbers_in(pictures) == [25]


@needs_decord
@needs_linux
def test_memory_stays_level_while_a_reader_waits(tmp_path):
    def resident_megabytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

    with av.open(str(tmp_path / "case.mp4"), "w") as container:
        stream = container.add_stream("libx264", 25, {"preset": "ultrafast"}, width=640, height=480)
        frame = av.VideoFrame.from_ndarray(np.zeros((720, 640), np.uint8), format="yuv420p")
        for frame.pts in range(250):
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    pictures = decord_reader.DecordReader(index_of(tmp_path / "case.mp4"), ReaderOptions()).read(
        np.arange(250)
    )
    next(pictures)
    before = resident_megabytes()
    time.sleep(0.4)
    assert resident_megabytes() - before < 20


def test_everything_works_without_decord_and_nothing_loads_torch(tmp_path):
    script = f"""
import sys
sys.modules["decord"] = None
from surgphase.video import *
assert "av" not in sys.modules
video = open_video({str(PLAIN)!r})
fill_cache([{str(PLAIN)!r}], 1.0, Preprocess(32), FrameCache({str(tmp_path)!r}), progress=False)
print(video.decoder, video.read([1]).shape, "torch" in sys.modules)
open_video({str(PLAIN)!r}, decoder="decord")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=60)
    assert result.stdout == "pyav (1, 120, 160, 3) False\n"
    assert "decord is not installed" in result.stderr


def test_an_unknown_decoder_is_named():
    with pytest.raises(InputError, match=r'unknown decoder "opencv".*decord, nvdec, pyav'):
        open_video(PLAIN, decoder="opencv")


@needs_linux
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("decoder", [pytest.param("decord", marks=needs_decord), "pyav"])
def test_a_video_in_use_survives_a_fork(decoder):
    video = open_video(PLAIN, decoder=decoder)
    video.read([1])
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(numbers_in(video.read([7, 2]))), daemon=True)
    child.start()
    assert results.get(timeout=30) == [175, 50]
    child.join()
    assert numbers_in(video.read([3])) == [75]


@pytest.mark.parametrize("name", ["h264_b.mp4", "h264_b.avi"])
def test_a_video_can_be_pickled_and_shared_between_threads(name):
    video = pickle.loads(pickle.dumps(open_video(ODD_VIDEOS / name)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda k: numbers_in(video.read([k]))[0], range(12))) == list(range(0, 300, 25))


@needs_linux
def test_many_open_videos_keep_few_files_open():
    def open_files():
        return len(list(Path("/proc/self/fd").iterdir()))

    before = open_files()
    videos = [open_video(PLAIN, decoder="pyav") for _ in range(READER_POOL.max_size + 20)]
    assert all(numbers_in(video.read([0])) == [0] for video in videos)
    assert open_files() <= before + READER_POOL.max_size
    videos.clear()
    assert open_files() <= before


@needs_decord
def test_decord_without_nvdec_falls_back_to_the_cpu_with_a_warning(reset_selection, caplog):
    if not get_decoder("decord").get_unavailability("cuda:0"):
        pytest.skip("decord is built with NVDEC")
    assert numbers_in(open_video(PLAIN, decoder="decord", device="cuda").read([2, 1])) == [50, 25]
    assert caplog.messages == [
        "Not decoding on cuda:0: decord is not built with NVDEC.",
        "Decoding with decord on the CPU.",
    ]
