"""Tables that have two readings stop with a message, and tables that only look like them do not."""

import pytest

from surgphase.errors import InputError
from tests.support.labels import read


@pytest.mark.parametrize(
    ("title", "label"),
    [("Case 12", "Cut up"), ("video01", "3"), ("# phases", "G1"), ("Cholecystectomy", "Preparation")],
)
def test_a_title_above_one_label_a_line_is_not_a_label(tmp_path, title, label):
    text = f"{title}\n" + f"{label}\n" * 20
    with pytest.raises(InputError, match=r"line 1: .* may be a title"):
        read(tmp_path, text, source_fps=1)
    assert read(tmp_path, f"label\n{text}", source_fps=1) == [(0, 1, title), (1, 21, label)]


@pytest.mark.parametrize("text", ["G1\n" + "G2\n" * 40, "Open\n" + "Cut\n" * 39 + "Close\n"])
def test_a_short_first_phase_is_no_title_among_ids_or_flickering_predictions(tmp_path, text):
    assert read(tmp_path, text, source_fps=1)[0] == (0, 1, text.split()[0])


def test_an_unquoted_comma_does_not_cut_a_label_short(tmp_path):
    text = "start,end,label\n0,5,Open\n5,8,{0}Cut, left{0}\n8,9,{0}Cut, right{0}\n"
    with pytest.raises(InputError, match=r'line 3: "left" has no heading'):
        read(tmp_path, text.format(""))
    assert read(tmp_path, text.format('"'))[1:] == [(5, 8, "Cut, left"), (8, 9, "Cut, right")]


@pytest.mark.parametrize(
    "text",
    [
        "start,end,label,\n0,5,Open,\n\n5,8,Cut,bled",
        "start;end;label\n0;5;Open\n5;8;Cut;bled",
        "start,end,label,note\n0,5,Open\n5,8,Cut,slow, bled",
        "start,end,label\n0,5,Open,\n5,8,Cut",
    ],
)
def test_notes_beside_the_labels_are_left_out(tmp_path, text):
    assert read(tmp_path, text) == [(0, 5, "Open"), (5, 8, "Cut")]


@pytest.mark.parametrize("again", ["{}", ""])
def test_the_videos_under_an_unknown_heading_are_not_sorted_into_one(tmp_path, again):
    rows = [("A", "0:03,Open"), (again.format("A"), "1:00,Cut"), (again.format("A"), "3:00,end")]
    rows += [("B", "0:05,Open"), (again.format("B"), "2:00,Cut"), (again.format("B"), "4:00,end")]
    text = "Patient,start,label\n" + "\n".join(map(",".join, rows))
    with pytest.raises(InputError, match=r'"Patient" changes.*columns\.video to 1'):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [
        "id,start,end,label\n1,0,2,Open\n1,5,8,Open\n2,2,5,Cut",
        "surgeon,start,end,label\nA,0,2,Open\nA,2,5,Cut\nB,5,8,Open",
        "row,start,end,label\n1,5,8,Open\n2,2,5,Cut\n3,0,2,Open",
        "start,end,label,note\n0,2,Open,\n2,5,Cut,\n6,8,Open,\n5,6,Open,added later",
    ],
)
def test_one_videos_rows_may_be_sorted_by_another_column(tmp_path, text):
    assert read(tmp_path, text) == [(0, 2, "Open"), (2, 5, "Cut"), (5, 8, "Open")]
