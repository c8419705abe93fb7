"""Public data sets, laid out as they are distributed, pair with no settings."""

import json

import pytest

from surgphase.errors import InputError
from surgphase.recordings import find_recordings, split_recordings, survey_folder
from tests.support.folders import frame_folder, labelled_videos, per_frame, text, timed, video

TWO_PHASES = ["Preparation"] * 25 + ["ClippingCutting"] * 25
TIMED = [(0, 1, "Preparation"), (1, 2, "ClippingCutting")]


def quiet_recordings(root, **settings):
    survey = survey_folder(root, **settings)
    assert (survey.problems.errors, survey.problems.warnings) == ([], [])
    return survey.recordings


def test_cholec80(tmp_path):
    for name in ("video02", "video01"):
        video(tmp_path / "videos" / f"{name}.mp4", 2, 25)
        text(tmp_path / "videos" / f"{name}-timestamp.txt", "Frame\tPhase\n00:00:00.00\tPreparation\n")
        text(tmp_path / "tool_annotations" / f"{name}-tool.txt", "Frame\tGrasper\tHook\n0\t1\t0\n")
        per_frame(tmp_path / "phase_annotations" / f"{name}-phase.txt", TWO_PHASES)
    text(tmp_path / "README.txt", "Cholec80")
    recordings = quiet_recordings(tmp_path)
    assert [(r.name, r.duration, timed(r)) for r in recordings] == [
        ("video01", 2, TIMED),
        ("video02", 2, TIMED),
    ]
    assert recordings[0].times(2).tolist() == [0, 0.5, 1, 1.5]


def test_m2cai16_keeps_its_test_set(tmp_path):
    stems = [f"train_dataset/workflow_video_0{n}" for n in (1, 2, 3)] + [
        "test_dataset/test_workflow_video_01"
    ]
    for stem in stems:
        video(tmp_path / f"{stem}.mp4", 2, 25)
        per_frame(tmp_path / f"{stem}.txt", TWO_PHASES)
        text(tmp_path / f"{stem}_timestamp.txt", "Frame\tPhase\n00:00:00.00\tPreparation\n")
    split = split_recordings(quiet_recordings(tmp_path))
    assert [(r.name, timed(r)) for r in split.test] == [("test_workflow_video_01", TIMED)]
    assert (len(split.train), len(split.val)) == (2, 1)


def test_autolaparo_counts_seconds_from_one(tmp_path):
    video(tmp_path / "videos" / "01.mp4", 6, 25)
    per_frame(tmp_path / "labels" / "label_01.txt", [1, 1, 2, 2, 2, 3], first=1)
    [recording] = quiet_recordings(tmp_path)
    assert (recording.name, timed(recording)) == ("01", [(0, 2, "1"), (2, 5, "2"), (5, 6, "3")])


def test_cataract101(tmp_path):
    video(tmp_path / "videos" / "case_269.mp4", 2, 25)
    video(tmp_path / "videos" / "case_270.mp4", 3, 25)
    text(tmp_path / "annotations.csv", "VideoID;FrameNo;Phase\n269;5;1\n269;25;2\n270;0;1\n270;50;2\n")
    text(tmp_path / "videos.csv", "VideoID;Frames;FPS;Surgeon;Experience\n269;50;25;4;1\n270;75;25;2;2\n")
    text(tmp_path / "phases.csv", "Phase;Meaning\n1;Incision\n2;Rhexis\n")
    assert [(r.name, r.group, timed(r)) for r in quiet_recordings(tmp_path)] == [
        ("case_269", "4", [(0.2, 1, "Incision"), (1, 2, "Rhexis")]),
        ("case_270", "2", [(0, 2, "Incision"), (2, 3, "Rhexis")]),
    ]


def test_jigsaws_trial_is_one_recording(tmp_path):
    task = tmp_path / "Knot_Tying"
    for trial, cameras in (("Knot_Tying_B001", "12"), ("Knot_Tying_C001", "2")):
        for camera in cameras:
            video(task / "video" / f"{trial}_capture{camera}.avi", 2, 30)
        text(task / "transcriptions" / f"{trial}.txt", "16 30 G1 \n31 60 G12 \n")
        text(task / "kinematics" / "AllGestures" / f"{trial}.txt", "0.1 0.2 0.3\n0.2 0.3 0.4\n")
    text(task / "meta_file_Knot_Tying.txt", "Knot_Tying_B001\t\tN\t13\n")
    text(tmp_path / "Experimental_setup/Knot_Tying/UserOut/1_Out/itr_1/Train.txt", "a.txt  b.txt\n")
    recordings = quiet_recordings(tmp_path)
    assert [(r.name, r.group, r.source.parts[0].stem[-8:]) for r in recordings] == [
        ("Knot_Tying_B001", "B", "capture1"),
        ("Knot_Tying_C001", "C", "capture2"),
    ]
    assert timed(recordings[0]) == [(0.5, 1, "G1"), (1, 2, "G12")]


def test_multibypass140(tmp_path):
    phases = [{"start": 0, "end": 3500, "label_name": "preparation", "label_id": 0}]
    for name, centre, site in (("BBP01", "bern", "Bern"), ("SBP01", "strasbourg", "Stras")):
        video(tmp_path / "datasets" / f"{site}Bypass70" / "videos" / f"{name}.mp4")
        text(
            tmp_path / "labels" / centre / "labels_by70" / f"{name}.mp4.json", json.dumps({"phases": phases})
        )
    frame_folder(tmp_path / "datasets" / "BernBypass70" / "frames" / "BBP01", range(4))
    assert [(r.name, r.group, timed(r)) for r in find_recordings(tmp_path)] == [
        ("BBP01", "Bern", [(0, 3.5, "preparation")]),
        ("SBP01", "Strasbourg", [(0, 3.5, "preparation")]),
    ]


def anvil(path, source, step):
    text(
        path,
        f'<annotation><head><video src="{source}"/></head><body><track name="steps" type="primary">'
        f'<el index="0" start="1" end="3"><attribute name="step">{step}</attribute></el>'
        "</track></body></annotation>",
    )


def test_anvil_pairs_by_name_or_by_the_video_named_inside(tmp_path):
    video(tmp_path / "poem1.mp4")
    video(tmp_path / "3c724d.mp4")
    anvil(tmp_path / "poem1.anvil", "gone.mp4", "tunnel")
    anvil(tmp_path / "poem2.anvil", r"D:\videos\3c724d.mp4", "myotomy")
    found = {r.name: r.labels.names for r in quiet_recordings(tmp_path)}
    assert found == {"poem1": ("tunnel",), "3c724d": ("myotomy",)}


def test_anvil_file_that_names_two_videos_is_refused(tmp_path):
    video(tmp_path / "a.mp4")
    video(tmp_path / "b.mp4")
    anvil(tmp_path / "a.anvil", "b.mp4", "tunnel")
    with pytest.raises(InputError, match=r"named after a\.mp4, but was made on b\.mp4"):
        find_recordings(tmp_path)


def test_frame_folders_need_their_rate(tmp_path):
    for name in ("video01", "video02"):
        frame_folder(tmp_path / "frames" / name, [0, 100, 200])
        text(tmp_path / "labels" / f"{name}.csv", "Frame,Phase\n0.jpg,0\n100.jpg,0\n200.jpg,1\n")
    [error] = survey_folder(tmp_path).problems.errors
    assert "Set source_fps" in error
    assert [timed(r) for r in quiet_recordings(tmp_path, source_fps=25)] == [[(0, 8, "0"), (8, 12, "1")]] * 2


def test_folders_named_after_subsets_give_the_split(tmp_path):
    labelled_videos(tmp_path, "Train/a", "Train/b", "validation/c")
    split = split_recordings(find_recordings(tmp_path))
    assert [[r.name for r in each] for each in (split.train, split.val, split.test)] == [
        ["a", "b"],
        ["c"],
        [],
    ]
