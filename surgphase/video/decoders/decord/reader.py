"""Reading frames through decord, on the CPU or with NVDEC."""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from surgphase.errors import InputError
from surgphase.video.batches import FrameBatch
from surgphase.video.colour import (
    BT470BG,
    apply_colour_matrix,
    compute_yuv_to_rgb_matrix,
    get_yuv_to_rgb_matrix,
)
from surgphase.video.cursor import PacketCursor
from surgphase.video.decoders.decord.remux import RemuxedClip, iter_clips
from surgphase.video.decoders.registry import GpuDecoderError, ReaderOptions, get_cuda_index
from surgphase.video.index import FileIndex

if TYPE_CHECKING:
    from torch import Tensor

_BATCH_BYTES = 48_000_000
# Starting NVDEC takes longer than starting a CPU decoder, so it gets more frames at a time.
_GPU_BATCH_BYTES = 128_000_000
# By default decord repeats an earlier frame in place of any that it fails to decode.
_NO_REPEATS = "0.000000001"


def get_decord_unavailability(device: str) -> str | None:
    """Return why decord cannot decode on `device`, or None. For the CPU this does not import it."""
    if importlib.util.find_spec("decord") is None:
        return "decord is not installed"
    try:
        is_available = device == "cpu" or import_decord().gpu(get_cuda_index(device)).exist
    except (ImportError, OSError, RuntimeError) as error:
        return f"decord cannot load its library ({str(error).strip().splitlines()[0]})"
    return None if is_available else "decord is not built with NVDEC"


class DecordReader:
    """Decodes a file for which `get_decord_incompatibility` returns None."""

    def __init__(self, index: FileIndex, options: ReaderOptions) -> None:
        self._index, self._options = index, options
        self._is_on_gpu = options.device != "cpu"
        self._cursor = PacketCursor(index, threads=1)

    def read(self, frames: np.ndarray) -> Iterator[FrameBatch]:
        """Yield the frames with ascending, distinct indices, in batches of uint8 RGB [N, H, W, 3]."""
        decord = import_decord()
        batch_bytes = _GPU_BATCH_BYTES if self._is_on_gpu else _BATCH_BYTES
        batch_size = max(2, batch_bytes // (self._index.height * self._index.width * 3))
        try:
            for start in range(0, len(frames), batch_size):
                for clip in iter_clips(self._index, self._cursor, frames[start : start + batch_size]):
                    yield self._decode(clip)
        except (decord.DECORDError, decord.DECORDLimitReachedError, RuntimeError) as error:
            if self._is_on_gpu:
                raise GpuDecoderError(str(error).strip().splitlines()[0]) from error
            start_seconds, end_seconds = self._index.times[frames[[0, -1]]]
            raise InputError(
                f"{self._index.path}: decord failed between {start_seconds:.1f} s and {end_seconds:.1f} s, "
                'so the file may be damaged. Copy it again from the recorder, or set decoder="pyav".'
            ) from None

    def close(self) -> None:
        """Close the file."""
        self._cursor.close()

    def _decode(self, clip: RemuxedClip) -> FrameBatch:
        """Decode a clip with a reader of its own.

        An idle reader keeps decoding into memory, and on a GPU it cannot be flushed a second time.
        """
        decord = import_decord()
        context = decord.gpu(get_cuda_index(self._options.device)) if self._is_on_gpu else decord.cpu()
        reader = decord.VideoReader(
            clip.file, context, num_threads=self._options.thread_count, fault_tol=_NO_REPEATS
        )
        # If damage loses a frame, all later ones shift. Requesting the last one too makes that an error.
        batch = reader.get_batch(np.union1d(clip.positions, len(reader) - 1))
        # Other code on this thread may have called decord.bridge.set_bridge("torch").
        is_tensor = not isinstance(batch, decord.nd.NDArray)
        if not self._is_on_gpu:
            return (batch.numpy() if is_tensor else batch.asnumpy())[: len(clip.positions)]
        import torch

        tensor = batch if is_tensor else torch.from_dlpack(batch.to_dlpack())
        return self._correct_colours(tensor[: len(clip.positions)])

    def _correct_colours(self, frames: Tensor) -> Tensor:
        """Replace the limited-range BT.601 matrix, which decord's CUDA kernel applies to every file."""
        import torch

        applied = compute_yuv_to_rgb_matrix(BT470BG, is_full_range=False)
        declared = get_yuv_to_rgb_matrix(self._cursor.stream.codec_context)
        stream = torch.cuda.current_stream(frames.device)
        # decord fills the batch on the default stream, and frees it outside PyTorch's allocator.
        stream.wait_stream(torch.cuda.default_stream(frames.device))
        corrected = apply_colour_matrix(frames, declared @ np.linalg.inv(applied))
        stream.synchronize()
        return corrected


@cache
def import_decord() -> Any:
    """Import decord, after CUDA has started: in the other order the process is reported to crash."""
    if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
        torch.cuda.init()
    # After the last packet, decord polls this often for each frame. Its default is too short for a busy GPU.
    os.environ.setdefault("DECORD_EOF_RETRY_MAX", "100000000")
    import decord

    return decord
