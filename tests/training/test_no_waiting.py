"""The loop never waits for its device. The meta device stands in for a GPU: reading from it raises."""

from contextlib import nullcontext

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from surgphase.data import PhaseDataModule
from surgphase.models.encoder import FrameEncoder
from surgphase.tasks import EndoN2N
from surgphase.training.bptt import ChunkedBPTT
from surgphase.training.recomputation import RecomputingEncoder
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operation

aten = torch.ops.aten


class BlockingCopies(TorchDispatchMode):
    """Lists the operations that would copy from the host and wait for it."""

    def __init__(self):
        super().__init__()
        self.found = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs := kwargs or {}))
        if operation is aten._to_copy.default:
            waits = args[0].is_cpu and result.is_meta and not kwargs.get("non_blocking")
        elif operation in (aten.index.Tensor, aten.index_put_.default):
            waits = args[0].is_meta and any(rows is not None and rows.is_cpu for rows in args[1])
        else:
            waits = False
        self.found += [operation] * waits
        return result


@pytest.mark.parametrize(
    "settings", [{}, {"gradient": "exact", "gradient_share": 0.5, "shuffled_share": 0.5, "frames_held": 2}]
)
def test_an_updates_chunks_never_wait_for_the_device(tmp_path, monkeypatch, settings):
    write_operation(tmp_path, "case", "aa..bbbbccc")
    task = EndoN2N(**TINY_TASK, chunk_length=4, **settings)
    data = PhaseDataModule(tmp_path, split=split(["case"]))
    quiet_trainer().fit(task, data)
    task.to(meta := torch.device("meta")).train().zero_grad()
    task._phase_weights = task._phase_weights.to(meta)
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    monkeypatch.setattr(torch, "get_device_module", lambda _: torch)
    frame_encoder = FrameEncoder(task.network, max_batch_size=task.frames_held)
    encoder = RecomputingEncoder(frame_encoder, task.frames_held, task.gradient_share)
    bptt = ChunkedBPTT(task.network)

    for batch in data.train_dataloader():
        batch.to(meta)
        with BlockingCopies() as copies:
            bptt.backward(batch, encoder, task._compute_chunk_loss, torch.ones((), device=meta))
        assert copies.found == []
    assert all(parameter.grad is not None for parameter in task.network.parameters())
