"""Each format, on small files written in its form."""

import json

import numpy as np
import pytest

from surgphase.errors import InputError
from surgphase.labels import LabelOptions, Labels, Segment, read_label_sets, read_labels
from surgphase.labels.conversion import format_labels
from surgphase.labels.formats.cataract101 import surgeons
from tests.support.labels import SteadyVideo, read, spans


def per_frame(frames, labels, header="Frame\tPhase\n", row="{}\t{}\n"):
    return header + "".join(map(row.format, frames, labels))


@pytest.mark.parametrize(
    "text",
    [
        per_frame(range(100), "1" * 50 + "2" * 50),
        per_frame(range(1, 101), "1" * 50 + "2" * 50),
        per_frame([0, 25, 50, 75], "1122", header=""),
        per_frame([75, 0, 50, 25, 50], "21212"),
        per_frame([0, 25, 50, 75], "1122", header="", row="{}  {}\n"),
        per_frame([0, 25, 50, 75], "1122", header="", row="{}.0,{}.0\n"),
        per_frame([0, 50], "12", header="Frame,Phase\n", row="case7_{}.jpg,{}\n"),
        per_frame([0, 1, 2, 3], "1122", header="time,phase\n", row="{},{}\n"),
    ],
)
def test_per_frame_tables(tmp_path, text):
    assert read(tmp_path, text, source_fps=25) == [(0, 2, "1"), (2, 4, "2")]


def test_holes_and_empty_labels_are_unlabelled(tmp_path):
    text = per_frame([0, 10, 20, 30, 70, 80, 90], ["", *"aaa", "a", "", "b"], header="")
    assert read(tmp_path, text, source_fps=10) == [(1, 4, "a"), (7, 8, "a"), (9, 10, "b")]


def test_an_uneven_step_leaves_no_holes(tmp_path):
    text = per_frame([0, 7, 15, 22, 30], "aaabb")
    assert read(tmp_path, text, source_fps=1) == [(0, 22, "a"), (22, 37, "b")]


def test_step_is_the_seconds_per_row(tmp_path):
    (tmp_path / "a.txt").write_text(per_frame([0, 100, 200], "aab"))
    assert read_labels(tmp_path / "a.txt", source_fps=25).step == 4


def test_frames_follow_the_videos_own_clock(tmp_path):
    class VariableRate(SteadyVideo):
        def frame_times(self, numbers):
            return np.interp(numbers, [0, 2, 4], [0, 1, 7])

    text = per_frame(range(4), "aaab")
    assert read(tmp_path, text, source_fps=25, timeline=VariableRate(7)) == [(0, 4, "a"), (4, 7, "b")]


@pytest.mark.parametrize("first_row", [0, 1])
@pytest.mark.parametrize("first_picture", [0, 1])
def test_rows_and_pictures_may_each_count_from_0_or_1(tmp_path, first_row, first_picture):
    text = per_frame(range(first_row, first_row + 3), "aab")
    folder = SteadyVideo(3, rate=1, first=first_picture)
    assert read(tmp_path, text, timeline=folder) == [(0, 2, "a"), (2, 3, "b")]


def test_settings_override_the_videos_numbering(tmp_path):
    text = per_frame([1, 2, 3], "aab")
    assert read(tmp_path, text, timeline=SteadyVideo(4), fps=1, first_frame=0) == [(1, 3, "a"), (3, 4, "b")]


@pytest.mark.parametrize("timeline", [None, SteadyVideo(4.2)])
def test_autolaparo_counts_seconds_from_1(tmp_path, timeline):
    text = per_frame(range(1, 5), "1117", row="{:04}\t{}\n")
    assert read(tmp_path, text, "label_01.txt", timeline=timeline) == [(0, 3, "1"), (3, 4, "7")]


def test_a_row_per_frame_is_not_taken_for_autolaparo(tmp_path):
    text = per_frame(range(1, 101), "1" * 100)
    assert read(tmp_path, text, "label_01.txt", timeline=SteadyVideo(4)) == [(0, 4, "1")]


@pytest.mark.parametrize("header", ["", "Phase\n", "Case 7\n\nlabel\n"])
@pytest.mark.parametrize("clock", [{"source_fps": 2}, {"timeline": SteadyVideo(1.5, rate=2, first=100)}])
def test_one_label_a_line(tmp_path, header, clock):
    text = f"{header}Phase 1\nphase 1\nPhase 2\n\n"
    assert read(tmp_path, text, **clock) == [(0, 1, "Phase 1"), (1, 1.5, "Phase 2")]


@pytest.mark.parametrize("clock", [{"source_fps": 30}, {"timeline": SteadyVideo(9, rate=30)}])
def test_jigsaws_counts_from_1_and_includes_ends(tmp_path, clock):
    assert read(tmp_path, "31 60 G1 \r\n61 120 G11 \r\n", **clock) == [(1, 2, "G1"), (2, 4, "G11")]


@pytest.mark.parametrize("rows", ["0,25,a\n25,50,b", "0,24,a\n25,49,b", "1,25,a\n26,50,b"])
def test_segments_in_frames(tmp_path, rows):
    assert read(tmp_path, f"frame_start,frame_stop,phase\n{rows}", source_fps=25) == [
        (0, 1, "a"),
        (1, 2, "b"),
    ]


def test_durations_keep_gaps(tmp_path):
    assert read(tmp_path, "onset,duration,phase\n0,2,a\n5,1,b") == [(0, 2, "a"), (5, 6, "b")]


@pytest.mark.parametrize(
    ("text", "timeline"),
    [
        ("start,phase\n5,a\n20,b", SteadyVideo(60)),
        ("time,phase\n0:05,a\n0:20,b\n1:00,End", None),
        ("frame,phase\n125,a\n500,b\n600,b", SteadyVideo(60)),
        ("start,end,phase\n20,,b\n5,20,a", SteadyVideo(60)),
    ],
)
def test_a_last_segment_with_no_end_runs_to_the_videos(tmp_path, text, timeline):
    assert read(tmp_path, text, timeline=timeline) == [(5, 20, "a"), (20, 60, "b")]


def test_rows_setting_says_whether_rows_are_samples(tmp_path):
    text, video = "time,phase\n0,a\n10,b\n20,c", SteadyVideo(60)
    assert read(tmp_path, text, timeline=video)[-1] == (20, 60, "c")
    assert read(tmp_path, text, timeline=video, rows="samples")[-1] == (20, 30, "c")


MANY = "video,start_s,end_s_exclusive,phase_id,phase\nv1.mp4,0,2,0,a\n,2,3,1,b\nv2,0,5,1,b\nV1,3,4,1,b\n"


def test_one_table_for_many_videos(tmp_path):
    assert read(tmp_path, MANY, video="v2") == [(0, 5, "b")]
    sets = read_label_sets(tmp_path / "case.csv")
    assert list(sets) == ["v1", "v2"]
    assert spans(sets["v1"]) == [(0, 2, "a"), (2, 4, "b")]
    for video in (None, "v3"):
        with pytest.raises(InputError, match=r"2 videos \(v1, v2\)"):
            read(tmp_path, MANY, video=video)


@pytest.mark.parametrize(
    ("file", "videos", "name"),
    [("case7-phase.csv", [], "case7"), ("labels.csv", [], "7"), ("ward.csv", ["7"], "7")],
)
def test_the_name_of_a_tables_only_video(tmp_path, file, videos, name):
    (tmp_path / file).write_text("case,start,end,label\n7,0,1,a")
    timelines = dict.fromkeys(videos, SteadyVideo(1))
    assert list(read_label_sets(tmp_path / file, timeline_of=timelines.get)) == [name]


def test_cataract101_takes_rate_length_and_names_from_its_side_files(tmp_path):
    path = tmp_path / "annotations.csv"
    path.write_text("VideoID;FrameNo;Phase\n5;1;1\n5;21;2\n5;41;2\n6;10;2\n")
    (tmp_path / "videos.csv").write_text("VideoID;Frames;FPS;Surgeon\n5;100;10;1\n6;40;20;1")
    (tmp_path / "phases.csv").write_text("Phase;Meaning\n1;Open\n2;Close\n")
    assert {name: spans(labels) for name, labels in read_label_sets(path).items()} == {
        "case_5": [(0.1, 2.1, "Open"), (2.1, 10, "Close")],
        "case_6": [(0.5, 2, "Close")],
    }
    (tmp_path / "videos.csv").unlink()
    assert spans(read_labels(path, video="case_6.mp4", timeline=SteadyVideo(9, 10))) == [(1, 9, "Close")]


def bypass(**tracks):
    keys = ("start", "end", "label_name")
    return json.dumps(
        {name: [dict(zip(keys, row, strict=True)) for row in rows] for name, rows in tracks.items()}
    )


BYPASS = bypass(
    phases=[(0, 4000, "a"), (3000, 6000, "severe_index"), (4000, 5000, "b"), (7000, 8000, "out_of_body")],
    steps=[(500, 1500, "s1")],
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [(0, 4, "a"), (4, 5, "b")]),
        ({"track": "steps"}, [(0.5, 1.5, "s1")]),
        ({"overlaps": "event"}, [(0, 3, "a"), (3, 6, "severe_index"), (7, 8, "out_of_body")]),
        ({"overlaps": "unscored"}, [(0, 3, "a")]),
    ],
)
def test_multibypass(tmp_path, options, expected):
    assert read(tmp_path, BYPASS, "a.mp4.json", **options) == expected


def anvil(*tracks):
    attributes = '<attribute name="note">x</attribute><attribute name="step">{}</attribute>'
    element = f'<el start="1.5" end="4">{attributes}</el>'
    body = "".join(f'<track name="{name}">{element.format(name.upper())}</track>' for name in tracks)
    return f"<annotation><body>{body}</body></annotation>"


def test_anvil(tmp_path):
    assert read(tmp_path, anvil("a"), "a.anvil") == [(1.5, 4, "A")]
    assert read(tmp_path, anvil("a", "b").encode("utf-16"), "a.anvil", track="b") == [(1.5, 4, "B")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.anvil", anvil("a", "b"), r"label_options\.track to one of its tracks: a, b"),
        ("a.anvil", anvil("a")[:-4], "not valid XML"),
        ("a.json", '{\n"phases": [', "line 2: not valid JSON"),
        ("a.json", "[1]", "MultiBypass140's form"),
        ("a.json", '{"phases": [{"start": 1, "end": 2}]}', 'entry 1 of "phases" lacks'),
        ("a.json", bypass(steps=[]), r"label_options\.track to one of: steps"),
        ("a.json", bypass(phases=[]), "holds no labels"),
        ("a.xlsx", "start,end,label", "not a readable workbook"),
        ("a.xls", "", r"Save it as \.xlsx"),
    ],
)
def test_unusable_files_are_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message) as caught:
        read(tmp_path, text, name)
    assert name in str(caught.value)


def test_settings_are_checked():
    with pytest.raises(InputError, match=r"label_options\.gaps .* unscored, idle, previous"):
        LabelOptions(gaps="skip")
    with pytest.raises(InputError, match="source_fps is 0"):
        read_labels("a.csv", source_fps=0)


def test_ids_as_numpy_saves_them(tmp_path):
    np.savetxt(tmp_path / "case.txt", [3] + [12] * 20)
    assert spans(read_labels(tmp_path / "case.txt", source_fps=1)) == [(0, 1, "3"), (1, 21, "12")]


def test_autolaparo_from_a_spreadsheet(tmp_path):
    text = per_frame([1, 2, 3], ["1.0", "", "2.0"])
    assert read(tmp_path, text, "label_01.txt") == [(0, 1, "1"), (2, 3, "2")]


def test_cataract101_side_file_from_a_spreadsheet(tmp_path):
    (tmp_path / "videos.csv").write_text("Our videos\nVideoID;Frames;FPS;Surgeon\n5.0;1,000;10;2.0\n")
    assert read(tmp_path, "VideoID;FrameNo;Phase\n5;20;1\n", "annotations.csv") == [(2, 100, "1")]
    assert surgeons(tmp_path / "annotations.csv", "utf-8")["case_5"] == "2"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
@pytest.mark.parametrize("to", ["csv", "json", "anvil"])
def test_our_own_files_need_no_encoding(tmp_path, to, encoding):
    ours = format_labels(Labels([Segment(0, 2, "Präp")]), to)
    theirs = "start,end,label\r\n0,2,Präp\r\n".encode(encoding)
    assert read(tmp_path, ours, f"case.{to}", encoding=encoding) == [(0, 2, "Präp")]
    assert read(tmp_path, theirs, encoding=encoding) == [(0, 2, "Präp")]
