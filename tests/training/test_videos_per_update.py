import pytest
import torch
from lightning.pytorch import Callback
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.nn import functional as F

from surgphase import InputError
from surgphase.data import PhaseDataModule
from surgphase.tasks import EndoLSTM, EndoN2N
from tests.support.autograd import (
    PLAIN_SGD,
    assert_gradient,
    endon2n_loss,
    fit_in_float64,
    frames_of,
    phases_of,
)
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operation

VIDEOS = {"first": "aaaabbbbbcc", "second": "....aab.....cc.....", "third": "abc", "long": "abc" * 180}
SHORT = ["first", "second", "third"]
SMALL = TINY_TASK | PLAIN_SGD | {"temporal_args": {"hidden": 6}}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    for name, letters in VIDEOS.items():
        write_operation(root, name, letters)
    return root


def compute_mean_loss(network, root, names, chunk_length):
    losses = [
        endon2n_loss(network, frames_of(root / f"{n}.mp4"), phases_of(VIDEOS[n]), chunk_length) for n in names
    ]
    return sum(losses) / len(losses)


@pytest.mark.parametrize(
    ("task", "settings", "names", "chunk_length"),
    [
        (EndoN2N, {"chunk_length": 4}, SHORT, 4),
        (EndoN2N, {"chunk_length": 4, "frames_held": 3}, SHORT, 4),
        (EndoN2N, {"gradient": "exact", "frames_held": 5}, SHORT, 999),
        (EndoN2N, {"gradient": "exact"}, ["long", "first"], 999),
        (EndoLSTM, {}, SHORT, 999),
    ],
)
def test_gradient_equals_the_mean_of_per_video_autograd(root, task, settings, names, chunk_length):
    seen = fit_in_float64(task(**SMALL, **settings, videos_per_update=3), root, split(names))
    (gradient,) = seen.gradients
    assert_gradient(gradient, seen.network, compute_mean_loss(seen.network, root, names, chunk_length))


def test_videos_share_one_backbone_call(root):
    class BatchSizeRecorder(Callback):
        def on_train_start(self, trainer, task):
            task.network.backbone.register_forward_pre_hook(lambda _, inputs: sizes.append(len(inputs[0])))

    sizes = []
    trainer = quiet_trainer(callbacks=[BatchSizeRecorder()])
    trainer.fit(EndoN2N(**SMALL, videos_per_update=3), PhaseDataModule(root, split=split(SHORT)))
    assert (sizes, trainer.global_step) == ([11 + 19 + 3], 1)


def test_updates_within_videos_carry_one_state_per_video(root):
    names = ["first", "second"]
    task = EndoN2N(**SMALL, chunk_length=4, chunks_per_update=1, videos_per_update=2)
    network = fit_in_float64(task, root, split(names)).network
    optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
    states = dict.fromkeys(names, network.initial_state())
    for start in range(0, 19, 4):
        losses = []
        for name in (name for name in names if start < len(VIDEOS[name])):
            frames, phases = frames_of(root / f"{name}.mp4"), phases_of(VIDEOS[name])
            rows = torch.arange(len(frames))[start : start + 4]
            outputs, state = network(frames[rows], rows, states[name])
            states[name] = tuple(values.detach() for values in state)
            if (phases[rows] >= 0).any():
                losses.append(F.cross_entropy(outputs["phase"], phases[rows], ignore_index=-1))
        if losses:
            optimizer.zero_grad()
            (sum(losses) / len(losses)).backward()
            optimizer.step()
    torch.testing.assert_close(task.network.state_dict(), network.state_dict(), rtol=1e-9, atol=1e-12)


@pytest.mark.filterwarnings("ignore:Using ModelCheckpoint", "ignore:Checkpoint directory")
def test_resuming_within_videos_restores_every_state(root, tmp_path):
    def fit(ckpt_path=None):
        torch.manual_seed(0)
        task = EndoN2N(**SMALL, chunk_length=4, chunks_per_update=1, videos_per_update=2)
        saver = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1)
        data = PhaseDataModule(root, split=split(["first", "second"]), seed=0)
        quiet_trainer(tmp_path, callbacks=[saver]).fit(task, data, ckpt_path=ckpt_path)
        return task.state_dict()

    torch.testing.assert_close(fit(), fit(tmp_path / "step=1.ckpt"), rtol=0, atol=0)


@pytest.mark.parametrize("count", [0, None])
def test_task_rejects_videos_per_update_below_one(count):
    with pytest.raises(InputError, match=f"videos_per_update must be at least 1, got {count}"):
        EndoN2N(videos_per_update=count)
