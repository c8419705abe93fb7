import numpy as np
import pytest

from surgphase.errors import InputError
from surgphase.metrics.cells import group_cells
from surgphase.reports.curves import learning_curve, pretraining_figure, saving_figure
from surgphase.reports.study import fewer_label_pairs, write_study_report
from tests.support.scores import Page, cell


@pytest.fixture
def report(tmp_path):
    def write(*cells):
        write_study_report(cells, tmp_path / "report.html", title="Study")
        return Page(tmp_path / "report.html")

    return write


def budgets(counts):
    """Two arms whose accuracy is the number of labelled videos, plus 10 with pre-training."""
    return [
        cell({"a": count + gain}, arm, budget=count / 80, labelled=count, pretraining=8 * gain)
        for arm, gain in (("none", 0), ("_rsd $x$", 10))
        for count in counts
    ]


def test_a_learning_curve_has_a_line_an_arm_and_a_gap_where_a_cell_failed():
    failed = cell({}, "none", fold=1, budget=0.5, labelled=40, error="killed")
    figure = learning_curve([*budgets([80, 20, 40]), failed], "accuracy")
    none, rsd = figure.axes[0].lines
    np.testing.assert_equal(none.get_xydata(), [[20, 20], [40, np.nan], [80, 80]])
    assert rsd.get_ydata().tolist() == [30, 50, 90]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["none", "_rsd $x$"]
    with pytest.raises(InputError, match='no cell has a score named "acc"'):
        learning_curve(budgets([20]), "acc")


def test_the_papers_budgets_give_the_papers_pairs():
    none, rsd = group_cells(budgets([8, 16, 20, 32, 40, 64, 80])).values()

    def counts(saving):
        return [(a.labelled_videos, b.labelled_videos) for a, b in fewer_label_pairs(rsd, none, saving)]

    assert counts(0.2) == [(16, 20), (32, 40), (64, 80)]
    assert counts(0.5) == [(8, 16), (16, 32), (20, 40), (32, 64), (40, 80)]
    bars = saving_figure(fewer_label_pairs(rsd, none, 0.2), "Difference").axes[0].containers[0]
    assert [bar.get_height() for bar in bars] == [6, 2, -6]


def test_a_budget_study_has_tables_and_curves(report):
    page = report(*budgets([40, 80]))
    assert ["none", "80.0", "85.7", "80.0", "82.8", "80", "1"] in page.rows
    assert ["sew", "60.0", "80.0"] in page.rows  # recall in each arm
    shown = {image["alt"] for image in page.attributes("img")}
    assert {"F1 by labelled videos", "Noise by labelled videos", "50% fewer labels"} <= shown
    assert all(image["src"].startswith("data:") for image in page.attributes("img"))
    assert not {"Amount of pre-training", "Timelines"} & set(page.headings)


def test_amounts_of_pretraining_are_drawn_where_arms_differ_in_them(report):
    cells = [cell({"a": 50 + amount // 2}, f"rsd{amount}", pretraining=amount) for amount in (60, 20, 40)]
    assert "Amount of pre-training" in report(*cells).headings
    figure = pretraining_figure([groups[0] for groups in group_cells(cells).values()])
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[20, 60], [40, 70], [60, 80]]


def test_a_single_pipeline_shows_the_videos_of_every_fold_and_seed(report):
    page = report(cell({"a": 90}), cell({"b": 60}, fold=1), cell({"b": 70}, fold=1, seed=1))
    names = ["b (fold 1, repeat 0, seed 0)", "b (fold 1, repeat 0, seed 1)", "a"]
    assert [text for text in page.texts if text in names] == names
    assert "77.5" in page.texts


def test_failures_come_first_and_stay_text(report):
    page = report(cell({"a": 90}, "<b>arm"), cell({}, "<b>arm", fold=1, error="<script>oom"))
    assert page.headings[0] == "1 of 2 cells failed"
    assert {"<b>arm", "<script>oom"} <= set(page.texts)
    assert ["<b>arm", "failed", "failed", "failed", "failed", "10", "1"] in page.rows
    assert "Confusion" not in page.headings


def test_studies_without_phase_scores(report):
    assert report(cell({}, error="killed")).headings == ["1 of 1 cell failed"]
    assert report(cell({}, extra={"mae": 4.25001})).rows[1] == ["arm", "10", "0", "4.3"]
