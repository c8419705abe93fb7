import copy

import pytest
import torch
from lightning.pytorch import Callback, seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint

from surgphase import InputError
from surgphase.data import PhaseDataModule
from surgphase.models import load_checkpoint
from surgphase.tasks import EndoN2N
from surgphase.training import CosineDecay, checkpoints
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operations


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_operations(tmp_path_factory.mktemp("data"), 5)


def data(root, val=("case3",), **settings):
    return PhaseDataModule(root, split=split(["case0", "case1", "case2"], val, ["case4"]), **settings)


class Scripted(EndoN2N):
    """Logs given scores, and keeps the weights that each was for."""

    def __init__(self, **settings):
        super().__init__(**TINY_TASK, **settings)
        self.history = []

    def on_validation_epoch_end(self):
        self.log_dict(dict.fromkeys(["val/accuracy", "val/loss"], [2.0, 3.0, 1.0, 2.5][len(self.history)]))
        self.history.append(copy.deepcopy(self.network.state_dict()))


@pytest.mark.parametrize(("monitor", "epoch"), [(None, 1), ("loss", 2), ("last", 3)])
def test_the_model_is_the_best_by_validation_and_last_is_the_last(root, tmp_path, monitor, epoch):
    task = Scripted(monitor=monitor)
    quiet_trainer(tmp_path, max_epochs=4).fit(task, data(root))
    torch.testing.assert_close(load_checkpoint(tmp_path)[1].state_dict(), task.history[epoch])
    torch.testing.assert_close(load_checkpoint(tmp_path / "last.ckpt")[1].state_dict(), task.history[3])


@pytest.mark.parametrize("val", [[], ["case3"]])
def test_a_run_that_ends_inside_an_epoch_keeps_its_weights(root, tmp_path, val):
    task = Scripted()
    quiet_trainer(tmp_path, max_epochs=-1, max_steps=4).fit(task, data(root, val))
    torch.testing.assert_close(load_checkpoint(tmp_path)[1].state_dict(), task.network.state_dict())


def test_a_users_own_checkpoint_callback_is_left_in_charge(root, tmp_path):
    callback = ModelCheckpoint(tmp_path, "mine", monitor="val/f1", mode="max")
    quiet_trainer(tmp_path, callbacks=[callback]).fit(EndoN2N(**TINY_TASK), data(root))
    assert [file.name for file in tmp_path.iterdir()] == ["mine.ckpt"]
    assert load_checkpoint(tmp_path / "mine.ckpt")[0].phases == ["a", "b", "c"]


def test_a_second_run_does_not_replace_the_first(root, tmp_path):
    quiet_trainer(tmp_path).fit(EndoN2N(**TINY_TASK), data(root))
    with pytest.raises(InputError, match="from an earlier run"):
        quiet_trainer(tmp_path).fit(EndoN2N(**TINY_TASK), data(root))


def test_a_run_is_not_resumed_over_another(root, tmp_path):
    for run in ("one", "other"):
        quiet_trainer(tmp_path / run).fit(EndoN2N(**TINY_TASK), data(root))
    trainer = quiet_trainer(tmp_path / "other", max_epochs=2)
    with pytest.raises(InputError, match="from an earlier run"):
        trainer.fit(EndoN2N(**TINY_TASK), data(root), ckpt_path=tmp_path / "one" / "last.ckpt")


class Crash(Callback):
    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == 8:
            raise ConnectionAbortedError


def test_a_resumed_run_ends_as_an_unbroken_one(root, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "_SECONDS_BETWEEN_RESUME_POINTS", 0)

    def fit(folder, callbacks=(), ckpt_path=None):
        seed_everything(0, verbose=False)
        task = EndoN2N(**TINY_TASK, temporal_args={"hidden": 8, "dropout": 0.5}, scheduler=CosineDecay)
        quiet_trainer(folder, max_epochs=4, callbacks=list(callbacks)).fit(
            task, data(root), ckpt_path=ckpt_path
        )

    fit(tmp_path / "unbroken")
    with pytest.raises(ConnectionAbortedError):
        fit(tmp_path / "broken", [Crash()])
    fit(tmp_path / "resumed", ckpt_path=tmp_path / "broken" / "last.ckpt")
    for name in ("model.ckpt", "last.ckpt"):
        unbroken, resumed = (load_checkpoint(tmp_path / run / name)[1] for run in ("unbroken", "resumed"))
        torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    "updates", [{}, {"chunk_length": 3, "chunks_per_update": 1}, {"shuffled_share": 0.5, "shuffled_batch": 3}]
)
def test_resuming_inside_an_epoch_or_a_video_takes_what_was_left(root, tmp_path, updates):
    def fit(name, steps, ckpt_path=None):
        seed_everything(0, verbose=False)
        task = EndoN2N(**TINY_TASK, **updates)
        quiet_trainer(tmp_path / name, max_epochs=-1, max_steps=steps).fit(
            task, data(root), ckpt_path=ckpt_path
        )
        return task.state_dict()

    fit("short", 2)
    resumed = fit("resumed", 8, tmp_path / "short" / "last.ckpt")
    torch.testing.assert_close(resumed, fit("straight", 8), rtol=0, atol=0)


def test_a_full_disk_leaves_the_last_good_checkpoints(root, tmp_path):
    resource = pytest.importorskip("resource")
    quiet_trainer(tmp_path).fit(EndoN2N(**TINY_TASK), data(root))
    before, limits = (
        {f: f.read_bytes() for f in tmp_path.iterdir()},
        resource.getrlimit(resource.RLIMIT_FSIZE),
    )
    trainer = quiet_trainer(tmp_path, max_epochs=2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**6, limits[1]))
    try:
        with pytest.raises(OSError, match=r"make room and run again: .*\.ckpt"):
            trainer.fit(EndoN2N(**TINY_TASK), data(root), ckpt_path=tmp_path / "last.ckpt")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_tested_task_can_train_on(root):
    task = EndoN2N(**TINY_TASK)
    for _ in range(2):
        quiet_trainer().fit(task, data(root))
        (scores,) = quiet_trainer().test(task, data(root), verbose=False)
    assert scores["test/loss"] > 0


@pytest.mark.parametrize("command", ["validate", "test", "predict"])
def test_random_weights_are_never_scored(root, command):
    with pytest.raises(InputError, match="no trained weights"):
        getattr(quiet_trainer(), command)(EndoN2N(**TINY_TASK), datamodule=data(root))


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [({"temporal": "gru"}, {}, "trained with temporal lstm"), ({}, {"fps": 2}, "data.fps is 2")],
)
def test_settings_that_differ_from_the_checkpoints_are_an_error(root, tmp_path, model, settings, message):
    quiet_trainer(tmp_path).fit(EndoN2N(**TINY_TASK), data(root))
    with pytest.raises(InputError, match=message):
        quiet_trainer().test(EndoN2N(**TINY_TASK, **model), data(root, **settings), tmp_path / "model.ckpt")


def test_the_checkpoints_phase_order_wins_in_testing(root, tmp_path):
    quiet_trainer(tmp_path).fit(EndoN2N(**TINY_TASK), data(root, phases=["c", "x", "b", "a"]))
    scores = [
        quiet_trainer().test(EndoN2N(**TINY_TASK), data(root, phases=phases), tmp_path / "model.ckpt", False)
        for phases in (None, ["c", "x", "b", "a"])
    ]
    assert scores[0] == scores[1]
