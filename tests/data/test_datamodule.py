import pytest
import torch
from PIL import Image

from surgphase import InputError, open_video
from surgphase.data import Batch, PhaseDataModule
from surgphase.data.batch import EpochFrames
from surgphase.tasks import EndoN2N, FramePhase, Progress
from tests.support.surgeries import (
    COLOURS,
    TINY_TASK,
    quiet_trainer,
    split,
    write_operation,
    write_operations,
)


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_operations(tmp_path_factory.mktemp("data"), 4)
    write_operation(root, "unlabelled", "aabbcc", labelled=False)
    return root


@pytest.fixture
def seen(monkeypatch):
    """Each chunk that a fit reads, with its frames."""
    seen, iter_blocks, create_batch = [], EpochFrames.iter_blocks, Batch.__init__
    chunk_of_group = {}

    def record_groups(batch, *arguments):
        create_batch(batch, *arguments)
        chunk_of_group.update(zip(map(id, batch.groups), batch, strict=True))

    def record_frames(frames, group):
        for block in iter_blocks(frames, group):
            seen.append((chunk_of_group[id(group)], block.permute(0, 3, 1, 2)))
            yield block

    monkeypatch.setattr(Batch, "__init__", record_groups)
    monkeypatch.setattr(EpochFrames, "iter_blocks", record_frames)
    return seen


def names(seen):
    return [recording.name for chunk, _ in seen for recording in chunk.recordings]


def assert_frames_match_labels(seen, count):
    colours = torch.tensor([COLOURS[phase] for phase in "abc"]).float()
    shown = torch.cat([torch.cdist(frames.float().mean((2, 3)), colours).argmin(1) for _, frames in seen])
    assert len(shown) == count
    assert shown.tolist() == torch.cat([chunk.targets["phase"] for chunk, _ in seen]).tolist()


@pytest.mark.parametrize("cache", [True, False])
@pytest.mark.parametrize(
    "task", [FramePhase(**TINY_TASK, batch_size=7), EndoN2N(**TINY_TASK, chunk_length=4)]
)
def test_every_frame_comes_with_its_own_label(root, seen, task, cache):
    quiet_trainer().fit(task, PhaseDataModule(root, split=split(["case0", "case1"], ["case2"]), cache=cache))
    assert_frames_match_labels(seen, 8 + 10 + 12)


def test_frame_folders_with_per_frame_tables(root, tmp_path, seen):
    (tmp_path / "frames" / "op").mkdir(parents=True)
    for k, picture in enumerate(open_video(root / "case0.mp4").read(range(8))):
        Image.fromarray(picture).save(tmp_path / "frames" / "op" / f"{100 * k}.jpg")
    rows = "".join(f"{100 * k}.jpg,{phase}\n" for k, phase in enumerate("00111222"))
    (tmp_path / "op.csv").write_text("Frame,Phase\n" + rows)
    quiet_trainer().fit(EndoN2N(**TINY_TASK), PhaseDataModule(tmp_path, fps=0.25, source_fps=25))
    assert_frames_match_labels(seen, 8)


def test_uncached_fit_with_decord_stores_no_frame(root, tmp_path, monkeypatch):
    decord = pytest.importorskip("decord")
    decoded, get_batch = [], decord.VideoReader.get_batch

    def counting(reader, indices):
        decoded.extend(indices)
        return get_batch(reader, indices)

    monkeypatch.setattr(decord.VideoReader, "get_batch", counting)
    monkeypatch.setenv("SURGPHASE_CACHE", str(tmp_path))
    quiet_trainer().fit(
        EndoN2N(**TINY_TASK), PhaseDataModule(root, split=split(["case0"]), cache=False, decoder="decord")
    )
    assert len(decoded) == 8
    assert not list(tmp_path.rglob("*.frames"))


def test_augmentation_follows_seed_epoch_video_and_sample_alone(root, seen):
    def draws(seed, train, chunk_length):
        seen.clear()
        data = PhaseDataModule(root, split=split(train), seed=seed)
        quiet_trainer(max_epochs=2).fit(EndoN2N(**TINY_TASK, chunk_length=chunk_length), data)
        return torch.cat([chunk.draws for chunk, _ in seen if chunk.recordings[0].name == "case1"])

    first = draws(0, ["case1"], 3)
    assert torch.equal(first, draws(0, ["case0", "case1"], 7))
    assert not torch.equal(first, draws(1, ["case1"], 3))
    assert not torch.equal(*first.chunk(2))


def test_the_order_changes_with_the_epoch(root, seen):
    data = PhaseDataModule(root, split=split([f"case{index}" for index in range(4)]), seed=0)
    quiet_trainer(max_epochs=3).fit(EndoN2N(**TINY_TASK), data)
    orders = {tuple(names(seen)[start : start + 4]) for start in (0, 4, 8)}
    assert len(orders) > 1 and all(len(set(order)) == 4 for order in orders)


@pytest.mark.parametrize(("task", "extra"), [(FramePhase, set()), (Progress, {"unlabelled"})])
def test_held_out_videos_never_train_and_unlabelled_ones_only_pretrain(root, seen, task, extra):
    data = PhaseDataModule(root)
    quiet_trainer(limit_val_batches=0).fit(task(**TINY_TASK), data)
    held_out = {recording.name for recording in data.split.val + data.split.test}
    assert len(held_out) == 2
    assert set(names(seen)) == {f"case{index}" for index in range(4)} - held_out | extra


def test_a_share_of_the_training_videos(root, seen):
    data = PhaseDataModule(root, split=split([f"case{index}" for index in range(4)]), train_share=0.75)
    quiet_trainer().fit(EndoN2N(**TINY_TASK), data)
    assert len(names(seen)) == 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"split": split(["case0"], ["case0"])}, "case0"),
        ({"split": split(["case0"], ["unlabelled"])}, "unlabelled is in split.val but has no label file"),
        ({"split": split(["unlabelled"])}, "the train set has no usable recording"),
        ({"phases": ["a", "b"]}, r'case0\.csv line 4: unknown phase "c"'),
        ({"fps": 0}, "fps is 0"),
    ],
)
def test_unusable_settings(root, settings, message):
    with pytest.raises(InputError, match=message):
        quiet_trainer().fit(EndoN2N(**TINY_TASK), PhaseDataModule(root, **settings))
