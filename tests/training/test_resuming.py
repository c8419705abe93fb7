"""What a checkpoint holds never wins over a setting that differs."""

from functools import partial

import pytest
import torch
from torch.optim.lr_scheduler import ExponentialLR, ReduceLROnPlateau, StepLR

from surgphase import InputError
from surgphase.data import PhaseDataModule
from surgphase.tasks import EndoN2N
from surgphase.training import CosineDecay
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operation, write_operations

TASK = TINY_TASK | {
    "temporal_args": {"hidden": 4},
    "scheduler": partial(ExponentialLR, gamma=0.5),
    "phase_order": True,
    "evidence_seconds": 3,
}
DATA = {"split": split(["case0", "case1"], ["case2"], ["case3"]), "cache": False}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_operations(tmp_path_factory.mktemp("data"), 5)


@pytest.fixture(scope="module")
def last(root, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    quiet_trainer(folder).fit(EndoN2N(**TASK), PhaseDataModule(root, **DATA))
    return folder / "last.ckpt"


@pytest.mark.parametrize(
    ("task", "data", "message"),
    [
        ({"scheduler": partial(ExponentialLR, gamma=0.9)}, {}, "trained with gamma 0.5"),
        ({"scheduler": partial(StepLR, step_size=1, gamma=0.5)}, {}, "another scheduler"),
        ({"scheduler": CosineDecay}, {}, "another scheduler"),
        ({"scheduler": None}, {}, "another scheduler"),
        ({"transfer": {"backbone": "earlier"}}, {}, "other parts started from loaded weights"),
        ({}, {"split": split(["case0", "case1", "case4"], ["case2"])}, "other training or validation videos"),
        ({}, {"split": split(["case0"], ["case2"])}, "other training or validation videos"),
        ({}, {"split": split(["case0", "case1"], ["case4"])}, "other training or validation videos"),
        ({}, {"phases": ["c", "b", "a"]}, "with the phases a, b, c, not c, b, a"),
    ],
)
def test_a_changed_run_is_not_resumed_and_leaves_no_model(root, last, tmp_path, task, data, message):
    with pytest.raises(InputError, match=message):
        quiet_trainer(tmp_path, max_epochs=2).fit(
            EndoN2N(**TASK | task), PhaseDataModule(root, **DATA | data), ckpt_path=last
        )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("corrected", [{"one": 3, "two": 1}, {"check": 3}])
def test_a_finished_run_is_not_passed_off_as_trained_on_corrected_labels(tmp_path, corrected):
    def fit(**resume):
        data = PhaseDataModule(tmp_path / "data", split=split(["one", "two"], ["check"]), cache=False)
        quiet_trainer(tmp_path / "run").fit(EndoN2N(**TASK), data, **resume)

    for name in ("one", "two", "check"):
        write_operation(tmp_path / "data", name, "aabbbbcc")
    fit()
    for name, end in corrected.items():
        (tmp_path / "data" / f"{name}.csv").write_text(f"start,end,label\n0,{end},a\n{end},6,b\n6,8,c\n")
    with pytest.raises(InputError, match=f"the labels of {', '.join(corrected)} changed"):
        fit(ckpt_path=tmp_path / "run/last.ckpt")


@pytest.mark.parametrize("scheduler", [TASK["scheduler"], partial(ReduceLROnPlateau, patience=0)])
def test_an_unchanged_scheduler_carries_on(root, tmp_path, scheduler):
    for epochs, path in ((1, None), (2, tmp_path / "last.ckpt")):
        task = EndoN2N(**TASK | {"scheduler": scheduler})
        quiet_trainer(tmp_path, max_epochs=epochs).fit(task, PhaseDataModule(root, **DATA), ckpt_path=path)
    assert torch.load(tmp_path / "last.ckpt")["lr_schedulers"][0]["last_epoch"] == 2


def test_a_task_loaded_from_a_checkpoint_trains_by_its_own_settings(root, last):
    task = EndoN2N.load_from_checkpoint(last, shuffled_share=1, shuffled_batch=100)
    (trainer := quiet_trainer()).fit(task, PhaseDataModule(root, **DATA))
    assert trainer.global_step == 1 + 2


def test_the_stored_order_filter_does_not_override_evidence_seconds(root, last):
    assert quiet_trainer().validate(EndoN2N(**TASK), PhaseDataModule(root, **DATA), last, verbose=False)
    with pytest.raises(InputError, match=r"evidence_seconds 3\.0, but the model is set to 5"):
        quiet_trainer().validate(
            EndoN2N(**TASK | {"evidence_seconds": 5}), PhaseDataModule(root, **DATA), last
        )
