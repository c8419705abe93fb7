from itertools import pairwise, product

import torch

from surgphase.models import Architecture, Network
from surgphase.models.phase_order import PhaseOrder, count_changes

VIDEOS = [torch.tensor([0, 0, 0, 1, 1, 2]), torch.tensor([-1, 0, -1, 2, 2])]


def counted():
    order = PhaseOrder(3)
    order.count(count_changes(VIDEOS, 3), torch.ones(3), weight=0.5)
    return order


def test_counts_with_one_extra_stay_in_each_phase():
    expected = torch.tensor([[3 / 5, 1 / 5, 1 / 5], [0, 2 / 3, 1 / 3], [0, 0, 1]])
    torch.testing.assert_close(counted().transitions.exp(), expected)
    torch.testing.assert_close(counted().start.exp(), torch.tensor([1.0, 0, 0]))


def test_the_filter_equals_a_sum_over_every_path():
    order, logits = counted(), 8 * torch.randn(4, 3, generator=torch.Generator().manual_seed(0))
    totals = torch.zeros(3)
    for path in product(range(3), repeat=4):
        evidence = sum(0.5 * (logits[t, phase] + order.bias[phase]) for t, phase in enumerate(path))
        changes = sum(order.transitions[pair] for pair in pairwise(path))
        totals[path[-1]] += (order.start[path[0]] + changes + evidence).exp()
    torch.testing.assert_close(order(logits, order.start)[0][-1].exp(), totals / totals.sum())


def test_a_network_filters_across_chunks_and_only_outside_training():
    network = Network(Architecture("small_cnn", "gru", {"phase": 3}, phase_order=True))
    network.phase_order = order = counted()
    features, times = torch.randn(6, 64), torch.arange(6)
    plain = network.train().advance(features, times, network.initial_state())[0]["phase"]
    chunked = network.eval().over_video(zip(features.split(4), times.split(4), strict=True))["phase"]
    torch.testing.assert_close(chunked, order(plain, order.start)[0])
