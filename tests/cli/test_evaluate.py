import csv
import json
import re
import shlex
import subprocess
import sys

import pytest
from pytest import approx

from surgphase.cli import main
from tests.support.scores import Page

BOTH = ["--labels", "labels", "--predictions", "early", "--source_fps", "25"]


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """Two one-minute videos whose phase changes at 30 s, and three models' predictions."""
    monkeypatch.chdir(tmp_path)
    names = ("Preparation", "CalotTriangleDissection")
    sides = {"labels": (30, names), "early": (25, names), "late": (45, names), "ids": (30, "01")}
    for folder, (change, phases) in sides.items():
        (tmp_path / folder).mkdir()
        rows = "".join(f"{25 * second}\t{phases[second >= change]}\n" for second in range(60))
        for video in ("01", "=1+1"):
            (tmp_path / folder / f"{video}-phase.txt").write_text(rows)


@pytest.fixture
def run(capsys):
    def output(*arguments):
        main(["evaluate", *arguments])
        return capsys.readouterr().out

    return output


def test_json_is_strict_unless_relaxed_is_asked_for(run):
    strict, relaxed = json.loads(run(*BOTH, "--json")), json.loads(run(*BOTH, "--json", "--relaxed"))
    assert (strict["videos"], strict["fps"], strict["accuracy"]) == (2, 1, approx(91.67, abs=0.01))
    assert relaxed.pop("relaxed")["accuracy"] == 100
    assert relaxed.pop("relaxed_legacy")["accuracy"] == approx(91.67, abs=0.01)
    assert relaxed == strict


def test_the_table_lists_durations_and_a_stated_subset(run):
    table = run(*BOTH, "--fps", "2", "--videos", "01")
    assert table.startswith("Strict scores of 1 video at 2 fps\nNote: 1 of 2 labelled videos were selected.")
    assert re.search(r"01 +0:30 / 0:25 +0:30 / 0:35", table)


def test_csv_keeps_names_as_text(run):
    rows = list(csv.DictReader(run(*BOTH, "--csv").splitlines()))
    assert [(row["video"], row["predicted_seconds:Preparation"]) for row in rows] == [
        ("01", "25.0"),
        ("'=1+1", "25.0"),
    ]


def test_a_comparison_reaches_every_output(run, tmp_path):
    results = json.loads(run(*BOTH, "--compare", "late", "--json", "--report", "report.html"))
    assert results["comparison"]["accuracy"]["difference"] == approx(100 * 10 / 60)
    assert ["Accuracy", "91.67", "75.00", "+16.67"] in [
        row[:4] for row in Page(tmp_path / "report.html").rows
    ]
    (tmp_path / "late/spare.txt").write_text("Preparation\n")
    table = run(*BOTH, "--compare", "late")
    assert re.search(r"Accuracy +91.67 +75.00 +\+16.67", table)
    assert re.search(r"Note: Other model: .*spare", table)


def test_the_flag_that_the_error_suggests_for_ids_works(run, capsys):
    arguments = ["--labels", "labels", "--predictions", "ids", "--source_fps", "25", "--json"]
    with pytest.raises(SystemExit, match="1"):
        run(*arguments)
    flag = re.search(r"--prediction_options\.rename '.*?'", capsys.readouterr().err)[0]
    assert json.loads(run(*arguments, *shlex.split(flag)))["accuracy"] == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--compare", "nowhere"], "nowhere does not exist"),
        (["--csv", "--json"], "Leave out --json"),
        (["--fps", "0"], "fps is 0"),
        (["--report", "labels/01-phase.txt"], "not a surgphase report"),
    ],
)
def test_bad_input_gives_one_message_and_no_scores(run, capsys, arguments, message):
    with pytest.raises(SystemExit, match="1"):
        run(*BOTH, *arguments)
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert message in output.err


def test_the_command_loads_no_heavy_library():
    script = (
        "import sys; from surgphase.cli import main; main(sys.argv[1:]);"
        "sys.exit(', '.join({'torch', 'matplotlib', 'av'} & set(sys.modules)) or None)"
    )
    command = [sys.executable, "-c", script, "evaluate", *BOTH, "--report", "report.html"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
