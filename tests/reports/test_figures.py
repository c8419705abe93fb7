import base64
from xml.etree import ElementTree

import pytest

from surgphase.errors import InputError
from surgphase.reports import confusion_figure, timeline_figure
from surgphase.reports.plotting import data_url
from tests.support.scores import AWKWARD_NAMES, awkward_evaluation, evaluate


@pytest.mark.parametrize("draw", [timeline_figure, confusion_figure])
@pytest.mark.parametrize(("ending", "signature"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_figures_are_saved(draw, ending, signature, tmp_path):
    path = tmp_path / f"figure.{ending}"
    draw(evaluate(("0123456789", "0123456788"), phases=[r"$\frac$", *"bcdefghij"])).savefig(path)
    assert path.read_bytes().startswith(signature)


def test_names_are_drawn_as_they_are_written():
    svg = base64.b64decode(data_url(timeline_figure(awkward_evaluation())).partition(",")[2])
    texts = [text.text for text in ElementTree.fromstring(svg).findall(".//{*}text")]
    assert [texts.count(name) for name in AWKWARD_NAMES] == [2] * len(AWKWARD_NAMES)  # a video and a phase


def test_timelines_are_in_minutes_with_labels_above():
    evaluation = evaluate(("0000", "0000"), ("0.11", "1111"), fps=1 / 30)
    axes = timeline_figure(evaluation, ["v1"]).axes[0]
    boxes = [path.get_extents() for bars in axes.collections for path in bars.get_paths()]
    assert [(box.x0, box.x1, box.y0 < 0) for box in boxes] == [(0, 0.5, True), (1, 2, True), (0, 2, False)]
    assert axes.yaxis_inverted()
    with pytest.raises(InputError, match='no video is named "v7"'):
        timeline_figure(evaluation, ["v7"])


def test_the_confusion_figure_has_a_row_for_each_true_phase():
    axes = confusion_figure(evaluate(("000011", "000111"))).axes[0]
    assert axes.images[0].get_array().tolist() == [[75, 25, 0], [0, 100, 0], [0, 0, 0]]
