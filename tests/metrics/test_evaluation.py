import json
import pickle

import numpy as np
import pytest
from pytest import approx

from surgphase.errors import InputError
from surgphase.metrics import score_videos
from surgphase.metrics.summaries import spread_within
from tests.support.scores import evaluate


def test_every_video_weighs_the_same():
    results = evaluate(("0" * 90, "0" * 90), ("01", "00")).to_dict()
    assert (results["videos"], results["accuracy"]) == (2, 75)
    assert results["accuracy_std"] == approx(50 / 2**0.5)


def test_unlabelled_samples_are_removed_first():
    gaps = evaluate(("..00..0011.", "2101210011."))
    assert gaps.headline() == evaluate(("000011", "010011")).headline()


def test_phases_first_averages_each_phase_over_videos():
    # Recalls: a has 100 and 50, b has 0 in the only video that holds it.
    results = evaluate(("0011", "0000"), ("00", "02")).to_dict()
    assert results["recall"] == 50
    assert results["per_phase"]["recall"] == [75, 0, None]
    assert results["per_phase"]["recall_std"] == [approx(50 / 2**0.5), None, None]
    assert results["phases_first"]["recall"] == 37.5


def test_the_spread_within_phases_gives_the_papers_table_2_from_its_table_3():
    assert spread_within([25.0, 11.2, 22.9, 13.9, 18.6, 32.9, 28.1]) == approx(23.0, abs=0.06)
    assert spread_within([24.0, 11.4, 26.0, 14.3, 19.1, 29.3, 24.8]) == approx(22.1, abs=0.06)


def test_durations_are_seconds_of_labelled_time():
    durations = evaluate(("0001..", "011122"), fps=2).to_dict()["per_video"]["v0"]["durations"]
    assert durations == {"true": [1.5, 0.5, 0], "predicted": [0.5, 1.5, 0]}


def test_results_are_strict_json_and_name_their_variant_and_rate():
    results = evaluate(("0", "1"), fps=2).to_dict()
    assert json.loads(json.dumps(results, allow_nan=False)) == results
    assert (results["variant"], results["fps"], results["format_version"]) == ("strict", 2, 1)
    assert results["accuracy_std"] is None
    assert results["intervals"]["accuracy"] == [None, None]
    assert "relaxed" not in results


def test_an_evaluation_survives_pickling_and_a_wider_vocabulary():
    evaluation = evaluate(("00.11", "01.11"), phases="ab")
    wider = pickle.loads(pickle.dumps(evaluation)).with_phases(["c", "b", "a"])
    assert wider.videos["v0"].truth.tolist() == [2, 2, -1, 1, 1]
    assert wider.headline() == approx(evaluation.headline())


def test_narrow_integers_do_not_overflow():
    truth = np.arange(20, dtype=np.uint8)
    assert score_videos({"v": (truth, truth)}, list(map(str, truth)), 1).headline()["accuracy"] == 100


@pytest.mark.parametrize(
    ("truth", "predicted", "message"),
    [
        ([0, 0], [0], "shape"),
        ([0, 0], [0, -1], "sample 1 has a label and no prediction"),
        ([-1, -1], [0, 0], "no sample is labelled"),
        ([0, 0], [0, 2], "integers from 0 to 1"),
        ([0, 0], [0.2, 0.9], "integers from 0 to 1"),
    ],
)
def test_bad_samples_name_the_video(truth, predicted, message):
    with pytest.raises(InputError, match=f"case7: .*{message}"):
        score_videos({"case7": (truth, predicted)}, ["a", "b"], 1)


def test_no_videos_and_no_rate_are_refused():
    with pytest.raises(InputError, match="no videos"):
        evaluate()
    with pytest.raises(InputError, match="fps"):
        evaluate(("0", "0"), fps=0)
