"""The paper's equations in plain PyTorch, to hold the training loop against."""

import copy
from functools import partial

import torch
from lightning.pytorch import Callback, seed_everything
from torch.nn import functional as F

from surgphase.data import Augmentation, PhaseDataModule
from surgphase.video import Preprocess, open_frames
from tests.support.surgeries import quiet_trainer

NO_AUGMENTATION = Augmentation(0, 0, 0, 0)
PLAIN_SGD = {"optimizer": partial(torch.optim.SGD, lr=0.1), "new_layer_factor": 1}


class Recorder(Callback):
    """Keeps the first weights, and each update's gradient."""

    def on_train_start(self, trainer, task):
        self.network = copy.deepcopy(task.network).eval()
        self.gradients = []

    def on_before_optimizer_step(self, trainer, task, optimizer):
        self.gradients.append(gradients_of(task.network))


def gradients_of(network):
    return {name: p.grad.clone() for name, p in network.named_parameters() if p.grad is not None}


def fit_in_float64(task, root, split, augmentation=NO_AUGMENTATION, **settings):
    seed_everything(0, verbose=False)
    recorder = Recorder()
    data = PhaseDataModule(root, split=split, augmentation=augmentation, cache=False)
    quiet_trainer(precision="64-true", callbacks=[recorder], **settings).fit(task, data)
    return recorder


def frames_of(path, size=32):
    frames = open_frames(path, 1.0, Preprocess(size), cache=None)
    return torch.as_tensor(frames.read(range(len(frames)))).permute(0, 3, 1, 2)


def phases_of(letters):
    return torch.tensor(["abc".find(letter) for letter in letters])


def lstm_by_hand(rnn, inputs, chunk_length):
    """The LSTM's equations, a step at a time, with the gradient cut at chunk borders (Eq. 7)."""
    hidden = cell = inputs.new_zeros(rnn.hidden_size)
    outputs = []
    for t, x in enumerate(inputs):
        if t % chunk_length == 0:
            hidden, cell = hidden.detach(), cell.detach()
        gates = rnn.weight_ih_l0 @ x + rnn.bias_ih_l0 + rnn.weight_hh_l0 @ hidden + rnn.bias_hh_l0
        enter, forget, new, leave = gates.chunk(4)
        cell = forget.sigmoid() * cell + enter.sigmoid() * new.tanh()
        hidden = leave.sigmoid() * cell.tanh()
        outputs.append(hidden)
    return torch.stack(outputs)


def endon2n_loss(network, frames, phases, chunk_length):
    """Eq. 6 as one graph over the whole video. Its gradient is the sum in Eq. 8."""
    hidden = lstm_by_hand(network.temporal.rnn, network.backbone(frames), chunk_length)
    return F.cross_entropy(network.heads["phase"](hidden), phases, ignore_index=-1)


def assert_gradient(gradients, network, loss):
    network.zero_grad()
    loss.backward()
    expected = gradients_of(network)
    assert any(gradient.any() for gradient in expected.values())
    torch.testing.assert_close(gradients, expected, rtol=1e-9, atol=1e-12)
