"""The features of a frozen backbone, computed once."""

from collections.abc import Hashable

import torch
from torch import Tensor

from surgphase.data import Batch, ChunkGroup
from surgphase.data.batch import BLOCK_LENGTH
from surgphase.models import Backbone
from surgphase.models.weights import weights_digest
from surgphase.training.recomputation import RecomputingEncoder

# One backbone's, so that the arms of a study that share it share its features, and memory stays bounded.
_latest: dict[Hashable, dict[Hashable, Tensor]] = {}


class RememberedFeatures:
    """Stands in for `encode`. `sampling` is all else that decides which pictures a chunk holds."""

    def __init__(self, encode: RecomputingEncoder, backbone: Backbone, sampling: Hashable) -> None:
        self._encode = encode
        view = backbone.size, backbone.eval_crop, sampling
        key = weights_digest(backbone), repr(backbone), encode.frame_encoder.dtype, view
        if key not in _latest:
            _latest.clear()
        self._features = _latest.setdefault(key, {})

    def __call__(self, batch: Batch, group: ChunkGroup) -> tuple[Tensor, None]:
        keys = [
            (chunk.recordings[0].fingerprint, chunk.start + start, min(BLOCK_LENGTH, len(chunk) - start))
            for chunk in batch.get_chunks(group)
            for start in range(0, len(chunk), BLOCK_LENGTH)
        ]
        if not all(key in self._features for key in keys):
            # Tensors made while testing could not be used in a later run's training.
            with torch.inference_mode(False):
                features = self._encode(batch, group)[0].cpu().clone()
                self._features.update(zip(keys, features.split([key[2] for key in keys]), strict=True))
        return torch.cat([self._features[key] for key in keys]).to(batch[0].times.device), None
