import pytest
from pytest import approx

from surgphase.errors import InputError
from surgphase.metrics import compare
from tests.support.scores import cell, evaluate


def test_pairing_finds_a_small_steady_gain_among_very_different_videos():
    accuracies = dict(zip("abcdefgh", range(20, 100, 10), strict=True))
    first = cell({name: value + 2 for name, value in accuracies.items()}).evaluation
    second = cell(dict(reversed(accuracies.items()))).evaluation
    accuracy = compare(first, second)["accuracy"]
    assert (accuracy["first"], accuracy["second"], accuracy["difference"]) == approx((57, 55, 2))
    assert accuracy["interval"] == approx([2, 2])
    assert accuracy["p_value"] == approx(2 / 256, abs=0.004)
    assert (accuracy["higher"], accuracy["lower"]) == (8, 0)


def test_vocabularies_may_differ_in_order():
    comparison = compare(evaluate(("001", "011"), phases="ab"), evaluate(("110", "100"), phases="ba"))
    assert comparison["jaccard"]["difference"] == 0


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (evaluate(("01", "01"), ("01", "01")), "only one of the two evaluations holds v1"),
        (evaluate(("01", "01"), fps=2), "1 and 2 fps"),
        (evaluate(("00", "01")), "different labels"),
    ],
)
def test_unlike_test_sets_are_refused(second, message):
    with pytest.raises(InputError, match=message):
        compare(evaluate(("01", "01")), second)
