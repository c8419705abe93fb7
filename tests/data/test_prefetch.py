import threading
import time
from contextlib import closing

import numpy as np
import pytest
import torch

from surgphase import InputError
from surgphase.data import PhaseDataModule
from surgphase.data.prefetch import FrameRead, Prefetcher, PrefetchOptions
from surgphase.tasks import EndoN2N, FramePhase
from tests.support.devices import needs_cuda
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operations
from tests.support.threads import get_worker_threads, wait_until
from tests.support.videos import write_damaged_video

DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]


class CountingFrames:
    """Sample k is a frame filled with k. Each sample is a segment, and earlier ones take longer."""

    min_job_size = 1

    def __init__(self, failing_index=None):
        self.read_indices, self.failing_index = [], failing_index

    def split_indices(self, indices):
        return list(np.arange(len(indices))[:, None])

    def read_segment(self, indices):
        self.read_indices += indices.tolist()
        if self.failing_index in indices:
            raise InputError(f"sample {self.failing_index} is corrupt")
        time.sleep(0.002 * (3 - indices[0] % 4))
        return np.broadcast_to(indices.astype(np.uint8)[:, None, None, None], (len(indices), 2, 2, 3)).copy()


def create_blocks(frames, count):
    return [[FrameRead(frames, np.arange(4) + 4 * index, np.arange(4))] for index in range(count)]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("num_workers", [1, 5])
def test_prefetcher_yields_blocks_in_order_on_the_device(num_workers, device):
    with closing(Prefetcher(device, PrefetchOptions(num_workers))) as prefetcher:
        blocks = list(prefetcher.start(create_blocks(CountingFrames(), 10)))
    assert {block.device.type for block in blocks} == {device}
    assert torch.cat(blocks)[:, 1, 1, 2].tolist() == list(range(40))
    assert get_worker_threads() == []


def test_prefetcher_reads_exactly_prefetch_factor_blocks_ahead():
    frames = CountingFrames()
    with closing(Prefetcher("cpu", PrefetchOptions(num_workers=4, prefetch_factor=2))) as prefetcher:
        queue = prefetcher.start(create_blocks(frames, 10))
        for expected_count in (8, 12):
            wait_until(lambda count=expected_count: len(frames.read_indices) >= count)
            time.sleep(0.05)
            assert sorted(frames.read_indices) == list(range(expected_count))
            next(queue)


def test_prefetcher_raises_in_block_order_and_stops_reading():
    frames = CountingFrames(failing_index=9)
    with closing(Prefetcher("cpu", PrefetchOptions(num_workers=2))) as prefetcher:
        queue = prefetcher.start(create_blocks(frames, 50))
        assert [next(queue)[0, 0, 0, 0] for _ in range(2)] == [0, 4]
        with pytest.raises(InputError, match="sample 9 is corrupt"):
            next(queue)
        with pytest.raises(RuntimeError, match="queue is closed"):
            next(queue)
    assert max(frames.read_indices) < 20


def test_prefetcher_raises_an_error_from_opening_a_file():
    def iter_blocks():
        yield from create_blocks(CountingFrames(), 1)
        raise InputError("case.mp4: is cut short")

    with closing(Prefetcher()) as prefetcher:
        queue = prefetcher.start(iter_blocks())
        assert len(next(queue)) == 4
        with pytest.raises(InputError, match="cut short"):
            next(queue)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_operations(tmp_path_factory.mktemp("data"), 3)


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize(
    ("task", "settings"), [(FramePhase, {"batch_size": 7}), (EndoN2N, {"chunk_length": 4, "frames_held": 2})]
)
def test_fit_gives_identical_weights_for_any_worker_count(root, task, settings, cache):
    weights = []
    for num_workers, prefetch_factor in [(1, 1), (6, 4)]:
        torch.manual_seed(0)
        options = {"cache": cache, "num_workers": num_workers, "prefetch_factor": prefetch_factor}
        data = PhaseDataModule(root, split=split(["case0", "case1", "case2"]), seed=0, **options)
        quiet_trainer(max_epochs=2).fit(model := task(**TINY_TASK, **settings), data)
        weights.append(model.state_dict())
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_loader_reads_the_next_videos_before_they_are_requested(root, monkeypatch):
    data = PhaseDataModule(root, split=split(["case0", "case1", "case2"]), cache=False)
    quiet_trainer().fit(EndoN2N(**TINY_TASK), data)
    loader, opened = data.train_dataloader(), threading.Semaphore(0)
    get_block = loader.dataset.get_block
    monkeypatch.setattr(loader.dataset, "get_block", lambda picks: (opened.release(), get_block(picks))[1])
    with closing(iter(loader)) as batches:
        batch = next(batches)
        next(batch.frames.iter_blocks(batch.groups[0]))
        assert all(opened.acquire(timeout=10) for _ in range(3))


@pytest.mark.filterwarnings("ignore:.*cannot be decoded")
@pytest.mark.parametrize("cache", [True, False])
def test_fit_on_a_damaged_video_raises_once_and_leaves_no_worker(tmp_path, cache):
    write_damaged_video(tmp_path / "damaged.mp4")
    (tmp_path / "damaged.csv").write_text("start,end,label\n0,20,a\n20,40,b\n")
    data = PhaseDataModule(tmp_path, split=split(["damaged"]), cache=cache, num_workers=3)
    with pytest.raises(InputError, match=r"damaged\.mp4: is damaged at 1[34]\.0 s.*Copy it again"):
        quiet_trainer().fit(EndoN2N(**TINY_TASK, chunk_length=8), data)
    assert get_worker_threads() == []


@pytest.mark.parametrize("setting", ["num_workers", "prefetch_factor"])
def test_datamodule_rejects_a_count_below_one(root, setting):
    with pytest.raises(InputError, match=f"{setting} must be at least 1, got 0"):
        PhaseDataModule(root, **{setting: 0})
