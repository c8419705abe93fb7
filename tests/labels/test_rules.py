"""Renaming, ignoring, overlaps and gaps."""

import pytest

from surgphase.errors import InputError
from tests.support.labels import SteadyVideo, read

HEADER = "start,end,label\n"
GAPS = HEADER + "1,2,a\n3,4,b\n4,5,c"
EVENT = HEADER + "0,10,cut\n4,6,bleeding\n10,12,sew"


def test_labels_given_one_name_merge(tmp_path):
    text = HEADER + "0,1,01\n1,2,2.0\n2,3,Clean up\n3,4,4"
    labels = read(tmp_path, text, rename={1: "open", "2": "open", "cleanup": 9}, ignore=[4])
    assert labels == [(0, 2, "open"), (2, 3, "9")]


@pytest.mark.parametrize(
    ("gaps", "expected"),
    [
        ("unscored", [(1, 2, "a"), (3, 4, "b"), (4, 5, "c")]),
        ("idle", [(0, 1, "idle"), (1, 2, "a"), (2, 3, "idle"), (3, 4, "b"), (4, 5, "c"), (5, 7, "idle")]),
        ("previous", [(1, 3, "a"), (3, 4, "b"), (4, 7, "c")]),
    ],
)
def test_gaps(tmp_path, gaps, expected):
    assert read(tmp_path, GAPS, gaps=gaps, timeline=SteadyVideo(7)) == expected


def test_an_ignored_label_is_not_filled_as_a_gap(tmp_path):
    assert read(tmp_path, GAPS, gaps="previous", ignore=["B"]) == [(1, 3, "a"), (4, 5, "c")]


def test_filling_does_not_hide_labels_that_are_far_too_short(tmp_path):
    assert read(tmp_path, GAPS, gaps="idle", timeline=SteadyVideo(125))[-1] == (4, 5, "c")


def test_overlaps_are_refused_by_default(tmp_path):
    with pytest.raises(InputError, match=r'line 3: "bleeding" starts at 4 s.*"cut".*label_options\.overlaps'):
        read(tmp_path, EVENT)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"overlaps": "phase"}, [(0, 10, "cut")]),
        ({"overlaps": "event"}, [(0, 4, "cut"), (4, 6, "bleeding"), (6, 10, "cut")]),
        ({"overlaps": "unscored", "gaps": "idle"}, [(0, 4, "cut"), (6, 10, "cut")]),
        ({"ignore": ["bleeding"]}, [(0, 10, "cut")]),
        ({"rename": {"bleeding": "cut"}}, [(0, 10, "cut")]),
    ],
)
def test_an_event_over_a_phase(tmp_path, settings, expected):
    assert read(tmp_path, EVENT, **settings) == [*expected, (10, 12, "sew")]
