"""Activation recomputation: backpropagating any number of frames through the backbone in bounded memory."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import batched, chain

import numpy as np
import psutil
import torch
from torch import Tensor

from surgphase.data import Batch, Chunk, ChunkGroup
from surgphase.data.batch import BLOCK_LENGTH
from surgphase.models.allocator import reuse_freed_memory
from surgphase.models.encoder import FrameEncoder

# Containers hide their limits from psutil, and on a CPU recomputing costs little more than storing.
_MAX_CPU_ACTIVATION_BYTES = 4 * 2**30
# Beyond this, a larger budget saves little time, because the frames of a whole video never fit.
_MAX_GPU_ACTIVATION_BYTES = 12 * 2**30
_MAX_GPU_RETAINED_FRAME_BYTES = 640 * 2**20

type Backward = Callable[[Tensor], None]


@dataclass
class _MicroBatch:
    """Frames that are backpropagated in one call. Its activations are stored, or else recomputed.

    Attributes:
        rows: The frames' rows in the chunk group, on the device.
        features: The output with its graph, if the activations are stored.
        frames: The input, if it is retained for recomputation instead of being read again.
        random_state: What dropout drew from in the forward pass, for recomputation.
    """

    rows: Tensor
    features: Tensor | None = None
    frames: Tensor | None = None
    random_state: Tensor | None = None


class RecomputingEncoder:
    """Compute features whose backward pass holds the activations of at most `frames_held` frames.

    The last micro-batches of a chunk group store their activations. Earlier ones are encoded again in the
    backward pass, with their random state restored. Gradients are summed from the last micro-batch to the
    first either way, so not even their rounding depends on the limit.

    Args:
        frame_encoder: Its micro-batch size is at most `frames_held`.
        frames_held: By default, as many as fit in a third of the free memory, up to a fixed budget.
        gradient_fraction: The fraction of consecutive frames that is backpropagated through the backbone.
            They are evenly spaced from a random offset and weighted up, so the gradient stays unbiased.
    """

    def __init__(
        self, frame_encoder: FrameEncoder, frames_held: int | None = None, gradient_fraction: float = 1.0
    ) -> None:
        self.frame_encoder = frame_encoder
        self._gradient_fraction = gradient_fraction
        self._device = frame_encoder.device
        self._generator = torch if self._device.type == "cpu" else torch.get_device_module(self._device)
        if self._device.type == "cpu":
            reuse_freed_memory()
        self._frames_held = frames_held or _get_default_frames_held(frame_encoder)

    def __call__(self, batch: Batch, group: ChunkGroup) -> tuple[Tensor, Backward | None]:
        """Return the group's features, detached, and a backward function if the backbone trains."""
        encoder, chunks = self.frame_encoder, batch.get_chunks(group)
        fraction = 1.0 if chunks[0].shuffled else self._gradient_fraction
        gradient_mask = np.concatenate([self._sample_gradient_mask(chunk, fraction) for chunk in chunks])
        # BatchNorm must see its batch whole, and once.
        size = len(group) if encoder.backbone.mixes_frames else encoder.micro_batch_size
        gradient_rows = np.flatnonzero(gradient_mask)
        row_sets = [gradient_rows[start : start + size] for start in range(0, len(gradient_rows), size)]
        first_stored = _find_suffix_start(row_sets, max(self._frames_held, size))
        first_retained = _find_suffix_start(row_sets[:first_stored], _get_max_retained_count(encoder))
        draws = torch.cat([chunk.draws for chunk in chunks])

        def encode(rows: Tensor, frames: Tensor) -> Tensor:
            return encoder(frames.to(self._device), partial(batch.augmentation, draws=draws[rows]))

        features = encoder.backbone.scale.new_empty(len(group), encoder.footprint.width)
        micro_batches: list[_MicroBatch] = []
        blocks = (block.to(self._device, non_blocking=True) for block in batch.frames.iter_blocks(group))
        for requires_grad, rows, frames in _iter_micro_batches(blocks, gradient_mask, size):
            is_stored = requires_grad and len(micro_batches) >= first_stored
            if requires_grad:
                micro_batch = _MicroBatch(rows)
                if not is_stored:
                    micro_batch.random_state = self._generator.get_rng_state()
                    micro_batch.frames = frames if len(micro_batches) >= first_retained else None
                micro_batches.append(micro_batch)
            # Only the same compiled graph is certain to draw the same dropout masks again.
            with torch.set_grad_enabled(is_stored or (requires_grad and encoder.compiled is not None)):
                output = encode(rows, frames)
            features[rows] = output.detach().to(features.dtype)
            if is_stored:
                micro_batch.features = output
            del output

        def backward(gradient: Tensor) -> None:
            gradient = gradient / fraction
            random_state = self._generator.get_rng_state()
            # The workers read the earlier frames again while the later ones are backpropagated.
            with _reread_frames(batch, group, row_sets[:first_retained][::-1], size) as reread_frames:
                while micro_batches:
                    micro_batch = micro_batches.pop()
                    if micro_batch.features is None:
                        self._generator.set_rng_state(micro_batch.random_state)
                        frames = next(reread_frames) if micro_batch.frames is None else micro_batch.frames
                        micro_batch.features = encode(micro_batch.rows, frames)
                    micro_batch.features.backward(gradient[micro_batch.rows])
            self._generator.set_rng_state(random_state)

        return features, backward if micro_batches else None

    def _sample_gradient_mask(self, chunk: Chunk, fraction: float) -> np.ndarray:
        if not torch.is_grad_enabled() or self.frame_encoder.backbone.frozen or not len(chunk.scored):
            return np.zeros(len(chunk), bool)
        if fraction == 1:
            return np.ones(len(chunk), bool)
        offset = float(torch.rand((), dtype=torch.float64))
        return np.diff(np.floor(offset + fraction * np.arange(len(chunk) + 1))) > 0


def _find_suffix_start(row_sets: list[np.ndarray], max_frame_count: int) -> int:
    """Return the first index from which `row_sets` has at most `max_frame_count` rows in all."""
    suffix_counts = np.cumsum([len(rows) for rows in reversed(row_sets)])
    return int((suffix_counts > max_frame_count).sum())


@contextmanager
def _reread_frames(
    batch: Batch, group: ChunkGroup, row_sets: list[np.ndarray], size: int
) -> Iterator[Iterator[Tensor]]:
    """Start prefetching the frames of each row set, several sets to a block, and yield their iterator."""
    if not row_sets:
        yield iter(())
        return
    block_sets = list(batched(row_sets, max(BLOCK_LENGTH // size, 1)))
    blocks = [group.picks[np.concatenate(sets)] for sets in block_sets]
    with closing(batch.frames.prefetch(blocks)) as queue:
        yield chain.from_iterable(next(queue).split([len(rows) for rows in sets]) for sets in block_sets)


def _iter_micro_batches(
    blocks: Iterable[Tensor], gradient_mask: np.ndarray, size: int
) -> Iterator[tuple[bool, Tensor, Tensor]]:
    """Yield (requires_grad, rows, frames), with `size` frames in all but the last of each kind."""
    pending: dict[bool, tuple[Tensor, Tensor]] = {}
    start = 0
    for block in blocks:
        stop = start + len(block)
        for requires_grad in (False, True):
            block_rows = torch.from_numpy(np.flatnonzero(gradient_mask[start:stop] == requires_grad))
            # Indexing a GPU's tensor with rows from the host would wait for the GPU.
            block_rows = block_rows.to(block.device, non_blocking=True)
            rows = block_rows + start
            frames = block if len(rows) == len(block) else block.index_select(0, block_rows)
            if requires_grad in pending:
                pending_rows, pending_frames = pending.pop(requires_grad)
                rows, frames = torch.cat([pending_rows, rows]), torch.cat([pending_frames, frames])
            for offset in range(0, len(rows), size):
                part = rows[offset : offset + size], frames[offset : offset + size]
                if len(part[0]) == size or stop == len(gradient_mask):
                    yield requires_grad, *part
                else:
                    pending[requires_grad] = part
        start = stop


def _get_max_retained_count(encoder: FrameEncoder) -> int:
    """Return how many frames are retained for recomputation. One block hides the latency of rereading."""
    if encoder.device.type != "cuda":
        return BLOCK_LENGTH
    return max(BLOCK_LENGTH, _MAX_GPU_RETAINED_FRAME_BYTES // (3 * encoder.backbone.size**2))


def _get_default_frames_held(encoder: FrameEncoder) -> int:
    if encoder.device.type == "cuda":
        # Memory that PyTorch has cached is free for activations too.
        cached_bytes = torch.cuda.memory_reserved(encoder.device) - torch.cuda.memory_allocated(
            encoder.device
        )
        free_bytes = torch.cuda.mem_get_info(encoder.device)[0] + cached_bytes
        budget_bytes = min(free_bytes // 3, _MAX_GPU_ACTIVATION_BYTES)
    else:
        budget_bytes = min(psutil.virtual_memory().available // 3, _MAX_CPU_ACTIVATION_BYTES)
    frame_bytes = encoder.footprint.kept * (encoder.dtype or encoder.backbone.scale.dtype).itemsize
    if encoder.compiled and encoder.compiled.saved_bytes_per_frame:
        frame_bytes = encoder.compiled.saved_bytes_per_frame
    return max(budget_bytes // max(frame_bytes, 1), encoder.micro_batch_size)
