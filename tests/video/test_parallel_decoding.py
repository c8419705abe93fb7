import threading

import numpy as np
import pytest

from surgphase.video import open_video, video, workers
from surgphase.video.decoders import Decoder, get_decoder, list_decoders, register_decoder, registry
from surgphase.video.decoders.pyav import PyAVReader
from tests.support.videos import ODD_VIDEOS, encode, numbers_in, overwrite, packet_places, x264


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("long") / "case.mp4", range(1000), options=x264(keyint=250))


def test_split_indices_splits_at_keyframes(long_video):
    indices = np.arange(40)[::-1]
    segments = open_video(long_video).split_indices(indices)
    assert [sorted(indices[rows]) for rows in segments] == np.arange(40).reshape(4, 10).tolist()


def test_read_decodes_one_file_on_all_workers_at_once(long_video, monkeypatch):
    all_busy, read = threading.Barrier(4, timeout=30), PyAVReader.read
    monkeypatch.setattr(workers, "get_core_count", lambda: 4)
    monkeypatch.setattr(PyAVReader, "read", lambda *arguments: (all_busy.wait(), read(*arguments))[1])
    order = np.random.default_rng(0).integers(0, 40, 90)
    assert numbers_in(open_video(long_video).read(order)) == (25 * order).tolist()


@pytest.mark.parametrize(
    ("suffix", "codec", "options"),
    [
        ("mp4", "libx264", x264(**{"open-gop": 1})),
        ("ts", "libx264", x264(**{"intra-refresh": 1, "bframes": 0})),
        ("avi", "libx264", x264()),
        ("avi", "mpeg4", {"bf": "2", "g": "30"}),
    ],
)
def test_read_returns_every_frame_across_segment_boundaries(suffix, codec, options, tmp_path, monkeypatch):
    for name in ("_SEGMENT_FRAME_COUNT", "_UNTIMED_SEGMENT_FRAME_COUNT"):
        monkeypatch.setattr(f"surgphase.video.keyframes.{name}", 1)
    opened = open_video(encode(tmp_path / f"case.{suffix}", range(240), codec=codec, options=options), 25)
    assert len(opened.split_indices(np.arange(240))) >= 4
    assert numbers_in(opened.read(range(240))) == list(range(240))


def test_register_decoder_makes_a_backend_selectable(long_video, monkeypatch):
    class ConstantReader:
        def __init__(self, index, options):
            self.shape = (index.height, index.width, 3)

        def read(self, frames):
            yield np.full((len(frames), *self.shape), 7, np.uint8)

        def close(self):
            pass

    monkeypatch.setattr(registry, "_DECODERS", {"pyav": get_decoder("pyav")})
    register_decoder("constant", Decoder(ConstantReader, lambda device: None, lambda index: None))
    opened = open_video(long_video, decoder="constant")
    assert (list_decoders(), opened.decoder) == (["constant", "pyav"], "constant")
    assert (opened.read([0, 39]) == 7).all()
    video.READER_POOL.clear()


def test_damaged_frames_do_not_depend_on_the_worker_count(tmp_path, monkeypatch):
    monkeypatch.setattr("surgphase.video.keyframes._UNTIMED_SEGMENT_FRAME_COUNT", 1)
    path = encode(tmp_path / "case.avi", range(600), codec="mpeg4", size=(96, 160), options={"g": "50"})
    for position, size in packet_places(path)[50::50]:
        overwrite(path, position + size // 2, bytes(8))
    opened, indices = open_video(path, 5), np.arange(120)
    segments = opened.split_indices(indices)
    forward, backward = (
        [opened.read_segment(rows, np.copy) for rows in segments[::step]] for step in (1, -1)
    )
    np.testing.assert_array_equal(np.concatenate(forward), np.concatenate(backward[::-1]))


@pytest.mark.parametrize("name", ["rot90.mp4", "w854.mp4"])
def test_read_of_one_frame_is_contiguous(name):
    opened = open_video(ODD_VIDEOS / name)
    assert opened.read([1]).flags.c_contiguous
    np.testing.assert_array_equal(opened[1].permute(1, 2, 0), opened.read([0, 1])[1])
