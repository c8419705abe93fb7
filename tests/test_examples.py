"""The other examples are run beside their features: live.py, onnx_video.py and sweep.yaml."""

import os
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import timm

from surgphase import Recognizer, read_labels
from surgphase.cli import main
from surgphase.models import load_checkpoint
from surgphase.shipped import CONFIGS
from tests.support.jigsaws import write_task
from tests.support.surgeries import TINY, write_operation, write_operations

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, pretrained, **args: create(name, False, **args))
    monkeypatch.chdir(tmp_path)

    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")

    return run


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_operations(tmp_path_factory.mktemp("data"), 3)
    write_operation(root, "new", "aaabbbcc", labelled=False)
    return root


@pytest.mark.parametrize(("script", "head"), [("train.py", "phase"), ("anticipation.py", "minutes")])
def test_an_example_trains_a_model(run, root, script, head):
    run(script, root)
    assert list(load_checkpoint("lightning_logs")[1].heads) == [head]


def test_gestures(run, tmp_path, capsys):
    run("gestures.py", write_task(tmp_path / "data", users="BD", repetitions=1), "D")
    assert list(load_checkpoint("lightning_logs")[1].heads) == ["phase", "skill"]
    assert "test/skill_accuracy" in capsys.readouterr().out


def test_own_parts_then_drafts_then_scores(run, root, capsys):
    parts = ["--model.backbone=patches", "--model.weights=null", "--model.temporal=running_mean"]
    run("own_parts.py", "fit", "--model=EndoN2N", *parts, f"--data.root={root}", "--trainer.max_epochs=1")
    assert Recognizer.load("runs").card.architecture.temporal == "running_mean"
    run("drafts.py", "runs", root, "drafts")
    assert [file.name for file in Path("drafts").glob("*.csv")] == ["new.csv"]
    assert read_labels("drafts/new.csv").offline
    run("score.py", root / "case0.csv", root / "case0.csv")
    assert "100.00" in capsys.readouterr().out and Path("report.html").exists()


def submitted(script, tmp_path, *arguments):
    """The surgphase commands that a script runs or hands to a stand-in for SLURM, with arrays of one job."""
    stand_ins = {
        "surgphase": f'printf "%q " "$@" >> {tmp_path}/calls; echo >> {tmp_path}/calls',
        "srun": '[ "$1" = --kill-on-bad-exit=1 ] && "${@:2}"',
        "sbatch": 'SLURM_ARRAY_TASK_ID=0 bash -c "${@: -1}"; echo 1',
    }
    (tmp_path / "bin").mkdir()
    for name, body in stand_ins.items():
        (tmp_path / "bin" / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
        (tmp_path / "bin" / name).chmod(0o755)
    slurm = {"SLURM_JOB_NUM_NODES": "1", "SLURM_NTASKS_PER_NODE": "1"}
    environment = os.environ | slurm | {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    subprocess.run(["bash", EXAMPLES / script, *arguments], check=True, env=environment)
    return [shlex.split(line.replace("0/8", "0/1")) for line in (tmp_path / "calls").read_text().splitlines()]


def test_slurm_fit(run, root, tmp_path):
    flags = ["--model=EndoN2N", *TINY, f"--data.root={root}", "--trainer.max_epochs=1"]
    (command,) = submitted("slurm_fit.sh", tmp_path, *flags)
    main(command)
    assert Path("runs/version_0/model.ckpt").exists()


def test_slurm_study(run, root, tmp_path):
    flags = [f"--config={CONFIGS}/studies/small_dataset.yaml", f"--root={root}", "--out=my study", *TINY]
    commands = submitted("slurm_study.sh", tmp_path, *flags, "--folds=0", "--trainer.max_epochs=1")
    assert [command[command.index("--step") + 1] for command in commands] == [
        "fetch",
        "shared",
        "cells",
        "collect",
    ]
    for command in commands:
        main(command)
    assert Path("my study/model.ckpt").exists()
