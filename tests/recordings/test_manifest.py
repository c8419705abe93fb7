"""A manifest gives each recording's video, labels, split, group and span."""

import openpyxl
import pytest

from surgphase.errors import InputError
from surgphase.recordings import SplitOptions, find_recordings, split_recordings, survey_folder
from tests.support.folders import labelled_videos, per_frame, segments, text, timed, video

CLEAN = """\
name,video,labels,split,group,start,end
one,videos/p1.mp4 | videos/p2.mp4,labels/x.csv,train,North,1.5,7
two,videos/b.mp4,labels/y.csv,val,North,,
three,videos/c.mp4,,,,,
"""
EXPECTED = [
    ("one", ["p1.mp4", "p2.mp4"], 5.5, [(0, 3.5, "Cut"), (3.5, 5.5, "Sew")], "train", "North"),
    ("three", ["c.mp4"], 4, None, None, None),
    ("two", ["b.mp4"], 4, [(0, 2, "Clipping"), (2, 4, "Dissection")], "val", "North"),
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("hospital")
    for name in ("p1", "p2", "b", "c"):
        video(root / "videos" / f"{name}.mp4")
    per_frame(root / "labels" / "x.csv", ["Cut"] * 25 + ["Sew"] * 15)
    segments(root / "labels" / "y.csv")
    return root


def described(root, manifest):
    return [
        (r.name, [part.name for part in r.source.parts], r.duration, r.labels and timed(r), r.split, r.group)
        for r in find_recordings(root, manifest=manifest)
    ]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("1.5", "1,5"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n\r\n"),
        "\ufeffOur cases,,\n\n" + CLEAN.replace(",", " , "),
        CLEAN.replace("1.5,7", "0:01.5,0:00:07"),
        CLEAN.replace("start,end", "Start (ms),End (ms)").replace("1.5,7", "1500,7000"),
        CLEAN.replace("video,labels,split,group", "Video file,Label File,SPLIT,Surgeon"),
        CLEAN.replace("val,North", "Validation,north").replace("c.mp4,,,", "c.mp4,-,n/a,"),
        CLEAN.replace("videos/", "").replace("labels/", "").replace("b.mp4", "B"),
        CLEAN.replace("/", "\\").replace(" | ", ";"),
        CLEAN.replace("end\n", "end,remarks\n") + ",,,,,,,checked\n",
        CLEAN + "Total,,,,,1.5,7\n",
    ],
)
def test_typed_manifests_read_alike(root, tmp_path, content):
    assert described(root, text(tmp_path / "cases.csv", content)) == EXPECTED


def test_workbook(root, tmp_path):
    book = openpyxl.Workbook()
    for line in CLEAN.replace(" | ", "\n").replace("p1.mp4\n", "p1.mp4\r").split("\n"):
        book.active.append(line.replace("\r", "\n").split(","))
    book.save(tmp_path / "cases.xlsx")
    assert described(root, tmp_path / "cases.xlsx") == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("b.mp4", "z.mp4", r'line 3: "videos/z\.mp4" is not in'),
        ("y.csv", "z.csv", r'line 3: "labels/z\.csv" is not in'),
        ("videos/b.mp4", "", "line 3: the video is missing"),
        ("videos/b.mp4", "|", "line 3: the video is missing"),
        ("end\n", "end\n,,,,,min,min\n", "line 2: .* units go in the headings"),
        ("p2.mp4", "p1.mp4", "line 2: .* names one file twice"),
        (",val,", ",holdout,", 'line 3: unknown split "holdout"'),
        ("two", "One", 'line 3: "One" is on line 2 too'),
        ("two", "../two", "line 3: .* cannot be a file's name"),
        ("1.5,7", "7,1.5", "line 2: the end .* is not after the start"),
        ("1.5,7", "soon,7", 'line 2: the start, "soon", is not a time'),
        ("1.5,7", "1.500,7", "could be 1.5 or 1500"),
        ("1.5,7", "1.5,00:07:00", "video ends at 8.0 s, but the span reaches 420 s"),
        ("split", "slpit", 'line 1: unknown column "slpit". Did you mean "split"'),
        ("start", "start_frame", "is in frames"),
        ("name,video", "video,video", "mean the same"),
        ("video,", "film,", 'no column is headed "video"'),
    ],
)
def test_mistakes_are_named(root, tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        find_recordings(root, manifest=text(tmp_path / "cases.csv", CLEAN.replace(old, new, 1)))


def test_without_a_labels_column_labels_pair_by_name(tmp_path):
    labelled_videos(tmp_path, "a", "b", "left_out")
    text(tmp_path / "left_out.csv", "start,end,label\n0,soon,Cut\n")
    text(tmp_path / "manifest.csv", "video,split\na,train\nb,test\n")
    survey = survey_folder(tmp_path)
    assert [(r.name, r.split, r.labels.origin.name) for r in survey.recordings] == [
        ("a", "train", "a.csv"),
        ("b", "test", "b.csv"),
    ]
    assert survey.problems.errors == []
    assert survey.problems.warnings == [f"not in {tmp_path / 'manifest.csv'}, so not used: left_out."]


def test_labels_of_a_later_part_are_not_dropped(tmp_path):
    labelled_videos(tmp_path, "a", "b")
    text(tmp_path / "manifest.csv", "video,split\na|b,train\n")
    with pytest.raises(InputError, match=r"b\.csv labels a later part of a"):
        find_recordings(tmp_path)


def test_rows_find_themselves_in_a_table_for_many(tmp_path):
    video(tmp_path / "a.mp4")
    video(tmp_path / "b.mp4")
    text(tmp_path / "all.csv", "video,start,end,label\na,0,4,Cut\nsecond,0,4,Sew\nother,0,4,Cut\n")
    text(tmp_path / "manifest.csv", "name,video,labels\nfirst,a.mp4,all.csv\nsecond,b.mp4,all.csv\n")
    assert [r.labels.names for r in find_recordings(tmp_path)] == [("Cut",), ("Sew",)]


def test_spans_of_one_file_may_touch_but_not_overlap_across_splits(tmp_path):
    video(tmp_path / "tape.mp4", 8)
    segments(tmp_path / "tape.csv", (0, 5, "Cut"), (5, 8, "Sew"))
    manifest = "video,start,end,split\ntape.mp4,,4,train\ntape.mp4,{},,test\n"
    text(tmp_path / "manifest.csv", manifest.format(4))
    [test] = split_recordings(find_recordings(tmp_path)).test
    assert (test.name, timed(test)) == ("tape@4", [(0, 1, "Cut"), (1, 4, "Sew")])
    text(tmp_path / "manifest.csv", manifest.format(3))
    with pytest.raises(InputError, match=r"tape \(train\) and tape@3 \(test\) show the same footage"):
        split_recordings(find_recordings(tmp_path))


def test_a_span_shares_only_the_parts_that_it_reaches(root, tmp_path):
    lists = SplitOptions(train=["p1"], test=["p2"])
    manifest = "video,labels,end\np1|p2,,{}\np2,,\n"
    recordings = find_recordings(root, manifest=text(tmp_path / "m.csv", manifest.format(4)))
    assert [r.name for r in split_recordings(recordings, lists).test] == ["p2"]
    recordings = find_recordings(root, manifest=text(tmp_path / "m.csv", manifest.format(5)))
    with pytest.raises(InputError, match="same footage"):
        split_recordings(recordings, lists)


@pytest.mark.parametrize("start", [2, 4])
def test_labels_typed_on_the_clock_of_the_span_are_refused(tmp_path, start):
    video(tmp_path / "a.mp4", 8)
    segments(tmp_path / "a.csv")
    text(tmp_path / "manifest.csv", f"video,labels,start,end\na.mp4,a.csv,{start},{start + 4}\n")
    with pytest.raises(InputError, match="from the start of the whole video"):
        find_recordings(tmp_path)


def test_a_table_that_fails_on_a_video_left_out_is_not_lost_silently(tmp_path):
    video(tmp_path / "a.mp4")
    text(tmp_path / "left_out.mp4", "not a video")
    text(tmp_path / "all.csv", "video,start_s,label\na,0,Cut\nleft_out,0,Cut\n")
    text(tmp_path / "manifest.csv", "video\na.mp4\n")
    with pytest.raises(InputError, match=r"all\.csv line 3"):
        find_recordings(tmp_path)
