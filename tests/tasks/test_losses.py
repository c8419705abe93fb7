"""Each pre-training loss against a direct statement of the paper's."""

import pytest
import torch
from lightning.pytorch import Callback
from torch.nn import functional as F

from surgphase.data import PhaseDataModule
from surgphase.tasks import EndoN2N, Progress, RemainingDuration, TemporalOrder
from tests.support.autograd import (
    NO_AUGMENTATION,
    PLAIN_SGD,
    Recorder,
    assert_gradient,
    fit_in_float64,
    frames_of,
    lstm_by_hand,
    phases_of,
)
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operation

# Long enough for the remaining time to reach both branches of the smooth L1 loss.
PHASES = "a" * 130 + "b" * 200 + "c" * 120
SECONDS = torch.arange(450, dtype=torch.float64)
SETTINGS = {**TINY_TASK, **PLAIN_SGD}
LSTM = {**SETTINGS, "temporal_args": {"hidden": 5}}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("unlabelled")
    write_operation(root, "case", PHASES, labelled=False)
    return root


def omega(x):
    """Eq. 10."""
    return torch.where(x.abs() < 1, 0.5 * x**2, x.abs() - 0.5)


def rsd_loss(network, hidden):
    """Eq. 9, as meant, with minutes left divided by 5."""
    rsd, progress = network.heads["rsd"](hidden)[:, 0], network.heads["progress"](hidden)[:, 0]
    return (omega(rsd - (450 - SECONDS) / 60 / 5) + omega(progress.sigmoid() - SECONDS / 450)).mean()


def hidden_with_time_inputs(network, root):
    """Fig. 4b and 4c: the LSTM sees the features, the elapsed minutes and the frame's progress."""
    features = network.backbone(frames_of(root / "case.mp4"))
    inputs = torch.cat([features, SECONDS[:, None] / 60, network.frame_progress(features).sigmoid()], dim=1)
    return lstm_by_hand(network.temporal.rnn, inputs, 200)


def test_progress(root):
    seen = fit_in_float64(Progress(**SETTINGS, batch_size=450), root, split(["case"]))
    progress = seen.network.heads["frame_progress"](seen.network.backbone(frames_of(root / "case.mp4")))
    assert_gradient(seen.gradients[0], seen.network, omega(progress[:, 0].sigmoid() - SECONDS / 450).mean())


def test_remaining_duration(root):
    seen = fit_in_float64(RemainingDuration(**LSTM, chunk_length=200), root, split(["case"]))
    assert_gradient(
        seen.gradients[0], seen.network, rsd_loss(seen.network, hidden_with_time_inputs(seen.network, root))
    )


def test_rsdnet(root):
    task = RemainingDuration(**LSTM, time_inputs="heads", frozen_stages="all", chunk_length=None)
    seen = fit_in_float64(task, root, split(["case"]))
    features = seen.network.backbone(frames_of(root / "case.mp4")).detach()
    hidden = torch.cat([lstm_by_hand(seen.network.temporal.rnn, features, 450), SECONDS[:, None] / 60], dim=1)
    assert_gradient(seen.gradients[0], seen.network, rsd_loss(seen.network, hidden))


@pytest.mark.parametrize("remaining_time", [False, True])
def test_the_updated_endon2n(tmp_path, remaining_time):
    write_operation(tmp_path, "case", PHASES)
    task = EndoN2N(**LSTM, chunk_length=200, time_inputs="temporal", remaining_time=remaining_time)
    seen = fit_in_float64(task, tmp_path, split(["case"]))
    hidden = hidden_with_time_inputs(seen.network, tmp_path)
    loss = F.cross_entropy(seen.network.heads["phase"](hidden), phases_of(PHASES))
    assert_gradient(
        seen.gradients[0], seen.network, loss + rsd_loss(seen.network, hidden) if remaining_time else loss
    )


class Pairs(Callback):
    def on_train_batch_start(self, trainer, task, batch, index):
        self.samples = batch[0].times.long().view(-1, 2)


def test_temporal_order_is_one_layer_on_both_frames_features(root):
    seen, pairs = Recorder(), Pairs()
    data = PhaseDataModule(root, augmentation=NO_AUGMENTATION, cache=False)
    task = TemporalOrder(**SETTINGS, batch_size=12, pairs_per_video=12)
    quiet_trainer(precision="64-true", callbacks=[seen, pairs]).fit(task, data)
    head = seen.network.heads["order"]
    joined = seen.network.backbone(frames_of(root / "case.mp4"))[pairs.samples].flatten(1)
    logits = F.linear(joined, torch.cat(head.weight.chunk(2), dim=1), sum(head.bias.chunk(2)))
    assert_gradient(seen.gradients[0], seen.network, F.cross_entropy(logits, pairs.samples.argmin(dim=1)))


def test_the_duration_never_reaches_an_input(root, tmp_path):
    task = RemainingDuration(**LSTM)
    quiet_trainer(precision="64-true").fit(task, PhaseDataModule(root))
    minutes = []
    for end in (100, 450):
        (tmp_path / "manifest.csv").write_text(f"video,start,end\n{root / 'case.mp4'},0,{end}\n")
        data = PhaseDataModule(root, manifest=tmp_path / "manifest.csv")
        task.network.heads["rsd"].bias.data.fill_(5)
        minutes.append(quiet_trainer(precision="64-true").predict(task, data)[0].minutes_left)
    assert [len(values) for values in minutes] == [100, 450] and minutes[0].std() > 0
    assert minutes[0] == pytest.approx(minutes[1][:100], abs=1e-10)
