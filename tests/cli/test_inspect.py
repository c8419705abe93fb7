import shutil
import subprocess
import sys

import pytest

from surgphase.cli import main
from tests.support.folders import frame_folder, labelled_videos, segments, text, video


def failing(capsys, *arguments):
    with pytest.raises(SystemExit) as stop:
        main(["inspect", *map(str, arguments)])
    assert stop.value.code == 1
    return "".join(capsys.readouterr())


def test_shows_recordings_and_class_balance(tmp_path, capsys):
    frame_folder(tmp_path / "a", range(10))
    frame_folder(tmp_path / "b", range(10))
    frame_folder(tmp_path / "c", range(0, 70, 10))
    segments(tmp_path / "a.csv", (0, 2, "Clipping"), (2, 8, "Dissection"))
    segments(tmp_path / "b.csv", (0, 10, "Dissection"))
    main(["inspect", str(tmp_path), "--source_fps=1", "--split.val=[b]"])
    assert [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if line] == [
        "recording duration fps decoder split group labelled phases",
        "a 0:00:10 1 pillow train - 80.0% 1 2",
        "b 0:00:10 1 pillow val - 100.0% 2",
        "c 0:01:10 1 pillow train - - -",
        "# phase videos time share train val test",
        "1 Clipping 1 0:00:02 11.1% 25.0% - -",
        "2 Dissection 2 0:00:16 88.9% 75.0% 100.0% -",
        "3 recordings (0:01:30), 2 labelled: 2 train, 1 val, 0 test.",
        "Ready to train.",
    ]


def test_lists_every_problem_and_still_shows_the_rest(tmp_path, capsys):
    labelled_videos(tmp_path, "a", "long")
    segments(tmp_path / "long.csv", (0, 6, "Clipping"))
    text(tmp_path / "broken.mp4", "")
    segments(tmp_path / "orphan.csv")
    shutil.copy(tmp_path / "a.mp4", tmp_path / "twin.mp4")
    output = failing(capsys, tmp_path, "--split.train=[a]", "--split.test=[twin]")
    errors = [line for line in output.splitlines() if line.startswith("error: ")]
    for error, cause in zip(errors, ["broken.mp4", "orphan.csv", "long.csv", "same footage"], strict=True):
        assert cause in error
    assert "100.0%" in output
    assert output.endswith("4 errors would stop training.\n")


def test_warnings_do_not_fail(tmp_path, capsys):
    shutil.copy(video(tmp_path / "a.mp4"), tmp_path / "b.mp4")
    main(["inspect", str(tmp_path)])
    output = capsys.readouterr().out
    assert "warning: no recording has labels" in output
    assert "warning: a shows the same footage as b" in output


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--split.val=[8]", "Put each name in quotes"),
        ('--split.test=["010", "8"]', "nothing to train on"),
        ("--split.name=cholec80-40-40", "needs all 80"),
        ("--phases=[Clipping]", 'line 3: unknown phase "Dissection"'),
        ("--manifest=cases.csv", "no such manifest"),
        ("--label_options.unit=minutes", "labels end at 240.0 s"),
    ],
)
def test_settings_reach_the_checks(tmp_path, capsys, flag, message):
    assert message in failing(capsys, labelled_videos(tmp_path, "010", "8"), flag)


def test_inspect_reads_name_with_leading_zero_as_string(tmp_path, capsys):
    main(["inspect", str(labelled_videos(tmp_path, "010", "8")), "--split.val=[010]"])
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:3]]
    assert {row[0]: row[4] for row in rows} == {"010": "val", "8": "train"}


def test_a_validation_recording_needs_a_labelled_sample(tmp_path, capsys):
    labelled_videos(tmp_path, "a")
    video(tmp_path / "b.mp4")
    assert "b is in split.val but has no label file" in failing(capsys, tmp_path, "--split.val=[b]")
    segments(tmp_path / "b.csv", (2.2, 2.8, "Clipping"))
    assert "b (val): no sample is labelled at 1 fps" in failing(capsys, tmp_path, "--split.val=[b]")
    main(["inspect", str(tmp_path), "--split.val=[b]", "--fps=2"])
    assert "Ready to train" in capsys.readouterr().out


def test_neither_inspect_nor_prepare_imports_torch(tmp_path):
    root = str(labelled_videos(tmp_path, "a"))
    calls = f"main(['inspect', {root!r}]); main(['prepare', {root!r}])"
    script = f"import sys; from surgphase.cli import main; {calls}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
