import pytest

from surgphase.labels import is_label_file, recording_name


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("a/video01-phase.txt", "video01"),
        ("workflow_video_02_pred.txt", "workflow_video_02"),
        ("BBP01.mp4.json", "BBP01"),
        ("label_07.txt", "07"),
        ("Case 3.1 Labels.XLSX", "Case 3.1"),
        ("case.1", "case.1"),
        ("case.MOV", "case"),
        ("footsteps.csv", "footsteps"),
    ],
)
def test_recording_name(file, name):
    assert recording_name(file) == name


@pytest.mark.parametrize("file", ["a.CSV", "a.anvil", "a.mp4.json", "a.xls", "test.csv", "phases.csv"])
def test_label_files(tmp_path, file):
    assert is_label_file(tmp_path / file)


@pytest.mark.parametrize(
    "file",
    [
        "a.mp4",
        "._a.csv",
        "~$a.xlsx",
        "README.txt",
        "manifest.csv",
        "video01-timestamp.txt",
        "video01-tool.txt",
        "meta_file_Suturing.txt",
        "kinematics/AllGestures/Suturing_B001.txt",
        "phases.csv",
    ],
)
def test_side_files(tmp_path, file):
    (tmp_path / "annotations.csv").touch()
    assert not is_label_file(tmp_path / file)
