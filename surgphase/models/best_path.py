"""The likeliest sequence of phases, given a whole video."""

import numpy as np
import torch
from torch import Tensor

from surgphase.errors import InputError
from surgphase.models.checkpoint import ModelCard
from surgphase.models.network import Network
from surgphase.models.phase_order import EVIDENCE_SECONDS, PhaseOrder

# With fewer independent looks than this, a short phase could not pay for the changes into and out of it.
_LOOKS_PER_PHASE = 4


def order_of(card: ModelCard, network: Network) -> PhaseOrder:
    """The network's own model of the order of phases, or else one counted from its training labels."""
    if network.phase_order is not None:
        return network.phase_order
    if not card.phase_changes:
        raise InputError(
            "this model stores no phase changes from training labels, so it has no best path. "
            "Leave out offline, or use a model that was trained on phases."
        )
    counts = torch.tensor(card.phase_changes)
    look = min(EVIDENCE_SECONDS * card.fps, _shortest_phase(counts) / _LOOKS_PER_PHASE)
    order = PhaseOrder(len(card.phases))
    order.count(counts, torch.ones(len(card.phases)), 1 / max(look, 1))
    # The card does not say how training weighted the phases, so the scores are taken as they are.
    order.bias.zero_()
    return order


def best_path(logits: Tensor, order: PhaseOrder) -> np.ndarray:
    """The phase of each sample, from unfiltered scores [T, phases].

    Where a video skips a phase, the Viterbi path steps through it for one sample, as that is cheaper than
    a change that training never showed. Such samples go to the neighbouring phase that fits them better.
    """
    path, scores = viterbi(logits, order), logits.detach().cpu().numpy()
    changes = np.diff(path, prepend=-1, append=-1) != 0
    stepping = changes[:-1] & changes[1:] & (path != scores.argmax(axis=1))
    for first, after in np.flatnonzero(np.diff(stepping, prepend=False, append=False)).reshape(-1, 2):
        beside = [path[sample] for sample in (first - 1, after) if 0 <= sample < len(path)]
        fit = scores[first:after].sum(axis=0)
        path[first:after] = max(beside or range(len(fit)), key=fit.__getitem__)
    return path


def viterbi(logits: Tensor, order: PhaseOrder) -> np.ndarray:
    """The likeliest sequence of phases under the hidden Markov model."""
    scores, bias, start, transitions = (
        values.detach().cpu().double().numpy()
        for values in (logits, order.bias, order.start, order.transitions)
    )
    evidence = float(order.weight) * (scores + bias)
    best = start + evidence[0]
    came_from = np.zeros(evidence.shape, dtype=np.intp)
    for sample in range(1, len(evidence)):
        through = best[:, None] + transitions
        came_from[sample] = through.argmax(axis=0)
        best = through.max(axis=0) + evidence[sample]
    path = [best.argmax()]
    for previous in came_from[:0:-1]:
        path.append(previous[path[-1]])
    return np.array(path[::-1])


def _shortest_phase(counts: Tensor) -> float:
    """The least of the phases' mean lengths, in samples."""
    samples = counts.sum(dim=0)
    visits = samples - counts.diagonal()
    return float((samples / visits)[visits > 0].min())
