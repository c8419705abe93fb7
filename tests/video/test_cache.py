import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from surgphase.errors import InputError
from surgphase.video import FrameCache, Preprocess, Source, cache, fill_cache, open_frames
from tests.support.videos import ODD_VIDEOS, encode, numbers_in, overwrite, write_frame_folder

PLAIN = ODD_VIDEOS / "h264_b.mp4"
SMALL = Preprocess(40)


@pytest.fixture
def store(tmp_path):
    return FrameCache(tmp_path / "cache")


def blocks(store):
    return sorted(store.folder.rglob("*.frames"))


def read_all(source, store, fps=25, preprocess=SMALL):
    frames = open_frames(source, fps, preprocess, cache=store)
    return frames.read(range(len(frames)))


def test_the_first_read_equals_later_ones_which_decode_no_video(store, monkeypatch):
    order = np.random.default_rng(0).integers(0, 300, 50)
    frames = open_frames(PLAIN, 25, SMALL, cache=store)
    first = frames.read(order)
    monkeypatch.delattr(cache.CacheEntry, "fill")
    np.testing.assert_array_equal(frames.read(order), first)
    assert numbers_in(first) == order.tolist()
    assert first.flags.writeable
    assert first.flags.c_contiguous


def test_stored_frames_are_close_to_decoded_ones(store):
    stored, decoded = (read_all(PLAIN, where, 1, Preprocess(224)) for where in (store, None))
    assert np.abs(stored.astype(int) - decoded).mean() < 2


def test_a_read_stores_only_the_blocks_it_touches(store):
    assert numbers_in(open_frames(PLAIN, 25, SMALL, cache=store).read([299, 40])) == [299, 40]
    assert [block.stem for block in blocks(store)] == ["000001", "000009"]


def test_sampling_faster_than_the_source_repeats_frames(store, tmp_path):
    source = Source((write_frame_folder(tmp_path / "case", range(3)),), source_fps=0.5)
    assert numbers_in(read_all(source, store)) == [0] * 50 + [1] * 50 + [2] * 50


def test_each_setting_has_its_own_entry_and_a_copy_shares_one(store, tmp_path):
    read_all(PLAIN, store, 1)
    read_all(shutil.copy(PLAIN, tmp_path), store, 1.0)
    assert len(blocks(store)) == 1
    read_all(PLAIN, store, 2)
    read_all(PLAIN, store, 1, Preprocess(41))
    read_all(PLAIN, store, 1, Preprocess(40, crop_margin=False))
    assert numbers_in(read_all(Source((PLAIN,), span=(10, None)), store, 1)) == [250, 275]
    assert len(blocks(store)) == 5


def test_a_replaced_video_is_never_served_stale(store, tmp_path):
    path = tmp_path / "case.avi"
    for first in (0, 100):
        encode(path, range(first, first + 3), codec="mjpeg", offset=-first)
        os.truncate(path, 20_000)
        os.utime(path, (1, 1))
        assert numbers_in(read_all(path, store)) == [first, first + 1, first + 2]


def test_a_replaced_picture_is_never_served_stale(store, tmp_path):
    source = Source((write_frame_folder(tmp_path / "case", range(40), "{}.bmp"),), source_fps=25)
    read_all(source, store)
    overwrite(source.parts[0] / "1.bmp", 0, (source.parts[0] / "9.bmp").read_bytes())
    assert numbers_in(read_all(source, store))[:3] == [0, 9, 2]


def test_a_video_replaced_while_in_use_is_an_error(store, tmp_path):
    frames = open_frames(encode(tmp_path / "case.mp4", range(50)), 1, SMALL, cache=store)
    encode(tmp_path / "case.mp4", range(100, 150))
    with pytest.raises(InputError, match="changed while in use"):
        frames.read([0])


@pytest.mark.parametrize(
    "damage",
    [
        lambda block, other: block.unlink(),
        lambda block, other: os.truncate(block, 0),
        lambda block, other: os.truncate(block, block.stat().st_size - 9),
        lambda block, other: overwrite(block, 0, bytes(100)),
        lambda block, other: overwrite(block, 0, b"\xff" * 100),
        lambda block, other: overwrite(block, block.stat().st_size - 50, b"rot"),
        lambda block, other: shutil.copy(other, block),
    ],
)
def test_a_damaged_block_is_rebuilt(damage, store):
    before = read_all(PLAIN, store, 5)
    first, second = blocks(store)
    sound = first.read_bytes()
    damage(first, second)
    np.testing.assert_array_equal(read_all(PLAIN, store, 5), before)
    assert first.read_bytes() == sound


@pytest.mark.skipif(os.name == "nt", reason="checks POSIX permissions")
def test_the_cache_is_private_and_names_no_one(store, tmp_path):
    read_all(shutil.copy(PLAIN, tmp_path / "Jane Doe.mp4"), store, 1)
    for path in [store.folder, *store.folder.rglob("*")]:
        assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600)
        assert "Jane" not in path.name
    assert b"Jane" not in blocks(store)[0].read_bytes()


def test_a_cache_that_cannot_be_written_says_so(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="taken: cannot write the frame cache"):
        fill_cache([PLAIN], 1, SMALL, FrameCache(tmp_path / "taken"), progress=False)


def test_filling_resumes_within_a_video_and_is_silent_when_full(store, monkeypatch, capsys):
    written, real = [], cache.write_private

    def write_until_interrupted(path, data):
        written.append(path)
        if len(written) == 4:
            raise KeyboardInterrupt
        real(path, data)

    monkeypatch.setattr(cache, "write_private", write_until_interrupted)
    with pytest.raises(KeyboardInterrupt):
        fill_cache([PLAIN], 25, SMALL, store, workers=1)
    assert len(blocks(store)) == 3
    fill_cache([PLAIN, PLAIN], 25, SMALL, store)
    assert "204/204" in capsys.readouterr().err
    fill_cache([PLAIN], 25, SMALL, store)
    assert capsys.readouterr().err == ""
    assert numbers_in(read_all(PLAIN, store)) == list(range(300))
    assert len(written) == 11


def test_one_video_is_shared_among_all_workers(store, monkeypatch):
    all_busy, real = threading.Barrier(3, timeout=30), cache.CacheEntry.fill
    workers = set()

    def fill_together(*args, **kwargs):
        if threading.get_ident() not in workers:
            workers.add(threading.get_ident())
            all_busy.wait()
        return real(*args, **kwargs)

    monkeypatch.setattr(cache.CacheEntry, "fill", fill_together)
    fill_cache([ODD_VIDEOS / "dx50_b.avi"], 25, SMALL, store, workers=3, progress=False)
    assert (len(workers), len(blocks(store))) == (3, 10)
    assert numbers_in(read_all(ODD_VIDEOS / "dx50_b.avi", store)) == list(range(300))


def test_processes_without_a_main_guard_fill_one_cache_at_once(store, tmp_path):
    (tmp_path / "fill.py").write_text(
        "import sys\nfrom surgphase.video import *\n"
        "fill_cache([sys.argv[1]], 25, Preprocess(40), FrameCache(sys.argv[2]), progress=False)"
    )
    processes = [subprocess.Popen([sys.executable, tmp_path / "fill.py", PLAIN, store.folder]) for _ in "ab"]
    assert [process.wait(60) for process in processes] == [0, 0]
    assert len([path for path in store.folder.rglob("*") if path.is_file()]) == 10
    assert numbers_in(read_all(PLAIN, store)) == list(range(300))
