"""Regression tests for the workarounds of dependency behaviour."""

import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import torch
from lightning.pytorch.plugins import MixedPrecision
from packaging.requirements import Requirement
from torch import nn

from surgphase import InputError
from surgphase.data import PhaseDataModule
from surgphase.models import Backbone, create_backbone, register_backbone
from surgphase.tasks import EndoN2N
from surgphase.video.decoders.decord.reader import import_decord
from tests.support.autograd import PLAIN_SGD, Recorder
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operations

SMALL = TINY_TASK | {"temporal_args": {"hidden": 4}}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_operations(tmp_path_factory.mktemp("data"), 2)


def data(root, **settings):
    return PhaseDataModule(root, split=split(["case0"], test=["case1"]), **settings)


@pytest.fixture
def requirements(request):
    project = tomllib.loads((request.config.rootpath / "pyproject.toml").read_text())["project"]
    return {requirement.name: requirement for requirement in map(Requirement, project["dependencies"])}


def test_decord_is_required_only_where_it_has_wheels(requirements):
    machines = ["linux x86_64", "win32 AMD64", "linux aarch64", "darwin arm64", "darwin x86_64"]
    places = [dict(zip(("sys_platform", "platform_machine"), m.split(), strict=True)) for m in machines]
    marker = requirements["decord"].marker
    assert [not marker or marker.evaluate(place) for place in places] == [True, True, False, False, False]
    assert "decord2" not in requirements


def test_cuda_starts_before_decord_is_imported(monkeypatch, tmp_path):
    (tmp_path / "decord.py").write_text("import torch\ncuda_had_started = torch.cuda.is_initialized()")
    started = []
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "init", lambda: started.append(True))
    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: bool(started))
    monkeypatch.syspath_prepend(tmp_path)
    # Setting it first makes monkeypatch remove the stand-in afterwards, also if decord was not loaded.
    monkeypatch.setitem(sys.modules, "decord", None)
    monkeypatch.delitem(sys.modules, "decord")
    assert import_decord.__wrapped__().cuda_had_started


@pytest.mark.parametrize("flag", ["gradient_clip_val", "accumulate_grad_batches"])
def test_the_trainers_own_flags_point_to_ours(root, flag):
    with pytest.raises(InputError, match=rf"trainer\.{flag} does not reach this loop\. Set model\."):
        quiet_trainer(**{flag: 2}).fit(EndoN2N(**SMALL), data(root))


def test_clipping_sees_gradients_without_the_scale_of_fp16(root):
    # On a CPU, the Trainer's own flag would change to bf16, which has no scale.
    fp16 = MixedPrecision("16-mixed", "cpu", torch.amp.GradScaler("cpu", init_scale=64))
    task, seen = EndoN2N(**SMALL, **PLAIN_SGD, clip_norm=0.01), Recorder()
    quiet_trainer(plugins=[fp16], callbacks=[seen]).fit(task, data(root))
    before, after = (
        nn.utils.parameters_to_vector(map(torch.flatten, n.parameters())) for n in (seen.network, task)
    )
    assert (after - before).norm().item() == pytest.approx(0.1 * 0.01, rel=0.01)


@pytest.mark.filterwarnings("ignore:.*no last checkpoint available")
def test_testing_the_last_checkpoint_is_an_error_if_there_is_none(root, tmp_path):
    with pytest.raises(InputError, match="no trained weights"):
        quiet_trainer(tmp_path).test(EndoN2N(**SMALL), data(root), ckpt_path="last")


def test_a_run_that_is_given_paths_loads_as_plain_weights(root, tmp_path):
    torch.save(create_backbone("small_cnn", None).body.state_dict(), weights := tmp_path / "cnn.pt")
    task = EndoN2N(**SMALL | {"weights": weights})
    quiet_trainer(tmp_path).fit(task, data(root, cache_dir=tmp_path / "cache"))
    for name in ("model.ckpt", "last.ckpt"):
        assert torch.load(tmp_path / name, weights_only=True)["global_step"] == 1


@register_backbone("test_any_arguments")
def with_any_arguments(pretrained, **arguments):
    return Backbone(nn.Sequential(nn.Conv2d(3, 2, 32), nn.Flatten()))


@pytest.mark.parametrize(
    ("value", "kind"), [(Path("cnn.pt"), "pathlib"), (np.float64(0.5), "numpy")], ids=["path", "number"]
)
def test_settings_that_would_not_load_again_stop_the_run_at_once(root, tmp_path, value, kind):
    task = EndoN2N(**SMALL | {"backbone": "test_any_arguments", "backbone_args": {"extra": value}})
    with pytest.raises(InputError, match=f"backbone_args holds {kind}.*plain"):
        quiet_trainer(tmp_path).fit(task, data(root))
    assert task.global_step == 0
