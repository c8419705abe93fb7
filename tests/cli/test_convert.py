import subprocess
import sys

import numpy as np
import pytest

from surgphase.cli import main
from surgphase.video import write_video

MANY = "video,start,end,phase\nv1,0,2,1\nv1,2,3,2\nward/v2,1,2,1\n"


@pytest.fixture
def convert(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags):
        (tmp_path / "case.csv").write_text(text, encoding="utf-8")
        main(["convert", "case.csv", *flags])
        return capsys.readouterr().out

    return run


def test_prints_start_end_label(convert):
    printed = convert("Frame\tPhase\n0\t=a\n25\t=a\n50\tb\n", "--source_fps", "25")
    assert printed == "start,end,label\n0.0,2.0,'=a\n2.0,3.0,b\n"


def test_many_videos_keep_their_column_and_settings_take_ids(convert):
    printed = convert(MANY, "--label_options.rename", "{1: open}", "--label_options.ignore", "[2]")
    assert printed == "video,start,end,label\nv1,0.0,2.0,open\nward/v2,1.0,2.0,open\n"


def test_one_video_in_another_format(convert):
    assert (
        convert(MANY, "--video", "v1", "--to", "frames", "--fps", "1") == "Frame\tPhase\n0\t1\n1\t1\n2\t2\n"
    )


def test_the_video_gives_rate_and_end(convert, tmp_path):
    write_video(tmp_path / "case.mp4", np.zeros((30, 32, 32, 3), np.uint8), 10)
    printed = convert("start_frame,phase\n0,a\n15,b", "--video", "case.mp4")
    assert printed == "start,end,label\n0.0,1.5,a\n1.5,3.0,b\n"


def test_a_file_per_video_never_replaces_a_corrected_one(convert, tmp_path, capsys):
    assert convert(MANY, "--out", "out") == convert(MANY, "--out", "out")
    first, second = tmp_path / "out/v1.csv", tmp_path / "out/ward_v2.csv"
    assert second.read_text() == "start,end,label\n1.0,2.0,1\n"
    first.unlink()
    second.write_text("corrected")
    with pytest.raises(SystemExit):
        convert(MANY, "--out", "out")
    assert "exists with other content" in capsys.readouterr().err
    assert (first.exists(), second.read_text()) == (False, "corrected")


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("Frame,Phase\n0,a\n1,a", [], "Set source_fps"),
        (MANY, ["--to", "json"], "Give --out or --video"),
        (MANY, ["--to", "lines", "--video", "v1"], "Set fps"),
        (MANY, ["--to", "lines", "--video", "ward/v2", "--fps", "1"], "cannot hold a gap"),
        (MANY, ["--video", "v1.mp4"], "v1.mp4"),
        (MANY, ["--label_options.encoding", "nope"], "label_options.encoding"),
    ],
)
def test_bad_input_is_one_message(convert, capsys, text, flags, message):
    with pytest.raises(SystemExit, match="1"):
        convert(text, *flags)
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_output_is_utf8_on_any_terminal_and_needs_no_torch(tmp_path, monkeypatch):
    text = "start,end,label\n0.0,1.0,Präparation\n".encode()
    (tmp_path / "a.csv").write_bytes(text)
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    script = "import sys, surgphase.cli; surgphase.cli.main(); assert 'torch' not in sys.modules"
    command = [sys.executable, "-c", script, "convert", tmp_path / "a.csv"]
    assert subprocess.run(command, capture_output=True, check=True).stdout == text
