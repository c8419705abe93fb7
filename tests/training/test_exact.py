"""The exact and the sampled gradient, against one autograd graph over the whole video."""

import pytest
import torch
from lightning.pytorch import Callback
from torch import nn
from torch.nn import functional as F

from surgphase.data import Augmentation, PhaseDataModule
from surgphase.models import Backbone, register_backbone
from surgphase.tasks import EndoN2N, SDNet
from surgphase.training import recomputation
from tests.support.autograd import (
    PLAIN_SGD,
    Recorder,
    assert_gradient,
    endon2n_loss,
    fit_in_float64,
    frames_of,
    phases_of,
)
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operation

LETTERS = "..aaaabbb..bbbbcccccaab"
LONG = "abc" * 180
TEMPORAL = {
    "lstm": {"hidden": 6, "dropout": 0.3},
    "tcn": {"channels": 6, "layers": 3},
    "sdnet": {"channels": 6, "layers": 3, "key_width": 4, "feed_forward": 8},
    "bilstm": {"hidden": 6, "dropout": 0.3},
}
SMALL = TINY_TASK | PLAIN_SGD | {"backbone": "test_dropping", "image_size": 8}


@register_backbone("test_dropping")
def dropping(pretrained, dropout=0.0):
    return Backbone(nn.Sequential(nn.Conv2d(3, 2, 4, 4), nn.Dropout(dropout), nn.Tanh(), nn.Flatten()))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    write_operation(root, "case", LETTERS)
    write_operation(root, "long", LONG)
    (root / "manifest.csv").write_text("video,skill\ncase.mp4,expert\nlong.mp4,N\n")
    return root


class Chance(Callback):
    """Keeps an update's augmentation draws, and the random state in which its first frame is encoded."""

    def on_train_batch_start(self, trainer, task, batch, index):
        self.draws = torch.cat([chunk.draws for chunk in batch])
        self.hook = task.network.backbone.register_forward_pre_hook(self.note)

    def note(self, *_):
        self.random_state = torch.get_rng_state()
        self.hook.remove()


def fit_and_replay(task, root, name, piece):
    """The gradient that training found, and the outputs of one graph that meets the same chance."""
    recorder, chance = Recorder(), Chance()
    data = PhaseDataModule(root, split=split([name]), cache=False, seed=1)
    quiet_trainer(precision="64-true", callbacks=[recorder, chance]).fit(task, data)
    network = recorder.network.train()
    torch.set_rng_state(chance.random_state)
    pieces = zip(frames_of(root / f"{name}.mp4", 8).split(piece), chance.draws.split(piece), strict=True)
    features = torch.cat([network.backbone(Augmentation()(*piece)) for piece in pieces])
    outputs, _ = network.advance(features, torch.arange(len(features)), network.initial_state())
    return recorder.gradients, network, outputs


@pytest.mark.parametrize(
    ("temporal", "name", "held"), [*((temporal, "case", 4) for temporal in TEMPORAL), ("lstm", "long", 64)]
)
def test_exact_equals_full_autograd_with_dropout_and_augmentation(root, temporal, name, held):
    model = {"temporal": temporal, "temporal_args": TEMPORAL[temporal], "backbone_args": {"dropout": 0.4}}
    task = EndoN2N(**SMALL, **model, gradient="exact", chunk_length=5, frames_held=held)
    (gradient,), network, outputs = fit_and_replay(task, root, name, held)
    phases = phases_of(LETTERS if name == "case" else LONG)
    stages = [outputs["phase"], *([outputs["phase_drafts"][:, 0]] if temporal == "tcn" else [])]
    loss = sum(F.cross_entropy(logits, phases, ignore_index=-1) for logits in stages) / len(stages)
    assert_gradient(gradient, network, loss)


def test_sdnet_learns_from_pixels_on_nine_tenths_gestures_and_one_tenth_skill(root):
    model = {"temporal_args": TEMPORAL["sdnet"], "backbone_args": {"dropout": 0.4}}
    task = SDNet(**SMALL, **model, frozen_stages=0, frames_held=4)
    (gradient,), network, outputs = fit_and_replay(task, root, "case", 4)
    assert task.skills == ["novice", "expert"]
    gestures = F.cross_entropy(outputs["phase"], phases_of(LETTERS), ignore_index=-1)
    skill = -outputs["skill"].mean(0).log_softmax(0)[1]
    assert_gradient(gradient, network, 0.9 * gestures + 0.1 * skill)


def test_exact_flows_through_all_the_chunks_of_an_update(root):
    task = EndoN2N(
        **SMALL, temporal_args={"hidden": 6}, gradient="exact", chunk_length=4, chunks_per_update=3
    )
    seen = fit_in_float64(task, root, split(["case"]))
    frames, phases = frames_of(root / "case.mp4", 8)[:12], phases_of(LETTERS)[:12]
    assert len(seen.gradients) == 2
    assert_gradient(seen.gradients[0], seen.network, endon2n_loss(seen.network, frames, phases, 12))


@pytest.mark.parametrize("share", [0.25, 0.4])
def test_the_sampled_gradient_is_unbiased(root, share, monkeypatch):
    # Its one random number is uniform, and the choice changes only at twentieths: so this mean is exact.
    starts = iter((torch.arange(20, dtype=torch.float64) + 0.5) / 20)
    monkeypatch.setattr(torch, "rand", lambda *_, **__: next(starts))
    still = {"optimizer": lambda groups: torch.optim.SGD(groups, lr=0), "temporal_args": {"hidden": 6}}
    task = EndoN2N(**SMALL | still, gradient="exact", gradient_share=share, frames_held=3)
    seen = fit_in_float64(task, root, split(["case"]), max_epochs=20)
    mean = {name: sum(each[name] for each in seen.gradients) / 20 for name in seen.gradients[0]}
    assert not torch.allclose(mean["backbone.body.0.weight"], seen.gradients[0]["backbone.body.0.weight"])
    frames, phases = frames_of(root / "case.mp4", 8), phases_of(LETTERS)
    assert_gradient(mean, seen.network, endon2n_loss(seen.network, frames, phases, len(frames)))


@pytest.mark.parametrize("retained_count", [0, 100])
def test_exact_equals_full_autograd_when_frames_are_read_again(root, retained_count, monkeypatch):
    monkeypatch.setattr(recomputation, "_get_max_retained_count", lambda _: retained_count)
    monkeypatch.setattr(recomputation, "BLOCK_LENGTH", 100)
    model = {"temporal_args": TEMPORAL["lstm"], "backbone_args": {"dropout": 0.4}}
    task = EndoN2N(**SMALL, **model, gradient="exact", frames_held=24)
    (gradient,), network, outputs = fit_and_replay(task, root, "long", 24)
    assert_gradient(gradient, network, F.cross_entropy(outputs["phase"], phases_of(LONG)))


def test_sampled_gradient_does_not_depend_on_which_frames_are_read_again(root, monkeypatch):
    gradients = []
    for retained_count in (0, 999):
        monkeypatch.setattr(recomputation, "_get_max_retained_count", lambda _, count=retained_count: count)
        task = EndoN2N(
            **SMALL, temporal_args={"hidden": 6}, gradient="exact", gradient_share=0.4, frames_held=24
        )
        gradients.append(fit_in_float64(task, root, split(["long"]), Augmentation()).gradients)
    torch.testing.assert_close(*gradients, rtol=0, atol=0)
