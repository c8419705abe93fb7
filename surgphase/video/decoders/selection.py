"""Selecting the decoders of one file, and routing each of its segments to one of them."""

import logging
import sys
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import lru_cache

from surgphase.errors import InputError
from surgphase.video.batches import use_side_stream
from surgphase.video.decoders.registry import (
    MAX_GPU_READER_COUNT,
    GpuDecoderError,
    Part,
    ReaderOptions,
    get_decoder,
)
from surgphase.video.decoders.verification import find_frame_mismatch
from surgphase.video.folder import FolderIndex
from surgphase.video.index import FileIndex

_LOGGER = logging.getLogger(__name__)
# The CPU decodes a shorter file in about the time that starting and verifying NVDEC takes.
MIN_NVDEC_FRAME_COUNT = 5000
_GPU_SLOTS: defaultdict[str, threading.Semaphore] = defaultdict(
    lambda: threading.Semaphore(MAX_GPU_READER_COUNT)
)


@dataclass(eq=False)
class GpuDecoder:
    """A GPU decoder for one file. It decodes nothing before some frames have matched the CPU decoder's.

    Attributes:
        rejection: Why it is not used for the file, once `verify` has found a difference.
    """

    index: FileIndex
    name: str
    options: ReaderOptions
    rejection: str | None = None
    _is_checked: bool = False
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def verify(self, blocking: bool = True) -> bool:
        """Return whether the frames match. Unless `blocking`, return False while another thread checks."""
        if not self._is_checked:
            if not self._lock.acquire(blocking):
                return False
            try:
                if not self._is_checked:
                    self.rejection = find_frame_mismatch(self.index, self.name, self.options)
                    self._is_checked = True
            finally:
                self._lock.release()
        return self.rejection is None


@dataclass(frozen=True)
class DecoderSelection:
    """The decoders of one part.

    A GPU decoder that returns frames on its device takes every segment. One that returns them in host
    memory gives the CPU decoder's pixels, so it takes a segment only when it is idle.
    """

    cpu_decoder: str
    gpu_decoder: GpuDecoder | None = None

    @property
    def names(self) -> list[str]:
        """The decoders that read the part unless one fails."""
        gpu = self.gpu_decoder
        if gpu is None or gpu.rejection:
            return [self.cpu_decoder]
        return [gpu.name] if gpu.options.output_on_device else [self.cpu_decoder, gpu.name]

    def run[Result](self, decode: Callable[[str, ReaderOptions], Result], thread_count: int) -> Result:
        """Call `decode(name, options)` for one segment: on the GPU if possible, and else on the CPU."""
        gpu = self.gpu_decoder
        if gpu is not None:
            options = gpu.options
            slots = _GPU_SLOTS[options.device]
            if slots.acquire(blocking=options.output_on_device):
                try:
                    if gpu.verify(blocking=False):
                        _log_gpu_decoder(gpu)
                        with use_side_stream(options.device) if options.output_on_device else nullcontext():
                            return decode(gpu.name, options)
                    if gpu.rejection:
                        _log_fallback(gpu.index, gpu.name, gpu.rejection)
                except GpuDecoderError as error:
                    _log_once(
                        logging.WARNING,
                        f"{gpu.index.path}: {gpu.name} failed on a segment ({error}), "
                        f"which {self.cpu_decoder} decodes on the CPU instead.",
                    )
                finally:
                    slots.release()
        _log_once(logging.INFO, f"Decoding with {self.cpu_decoder} on the CPU.")
        return decode(self.cpu_decoder, ReaderOptions(thread_count=thread_count))


def get_default_decoder(part: Part) -> str:
    """Return the decoder that "auto" selects on the CPU. PyAV is the fastest, and reads every file."""
    return "pillow" if isinstance(part, FolderIndex) else "pyav"


def check_decoder_name(name: str) -> None:
    """Raise `InputError` unless `name` is "auto" or a registered decoder."""
    if name != "auto":
        get_decoder(name)


def normalize_device(device: object) -> str:
    """Return "cuda:N" for a CUDA device, and "cpu" for any other, since only CUDA devices decode."""
    kind, _, index = str(device).partition(":")
    if kind != "cuda":
        return "cpu"
    torch = sys.modules.get("torch")
    if not index and torch and torch.cuda.is_initialized():
        index = torch.cuda.current_device()
    return f"cuda:{index or 0}"


@lru_cache(maxsize=64)
def select_decoders(part: Part, requested: str, device: str, allow_device_output: bool) -> DecoderSelection:
    """Select the decoders of a part, and log the reason if a CUDA device cannot decode it.

    Args:
        part: A video file or a frame directory.
        requested: "auto", or a registered name.
        device: A result of `normalize_device`.
        allow_device_output: Whether frames may be returned as CUDA tensors.

    Raises:
        InputError: If the requested decoder is unknown or unavailable, or cannot decode the part correctly.
    """
    check_decoder_name(requested)
    if isinstance(part, FolderIndex) or (requested == "auto" and device == "cpu"):
        return DecoderSelection(get_default_decoder(part))
    if requested == "auto":
        return DecoderSelection("pyav", _find_gpu_decoder(part, device, allow_device_output))

    decoder = get_decoder(requested)
    runs_on_cpu = decoder.get_unavailability("cpu") is None
    if not runs_on_cpu and (reason := decoder.get_unavailability(device)):
        raise InputError(f'decoder "{requested}" cannot be used: {reason}. Set decoder="auto".')
    cpu_decoder = requested if runs_on_cpu else "pyav"
    reason = decoder.get_incompatibility(part)
    if not reason and not runs_on_cpu:
        gpu_decoder = GpuDecoder(part, requested, ReaderOptions(device, allow_device_output))
        if gpu_decoder.verify():
            return DecoderSelection(cpu_decoder, gpu_decoder)
        reason = gpu_decoder.rejection
    if reason:
        raise InputError(
            f'{part.path}: {requested} cannot decode this file correctly: {reason}. Set decoder="auto".'
        )
    if device == "cpu" or not allow_device_output or requested == "pyav":
        return DecoderSelection(cpu_decoder)
    if reason := decoder.get_unavailability(device):
        _log_once(logging.WARNING, f"Not decoding on {device}: {reason}.")
        return DecoderSelection(cpu_decoder)
    return DecoderSelection(cpu_decoder, _create_device_decoder(part, requested, device))


def _find_gpu_decoder(index: FileIndex, device: str, allow_device_output: bool) -> GpuDecoder | None:
    """Prefer a decord that is built with NVDEC, and then PyNvVideoCodec beside the CPU decoder."""
    decord_reason = None
    if allow_device_output:
        decord_reason = get_decoder("decord").get_unavailability(device)
        if not decord_reason and (gpu_decoder := _create_device_decoder(index, "decord", device)):
            return gpu_decoder
    nvdec = get_decoder("nvdec")
    if reason := nvdec.get_unavailability(device):
        reasons = ", and ".join(filter(None, [decord_reason, reason]))
        _log_once(logging.WARNING, f"Not decoding on {device}: {reasons}.")
    elif len(index.times) < MIN_NVDEC_FRAME_COUNT:
        _log_once(logging.INFO, f"Not decoding files of under {MIN_NVDEC_FRAME_COUNT} frames on {device}.")
    elif reason := nvdec.get_incompatibility(index):
        _log_fallback(index, "nvdec", reason)
    else:
        # The first worker that gets to it verifies it, while the others decode on the CPU.
        return GpuDecoder(index, "nvdec", ReaderOptions(device))
    return None


def _create_device_decoder(index: FileIndex, name: str, device: str) -> GpuDecoder | None:
    gpu_decoder = GpuDecoder(index, name, ReaderOptions(device, output_on_device=True))
    reason = get_decoder(name).get_incompatibility(index)
    if not reason and gpu_decoder.verify():
        return gpu_decoder
    _log_fallback(index, name, reason or gpu_decoder.rejection)
    return None


def _log_gpu_decoder(gpu: GpuDecoder) -> None:
    _log_once(logging.INFO, f"Decoding with {gpu.name} on {gpu.options.device}.")


def _log_fallback(index: FileIndex, name: str, reason: str | None) -> None:
    _log_once(logging.WARNING, f"{index.path}: not decoded with {name} on the GPU: {reason}.")


_LOGGED_MESSAGES: dict[str, object] = {}


def _log_once(level: int, message: str) -> None:
    # `setdefault` is atomic, so of several workers only one logs.
    token = object()
    if _LOGGED_MESSAGES.setdefault(message, token) is token:
        _LOGGER.log(level, message)
