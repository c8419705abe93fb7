import gc
import weakref

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from surgphase import InputError
from surgphase.data import Augmentation, PhaseDataModule
from surgphase.models import Backbone, TemporalModel, register_backbone, register_temporal_model
from surgphase.tasks import EndoLSTM, EndoN2N, FramePhase
from tests.support.autograd import (
    PLAIN_SGD,
    assert_gradient,
    endon2n_loss,
    fit_in_float64,
    frames_of,
    lstm_by_hand,
    phases_of,
)
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operation

VIDEOS = {"whole": "aaaabbbbbcc", "gaps": "....aab.....cc.....", "single": "b", "long": "abc" * 180}
SMALL = {**TINY_TASK, **PLAIN_SGD, "temporal_args": {"hidden": 6}}
passes = []


class Noted(nn.Module):
    """Notes the size of each batch, and how many frames' activations are alive at that moment."""

    def forward(self, pictures):
        held = pictures.exp()
        passes.append((len(held), weakref.ref(held.untyped_storage())))
        return held.mean((2, 3))


@register_backbone("test_layers")
def layers(pretrained, norm=False, dropout=0.0):
    norm = nn.BatchNorm2d(4) if norm else nn.Identity()
    return Backbone(nn.Sequential(nn.Conv2d(3, 4, 3), norm, nn.Dropout(dropout), Noted()), size=32)


@register_temporal_model("test_centred")
class Centred(TemporalModel):
    causal = False

    def __init__(self, inputs):
        super().__init__()
        self.width = inputs

    def forward(self, features, state):
        return features - features.mean(0), state


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    for name, phases in VIDEOS.items():
        write_operation(root, name, phases)
    return root


def video(root, name):
    return frames_of(root / f"{name}.mp4"), phases_of(VIDEOS[name])


@pytest.mark.parametrize(
    ("name", "chunk_length", "frames_held"),
    [
        ("whole", 4, None),
        ("whole", 1, None),
        ("gaps", 4, None),
        ("single", 4, None),
        ("whole", 500, None),
        ("whole", None, None),
        ("long", None, 100),
        *[("gaps", 7, held) for held in (1, 2, 3, 7, 50)],
    ],
)
def test_gradient_equals_the_papers_equations(root, name, chunk_length, frames_held):
    task = EndoN2N(**SMALL, chunk_length=chunk_length, frames_held=frames_held)
    seen = fit_in_float64(task, root, split([name]))
    (gradient,) = seen.gradients
    assert_gradient(
        gradient, seen.network, endon2n_loss(seen.network, *video(root, name), chunk_length or 10**6)
    )


def test_truncation_changes_the_gradient(root):
    short, full = (
        fit_in_float64(EndoN2N(**SMALL, chunk_length=length), root, split(["whole"])).gradients[0]
        for length in (2, None)
    )
    assert not torch.allclose(
        short["temporal.rnn.weight_hh_l0"], full["temporal.rnn.weight_hh_l0"], rtol=0.01
    )


def test_each_video_starts_from_a_blank_state(root):
    task = EndoN2N(**SMALL | {"optimizer": lambda groups: torch.optim.SGD(groups, lr=0)}, chunk_length=4)
    seen = fit_in_float64(task, root, split(["whole"]), max_epochs=2)
    assert_gradient(seen.gradients[1], seen.network, endon2n_loss(seen.network, *video(root, "whole"), 4))


def test_updates_within_a_video_carry_the_state_and_skip_unlabelled_stretches(root):
    task = EndoN2N(**SMALL, chunk_length=2, chunks_per_update=2)
    seen = fit_in_float64(task, root, split(["gaps"]))
    network, (frames, phases) = seen.network, video(root, "gaps")
    optimizer, state = torch.optim.SGD(network.parameters(), lr=0.1), network.initial_state()
    for update in torch.arange(len(frames)).split(4):
        logits = []
        for chunk in update.split(2):
            outputs, state = network(frames[chunk], chunk, tuple(values.detach() for values in state))
            logits.append(outputs["phase"])
        if (phases[update] >= 0).any():
            optimizer.zero_grad()
            F.cross_entropy(torch.cat(logits), phases[update], ignore_index=-1).backward()
            optimizer.step()
    assert len(seen.gradients) == 2
    torch.testing.assert_close(task.network.state_dict(), network.state_dict(), rtol=1e-9, atol=1e-12)


def test_recomputed_pieces_see_the_same_dropout_and_augmentation(root):
    settings = SMALL | {"backbone": "test_layers", "backbone_args": {"dropout": 0.5}, "chunk_length": None}
    settings["image_size"] = 8
    recomputed, kept = (
        fit_in_float64(EndoN2N(**settings, frames_held=held), root, split(["long"]), Augmentation()).gradients
        for held in (512, 1000)
    )
    torch.testing.assert_close(recomputed, kept, rtol=0, atol=0)


@pytest.mark.parametrize("frames_held", [3, 11])
def test_no_more_frames_are_held_than_asked(root, frames_held, monkeypatch):
    alive, forward = [], Noted.forward

    def counting(self, pictures):
        features = forward(self, pictures)
        alive.append(sum(count for count, storage in passes if storage() is not None))
        return features

    monkeypatch.setattr(Noted, "forward", counting)
    gc.collect()
    task = EndoN2N(**SMALL | {"backbone": "test_layers"}, frames_held=frames_held)
    fit_in_float64(task, root, split(["whole"]))
    assert 1 < max(alive) <= frames_held


def test_sequence_training_uses_stored_batch_statistics(root):
    task = EndoN2N(**SMALL | {"backbone": "test_layers"}, backbone_args={"norm": True}, chunk_length=4)
    seen = fit_in_float64(task, root, split(["whole"]))
    assert_gradient(seen.gradients[0], seen.network, endon2n_loss(seen.network, *video(root, "whole"), 4))
    assert task.network.backbone.body[1].num_batches_tracked == 0


def test_frame_training_normalises_over_the_labelled_batch(root):
    task = FramePhase(**TINY_TASK | PLAIN_SGD | {"backbone": "test_layers"}, backbone_args={"norm": True})
    seen = fit_in_float64(task, root, split(["whole", "gaps"]))
    frames, phases = map(torch.cat, zip(video(root, "whole"), video(root, "gaps"), strict=True))
    seen.network.backbone.body.train()
    logits = seen.network.heads["phase"](seen.network.backbone(frames[phases >= 0]))
    assert_gradient(seen.gradients[0], seen.network, F.cross_entropy(logits, phases[phases >= 0]))
    assert task.network.backbone.body[1].num_batches_tracked == 1


def test_endolstm_takes_the_exact_gradient_from_features_computed_once(root):
    task = EndoLSTM(**SMALL | {"backbone": "test_layers"}, backbone_args={"dropout": 0.5})
    passes.clear()
    seen = fit_in_float64(task, root, split(["whole"]), Augmentation(), max_epochs=3)
    assert [count for count, _ in passes if count > 1] == [11]
    assert all(name.startswith(("temporal", "heads")) for name in seen.gradients[0])
    assert_gradient(seen.gradients[0], seen.network, endon2n_loss(seen.network, *video(root, "whole"), 11))


@pytest.mark.parametrize(
    ("class_weights", "weights"), [({"c": 3}, [1, 1, 3]), ("balanced", [11 / 12, 11 / 15, 11 / 6])]
)
def test_class_weights(root, class_weights, weights):
    seen = fit_in_float64(EndoN2N(**SMALL, class_weights=class_weights), root, split(["whole"]))
    network, (frames, phases) = seen.network, video(root, "whole")
    logits = network.heads["phase"](lstm_by_hand(network.temporal.rnn, network.backbone(frames), 11))
    loss = F.cross_entropy(logits, phases, torch.tensor(weights, dtype=torch.float64), reduction="sum") / 11
    assert_gradient(seen.gradients[0], network, loss)


class WithVideoLoss(EndoN2N):
    def video_loss(self, outputs, targets):
        return outputs["phase"].mean(0).square().sum()


def test_a_whole_video_loss_on_an_acausal_model(root):
    settings = SMALL | {"temporal": "test_centred", "temporal_args": {}}
    seen = fit_in_float64(WithVideoLoss(**settings, chunk_length=3), root, split(["whole"]))
    network, (frames, phases) = seen.network, video(root, "whole")
    features = network.backbone(frames)
    logits = network.heads["phase"](features - features.mean(0))
    assert_gradient(
        seen.gradients[0], network, F.cross_entropy(logits, phases) + logits.mean(0).square().sum()
    )


@pytest.mark.parametrize(
    "task",
    [
        WithVideoLoss(**SMALL, gradient="truncated"),
        EndoN2N(**TINY_TASK, temporal="test_centred", chunks_per_update=2),
    ],
)
def test_chunks_are_refused_where_the_whole_video_is_needed(root, task):
    with pytest.raises(InputError, match="needs each video whole"):
        fit_in_float64(task, root, split(["whole"]))


def test_a_non_finite_loss_names_the_video(root):
    task = EndoN2N(**SMALL, class_weights={"a": float("inf")})
    with pytest.raises(InputError, match="the loss is inf on whole"):
        fit_in_float64(task, root, split(["whole"]))


class Steep(EndoN2N):
    def frame_losses(self, outputs, targets):
        return (0 * outputs["phase"][:, 0]).sqrt()


def test_a_non_finite_gradient_stops_before_it_reaches_the_weights(root):
    with pytest.raises(InputError, match="the gradient's norm is nan on whole"):
        fit_in_float64(task := Steep(**SMALL), root, split(["whole"]))
    assert all(weights.isfinite().all() for weights in task.parameters())


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed"])
def test_the_state_stays_in_full_precision(root, precision):
    task = EndoN2N(**SMALL)
    dtypes = []
    trainer = quiet_trainer(precision=precision)
    trainer.fit(task, data := PhaseDataModule(root, split=split(["whole"], ["gaps"])))
    task.network.temporal.register_forward_hook(lambda _, inputs, outputs: dtypes.append(outputs[1][1].dtype))
    trainer.validate(task, data, verbose=False)
    assert dtypes == [torch.float32]
