"""Labels that do not fit their video, or each other, stop training."""

import pytest

from surgphase.errors import InputError
from surgphase.labels import LabelOptions
from surgphase.recordings import find_recordings, survey_folder
from tests.support.folders import labelled_videos, per_frame, segments, text, timed, video


@pytest.mark.parametrize(("start", "end", "kept"), [(1.5, 2.5, 2.5), (0, 5, 4)])
def test_late_starts_early_ends_and_a_second_of_overrun_are_normal(tmp_path, start, end, kept):
    video(tmp_path / "a.mp4")
    segments(tmp_path / "a.csv", (start, end, "Cut"))
    assert timed(find_recordings(tmp_path)[0]) == [(start, kept, "Cut")]


def test_an_overrun_may_be_one_label_step(tmp_path):
    video(tmp_path / "a.mp4", 12)
    rows = "Frame,Phase\n" + "".join(f"{frame},Cut\n" for frame in range(0, 61, 20))
    text(tmp_path / "a.csv", rows)
    assert timed(find_recordings(tmp_path)[0]) == [(0, 12, "Cut")]
    text(tmp_path / "a.csv", rows + "80,Cut\n")
    with pytest.raises(InputError, match=r"labels end at 20\.0 s, but a ends at 12\.0 s"):
        find_recordings(tmp_path)


@pytest.mark.parametrize(("rate", "rows", "first"), [(1, 20, 0), (1, 20, 1), (1, 17, 0), (5, 100, 0)])
def test_labels_that_count_samples_are_reported_with_the_setting(tmp_path, rate, rows, first):
    video(tmp_path / "a.mp4", 20, 25)
    per_frame(tmp_path / "a.txt", ["Cut"] * 10 + ["Sew"] * (rows - 10), first)
    with pytest.raises(InputError, match=rf"count samples.*set label_options\.fps to {rate}\."):
        find_recordings(tmp_path)
    [recording] = find_recordings(tmp_path, labels=LabelOptions(fps=rate))
    assert timed(recording) == [(0, 10 / rate, "Cut"), (10 / rate, rows / rate, "Sew")]


def test_minutes_are_not_taken_for_seconds(tmp_path):
    video(tmp_path / "a.mp4", 120, 1)
    segments(tmp_path / "a.csv", (0, 0.5, "Cut"), (0.5, 2, "Sew"))
    with pytest.raises(InputError, match=r"1/60 of a.*label_options\.unit"):
        find_recordings(tmp_path)
    assert find_recordings(tmp_path, labels=LabelOptions(unit="minutes"))[0].labels.end == 120
    [warning] = survey_folder(tmp_path, labels=LabelOptions(unit="seconds")).problems.warnings
    assert "The rest is left out" in warning


def test_a_recording_whose_labels_are_all_ignored_is_unlabelled(tmp_path):
    labelled_videos(tmp_path, "a")
    assert find_recordings(tmp_path, labels=LabelOptions(ignore=["Clipping", "Dissection"]))[0].labels is None


def test_a_known_vocabulary_gives_file_line_and_names(tmp_path):
    video(tmp_path / "case07.mp4")
    file = segments(tmp_path / "labels" / "case07.csv", (0, 2, "dissection"), (2, 4, "Cliping"))
    with pytest.raises(InputError) as error:
        find_recordings(tmp_path, phases=["Clipping", "Dissection", "Packaging"])
    expected = f'{file} line 3: unknown phase "Cliping". Known phases: Clipping, Dissection, Packaging.'
    assert str(error.value) == expected


def with_odd_name(root, usual, odd):
    for name, label in (("a", usual), ("b", usual), ("c", odd)):
        video(root / f"{name}.mp4")
        segments(root / f"{name}.csv", (0, 4, label))
    return root


@pytest.mark.parametrize("slip", ["Cliping", "Clippping", "Clpiping", "Clippinh"])
def test_a_rare_name_one_slip_from_a_common_one_is_refused(tmp_path, slip):
    with_odd_name(tmp_path, "Clipping", slip)
    with pytest.raises(
        InputError, match=rf'c\.csv line 2: unknown phase "{slip}"\. Known phases: Clipping\.'
    ):
        find_recordings(tmp_path)
    assert len(find_recordings(tmp_path, phases=["Clipping", slip])) == 3
    assert find_recordings(tmp_path, labels=LabelOptions(rename={slip: "Clipping"}))[2].labels.names == (
        "Clipping",
    )


@pytest.mark.parametrize(
    "names",
    [
        "G1 G11",
        "Trocar1 Trocar2",
        "ClippingA ClippingB",
        "Stage_II Stage_III",
        "Docking Undocking",
        "游离左侧结肠 游离右侧结肠",
    ],
)
def test_names_that_differ_on_purpose_pass(tmp_path, names):
    problems = survey_folder(with_odd_name(tmp_path, *names.split())).problems
    assert problems.errors + problems.warnings == []


def test_case_and_spacing_get_one_spelling(tmp_path):
    recordings = find_recordings(with_odd_name(tmp_path, "Clip Cut", "clip  cut"))
    assert {recording.labels.names for recording in recordings} == {("Clip Cut",)}


def test_all_problems_come_in_one_error(tmp_path):
    with_odd_name(tmp_path, "Clipping", "Cliping")
    text(tmp_path / "broken.mp4", "not a video")
    per_frame(tmp_path / "broken.txt", ["Clipping"] * 20)
    segments(tmp_path / "orphan.csv")
    video(tmp_path / "long.mp4")
    segments(tmp_path / "long.csv", (0, 5.2, "Clipping"))
    video(tmp_path / "typed.mp4")
    segments(tmp_path / "typed.csv", (0, "soon", "Clipping"))
    with pytest.raises(InputError) as error:
        find_recordings(tmp_path)
    heading, *lines = str(error.value).splitlines()
    assert heading == "5 problems:"
    for file in ("broken.mp4", "orphan.csv", "long.csv", "typed.csv line 2", "c.csv line 2"):
        assert sum(line.startswith(f"- {tmp_path / file}") for line in lines) == 1
