import pytest
from pytest import approx

from surgphase.errors import InputError
from surgphase.labels import CHOLEC80_PHASES
from tests.support.scores import evaluate


def accuracies(truth, predicted, phases=CHOLEC80_PHASES, fps=1):
    results = evaluate((truth, predicted), phases=phases, fps=fps, relaxed=True).to_dict()
    return results["relaxed"]["accuracy"], results["relaxed_legacy"]["accuracy"]


@pytest.mark.parametrize("fps", [1, 25])
@pytest.mark.parametrize("phases", [CHOLEC80_PHASES, "01", ["preparation", "Calot triangle dissection"]])
def test_the_legacy_script_fails_to_forgive_an_early_transition(phases, fps):
    truth, predicted = "0" * 30 * fps + "1" * 30 * fps, "0" * 25 * fps + "1" * 35 * fps
    assert accuracies(truth, predicted, phases, fps) == approx((100, 91.67), abs=0.005)


def test_a_late_transition_is_forgiven_for_ten_seconds():
    assert accuracies("0" * 20 + "1" * 30, "0" * 35 + "1" * 15) == approx((90, 90))


def test_the_legacy_script_forgives_unrelated_errors_at_the_start():
    # The early transition is 8 and 9 samples into the last ten, so samples 8 and 9 are forgiven.
    predicted = "0" * 8 + "666" + "0" * 37 + "11"
    assert accuracies("0" * 50, predicted) == approx((94, 94))
    assert accuracies("0" * 50, "666" + "0" * 45 + "11") == approx((94, 90))


def test_only_late_phases_forgive_a_jump_of_two():
    assert accuracies("2" * 20, "2" * 18 + "44")[0] == 90
    assert accuracies("3" * 20, "3" * 18 + "55")[0] == 100
    assert accuracies("4" * 20, "22" + "4" * 18)[0] == 90
    assert accuracies("5" * 20, "33" + "5" * 18)[0] == 100


def test_phases_are_numbered_by_name_and_not_by_place():
    assert accuracies("1" * 20, "00" + "1" * 18, ["Preparation", "ClippingCutting"])[0] == 90


def test_the_tolerance_does_not_stretch_over_a_gap():
    assert accuracies("11" + "." * 20 + "1" * 8, "0" * 26 + "1" * 4) == approx((60, 60))


def test_phase_scores_are_capped_and_averaged_over_videos_first():
    videos = [("0" * 30 + "1" * 30, "0" * 25 + "1" * 35), ("0" * 40, "0" * 20 + "2" * 20)]
    results = evaluate(*videos, phases="012", relaxed=True).to_dict()
    # The first video gives phase 0 a precision of 30 / 25 and phase 1 a recall of 35 / 30.
    assert results["relaxed"]["precision"] == 100
    assert results["relaxed"]["recall"] == ((100 + 50) / 2 + 100) / 2
    assert results["relaxed_legacy"]["jaccard"] == approx(100 * ((25 / 30 + 1 / 2) / 2 + 30 / 35) / 2)


@pytest.mark.parametrize("phases", [["G1", "G2"], ["1", "7"]])
def test_other_vocabularies_are_refused(phases):
    with pytest.raises(InputError, match="Cholec80's phases only"):
        accuracies("01", "01", phases)
