from functools import partial

import pytest
import torch
from lightning.pytorch import Callback
from torch.optim import SGD, lr_scheduler

from surgphase.data import PhaseDataModule
from surgphase.models import create_backbone
from surgphase.tasks import EndoN2N
from surgphase.training import CosineDecay, StepDecay
from tests.support.autograd import PLAIN_SGD, fit_in_float64
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operations


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_operations(tmp_path_factory.mktemp("data"), 3)


def steps(task, seen):
    first = dict(seen.network.named_parameters())
    return {name: (first[name] - weights).detach() for name, weights in task.network.named_parameters()}


def test_new_layers_learn_ten_times_faster_than_loaded_ones_and_frozen_ones_not_at_all(root, tmp_path):
    weights = create_backbone("small_cnn", None).body.state_dict()
    torch.save(weights, tmp_path / "cnn.pt")
    settings = TINY_TASK | {"weights": tmp_path / "cnn.pt", "frozen_stages": 1}
    task = EndoN2N(**settings, optimizer=partial(SGD, lr=0.01))
    seen = fit_in_float64(task, root, split(["case0"]))
    torch.testing.assert_close(seen.network.backbone.body.state_dict(), weights, check_dtype=False)
    for name, step in steps(task, seen).items():
        if name.startswith("backbone.body.0."):
            assert not step.any()
        else:
            rate = 0.01 if name.startswith("backbone") else 0.1
            torch.testing.assert_close(step, rate * seen.gradients[0][name], rtol=1e-6, atol=1e-14)


def test_clipping_limits_the_whole_update(root):
    task = EndoN2N(**TINY_TASK, **PLAIN_SGD, clip_norm=0.01, chunk_length=3)
    seen = fit_in_float64(task, root, split(["case0"]))
    length = torch.cat([step.flatten() for step in steps(task, seen).values()]).norm()
    assert length.item() == pytest.approx(0.1 * 0.01, rel=1e-4)


class Rates(Callback):
    def __init__(self):
        self.rates = []

    def on_before_optimizer_step(self, trainer, task, optimizer):
        self.rates.append(optimizer.param_groups[0]["lr"] / 0.1)


HALVING = partial(lr_scheduler.ExponentialLR, gamma=0.5)
PLATEAU = partial(lr_scheduler.ReduceLROnPlateau, patience=0, factor=0.5, threshold=0.99)


@pytest.mark.parametrize(
    ("settings", "limits", "expected"),
    [
        ({"scheduler": partial(StepDecay, every=0.5)}, {}, [1, 1, 1, 0.1, 0.1, 0.1]),
        ({"scheduler": partial(StepDecay, every=0.4)}, {"max_steps": 5}, [1, 1, 0.1, 0.1, 0.01]),
        ({"scheduler": partial(CosineDecay, warmup=0.34)}, {}, [0.5, 1, 1, 0.8536, 0.5, 0.1464]),
        ({"scheduler": HALVING}, {}, [1, 1, 0.5, 0.5, 0.25, 0.25]),
        ({"scheduler": HALVING, "scheduler_interval": "update"}, {"max_steps": 3}, [1, 0.5, 0.25]),
        ({"scheduler": PLATEAU}, {}, [1, 1, 1, 1, 0.5, 0.5]),
    ],
)
def test_schedules(root, settings, limits, expected):
    data, seen = PhaseDataModule(root, split=split(["case0", "case1"], ["case2"])), Rates()
    quiet_trainer(max_epochs=3, callbacks=[seen], **limits).fit(
        EndoN2N(**TINY_TASK, **PLAIN_SGD, **settings), data
    )
    assert seen.rates == pytest.approx(expected, abs=1e-4)


def test_the_fused_update_is_plain_adamws(root):
    task = EndoN2N(**TINY_TASK, temporal_args={"hidden": 6}, new_layer_factor=1)
    seen = fit_in_float64(task, root, split(["case0", "case1"]))
    plain = torch.optim.AdamW(seen.network.parameters(), lr=1e-4, foreach=False)
    for gradients in seen.gradients:
        for name, weights in seen.network.named_parameters():
            weights.grad = gradients[name]
        plain.step()
    assert task.trainer.optimizers[0].param_groups[0]["fused"]
    torch.testing.assert_close(task.network.state_dict(), seen.network.state_dict(), rtol=0, atol=1e-12)


def test_a_run_resumed_with_fewer_updates_an_epoch_keeps_its_place_in_the_schedule(root, tmp_path):
    def fit(epochs, ckpt_path=None, **settings):
        task = EndoN2N(**TINY_TASK, **PLAIN_SGD, scheduler=partial(CosineDecay, warmup=0), **settings)
        data, seen = PhaseDataModule(root, split=split(["case0", "case1"])), Rates()
        quiet_trainer(tmp_path, max_epochs=epochs, callbacks=[seen]).fit(task, data, ckpt_path=ckpt_path)
        return seen.rates

    fit(1, shuffled_share=1, shuffled_batch=2)
    assert fit(2, tmp_path / "last.ckpt") == pytest.approx([0.5, 0.1464], abs=1e-4)
