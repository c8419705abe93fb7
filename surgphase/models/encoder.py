"""The one path from uint8 frames to features, for training, annotation, streaming and export."""

import copy
import logging
import threading
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from surgphase.models.backbone import Backbone
from surgphase.models.compilation import CompiledBackbone
from surgphase.models.depthwise import DepthwiseConv2d
from surgphase.models.network import Network
from surgphase.models.precision import computing_in, disable_tf32

_LOGGER = logging.getLogger(__name__)


class FrameEncoder:
    """Run a network's backbone on preprocessed frames.

    Args:
        network: Already on its device.
        dtype: The half precision to compute in, or None for the weights' own.
        max_batch_size: An upper limit for `micro_batch_size`.

    Attributes:
        micro_batch_size: The number of frames per call that suits the backbone and the device.
        compiled: The compiled backbone, after `compile` has succeeded.
    """

    def __init__(
        self, network: Network, dtype: torch.dtype | None = None, max_batch_size: int | None = None
    ) -> None:
        self.backbone, self.footprint, self.dtype = network.backbone, network.footprint, dtype
        self.device = network.backbone.scale.device
        self.micro_batch_size = self.footprint.get_micro_batch_size(self.device)
        self.micro_batch_size = min(self.micro_batch_size, max_batch_size or self.micro_batch_size)
        self.compiled: CompiledBackbone | None = None

    def __call__(self, frames: Tensor, augment: Callable[[Tensor], Tensor] | None = None) -> Tensor:
        """Encode frames in one call of the backbone.

        Args:
            frames: uint8 RGB [N, size, size, 3], on the backbone's device.
            augment: Applied to the frames as [N, 3, size, size], outside autocast.

        Returns:
            The features [N, width].
        """
        images = frames.permute(0, 3, 1, 2)
        if augment is not None:
            images = augment(images)
        with computing_in(self.dtype, self.device):
            return (self.compiled or self.backbone)(images)

    def encode_in_micro_batches(self, frames: Tensor) -> Tensor:
        """Encode any number of frames, on any device, `micro_batch_size` at a time."""
        micro_batches = frames.to(self.device).split(self.micro_batch_size)
        return torch.cat([self(micro_batch) for micro_batch in micro_batches])

    def compile(self, batch_size: int) -> None:
        """Compile the backbone, in its present mode, for micro-batches of `batch_size` frames.

        If compilation fails, this logs a warning and leaves the encoder as it was.
        """
        compiled = CompiledBackbone(self.backbone, batch_size)
        with computing_in(self.dtype, self.device), torch.set_grad_enabled(not self.backbone.frozen):
            if compiled.compile_current_mode():
                self.compiled, self.micro_batch_size = compiled, batch_size


class LiveFrameEncoder(FrameEncoder):
    """Encode one frame at a time with the lowest latency. Threads may share it.

    The weights are cast to `dtype` once, and on a GPU the kernels are replayed from a CUDA graph.
    """

    def __init__(self, network: Network, dtype: torch.dtype | None) -> None:
        super().__init__(network, dtype)
        self.backbone = _cast_weights(network.backbone, dtype)
        self._graph: torch.cuda.CUDAGraph | None = None
        self._lock = threading.Lock()
        size = self.backbone.size
        with torch.inference_mode(), disable_tf32(self.device):
            self._input = torch.zeros((1, size, size, 3), dtype=torch.uint8, device=self.device)
            # The first call is slow, and should not be the one that a feed waits for.
            self._output = self(self._input)
            if self.device.type == "cuda":
                self._capture_graph()

    @torch.inference_mode()
    def encode_frame(self, frame: np.ndarray) -> Tensor:
        """Return the features [1, width] of one preprocessed frame, uint8 [size, size, 3]."""
        frames = torch.from_numpy(frame.copy())[None]
        if self._graph is None:
            with disable_tf32(self.device):
                return self(frames.to(self.device))
        with self._lock, torch.cuda.device(self.device):
            self._input.copy_(frames)
            self._graph.replay()
            features = self._output.clone()
            # Another thread, on another stream, may overwrite the graph's buffers next.
            torch.cuda.current_stream().synchronize()
        return features

    def _capture_graph(self) -> None:
        graph = torch.cuda.CUDAGraph()
        # Unlike `torch.cuda.graph`, this restores the current stream if the capture fails.
        stream = torch.cuda.Stream(self.device)
        torch.cuda.synchronize(self.device)
        with torch.cuda.device(self.device), torch.cuda.stream(stream):
            self(self._input)  # Allocates the libraries' workspaces for this stream.
            stream.synchronize()
            try:
                graph.capture_begin(capture_error_mode="thread_local")
                try:
                    self._output = self(self._input)
                finally:
                    graph.capture_end()
            except RuntimeError:
                _LOGGER.info("The backbone synchronizes with the host, so it runs without a CUDA graph.")
                return
        self._graph = graph


def _cast_weights(backbone: Backbone, dtype: torch.dtype | None) -> Backbone:
    """Return a copy whose linear and convolution weights are in `dtype`, which saves a cast per frame."""
    if dtype is None:
        return backbone
    layers = (layer for layer in backbone.modules() if type(layer) in (nn.Linear, nn.Conv2d, DepthwiseConv2d))
    cast = {id(p): nn.Parameter(p.detach().to(dtype), False) for layer in layers for p in layer.parameters()}
    return copy.deepcopy(backbone, memo=cast)
