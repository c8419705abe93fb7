"""The file in which a stream outlives its process."""

import io
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from surgphase.errors import InputError
from surgphase.models.weights import read_tensors
from surgphase.video.storage import write_private

FORMAT_VERSION = 1
_VERSION_KEY = "surgphase_stream"


def write_state(path: Path, model: str, values: dict[str, Any]) -> None:
    """Store tensors and plain values for the model with this digest. Only the user can read the file."""
    buffer = io.BytesIO()
    torch.save({_VERSION_KEY: FORMAT_VERSION, "model": model, **values}, buffer)
    write_private(path, buffer.getvalue())


def read_state(path: Path, model: str) -> dict[str, Any]:
    """The values that `write_state` stored. No code in the file is run."""
    if not path.exists():
        raise InputError(f"{path}: no such file. Give a saved stream state, or none for a new operation.")
    values = {}
    with suppress(InputError):
        values = read_tensors(path)
    if _VERSION_KEY not in values:
        raise InputError(f"{path}: is damaged, or is no saved stream state. Name another file.")
    if values[_VERSION_KEY] > FORMAT_VERSION:
        raise InputError(
            f"{path}: state format {values[_VERSION_KEY]} is newer than this release. Upgrade surgphase."
        )
    if values["model"] != model:
        raise InputError(f"{path}: was saved by another model. Load that model, or name a new state file.")
    return values
