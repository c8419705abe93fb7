"""Reading weights without running code from the file, and checking that they fit."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from surgphase.errors import InputError


def read_tensors(path: Path) -> dict[str, Any]:
    """Read a `torch.save` or safetensors file that holds only tensors and plain values."""
    if not path.is_file():
        raise InputError(f"{path}: no such file. Give the path of a checkpoint or weights file.")
    try:
        if path.suffix == ".safetensors":
            from safetensors.torch import load_file

            return load_file(path)
        return dict(torch.load(path, map_location="cpu", weights_only=True))
    except Exception as error:  # Damaged files fail in many ways.
        raise InputError(
            f"{path}: not a file of plain weights. It is damaged, of another kind, or holds Python objects, "
            "which are never loaded. Copy it again, or save only its state_dict."
        ) from error


def first_misfit(module: nn.Module, weights: Mapping[str, Tensor]) -> str | None:
    """Describe the first of `module`'s tensors that `weights` lacks or has in another shape."""
    for name, needed in module.state_dict().items():
        if name not in weights:
            if not name.endswith("num_batches_tracked"):  # Older published ResNets lack this counter.
                return f"{name} is missing"
        elif weights[name].shape != needed.shape:
            return f"{name} has shape {list(weights[name].shape)}, not {list(needed.shape)}"
    return None


def load_weights_file(body: nn.Module, path: Path, name: str) -> None:
    """Load all of `body`'s weights from a state dict, which may also hold a classifier."""
    weights = read_tensors(path)
    if "surgphase" in weights:
        raise InputError(
            f"{path}: this is a surgphase checkpoint. Give it as transfer.backbone, not as weights."
        )
    if misfit := first_misfit(body, weights):
        raise InputError(
            f'{path}: the weights do not fit "{name}": {misfit}. Name the backbone they are for '
            "and, for a transformer, set image_size to theirs."
        )
    # A deeper network of the same family has every name that a shallower one needs.
    extra = sorted({key.rpartition(".")[0] for key in weights.keys() - body.state_dict().keys()})
    if len(extra) > 2:
        layers = ", ".join(extra[:3])
        raise InputError(f'{path}: "{name}" has no layers {layers}. Name the backbone these weights are for.')
    body.load_state_dict(weights, strict=False)


def weights_digest(module: nn.Module) -> str:
    """A hash that changes with any of a module's weights."""
    digest = hashlib.sha256()
    for values in module.state_dict().values():
        digest.update(values.cpu().flatten().view(torch.uint8).numpy())
    return digest.hexdigest()[:16]
