import numpy as np
import pytest

from surgphase.errors import InputError
from surgphase.metrics import score_videos
from surgphase.reports import write_report
from surgphase.reports.colours import phase_style
from tests.support.scores import AWKWARD_NAMES, Page, awkward_evaluation, evaluate


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new" / "report.html"


def test_the_report_shows_scores_phases_confusion_and_durations(path):
    write_report(evaluate(("00001111", "00011111"), phases=["cut", "sew"], fps=0.1), path)
    page = Page(path)
    assert "Strict scores of 1 video at 0.1 fps" in page.texts
    assert ["Accuracy", "87.50", "-", "-"] in page.rows
    assert ["cut", "100.0", "75.0", "75.0", "85.7"] in page.rows
    assert ["cut", "75", "25"] in page.rows
    assert ["v0", "0:40 / 0:30", "0:40 / 0:50"] in page.rows


def test_timelines_come_worst_first_with_labels_above_and_gaps_blank(path):
    write_report(evaluate(("0000", "0000"), ("00..11", "011101")), path)
    page = Page(path)
    assert page.texts.index("v1") < page.texts.index("v0")
    drawn = [(stroke["d"], stroke["stroke"]) for stroke in page.attributes("path")][3:7]  # after the legend
    a, b = phase_style(0).colour, phase_style(1).colour
    assert drawn == [("M0 0H2", a), ("M4 0H6", b), ("M0 0H1M4 0H5", a), ("M1 0H4M5 0H6", b)]


def test_names_stay_text_and_nothing_is_fetched(path):
    write_report(awkward_evaluation(), path, title="<b>title", note="<i>note")
    page = Page(path)
    assert {*AWKWARD_NAMES, "<b>title", "<i>note"} <= set(page.texts)
    assert not {"script", "img", "link", "i"} & {tag for tag, _ in page.tags}
    assert not any({"src", "href"} & attributes.keys() for _, attributes in page.tags)


def test_a_file_name_that_is_not_unicode_is_shown(path):
    write_report(score_videos({"caf\udce9": ([0], [0])}, ["a"], 1), path)
    assert "caf?" in Page(path).texts


def test_a_report_replaces_a_report_and_nothing_else(path):
    write_report(evaluate(("0", "0")), path)
    write_report(evaluate(("0", "0")), path, title="Second")
    assert "Second" in Page(path).texts
    path.write_text("start,end,label\n")
    for taken in (path, path.parent):
        with pytest.raises(InputError, match="not a surgphase report"):
            write_report(evaluate(("0", "0")), taken)
    assert path.read_text() == "start,end,label\n"


def test_forty_long_videos_make_a_small_file(path):
    random = np.random.default_rng(0)
    truth = np.repeat(np.arange(7), 400)
    videos = {f"video{n}": (truth, np.repeat(random.integers(7, size=100), 28)) for n in range(40)}
    write_report(score_videos(videos, list("abcdefg"), 1), path)
    assert path.stat().st_size < 150_000
