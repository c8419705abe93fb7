"""Plain folders: which label file goes to which video, and what is passed over."""

import shutil

import pytest

from surgphase.errors import InputError
from surgphase.recordings import find_recordings, is_unedited_prediction, survey_folder, write_predictions
from tests.support.folders import frame_folder, labelled_videos, segments, text, timed, video


def build(root, files):
    """Make the files. Each label file's one label is its own path, which shows where it went."""
    for name in files.split(", "):
        if name.endswith("/"):
            frame_folder(root / name, range(4))
        elif name.lower().endswith((".csv", ".txt")):
            segments(root / name, (0, 4, name))
        else:
            video(root / name)
    return root


def pairs(root, **settings):
    return {r.name: r.labels and r.labels.names[0] for r in find_recordings(root, **settings)}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("a.mp4, a.csv, b.mp4", {"a": "a.csv", "b": None}),
        ("Case 1.MP4, labels/case_1-phase.CSV", {"Case 1": "labels/case_1-phase.CSV"}),
        ("op.2.1.mov, op.2.1.csv, op.2.mov", {"op.2": None, "op.2.1": "op.2.1.csv"}),
        ("1.mp4, 01.mp4, 01.csv", {"01": "01.csv", "1": None}),
        ("e\u0301.mp4, \u00e9.csv", {"\u00e9": "\u00e9.csv"}),
        ("a/v.mp4, a/v.csv, b/v.mp4, b/v.csv", {"a/v": "a/v.csv", "b/v": "b/v.csv"}),
        ("a/v.mp4, a/labels.csv, b/v.mp4", {"a/v": "a/labels.csv", "b/v": None}),
        ("a/v.mp4, b/v.mp4, labels/b.csv", {"a/v": None, "b/v": "labels/b.csv"}),
        ("v/x/1.mp4, v/y/1.mp4, l/y/1.csv", {"v/x/1": None, "v/y/1": "l/y/1.csv"}),
        ("x/v/1.mp4, y/v/1.mp4, x/l/1.csv", {"x/v/1": "x/l/1.csv", "y/v/1": None}),
        ("a/frames/, a/phases.csv, b/frames/", {"a/frames": "a/phases.csv", "b/frames": None}),
        ("f/a/, f/a/labels.csv, f/b/, f/b/b.csv", {"a": "f/a/labels.csv", "b": "f/b/b.csv"}),
        ("videos/a.mp4, frames/a/, a.csv", {"a": "a.csv"}),
        ("a/v.mp4, a/snapshots/, a/labels.csv", {"v": "a/labels.csv"}),
        ("a.mp4, a.mov", {"a.mov": None, "a.mp4": None}),
    ],
)
def test_pairs(tmp_path, files, expected):
    assert pairs(build(tmp_path, files), source_fps=1) == expected


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ("case01.mp4, case1.csv", r"case1\.csv: labels with no video.*nearest is case01\.mp4"),
        ("jones.mp4, jones.csv, smith.csv", r"smith\.csv: labels with no video"),
        ("a.mp4, b.mp4, labels.csv", r"labels\.csv: labels with no video"),
        ("x/2.mp4, x/labels/1.csv, y/1.mp4", r"1\.csv: labels with no video.*y/1\.mp4 has that name"),
        ("v/x/2.mp4, l/x/1.csv, v/y/1.mp4", r"1\.csv: labels with no video"),
        ("a.mp4, a.csv, old/a-phase.txt", r"a\.mp4 has 2 sets of labels: a\.csv, old/a-phase\.txt"),
        ("x/a.mp4, y/a.mp4, a.csv", r"a\.csv could label x/a\.mp4, y/a\.mp4"),
        ("a.mp4, a.mov, a.csv", r"could label a\.mov, a\.mp4"),
        ("a.csv", "holds no videos"),
    ],
)
def test_doubtful_pairs_are_refused(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        find_recordings(build(tmp_path, files))


def test_root_must_be_a_folder(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        find_recordings(tmp_path / "missing")


def test_clutter_is_passed_over(tmp_path):
    labelled_videos(tmp_path, "a")
    for name in ("._a.mp4", ".Trash/b.mp4", "__MACOSX/a.csv", "~$a.xlsx", "README.txt", "a_notes.txt"):
        text(tmp_path / name, "0,1,junk")
    text(tmp_path / "protocol.txt", "How we label\nStart at the first cut, not before.\nAsk if unsure\n")
    text(tmp_path / "a.txt", "The lens fogged twice in this one.\nConverted to open at the very end.\n")
    text(tmp_path / "a.json", '{"camera": "IMAGE1", "width": 1920}')
    text(tmp_path / "patients.csv", "id,age,sex\n1,50,f\n2,61,m\n")
    frame_folder(tmp_path / "screenshots", [1, 2])
    survey = survey_folder(tmp_path)
    assert [(r.name, r.labels.origin.name) for r in survey.recordings] == [("a", "a.csv")]
    assert survey.problems.errors == []
    assert all(name in " ".join(survey.problems.warnings) for name in ("patients.csv", "screenshots"))


def test_one_table_for_many_videos(tmp_path):
    build(tmp_path, "007.mp4, b.mp4, c.mp4")
    table = text(tmp_path / "all.csv", "video,start,end,label\n7,0,4,Cut\nB.mp4,1,4,Sew\n")
    assert pairs(tmp_path) == {"007": "Cut", "b": "Sew", "c": None}
    text(table, table.read_text() + "d,0,4,Cut\ne,0,4,Cut\n")
    with pytest.raises(InputError, match="nothing matches d, e"):
        find_recordings(tmp_path)


def test_an_unreadable_table_is_not_taken_for_an_unlabelled_folder(tmp_path):
    build(tmp_path, "a.mp4, b.mp4")
    text(tmp_path / "annotations.csv", "Fall,Von wann,Bis wann,Was\na,0,4,Cut\n")
    with pytest.raises(InputError, match=r"annotations\.csv.*label_options\.columns"):
        find_recordings(tmp_path)


def test_links_are_followed_once(tmp_path):
    root = labelled_videos(tmp_path / "data", "real/a")
    labelled_videos(tmp_path, "drive/b", "elsewhere/c")
    for link, target in {"alias": root / "real", "drive": tmp_path / "drive", "up": tmp_path}.items():
        (root / link).symlink_to(target)
    assert [r.source.parts[0] for r in find_recordings(root)] == [root / "real/a.mp4", root / "drive/b.mp4"]
    shutil.rmtree(tmp_path / "drive")
    with pytest.raises(InputError, match="drive, which is missing"):
        find_recordings(root)


@pytest.mark.parametrize("folder", ["predictions", "out/Predicted_v2", "runs/1/test", "lightning_logs/x"])
def test_predictions_are_not_truth(tmp_path, folder):
    labelled_videos(tmp_path, "a")
    video(tmp_path / "b.mp4")
    build(tmp_path, f"{folder}/a.csv, {folder}/b.csv, b_pred.txt")
    text(tmp_path / "runs/1/hparams.yaml", "")
    assert pairs(tmp_path) == {"a": "Clipping", "b": None}
    assert "model's output" in survey_folder(tmp_path).problems.warnings[0]


def test_a_marked_prediction_becomes_truth_when_edited(tmp_path):
    video(tmp_path / "a.mp4")
    [draft] = write_predictions({tmp_path / "drafts" / "a.csv": "start,end,label\n0.0,4.0,Cutting\n"})
    assert is_unedited_prediction(draft)
    assert pairs(tmp_path) == {"a": None}
    segments(draft, (0, 4, "Clipping"))
    assert timed(find_recordings(tmp_path)[0]) == [(0, 4, "Clipping")]


def test_a_subsets_name_is_a_list_of_videos_unless_it_labels_one(tmp_path):
    build(tmp_path, "videos/test.mp4, labels/test.txt, val/a.mp4")
    text(tmp_path / "val.txt", "a.mp4\n")
    text(tmp_path / "train.txt", "a/1.jpg 0\na/2.jpg 1\n")
    assert pairs(tmp_path) == {"a": None, "test": "labels/test.txt"}


def test_labels_in_a_format_that_is_not_read_are_not_lost_unnoticed(tmp_path):
    build(tmp_path, "a.mp4, a.csv, b.mp4, c.mp4")
    for name in ("a.srt", "b-phases.srt", "c.xlsm"):
        text(tmp_path / name, "x")
    problems = survey_folder(tmp_path).problems
    [warning], [error] = problems.warnings, problems.errors
    assert "not in a label format: b-phases.srt." in warning
    assert "c.xlsm: .xlsm workbooks cannot be read" in error
