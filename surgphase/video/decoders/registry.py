"""The decoder registry, and the interface that a backend implements."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from surgphase.errors import InputError
from surgphase.video.batches import FrameBatch
from surgphase.video.folder import FolderIndex
from surgphase.video.index import FileIndex

Part = FileIndex | FolderIndex

# The largest GPUs have seven or eight NVDEC engines, and one reader occupies one engine at most.
MAX_GPU_READER_COUNT = 8


class GpuDecoderError(Exception):
    """A GPU decoder failed on a segment, which a CPU decoder can still read."""


@dataclass(frozen=True)
class ReaderOptions:
    """Where a reader decodes and where it returns frames.

    Attributes:
        device: "cpu", or the CUDA device that decodes, as "cuda:N".
        output_on_device: Return tensors on `device` instead of numpy arrays.
        thread_count: The threads of a CPU decoder. 0 means one per core.
    """

    device: str = "cpu"
    output_on_device: bool = False
    thread_count: int = 1


class Reader(Protocol):
    """An open part. One thread uses it at a time."""

    def read(self, frames: np.ndarray) -> Iterator[FrameBatch]:
        """Yield the frames with these ascending, distinct indices, in consecutive batches."""

    def close(self) -> None: ...


@dataclass(frozen=True)
class Decoder:
    """A backend that decodes video files.

    Attributes:
        open_reader: Opens a file for which both other functions return None.
        get_unavailability: Returns why the backend cannot decode on a device, or None.
        get_incompatibility: Returns why the backend cannot decode a file correctly, or None.
    """

    open_reader: Callable[[FileIndex, ReaderOptions], Reader]
    get_unavailability: Callable[[str], str | None]
    get_incompatibility: Callable[[FileIndex], str | None]


_DECODERS: dict[str, Decoder] = {}


def register_decoder(name: str, decoder: Decoder) -> None:
    """Make `decoder` available under `name`, as a value of every `decoder` setting."""
    _DECODERS[name] = decoder


def list_decoders() -> list[str]:
    """Return the registered names."""
    return sorted(_DECODERS)


def get_decoder(name: str) -> Decoder:
    """Return the decoder that is registered under `name`."""
    if name not in _DECODERS:
        raise InputError(f'unknown decoder "{name}". Decoders: auto, {", ".join(list_decoders())}.')
    return _DECODERS[name]


def get_cuda_index(device: str) -> int:
    """Return N of "cuda:N"."""
    return int(device.removeprefix("cuda:"))
