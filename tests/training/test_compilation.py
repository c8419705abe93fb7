import os
import shutil
import subprocess
import sys

import pytest
import torch
from torch import nn
from torch._dynamo.utils import counters
from torch.nn import functional as F

from surgphase import InputError
from surgphase.data import Augmentation, PhaseDataModule
from surgphase.models import Backbone, register_backbone
from surgphase.models.compilation import CompiledBackbone
from surgphase.models.encoder import FrameEncoder
from surgphase.tasks import EndoLSTM, EndoN2N, FramePhase
from surgphase.training import compilation
from tests.support.autograd import (
    PLAIN_SGD,
    assert_gradient,
    endon2n_loss,
    fit_in_float64,
    frames_of,
    phases_of,
)
from tests.support.devices import needs_cuda
from tests.support.surgeries import TINY, TINY_TASK, quiet_trainer, split, write_operation

needs_compiler = pytest.mark.skipif(not shutil.which("g++"), reason="needs a C++ compiler")
DEVICES = ["cpu", pytest.param("cuda", marks=needs_cuda)]
# In micro-batches of 8, the last of 31 frames is padded, and the last of 9 runs in eager mode.
VIDEOS = {"padded": "aaaa..aaaaabbbbbbbbbbccccccccc.", "eager": "aaabbbccc"}
SMALL = TINY_TASK | PLAIN_SGD | {"backbone": "test_compiled", "temporal_args": {"hidden": 6}, "image_size": 8}


@register_backbone("test_compiled")
def create_backbone(pretrained, dropout=0.0, norm=False):
    depthwise = nn.Conv2d(4, 4, 5, padding=2, groups=4)
    norm = nn.BatchNorm2d(4) if norm else nn.Identity()
    return Backbone(
        nn.Sequential(nn.Conv2d(3, 4, 2, 2), norm, depthwise, nn.Dropout(dropout), nn.Tanh(), nn.Flatten())
    )


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    for name, letters in VIDEOS.items():
        write_operation(root, name, letters)
    return root


@pytest.fixture
def batch_sizes(monkeypatch):
    """The sizes that are compiled for. Nothing is compiled."""
    sizes = []
    monkeypatch.setattr(FrameEncoder, "compile", lambda _, size: sizes.append(size))
    return sizes


@needs_compiler
@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("videos_per_update", [1, 2])
def test_compiled_gradient_equals_plain_autograd(root, device, videos_per_update, caplog):
    caplog.set_level("INFO", "surgphase")
    names = list(VIDEOS)[:videos_per_update]
    task = EndoN2N(
        **SMALL, compile=True, gradient="exact", frames_held=8, videos_per_update=videos_per_update
    )
    seen = fit_in_float64(task, root, split(names), accelerator=device, devices=1)
    assert sum(message.startswith("Compiled in") for message in caplog.messages) == 1
    losses = [
        endon2n_loss(
            seen.network,
            frames_of(root / f"{name}.mp4", 8).to(device),
            phases_of(VIDEOS[name]).to(device),
            99,
        )
        for name in names
    ]
    assert_gradient(seen.gradients[0], seen.network, sum(losses) / len(losses))
    assert task.network.state_dict().keys() == seen.network.state_dict().keys()


@needs_compiler
@pytest.mark.parametrize("device", DEVICES)
def test_compiled_recomputation_draws_the_same_dropout_masks(root, device, monkeypatch):
    monkeypatch.setattr(compilation, "select_batch_size", lambda *_: 8)
    settings = SMALL | {"backbone_args": {"dropout": 0.5}, "compile": True, "gradient": "exact"}
    recomputed, stored = (
        fit_in_float64(
            EndoN2N(**settings, frames_held=count),
            root,
            split(["padded"]),
            Augmentation(),
            accelerator=device,
            devices=1,
        ).gradients
        for count in (8, 99)
    )
    torch.testing.assert_close(recomputed, stored, rtol=1e-12, atol=1e-14)


@needs_compiler
def test_compiled_backbone_compiles_one_graph_for_all_batch_sizes():
    backbone = create_backbone(False).double()
    backbone.size = 8
    compiled = CompiledBackbone(backbone, 8)
    assert compiled.compile_current_mode()
    assert all(parameter.grad is None for parameter in backbone.parameters())
    graph_count = counters["stats"]["unique_graphs"]
    for count in range(1, 9):
        images = torch.randint(256, (count, 3, 8, 8), dtype=torch.uint8)
        features = compiled(images)
        torch.testing.assert_close(features, backbone(images))
        assert ("Compiled" in features.grad_fn.name() + features.grad_fn.next_functions[0][0].name()) == (
            count >= 6
        )
    assert counters["stats"]["unique_graphs"] == graph_count


@needs_compiler
def test_compiled_batch_norm_sees_no_padding_or_dummy_batch(root):
    settings = {key: value for key, value in SMALL.items() if key != "temporal_args"}
    task = FramePhase(**settings, backbone_args={"norm": True}, compile=True)
    seen = fit_in_float64(task, root, split(["eager"]))
    seen.network.backbone.body.train()
    logits = seen.network.heads["phase"](seen.network.backbone(frames_of(root / "eager.mp4", 8)))
    assert_gradient(seen.gradients[0], seen.network, F.cross_entropy(logits, phases_of(VIDEOS["eager"])))
    expected, actual = seen.network.backbone.body[1], task.network.backbone.body[1]
    assert actual.num_batches_tracked == 1
    torch.testing.assert_close(actual.running_var, expected.running_var)


def test_fit_without_a_compiler_trains_eagerly_and_warns(root, tmp_path):
    environment = os.environ | {"CXX": "missing", "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "inductor")}
    flags = [
        "--model=EndoN2N",
        *TINY,
        "--model.compile=true",
        f"--data.root={root}",
        "--data.split.train=[eager]",
    ]
    flags += [
        "--data.split.val=[]",
        "--data.split.test=[]",
        "--trainer.max_epochs=2",
        "--trainer.accelerator=cpu",
    ]
    command = [sys.executable, "-m", "surgphase", "fit", *flags, f"--trainer.default_root_dir={tmp_path}"]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300, check=True)
    assert result.stderr.count("The backbone runs in eager mode, because torch.compile failed") == 1
    assert "Traceback" not in result.stderr
    assert (tmp_path / "version_0" / "model.ckpt").is_file()


@pytest.mark.parametrize(
    ("task", "limits", "expected"),
    [
        (EndoN2N(**SMALL), {"max_epochs": 3}, []),
        (EndoN2N(**SMALL), {"max_epochs": 10**12}, [31]),
        (EndoN2N(**SMALL), {"max_epochs": 10**12, "max_steps": 3}, []),
        (EndoN2N(**SMALL, compile=False), {"max_epochs": 10**12}, []),
        (EndoN2N(**SMALL, compile=True, chunk_length=16), {"max_epochs": 1}, [16]),
        (EndoLSTM(**SMALL), {"max_epochs": 10**12}, []),
    ],
)
def test_compile_auto_follows_the_run_length(root, batch_sizes, task, limits, expected, monkeypatch):
    trainer = quiet_trainer(**limits)
    monkeypatch.setattr(task, "on_train_epoch_end", lambda: setattr(trainer, "should_stop", True))
    trainer.fit(task, PhaseDataModule(root, split=split(["padded"])))
    assert batch_sizes == expected


def test_task_rejects_an_unknown_compile_mode():
    with pytest.raises(InputError, match=r"model\.compile must be auto, true or false, got 'always'"):
        EndoN2N(compile="always")
