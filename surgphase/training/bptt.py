"""Chunked backpropagation through time, cut at the features."""

from collections.abc import Callable, Sequence
from itertools import batched

import torch
from torch import Tensor

from surgphase.data import Batch, Chunk, ChunkGroup
from surgphase.models import Network, Outputs, State
from surgphase.training.recomputation import Backward

type Encode = Callable[[Batch, ChunkGroup], tuple[Tensor, Backward | None]]
"""Returns a group's detached features and, if the backbone trains, a function that takes their gradient."""

type ComputeLoss = Callable[[Outputs, Chunk, int], Tensor]
"""Returns a chunk's part of its video's loss, given that video's number of scored samples in the update."""


class ChunkedBPTT:
    """Run a network over chunks in order, carrying each slot's state until a new video starts in it."""

    def __init__(self, network: Network) -> None:
        self._network = network
        self._states: dict[int, State] = {}

    def backward(self, batch: Batch, encode: Encode, compute_loss: ComputeLoss, scale: Tensor) -> Tensor:
        """Accumulate the gradient of the mean loss of the batch's videos, times `scale`, and return the loss.

        The state crosses chunk borders and the gradient does not. Every backward pass is local to this rank.
        """
        scored_counts = batch.count_scored_samples()
        total_loss = torch.zeros_like(scale)
        for group in batch.groups:
            chunks = batch.get_chunks(group)
            features, backbone_backward = encode(batch, group)
            features.requires_grad_(backbone_backward is not None)
            for chunk, chunk_features in zip(chunks, features.split([len(c) for c in chunks]), strict=True):
                # Unlabelled time only advances the state.
                with torch.set_grad_enabled(len(chunk.scored) > 0):
                    outputs = self._advance(chunk, chunk_features)
                if len(chunk.scored):
                    loss = compute_loss(outputs, chunk, scored_counts[chunk.slot]) / len(scored_counts)
                    (loss * scale).backward()
                    total_loss += loss.detach()
            if backbone_backward and features.grad is not None:
                backbone_backward(features.grad)
            # Release the stored activations before the next group's are computed.
            del backbone_backward
        return total_loss

    def get_flat_state(self) -> list[Tensor]:
        """Return the state tensors of all slots, in slot order and on the CPU, for a checkpoint."""
        slots = range(max(self._states, default=0) + 1)
        return [values.cpu() for slot in slots for values in self._get_state(slot)]

    def load_flat_state(self, tensors: Sequence[Tensor]) -> None:
        """Restore what `get_flat_state` returned."""
        device = self._network.backbone.scale.device
        if tensor_count := len(self._network.initial_state()):
            self._states = dict(enumerate(batched((values.to(device) for values in tensors), tensor_count)))

    def _get_state(self, slot: int) -> State:
        return self._states[slot] if slot in self._states else self._network.initial_state()

    def _advance(self, chunk: Chunk, features: Tensor) -> Outputs:
        state = self._network.initial_state() if chunk.start == 0 else self._get_state(chunk.slot)
        outputs, state = self._network.advance(features, chunk.times, state, chunk.shuffled)
        self._states[chunk.slot] = tuple(values.detach() for values in state)
        return outputs


@torch.no_grad()
def compute_video_outputs(network: Network, batch: Batch, encode: Encode) -> Outputs:
    """Return the outputs for the one whole video that `batch` holds."""
    pairs = zip(batch, batch.groups, strict=True)
    return network.over_video((encode(batch, group)[0], chunk.times) for chunk, group in pairs)
