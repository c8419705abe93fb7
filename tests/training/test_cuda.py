import numpy as np
import pytest
import torch

from surgphase import Recognizer
from surgphase.data import PhaseDataModule
from surgphase.tasks import EndoN2N
from tests.support.autograd import (
    PLAIN_SGD,
    assert_gradient,
    endon2n_loss,
    fit_in_float64,
    frames_of,
    phases_of,
)
from tests.support.devices import needs_cuda
from tests.support.live import pictures, recognizer
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operation, write_operations

pytestmark = needs_cuda


def test_the_gradient_on_a_gpu(tmp_path):
    write_operation(tmp_path, "case", letters := "aa..bbbbccc")
    task = EndoN2N(**TINY_TASK, **PLAIN_SGD, chunk_length=4, frames_held=2)
    seen = fit_in_float64(task, tmp_path, split(["case"]), accelerator="cuda", devices=1)
    loss = endon2n_loss(seen.network, frames_of(tmp_path / "case.mp4").cuda(), phases_of(letters).cuda(), 4)
    assert_gradient(seen.gradients[0], seen.network, loss)


@pytest.mark.parametrize("precision", ["32-true", "bf16-mixed", "16-mixed"])
def test_a_model_trained_on_a_gpu_agrees_with_itself_on_the_cpu(tmp_path, precision):
    data = PhaseDataModule(write_operations(tmp_path / "data", 3))
    trainer = quiet_trainer(tmp_path, accelerator="cuda", devices=1, precision=precision, max_epochs=3)
    trainer.fit(EndoN2N(**TINY_TASK, clip_norm=1), data)
    cpu, gpu = (
        Recognizer.load(tmp_path, device, "fp32").annotate(tmp_path / "data" / "case0.mp4").probabilities
        for device in ("cpu", "cuda")
    )
    assert gpu == pytest.approx(cpu, abs=5e-3)


class Synchronizing(torch.nn.Module):
    def forward(self, features):
        return features * float(features.sum() != 0)


@pytest.mark.parametrize("synchronizes", [False, True])
def test_stream_on_a_gpu_matches_the_cpu_with_and_without_a_cuda_graph(synchronizes):
    probabilities = {}
    for device in ("cpu", "cuda"):
        model = recognizer()
        if synchronizes:
            model.network.backbone.body.append(Synchronizing())
        model = Recognizer(model.card, model.network, "fp32", device)
        stream = model.stream()
        probabilities[device] = np.array([stream.step(frame).probabilities for frame in pictures(5)])
    assert (model.live_encoder._graph is None) == synchronizes
    assert probabilities["cuda"] == pytest.approx(probabilities["cpu"], abs=1e-5)
    assert torch.rand(3, device="cuda").isfinite().all()
