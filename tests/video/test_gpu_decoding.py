"""Selection, verification and fallback run on a fake NVDEC everywhere, and on real ones if there is a GPU."""

import json

import numpy as np
import pytest
import torch

from surgphase.errors import InputError
from surgphase.video import FrameCache, Preprocess, Source, fill_cache, open_frames, open_video
from surgphase.video.decoders import get_decoder, nvdec, selection, verification
from surgphase.video.stored_index import index_of
from surgphase.video.video import Video
from tests.support.devices import skip_unless_available
from tests.support.videos import (
    ODD_VIDEOS,
    encode,
    numbers_in,
    overwrite,
    packet_places,
    write_flat_video,
    x264,
)

EXPECTED = json.loads((ODD_VIDEOS / "expected.json").read_text(encoding="utf-8"))
VALID_VIDEOS = [name for name, numbers in EXPECTED.items() if numbers != "error"]
NVDEC_VIDEOS = {
    "h264_b.mp4",
    "h264_b.mkv",
    "h264_b.ts",
    "h264_frag.mp4",
    "bt709.mp4",
    "full.mp4",
    "rot90.mp4",
}
PLAIN = ODD_VIDEOS / "h264_b.mp4"


@pytest.fixture(params=["fake", "real"])
def any_nvdec(request, reset_selection):
    if request.param == "fake":
        request.getfixturevalue("fake_nvdec")
    else:
        skip_unless_available("nvdec", "cuda:0")


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("long") / "case.mp4", range(1000), size=(64, 80), options=x264())


def open_on_host(path, fps=1, decoder="auto"):
    return Video(Source((path,)), fps, decoder, "cuda:0", allow_device_output=False)


def read_all(video):
    return video.read(range(len(video)))


def get_warnings(caplog):
    return [record.message for record in caplog.records if record.levelname == "WARNING"]


@pytest.mark.parametrize("name", VALID_VIDEOS)
def test_auto_on_cuda_returns_pyavs_pixels_for_odd_videos(any_nvdec, name, caplog):
    video = open_on_host(ODD_VIDEOS / name)
    np.testing.assert_array_equal(read_all(video), read_all(open_video(ODD_VIDEOS / name)))
    if name in NVDEC_VIDEOS:
        assert (video.decoder, get_warnings(caplog)) == ("nvdec+pyav", [])
        assert "Decoding with nvdec on cuda:0." in caplog.messages
    elif video.decoder == "pyav":
        (warning,) = get_warnings(caplog)
        assert warning.startswith(f"{ODD_VIDEOS / name}: not decoded with nvdec on the GPU: it")


@pytest.mark.parametrize("name", VALID_VIDEOS)
@pytest.mark.parametrize("decoder", ["nvdec", "decord"])
def test_device_output_has_expected_frame_numbers_or_file_is_rejected(decoder, name):
    skip_unless_available(decoder, "cuda:0")
    path = ODD_VIDEOS / name
    if get_decoder(decoder).get_incompatibility(index_of(path)):
        with pytest.raises(InputError, match=f"{decoder} cannot decode this file correctly"):
            open_video(path, decoder=decoder, device="cuda")
        return
    frames = read_all(open_video(path, decoder=decoder, device="cuda"))
    assert frames.is_cuda
    assert np.abs(frames.cpu().numpy().astype(int) - read_all(open_video(path))).mean() < 3
    assert numbers_in(frames.rot90(-index_of(path).turns, (1, 2)).cpu()) == EXPECTED[name]


@pytest.mark.parametrize("decoder", ["nvdec", "decord"])
def test_device_output_is_preprocessed_on_the_gpu_by_concurrent_readers(decoder, long_video):
    skip_unless_available(decoder, "cuda:0")
    order = np.random.default_rng(0).permutation(200)
    frames = open_frames(long_video, 5, Preprocess(40), cache=None, decoder=decoder, device="cuda").read(
        order
    )
    assert frames.is_cuda
    assert numbers_in(frames.cpu()) == (5 * order).tolist()


@pytest.mark.parametrize(("tags", "expected"), [("bt709", (227, 65, 38)), ("smpte170m", (213, 50, 41))])
@pytest.mark.parametrize("decoder", ["nvdec", "decord"])
def test_device_output_follows_the_files_colour_matrix(decoder, tags, expected, tmp_path):
    skip_unless_available(decoder, "cuda:0")
    path = write_flat_video(tmp_path / "case.mp4", f"colormatrix={tags}", size=128)
    frames = open_video(path, decoder=decoder, device="cuda").read([0])
    assert frames.is_cuda
    assert frames[0, 16, 16].tolist() == pytest.approx(expected, abs=3)


def test_nvdec_decodes_hevc_with_closed_gops(any_nvdec, tmp_path, caplog):
    options = {"x265-params": "open-gop=0:keyint=30:log-level=none:pools=none", "preset": "ultrafast"}
    path = encode(tmp_path / "case.mp4", codec="libx265", size=(160, 160), options=options)
    assert numbers_in(read_all(open_on_host(path, 5, "nvdec"))) == list(range(0, 100, 5))
    assert get_warnings(caplog) == []


@pytest.mark.parametrize("workers", [1, 12])
def test_fill_cache_with_nvdec_stores_the_same_files_as_without(
    any_nvdec, long_video, tmp_path, workers, caplog
):
    contents = {}
    for device in ("cpu", "cuda:0"):
        cache = FrameCache(tmp_path / device[:3])
        fill_cache([long_video], 5, Preprocess(40), cache, device=device, workers=workers, progress=False)
        contents[device] = {
            f.relative_to(cache.folder): f.read_bytes() for f in cache.folder.rglob("*.frames")
        }
    assert len(contents["cpu"]) == 7
    assert contents["cuda:0"] == contents["cpu"]
    assert "Decoding with nvdec on cuda:0." in caplog.messages


def test_nvdec_skips_non_reference_frames(fake_nvdec):
    video = open_on_host(PLAIN, decoder="nvdec")
    fake_nvdec.packet_count = 0
    assert numbers_in(read_all(video)) == list(range(0, 300, 25))
    assert 12 <= fake_nvdec.packet_count < 200


def test_auto_uses_the_cpu_while_all_gpu_readers_are_busy(fake_nvdec, monkeypatch):
    monkeypatch.setitem(selection._GPU_SLOTS, "cuda:0", selection.threading.Semaphore(0))
    assert numbers_in(read_all(open_on_host(PLAIN))) == list(range(0, 300, 25))
    assert fake_nvdec.packet_count == 0


def test_verification_rejects_a_decoder_with_wrong_pixels(fake_nvdec, caplog):
    fake_nvdec.pixel_offset = 1
    video = open_on_host(PLAIN)
    np.testing.assert_array_equal(read_all(video), read_all(open_video(PLAIN)))
    assert video.decoder == "pyav"
    reason = "its frames at 0.0 s differ from the CPU decoder's"
    assert get_warnings(caplog) == [f"{PLAIN}: not decoded with nvdec on the GPU: {reason}."]
    with pytest.raises(InputError, match=f'{reason}. Set decoder="auto"'):
        open_on_host(PLAIN, decoder="nvdec")


def test_auto_falls_back_when_the_library_raises(fake_nvdec, caplog):
    fake_nvdec.CreateDecoder = lambda: None
    assert numbers_in(open_on_host(PLAIN).read([0, 1])) == [0, 25]
    (warning,) = get_warnings(caplog)
    assert "not decoded with nvdec on the GPU: decoding failed" in warning


def test_verification_with_tolerance_rejects_similar_frames_that_are_shifted():
    ramp = np.arange(100, 112, 2, dtype=np.uint8)[:, None, None, None] * np.ones((9, 9, 3), np.uint8)
    noise = np.random.default_rng(0).integers(0, 2, ramp.shape, np.uint8)
    assert verification._are_same_frames(ramp + noise, ramp, exact=False)
    assert not verification._are_same_frames(ramp[1:], ramp[:-1], exact=False)
    assert not verification._are_same_frames(ramp[:1] + 4, ramp[:1], exact=False)


def test_dropped_frame_after_verification_falls_back_without_a_shift(fake_nvdec, long_video, caplog):
    fake_nvdec.dropped_frames = {304}
    assert numbers_in(open_on_host(long_video, 25, "nvdec").read(range(300, 330))) == list(range(300, 330))
    (warning,) = get_warnings(caplog)
    assert "nvdec failed on a segment (it dropped a frame)" in warning


@pytest.mark.filterwarnings("ignore:.*cannot be decoded")
def test_damaged_file_raises_the_cpu_decoders_error(any_nvdec, tmp_path):
    path = encode(tmp_path / "case.mp4", range(300), size=(64, 80), options=x264())
    for position, size in packet_places(path)[30:90]:
        overwrite(path, position, bytes(size))
    with pytest.raises(InputError, match=r"case\.mp4: is damaged at 3\.0 s"):
        read_all(open_on_host(path, decoder="nvdec"))


def test_auto_on_cuda_logs_why_no_gpu_decoder_runs(reset_selection, monkeypatch, caplog):
    if torch.cuda.is_available() and not get_decoder("decord").get_unavailability("cuda:0"):
        pytest.skip("decord is built with NVDEC")
    monkeypatch.setattr(nvdec, "is_nvdec_installed", lambda: False)
    for path in (PLAIN, ODD_VIDEOS / "bt709.mp4"):
        assert numbers_in(open_video(path, device="cuda").read([2, 1])) == [50, 25]
    (warning,) = get_warnings(caplog)
    assert warning.startswith("Not decoding on cuda:0: decord is not")
    assert warning.endswith("PyNvVideoCodec is not installed (pip install 'surgphase[nvdec]').")
    assert caplog.messages[-1] == "Decoding with pyav on the CPU."


def test_open_video_raises_for_nvdec_without_a_cuda_device():
    with pytest.raises(InputError, match='decoder "nvdec" cannot be used: NVDEC needs a CUDA device'):
        open_video(PLAIN, decoder="nvdec")
