"""Compiling a backbone for one input shape."""

import logging
import time
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from surgphase.models.backbone import Backbone

_LOGGER = logging.getLogger(__name__)
MIN_PADDED_FRACTION = 0.7
"""A micro-batch with less than this fraction of the compiled size is faster in eager mode than padded."""
_DYNAMO_SETTINGS = {
    # All backbones of a process, such as a study's, share the cache of one `forward`.
    "recompile_limit": 128,
    # Gradients are reduced once per update, so the graph need not be split at DDP's buckets.
    "optimize_ddp": False,
}
# Dropout then draws the same masks as in eager mode.
_INDUCTOR_OPTIONS: dict[str, Any] = {"fallback_random": True}


class CompiledBackbone:
    """Call a backbone through torch.compile, always with `batch_size` frames, so that it never recompiles.

    The backbone stays in its network and keeps its parameters, so state dicts and checkpoints are unchanged,
    and direct calls of it remain eager.

    Attributes:
        saved_bytes_per_frame: The activations that the compiled graph keeps for the backward pass.
    """

    def __init__(self, backbone: Backbone, batch_size: int) -> None:
        self._backbone, self._batch_size = backbone, batch_size
        self._function: Callable[[Tensor], Tensor] | None = None
        self._is_compiled: dict[tuple[bool, bool], bool] = {}
        self.saved_bytes_per_frame = 0

    def __call__(self, images: Tensor) -> Tensor:
        """Return the features [N, width] of images [N, 3, size, size]."""
        padding = self._batch_size - len(images)
        # Padding would change BatchNorm's batch statistics.
        max_padding = 0 if self._backbone.mixes_frames else (1 - MIN_PADDED_FRACTION) * self._batch_size
        if not (0 <= padding <= max_padding and self.compile_current_mode()):
            return self._backbone(images)
        assert self._function is not None
        inputs = self._create_input()
        inputs[: len(images)] = images
        inputs[len(images) :] = images[-1]
        return self._function(inputs)[: len(images)]

    def compile_current_mode(self) -> bool:
        """Compile, once, for the present gradient mode and training mode. Return whether that succeeded."""
        mode = torch.is_grad_enabled(), self._backbone.training
        if mode not in self._is_compiled:
            name = "forward and backward passes" if torch.is_grad_enabled() else "forward pass"
            _LOGGER.info("Compiling the backbone's %s for %d frames.", name, self._batch_size)
            start_seconds = time.perf_counter()
            try:
                self._compile()
            except (
                Exception
            ) as error:  # A missing compiler and an unsupported operator raise different types.
                cause = str(error).strip().partition("\n")[0]
                _LOGGER.warning(
                    "The backbone runs in eager mode, because torch.compile failed (%s). Compilation needs a "
                    "C and a C++ compiler. Install them, or set model.compile to false.",
                    cause,
                )
                self._is_compiled[mode] = False
            else:
                _LOGGER.info("Compiled in %.0f s.", time.perf_counter() - start_seconds)
                self._is_compiled[mode] = True
        return self._is_compiled[mode]

    def _compile(self) -> None:
        """Run a dummy batch, leaving the gradients, the buffers and the random state unchanged."""
        backbone, device = self._backbone, self._backbone.scale.device
        self._function = self._function or torch.compile(backbone, dynamic=False, options=_INDUCTOR_OPTIONS)
        buffers = [(buffer, buffer.clone()) for buffer in backbone.buffers()] if backbone.mixes_frames else []
        try:
            with (
                torch.random.fork_rng([] if device.type == "cpu" else [device], device_type=device.type),
                torch._dynamo.config.patch(_DYNAMO_SETTINGS),
                warnings.catch_warnings(action="ignore"),
            ):
                features = self._function(self._create_input().zero_())
                if features.requires_grad:
                    self._measure_saved_bytes(features)
                    parameters = [parameter for parameter in backbone.parameters() if parameter.requires_grad]
                    # The backward graph compiles at its first call, which in training is outside autocast.
                    with torch.autocast(device.type, enabled=False):
                        torch.autograd.grad(
                            features, parameters, torch.ones_like(features), allow_unused=True
                        )
        finally:
            for buffer, values in buffers:
                buffer.copy_(values)

    def _measure_saved_bytes(self, features: Tensor) -> None:
        """Add up what the autograd nodes of compiled graphs have saved. A graph break gives several nodes."""
        nodes, visited = [features.grad_fn], set()
        storage_bytes = {}
        while nodes:
            node = nodes.pop()
            if node is not None and node not in visited:
                visited.add(node)
                nodes += [parent for parent, _ in node.next_functions]
                for tensor in getattr(node, "saved_tensors", ()):
                    storage_bytes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        for parameter in self._backbone.parameters():
            storage_bytes.pop(parameter.untyped_storage().data_ptr(), None)
        self.saved_bytes_per_frame = sum(storage_bytes.values()) // self._batch_size

    def _create_input(self) -> Tensor:
        """Allocate an input with the one shape, dtype and layout that the graph accepts."""
        size = self._backbone.size
        return self._backbone.scale.new_empty(self._batch_size, size, size, 3).permute(0, 3, 1, 2)
