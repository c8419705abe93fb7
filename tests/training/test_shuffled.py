"""The shuffled frames that can begin each epoch of a sequence task."""

from functools import partial

import pytest
import torch
from torch.nn import functional as F

from surgphase import InputError
from surgphase.tasks import EndoLSTM, EndoN2N, SDNet
from tests.support.autograd import (
    assert_gradient,
    endon2n_loss,
    fit_in_float64,
    frames_of,
    lstm_by_hand,
    phases_of,
)
from tests.support.surgeries import TINY_TASK, split, write_operation

VIDEOS = {"one": "..aaaabbb.cc", "two": "aabbbcc"}
STILL = TINY_TASK | {"optimizer": partial(torch.optim.SGD, lr=0), "temporal_args": {"hidden": 6}}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    for name, letters in VIDEOS.items():
        write_operation(root, name, letters)
    (root / "manifest.csv").write_text("video,skill\none.mp4,expert\ntwo.mp4,novice\n")
    return root


def loss_of_single_frames(network, root):
    features = network.backbone(torch.cat([frames_of(root / f"{name}.mp4") for name in VIDEOS]))
    hidden = torch.cat([lstm_by_hand(network.temporal.rnn, row, 1) for row in features.split(1)])
    phases = phases_of("".join(VIDEOS.values()))
    return F.cross_entropy(network.heads["phase"](hidden), phases, ignore_index=-1)


@pytest.mark.parametrize("settings", [{}, {"gradient_share": 0.25}, {"frames_held": 3, "phase_order": True}])
def test_each_frame_is_a_video_of_its_own_and_gives_its_whole_gradient(root, settings):
    seen = fit_in_float64(EndoN2N(**STILL, **settings, shuffled_share=1), root, split(list(VIDEOS)))
    assert len(seen.gradients) == 3
    assert_gradient(seen.gradients[0], seen.network, loss_of_single_frames(seen.network, root))


def test_the_videos_that_follow_learn_as_they_would_without(root):
    task = EndoN2N(**STILL, chunk_length=5, shuffled_share=0.5, shuffled_batch=2)
    seen = fit_in_float64(task, root, split(["one"]), max_epochs=2)
    # Half of nine labelled frames, rounded up, make three batches.
    assert len(seen.gradients) == 2 * (3 + 1)
    for gradient in seen.gradients[3::4]:
        loss = endon2n_loss(seen.network, frames_of(root / "one.mp4"), phases_of(VIDEOS["one"]), 5)
        assert_gradient(gradient, seen.network, loss)


def test_a_loss_on_whole_videos_leaves_them_out(root):
    task = SDNet(**STILL, temporal="lstm", frozen_stages=0, shuffled_share=1)
    shuffled, *videos = (seen := fit_in_float64(task, root, split(list(VIDEOS)))).gradients
    assert all(gradient["heads.skill.weight"].any() for gradient in videos)
    assert_gradient(shuffled, seen.network, 0.9 * loss_of_single_frames(seen.network, root))


def test_features_that_are_computed_once_are_not_shuffled(root):
    seen = fit_in_float64(EndoLSTM(**STILL, shuffled_share=1), root, split(["one"]))
    assert len(seen.gradients) == 1


@pytest.mark.parametrize("setting", [{"shuffled_share": 1.5}, {"shuffled_share": -1}, {"shuffled_batch": 0}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        EndoN2N(**TINY_TASK, **setting)
