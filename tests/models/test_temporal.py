import math

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from surgphase.models import create_temporal_model
from surgphase.models.dilated import DilatedStack
from surgphase.models.feature_noise import FeatureNoise

CAUSAL = {
    "lstm": {"hidden": 5},
    "gru": {"hidden": 5, "layers": 2},
    "tcn": {"channels": 6, "layers": 4, "stages": 3, "phases": 4},
}


def model_of(name, inputs=3, **args):
    torch.manual_seed(0)
    return create_temporal_model(name, inputs, **args).double().eval()


def reach(function, length, at):
    """The inputs that the output `at` depends on."""
    inputs = torch.randn(length, 16, dtype=torch.float64, requires_grad=True)
    function(inputs)[at].square().sum().backward()
    return inputs.grad.any(dim=1).nonzero()[:, 0].tolist()


@pytest.mark.parametrize("name", CAUSAL)
@pytest.mark.parametrize("chunk", [1, 3, 17])
def test_chunked_output_equals_whole_sequence_output(name, chunk):
    model, features = model_of(name, **CAUSAL[name]), torch.randn(110, 3, dtype=torch.float64)
    state, parts = model.initial_state(), []
    for part in features.split(chunk):
        outputs, state = model(part, state)
        parts.append(outputs)
    assert model.causal
    torch.testing.assert_close((torch.cat(parts), state), model(features, model.initial_state()))


@pytest.mark.parametrize("name", [*CAUSAL, "none", "bilstm", "sdnet"])
def test_each_row_alone_is_a_video_of_one_sample(name):
    model, features = model_of(name, **CAUSAL.get(name, {})), torch.randn(5, 3, dtype=torch.float64)
    expected = torch.cat([model(features[[row]], model.initial_state())[0] for row in range(5)])
    torch.testing.assert_close(model.each_alone(features), expected)
    assert model.train().each_alone(features).shape == expected.shape


@pytest.mark.parametrize(("layers", "stages", "field"), [(3, 1, 15), (3, 2, 29), (8, 2, 1021)])
def test_the_tcn_sees_the_stated_past_and_no_future(layers, stages, field):
    model = model_of("tcn", 16, layers=layers, stages=stages, phases=5)
    seen = reach(lambda inputs: model(inputs, model.initial_state())[0], 1100, 1050)
    assert seen == list(range(1051 - field, 1051))


def test_ten_dilated_layers_see_the_papers_2047_samples():
    stack = DilatedStack(16, 10, 0.5).double().eval()
    assert reach(stack.centred, 2100, 1050) == list(range(1050 - 1023, 1050 + 1024))


def test_sdnet_without_attention_sees_encoder_and_pooled_decoder():
    model = model_of("sdnet", 16, layers=2, attention=False)
    # Output 41 is in block 10; the decoder reaches 3 blocks each way, and the encoder 3 samples further.
    assert reach(lambda inputs: model(inputs, ())[0], 100, 41) == list(range(7 * 4 - 3, 14 * 4 + 3))


@pytest.mark.parametrize(
    ("values", "averaged", "in_training"),
    [([-1, -5, -2, -3, 4], [-1, -1.5, -2, 1, 4], [-1, -1, -2, -2, 4]), ([-7], [-7], [-7])],
)
def test_sdnet_averages_its_pooling_offsets_in_evaluation_only(values, averaged, in_training):
    bare = {"encoder": False, "attention": False, "decoder": False}
    model = model_of("sdnet", 1, channels=1, pool=2, average_offsets=True, **bare)
    model.entry = torch.nn.Identity()
    features = torch.tensor(values, dtype=torch.float64)[:, None]
    assert model(features, ())[0].flatten().tolist() == averaged
    assert model.train()(features, ())[0].flatten().tolist() == in_training


@pytest.mark.parametrize("name", ["sdnet", "bilstm"])
@pytest.mark.parametrize("length", [1, 2, 3, 4, 5, 11])
def test_offline_models_take_any_length_and_see_all_of_it(name, length):
    model = model_of(name, 16)
    assert not model.causal
    assert model(torch.randn(length, 16).double(), model.initial_state())[0].shape == (length, model.width)
    assert reach(lambda inputs: model(inputs, ())[0], length, 0) == list(range(length))


def test_sdnet_equals_the_papers_equations_in_stock_layers():
    model = model_of("sdnet", channels=8, layers=3, key_width=4, feed_forward=10)
    features = torch.randn(22, 3, dtype=torch.float64)

    def dilated(stack, values):
        values = values.T
        for level, layer in enumerate(stack):
            kernel = layer.taps.weight.view(8, 3, 8).transpose(1, 2)
            hidden = F.conv1d(values, kernel, layer.taps.bias, padding=2**level, dilation=2**level).relu()
            values = values + F.conv1d(hidden, layer.mix.weight[..., None], layer.mix.bias)
        return values.T

    pooled = torch.stack([block.amax(0) for block in dilated(model.encoder, model.entry(features)).split(4)])
    waves = [[(math.cos if i % 2 else math.sin)(t / 1e4 ** (i // 2 / 4)) for i in range(8)] for t in range(6)]
    placed, block = pooled + torch.tensor(waves, dtype=torch.float64), model.attention
    queries, keys, values = block.project(placed).split(4, dim=1)
    attended = F.layer_norm(placed + block.restore((queries @ keys.T / 2).softmax(1) @ values), [8])
    attended = F.layer_norm(attended + block.feed_forward(attended), [8])
    expected = dilated(model.decoder, attended)[torch.arange(22) // 4]
    torch.testing.assert_close(model(features, ())[0], expected)


def test_sdnet_has_the_papers_sizes():
    model = create_temporal_model("sdnet", 128)
    for stack in (model.encoder, model.decoder):
        assert [layer.dilation for layer in stack] == [1, 2, 4, 8, 16, 32, 64, 128, 256, 512]
    assert {module.p for module in model.decoder.modules() if isinstance(module, nn.Dropout)} == {0.5}
    assert (model.width, model.pool, model.attention.restore.in_features) == (128, 4, 16)
    assert model.attention.feed_forward[0].out_features == 512


def test_noise_blanks_whole_channels_and_spans_and_only_in_training():
    torch.manual_seed(0)
    noise, ones = FeatureNoise(channels=0.5, spans=0.2), torch.ones(5000, 1000)
    noisy = noise(ones)
    rows, columns = noisy.any(dim=1), noisy.any(dim=0)
    assert torch.equal(noisy, 2.0 * rows[:, None] * columns)
    assert [rows.float().mean(), columns.float().mean()] == pytest.approx([0.8, 0.5], abs=0.04)
    assert set(rows.unique_consecutive(return_counts=True)[1][1:-1].remainder(5).tolist()) == {0}
    assert noise.eval()(ones) is ones


@pytest.mark.parametrize("length", [1, 200])
def test_outputs_stay_at_their_moment_under_a_change_of_tempo(length):
    bare = {"encoder": False, "attention": False, "decoder": False, "pool": 1}
    model = model_of("sdnet", 1, channels=1, noise={"tempo": 0.5}, **bare).train()
    model.entry = nn.Identity()
    times = torch.arange(length).double()[:, None]
    assert max((model(times, ())[0] - times).abs().max() for _ in range(20)) == (length > 1)
