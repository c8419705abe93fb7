from pytest import approx

from tests.support.scores import evaluate

KEYS = ("temporal_distance_first", "temporal_distance_closest", "missed_phases", "noise")


def boundaries(truth, predicted, fps=1):
    results = evaluate((truth, predicted), fps=fps).to_dict()
    return tuple(results[key] for key in KEYS)


def test_an_early_burst_is_the_first_start_and_is_noise():
    # After the filter b is predicted over 15-25 s and from 57 s; it truly starts at 50 s. a is off by 0.
    predicted = "0" * 10 + "1" * 10 + "0" * 32 + "1" * 48
    assert boundaries("0" * 50 + "1" * 50, predicted) == (35 / 2, 7 / 2, 0, 10)


def test_a_short_spike_is_filtered_out():
    truth = "0" * 50 + "1" * 50
    assert boundaries(truth, "0" * 10 + "1" * 4 + truth[14:]) == (2.5, 2.5, 0, 0)


def test_distances_are_seconds_at_any_rate():
    assert boundaries("0" * 40 + "1" * 80, "0" * 60 + "1" * 60, fps=4) == (5, 5, 0, 0)


def test_a_gap_keeps_its_length():
    # b starts at 20 s. It is predicted from 130 s, after a gap of 100 s, and is filtered to 135 s.
    truth = "0" * 20 + "1" * 10 + "." * 100 + "1" * 20
    assert boundaries(truth, "0" * 130 + "1" * 20)[:2] == (115 / 2, 115 / 2)


def test_the_filter_counts_the_seconds_of_a_gap():
    # Predicted from 18 s, b has held for over 5 s at the first sample after the gap.
    assert boundaries("0" * 20 + "." * 10 + "1" * 20, "0" * 18 + "1" * 32)[:2] == (0, 0)


def test_phases_never_predicted_are_counted_apart():
    assert boundaries("0" * 10 + "1" * 10 + "2" * 10, "0" * 20 + "2" * 10) == (2.5, 2.5, 1, 0)
    assert boundaries("0" * 10, "1" * 10) == (None, None, 1, 100)


def test_a_phase_that_returns_does_not_count_against_a_perfect_prediction():
    truth = "0" * 20 + "1" * 100 + "0" * 20
    assert boundaries(truth, truth)[:2] == approx((5 / 2, 10 / 3))
