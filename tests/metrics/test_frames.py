import pytest
from pytest import approx

from tests.support.scores import evaluate


def test_scores_of_a_hand_worked_video():
    # a: 3 hits of 4 true and 3 predicted. b: 2 hits of 2 true and 3 predicted.
    results = evaluate(("000011", "000111"), phases="ab").to_dict()
    assert results["confusion"] == [[3, 1], [0, 2]]
    assert results["accuracy"] == approx(100 * 5 / 6)
    assert results["precision"] == approx(100 * 5 / 6)
    assert results["recall"] == approx(87.5)
    assert results["jaccard"] == approx(100 * (3 / 4 + 2 / 3) / 2)
    assert results["f1"] == approx(100 * 35 / 41)
    assert results["f1_mean_of_phases"] == approx(100 * (6 / 7 + 4 / 5) / 2)


def test_a_phase_on_neither_side_changes_nothing():
    pair = ("000011", "000111")
    assert evaluate(pair, phases="abc").headline() == evaluate(pair, phases="ab").headline()
    assert evaluate(pair, phases="abc").to_dict()["per_phase"]["jaccard"][2] is None


def test_a_phase_that_is_only_predicted_costs_precision_unless_dropped():
    results = evaluate(("0000", "0001")).to_dict()
    assert (results["precision"], results["recall"], results["jaccard"]) == (50, 75, 37.5)
    dropped = results["absent_phases_dropped"]
    assert (dropped["precision"], dropped["recall"], dropped["jaccard"]) == (100, 75, 75)


def test_a_phase_that_is_never_predicted_costs_recall_and_has_no_precision():
    results = evaluate(("0001", "0000")).to_dict()
    assert (results["precision"], results["recall"]) == (75, 50)
    assert results["per_phase"]["precision"] == [75, None, None]


@pytest.mark.parametrize(("predicted", "expected"), [("0011", 100), ("2222", 0)])
def test_all_right_and_all_wrong(predicted, expected):
    assert set(evaluate(("0011", predicted)).headline().values()) == {expected}
