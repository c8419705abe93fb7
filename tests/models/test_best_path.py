from itertools import pairwise, product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from surgphase import InputError
from surgphase.models import Annotation, Architecture, ModelCard, Network
from surgphase.models.best_path import best_path, order_of, viterbi
from surgphase.models.phase_order import PhaseOrder, count_changes

ARCHITECTURE = Architecture("small_cnn", "none", {"phase": 3}, image_size=32)
NETWORK = Network(ARCHITECTURE)


def indices(letters):
    return torch.tensor(["abc".index(letter) for letter in letters])


def card_for(*videos):
    changes = count_changes([indices(video) for video in videos], 3).tolist() if videos else []
    return ModelCard(ARCHITECTURE, list("abc"), fps=1.0, phase_changes=changes)


def scores(letters):
    return 6.0 * torch.eye(3)[indices(letters)]


def smoothed(card, letters):
    return "".join("abc"[index] for index in best_path(scores(letters), order_of(card, NETWORK)))


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_no_other_path_scores_higher(seed, length):
    random = torch.Generator().manual_seed(seed)
    order = PhaseOrder(3)
    order.count(torch.randint(0, 4, (4, 3), generator=random) + 1, torch.ones(3), 0.5)
    logits = 3 * torch.randn(length, 3, generator=random)

    def score(path):
        evidence = 0.5 * (logits + order.bias)[range(length), path].sum()
        return float(
            order.start[path[0]] + evidence + sum(order.transitions[step] for step in pairwise(path))
        )

    highest = max(score(list(path)) for path in product(range(3), repeat=length))
    assert score(viterbi(logits, order).tolist()) == pytest.approx(highest, abs=1e-4)


def test_flicker_goes_and_boundaries_stay():
    card = card_for("a" * 100 + "b" * 100 + "c" * 100)
    assert smoothed(card, "a" * 20 + "ccc" + "a" * 17 + "b" * 30 + "aa" + "b" * 8 + "c" * 40) == (
        "a" * 40 + "b" * 40 + "c" * 40
    )


@pytest.mark.parametrize("letters", ["a" * 60 + "b" * 60 + "a" * 60, "c" * 60, "a" * 60 + "c" * 60, "c"])
def test_clear_evidence_outweighs_the_usual_order(letters):
    assert smoothed(card_for("a" * 100 + "b" * 100 + "c" * 100), letters) == letters


def test_short_gestures_are_kept():
    letters = "aaabbbaaaccc" * 5
    assert smoothed(card_for(letters), letters) == letters


def test_the_path_starts_from_the_scores_before_the_filter():
    card = card_for("a" * 50 + "b" * 50)
    outputs = {"phase": scores("a" * 40), "unfiltered_phase": scores("a" * 20 + "b" * 20)}
    live, offline = (
        Annotation(outputs, card, 40),
        Annotation(outputs, card, 40, order=order_of(card, NETWORK)),
    )
    assert (live.segments.names, live.segments.offline) == (("a",), False)
    assert ([segment.start for segment in offline.segments], offline.segments.offline) == ([0, 20], True)


def test_a_model_without_counts_is_refused():
    with pytest.raises(InputError, match="stores no phase changes"):
        order_of(card_for(), NETWORK)
