"""Half precision, where it is faster."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import torch


def fast_dtype(device: torch.device) -> torch.dtype | None:
    """bfloat16 if `device` computes in it natively. Emulated, it is slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if native else None


def computing_in(dtype: torch.dtype | None, device: torch.device) -> AbstractContextManager[object]:
    """Autocast to `dtype`. `None` switches autocast off, also inside a Trainer's."""
    # Cached weight casts would make micro-batches sum their gradients in half precision.
    return torch.autocast(device.type, dtype, enabled=dtype is not None, cache_enabled=False)


@contextmanager
def disable_tf32(device: torch.device) -> Iterator[None]:
    """Stop cuDNN from rounding float32 inputs to 10 mantissa bits, so that a GPU agrees with a CPU."""
    cudnn: Any = torch.backends.cudnn
    is_enabled = device.type == "cuda" and cudnn.rnn.fp32_precision == "tf32"
    if is_enabled:
        cudnn.allow_tf32 = False
    try:
        yield
    finally:
        if is_enabled:
            cudnn.allow_tf32 = True
