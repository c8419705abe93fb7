"""One step of a causal model as an ONNX file that needs nothing else."""

from __future__ import annotations

import json
import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn

from surgphase import __version__
from surgphase.errors import InputError
from surgphase.files import atomic
from surgphase.inference.recognizer import Recognizer
from surgphase.inference.stream import require_causal
from surgphase.metrics.smoothing import FILTER_SECONDS
from surgphase.models import ModelCard, Network, State
from surgphase.models.annotation import estimates
from surgphase.models.encoder import FrameEncoder
from surgphase.video.margin import MARGIN_SETTINGS
from surgphase.video.pictures import SWSCALE_FLAGS

if TYPE_CHECKING:
    from onnx import ModelProto

FORMAT_VERSION = 1
_PRODUCER = "surgphase"
_OPSET = 18
_LARGEST_FILE = 2**31  # Protocol buffers end here.
_TOLERANCE = 1e-3


def export_onnx(model: str | Path, out: str | Path, *, overwrite: bool = False) -> None:
    """Write `(frame, time, *state) -> (probabilities, minutes_left, *next_state)` in float32.

    The file is kept only if onnxruntime then agrees with PyTorch. It needs the "onnx" extra.

    Args:
        model: A checkpoint, or a run's folder.
        out: The file to write.
        overwrite: Replace an existing file.
    """
    out = Path(out)
    _require_onnx_extra()
    if out.is_dir() or out.suffix.lower() != ".onnx":
        raise InputError(f"{out}: is no name for an ONNX file. Give one such as model.onnx.")
    if out.exists() and not overwrite:
        raise InputError(f"{out}: exists already. Choose another name, or set overwrite.")
    # From version 1.29 onnxruntime reports to its maker on every system, unless told so before it loads.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    recognizer = Recognizer.load(model, "cpu", "fp32")
    require_causal(recognizer.network, "exported")
    if sum(weights.nbytes for weights in recognizer.network.state_dict().values()) >= _LARGEST_FILE:
        raise InputError(f"{model}: is past the 2 GB limit of one ONNX file. Train a smaller backbone.")
    step = _Step(recognizer.network, recognizer.card).eval()
    proto = _convert(step, model)
    _strip_notes(proto)
    proto.producer_name, proto.producer_version = _PRODUCER, __version__
    proto.metadata_props.add(key=_PRODUCER, value=json.dumps(_description(step)))
    content = proto.SerializeToString()
    _check(content, step, model)
    with atomic(out) as scratch:
        scratch.write_bytes(content)


def _require_onnx_extra() -> None:
    missing = [name for name in ("onnx", "onnxscript", "onnxruntime") if not find_spec(name)]
    if not missing:
        return
    instruction = "Install the onnx extra from the surgphase clone"
    if sys.version_info >= (3, 15):
        instruction = (
            "The onnx extra needs Python 3.14, because onnxruntime has no wheel for later versions. "
            "In a Python 3.14 environment, install it from the surgphase clone"
        )
    raise InputError(f"export needs {', '.join(missing)}. {instruction}: pip install '.[onnx]'.")


class _Step(nn.Module):
    """A network over one preprocessed frame, with tensors alone going in and out."""

    def __init__(self, network: Network, card: ModelCard) -> None:
        super().__init__()
        self.network, self.card = network, card
        self.state_names = [f"state_{number}" for number in range(len(network.initial_state()))]
        self.input_names = ["frame", "time", *self.state_names]
        answers = estimates({name: torch.zeros(1, 1) for name in network.heads}, card)
        self.output_names = [*answers, *(f"next_{name}" for name in self.state_names)]

    def forward(self, frame: Tensor, time: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        outputs, state = self.network.advance(FrameEncoder(self.network)(frame[None]), time[None], state)
        return (*(values[0] for values in estimates(outputs, self.card).values()), *state)

    def trial_inputs(self, seed: int, state: State) -> tuple[Tensor, ...]:
        size = self.network.backbone.size
        frame = np.random.default_rng(seed).integers(0, 256, (size, size, 3), np.uint8)
        return torch.from_numpy(frame), torch.tensor(60.0 * seed), *(tensor.clone() for tensor in state)


def _convert(step: _Step, origin: object) -> ModelProto:
    inputs = step.trial_inputs(0, step.network.initial_state())
    try:
        with _quiet_exporter(), torch.no_grad():
            program = torch.onnx.export(
                step,
                inputs,
                input_names=step.input_names,
                output_names=step.output_names,
                opset_version=_OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().splitlines()[0]
        raise InputError(
            f"{origin}: PyTorch cannot export it ({cause}). Use stream, or train with other parts."
        ) from error
    assert program is not None
    return program.model_proto


@contextmanager
def _quiet_exporter() -> Iterator[None]:
    """It remarks on its own internals, which nobody can act on."""
    log = logging.getLogger("torch.onnx")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        log.setLevel(level)


def _strip_notes(message: Any) -> None:
    """Remove the exporter's notes at every depth. They hold stack traces, and so this machine's paths."""
    for field, value in message.ListFields():
        if field.name in ("metadata_props", "doc_string"):
            message.ClearField(field.name)
        elif field.message_type is not None:
            for child in [value] if hasattr(value, "ListFields") else value:
                _strip_notes(child)


def _description(step: _Step) -> dict[str, Any]:
    card, initial = step.card, step.network.initial_state()
    return {
        "version": FORMAT_VERSION,
        "phases": card.phases if "phase" in step.network.heads else [],
        "fps": card.fps,
        "filter_seconds": FILTER_SECONDS,
        "preprocess": {
            "margin": MARGIN_SETTINGS if card.crop_margin else None,
            "size": step.network.backbone.size,
            "swscale_flags": SWSCALE_FLAGS,
        },
        "initial_state": {
            name: {"shape": list(tensor.shape), "values": tensor.tolist() if tensor.any() else 0}
            for name, tensor in zip(step.state_names, initial, strict=True)
        },
    }


@torch.no_grad()
def _check(content: bytes, step: _Step, origin: object) -> None:
    """Compare two steps on new inputs, the second from the first one's state."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # Windows does not heed the variable.
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    state = step.network.initial_state()
    for seed in (1, 2):
        inputs = step.trial_inputs(seed, state)
        expected = step(*inputs)
        given = session.run(None, {n: t.numpy() for n, t in zip(step.input_names, inputs, strict=True)})
        for name, ours, theirs in zip(step.output_names, expected, given, strict=True):
            if not np.allclose(ours, theirs, rtol=_TOLERANCE, atol=_TOLERANCE):
                raise InputError(
                    f"{origin}: as ONNX its {name} differs from PyTorch's, so nothing was written. "
                    "Use stream, or train with other parts."
                )
        state = expected[len(expected) - len(state) :]
