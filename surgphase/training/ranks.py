"""The only places where ranks wait for each other."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, distributed, nn


def average_gradients(parameters: Sequence[nn.Parameter], loss: Tensor, weight: int) -> Tensor | None:
    """Average the gradients and the loss over the ranks, in one exchange.

    A rank's `weight` is its number of videos, or of shuffled batches, that have a scored frame.
    Returns the mean loss, or `None` if no rank had a scored frame.
    """
    if not distributed.is_initialized():
        return loss if weight else None
    gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in parameters]
    counts = gradients[0].new_tensor([1, *(p.grad is not None for p in parameters)])
    pieces = [counts, loss.to(counts.dtype), *gradients]
    flat = torch.cat([piece.flatten() for piece in pieces]).mul_(weight)
    distributed.all_reduce(flat)
    counts, loss, *sums = flat.split([piece.numel() for piece in pieces])
    total_weight, *uses = counts.tolist()
    for parameter, gradient, total, used in zip(parameters, gradients, sums, uses, strict=True):
        parameter.grad = gradient.copy_(total.view(gradient.shape)).div_(total_weight) if used else None
    return loss[0] / total_weight if total_weight else None


def share_buffers(module: nn.Module) -> None:
    """Give every rank the first one's BatchNorm statistics, which are the ones that get saved."""
    if distributed.is_initialized():
        for buffer in module.buffers():
            distributed.broadcast(buffer, src=0)


def gather[Item](items: list[Item]) -> list[Item]:
    """Every rank's items, on every rank."""
    if not distributed.is_initialized():
        return items
    lists: list[Any] = [None] * distributed.get_world_size()
    distributed.all_gather_object(lists, items)
    return [item for own in lists for item in own]
