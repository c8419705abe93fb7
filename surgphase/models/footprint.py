"""How much a backbone computes for one frame, and so how many frames it should take at once."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor

from surgphase.errors import InputError
from surgphase.models.backbone import Backbone

# On a CPU small micro-batches stay in its caches; a GPU needs large ones to be busy.
_VALUES_PER_MICRO_BATCH = {"cpu": 15 * 10**7, "cuda": 4 * 10**9}
_MIN_MICRO_BATCH_SIZE, _MAX_MICRO_BATCH_SIZE = 8, 256


@dataclass(frozen=True)
class Footprint:
    """Counts of numbers per frame: in the features, in all activations, and in those kept for backward."""

    width: int
    computed: int
    kept: int

    @classmethod
    def measure(cls, backbone: Backbone) -> Self:
        """Pass one blank frame through `backbone`, leaving its weights and mode as they are."""
        activations: dict[int, Tensor] = {}

        def note(_module: Any, _inputs: Any, output: Any) -> None:
            if isinstance(output, Tensor):
                activations[output.data_ptr()] = output

        hooks = [module.register_forward_hook(note) for module in backbone.modules()]
        training = backbone.training
        try:
            features = backbone.eval()(backbone.blank())
        except (AssertionError, RuntimeError) as error:
            raise InputError(
                f"the backbone cannot take {backbone.size}×{backbone.size} pictures ({error}). "
                "Leave image_size unset to use its own size."
            ) from error
        finally:
            backbone.train(training)
            for hook in hooks:
                hook.remove()
        if features.ndim != 2:
            raise InputError(
                f"the backbone gives shape {list(features.shape)}. Pool it to [frames, features]."
            )
        computed = sum(values.numel() for values in activations.values())
        kept = sum(values.numel() for values in activations.values() if values.requires_grad)
        return cls(features.shape[1], computed, kept)

    def get_micro_batch_size(self, device: torch.device) -> int:
        """Return the number of frames to encode in one call."""
        values = _VALUES_PER_MICRO_BATCH.get(device.type, _VALUES_PER_MICRO_BATCH["cpu"])
        return min(max(values // self.computed // 8 * 8, _MIN_MICRO_BATCH_SIZE), _MAX_MICRO_BATCH_SIZE)
