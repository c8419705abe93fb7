import subprocess
import sys

import pytest

from surgphase.cli import COMMANDS, TRAINER_COMMANDS, main
from tests.support.surgeries import TINY, write_operations

WITHOUT_TORCH = """
import sys
from surgphase import labels, metrics, recordings, reports, video
from surgphase.cli import main
for line in sys.argv[1:]:
    try:
        main(line.split())
    except SystemExit as end:
        assert not end.code, line
    assert "torch" not in sys.modules, line
"""


def test_commands_that_need_no_model_do_not_import_torch(tmp_path):
    write_operations(tmp_path / "data", 3)
    lines = [
        "--help",
        *(f"{command} --help" for command in COMMANDS if command not in TRAINER_COMMANDS),
        "init configs",
        "inspect data",
        "prepare data",
        "convert data/case0.csv",
        "evaluate --labels data --predictions data --report report.html",
    ]
    done = subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *lines], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()


def test_fit_exits_without_leak_report_or_deprecation_warning(tmp_path):
    write_operations(tmp_path / "data", 3)
    arguments = ["fit", "--model=EndoN2N", *TINY, "--data.root=data", "--trainer.max_steps=1"]
    process = subprocess.run(
        [sys.executable, "-m", "surgphase", *arguments], cwd=tmp_path, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    assert "nanobind" not in process.stderr
    assert "deprecat" not in process.stderr.lower()


def test_an_unknown_command_lists_the_known(capsys):
    with pytest.raises(SystemExit):
        main(["train"])
    assert "fit" in capsys.readouterr().err


def test_init_copies_the_configs_and_never_replaces_a_changed_one(tmp_path, capsys):
    for _ in range(2):
        main(["init", str(tmp_path)])
    assert (tmp_path / "paper" / "endon2n.yaml").exists() and (tmp_path / "studies" / "demo.yaml").exists()
    (tmp_path / "cpu.yaml").write_text("mine")
    with pytest.raises(SystemExit):
        main(["init", str(tmp_path)])
    assert "cpu.yaml: differs" in capsys.readouterr().err
    assert (tmp_path / "cpu.yaml").read_text() == "mine"
