import pytest
import torch

from surgphase import InputError
from surgphase.models import Architecture, Network

CASES = [
    ("small_cnn", "lstm", "none"),
    ("small_cnn", "gru", "temporal"),
    ("small_cnn", "lstm", "heads"),
    ("resnet18", "lstm", "temporal"),
]


@pytest.fixture(params=CASES, ids="-".join)
def network(request):
    backbone, temporal, time_inputs = request.param
    torch.manual_seed(0)
    arguments = {"temporal_args": {"hidden": 8, "layers": 2}, "image_size": 32, "time_inputs": time_inputs}
    # Training mode is where BatchNorm could leak.
    return Network(Architecture(backbone, temporal, {"phase": 3}, **arguments)).double().train()


@torch.no_grad()
def logits(network, frames, chunk_length):
    state, parts = network.initial_state(), []
    for samples in torch.arange(len(frames)).split(chunk_length):
        outputs, state = network(frames[samples], samples, state)
        parts.append(outputs["phase"])
    return torch.cat(parts)


@pytest.mark.parametrize("chunk_length", [1, 3])
def test_predictions_do_not_depend_on_the_chunk_length(network, chunk_length):
    frames = torch.randint(0, 256, (7, 3, 32, 32), dtype=torch.uint8)
    whole = logits(network, frames, 7)
    torch.testing.assert_close(logits(network, frames, chunk_length), whole, rtol=1e-10, atol=1e-12)


def test_a_later_frame_never_changes_an_earlier_prediction(network):
    frames = torch.randint(0, 256, (7, 3, 32, 32), dtype=torch.uint8)
    before = logits(network, frames, 7)
    frames[4] = 255
    changed = (logits(network, frames, 7) != before).any(dim=1)
    assert changed.tolist() == [False] * 4 + [True] * 3


def test_an_unknown_temporal_model_says_what_to_register():
    with pytest.raises(InputError, match=r'"rnn".*gru, lstm.*register_temporal_model'):
        Network(Architecture("small_cnn", "rnn", {}))


def test_a_size_that_the_backbone_cannot_take_is_refused():
    with pytest.raises(InputError, match="cannot take 16×16"):
        Network(Architecture("alexnet", "none", {}, image_size=16))


def test_eval_crop_enlarges_the_middle_only_outside_training():
    backbone = Network(Architecture("small_cnn", "none", {"phase": 2}, eval_crop=0.75)).backbone
    framed = torch.zeros(1, 3, 64, 64)
    framed[..., 8:56, 8:56] = 200
    full = backbone.train()(torch.full_like(framed, 200))
    assert not torch.allclose(backbone(framed), full, atol=1e-2)
    torch.testing.assert_close(backbone.eval()(framed), full)
