from itertools import groupby

from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from surgphase.metrics import edit_score, overlap_counts
from tests.support.scores import evaluate, sample_pairs, samples


def test_edit_ignores_lengths_and_counts_changes_of_order():
    assert edit_score(samples("000112"), samples("012222")) == 100
    assert edit_score(samples("001122"), samples("000022")) == approx(100 * 2 / 3)
    assert edit_score(samples("001122"), samples("221100")) == approx(100 / 3)


def test_a_one_frame_segment_counts_like_any_other():
    assert evaluate(("0001222", "0001222")).headline()["f1@50"] == 100
    missed = evaluate(("0001222", "0000222")).headline()
    assert missed["f1@50"] == approx(80)  # 2 hits; 3 true and 2 predicted segments
    assert missed["edit"] == approx(100 * 2 / 3)


def test_an_overlap_of_exactly_the_threshold_hits():
    assert overlap_counts(samples("0" * 10), samples("0" + "1" * 9), 10) == (1, 3)
    assert overlap_counts(samples("0" * 11), samples("0" + "1" * 10), 10) == (0, 3)


def test_a_true_segment_is_hit_once():
    assert overlap_counts(samples("00000"), samples("00100"), 25) == (1, 4)


def test_pooling_weighs_videos_by_their_segments():
    results = evaluate(("0000", "0000"), ("00000", "01010")).to_dict()
    assert results["f1@10"] == approx((100 + 100 * 2 / 6) / 2)
    assert results["pooled_f1@10"] == approx(100 * 4 / 8)


def segments(sequence):
    runs = groupby(range(len(sequence)), key=sequence.__getitem__)
    return [(phase, set(indices)) for phase, indices in runs]


@given(sample_pairs(), st.sampled_from([10, 25, 50]))
def test_counts_follow_the_definition(pair, overlap):
    true, predicted = map(segments, pair)
    used = set()
    for phase, ours in predicted:
        ious = [len(ours & theirs) / len(ours | theirs) * (phase == label) for label, theirs in true]
        if max(ious) >= overlap / 100:
            used.add(ious.index(max(ious)))
    assert overlap_counts(*pair, overlap) == (len(used), len(true) + len(predicted))
