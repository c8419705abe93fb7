import json
from dataclasses import replace

import pytest
from pytest import approx

from surgphase.errors import InputError
from surgphase.metrics import summarise
from tests.support.scores import cell, evaluate


def arm(*cells):
    return summarise(cells)["arms"]["arm"]


def test_one_cell_has_the_scores_of_its_evaluation():
    only = cell({"a": 90, "b": 60, "c": 70})
    summary, results = arm(only), only.evaluation.to_dict()
    shared = summary.keys() & results.keys()
    assert {"accuracy", "f1_std", "noise", "temporal_distance_first", "phases_first", "intervals"} <= shared
    assert {key: summary[key] for key in shared} == {key: results[key] for key in shared}


def test_every_test_video_weighs_the_same_across_folds_and_repeats():
    summary = arm(
        cell({"a": 100, "b": 100, "c": 100}, fold=0, extra={"mae": 1}),
        cell({"d": 10}, fold=1, extra={"mae": 4}),
        cell({"d": 30}, fold=1, repeat=1, extra={"mae": 6}),
    )
    assert (summary["videos"], summary["accuracy"], summary["accuracy_std"]) == (4, 80, 40)
    assert summary["mae"] == (3 * 1 + 5) / 4


def test_runs_vary_by_seed_and_not_by_fold():
    cells = [
        cell({f"v{fold}": 50 + 30 * fold + 2 * seed}, fold=fold, seed=seed)
        for fold in range(2)
        for seed in range(3)
    ]
    assert arm(*cells)["std_between_runs"]["accuracy"] == approx(2)


def test_an_arm_shows_its_largest_budget():
    summary = arm(cell({"a": 70}, budget=0.5), cell({"a": 90}), cell({"a": 60}, budget=0.25))
    assert (summary["budget"], summary["accuracy"]) == (None, 90)
    by_budget = [(name, scores["accuracy"]) for name, scores in summary["budgets"].items()]
    assert by_budget == [("0.25", 60), ("0.5", 70), ("all", 90)]


def test_a_failed_cell_is_listed_and_leaves_its_group_without_a_mean():
    cells = [
        cell({"a": 70}, budget=0.5),
        cell({"a": 90}, budget=1, extra={"mae": 3}),
        cell({}, budget=1, fold=1, error="out of memory"),
    ]
    summary = json.loads(json.dumps(summarise(cells), allow_nan=False))
    place = {"arm": "arm", "fold": 1, "budget": 1, "repeat": 0, "seed": 0}
    assert summary["failed"] == [{**place, "error": "out of memory"}]
    scores = summary["arms"]["arm"]
    assert [scores[key] for key in ("accuracy", "f1", "noise", "mae", "per_phase")] == [None] * 5
    assert scores["budgets"]["0.5"]["accuracy"] == 70


def test_a_study_may_have_extra_scores_only():
    summary = arm(cell({}, extra={"mae": 2}), cell({}, fold=1, extra={"mae": 4, "rare": 1}))
    assert (summary["mae"], summary["rare"], summary["accuracy"], summary["failed_cells"]) == (
        3,
        None,
        None,
        0,
    )


def test_phases_are_matched_by_name_across_folds():
    other = replace(cell({}, fold=1), evaluation=evaluate(("0011", "0000"), phases=["sew", "rinse"]))
    summary = arm(cell({"a": 50}), other)
    assert summary["phases"] == ["cut", "sew", "rinse"]
    assert summary["per_phase"]["recall"] == [100, 50, 0]


def test_scores_at_different_rates_are_not_averaged():
    with pytest.raises(InputError, match="1 and 2 fps"):
        arm(cell({"a": 50}), replace(cell({}), evaluation=evaluate(("0", "0"), fps=2)))
