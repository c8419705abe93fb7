"""What the real commands would upload to W&B when a patient's name is everywhere around them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from surgphase.cli import main
from tests.support.surgeries import TINY_TASK, write_operations
from tests.support.wandb_runs import OFFLINE, read_runs

PATIENT = "Okonkwo"
HOST = "theatre-4-workstation"
ROOT = f"videos of {PATIENT}"
OUT = f"results_{PATIENT}"
REPOSITORY = Path(__file__).parents[2]
FIT = {
    "model": {"class_path": "surgphase.tasks.EndoN2N", "init_args": TINY_TASK},
    "data": {"fps": 0.5, "label_options": {"rename": {"a": f"{PATIENT} adhesions"}}},
    "trainer": {"max_epochs": 1, "accelerator": "cpu"},
}
FIT_COMMAND = [
    "fit",
    f"--config={PATIENT}.yaml",
    f"--data.root={ROOT}",
    f"--data.split.val=[{PATIENT}_1]",
    f"--trainer.default_root_dir={OUT}",
]


@pytest.fixture
def folder(tmp_path):
    """A working folder with videos and a config, all named after the patient."""
    folder = tmp_path / f"{PATIENT} Adaeze"
    write_operations(folder / ROOT, 4, prefix=f"{PATIENT}_")
    (folder / f"{PATIENT}.yaml").write_text(yaml.safe_dump(FIT))
    return folder


def run_script(folder, *arguments, then=""):
    """Run a command from a user's script, then some more code. Returns what they print."""
    script = folder / f"train_{PATIENT}.py"
    script.write_text(f"import sys\nfrom surgphase.cli import main\nmain()\n{then}")
    # WANDB_HOST stands for the machine's name, which may be too short to search for.
    environment = os.environ | OFFLINE | {"WANDB_HOST": HOST, "CASE": PATIENT}
    done = subprocess.run(
        [sys.executable, script, *arguments], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def assert_private(run, folder):
    assert [text for text in (PATIENT, HOST, str(folder.parent), sys.prefix) if run.holds(text)] == []
    assert run.start.host == ""
    assert not run.start.HasField("git")
    # No console text, machine details, system statistics or artifacts.
    kinds = {record.WhichOneof("record_type") for record in run.records}
    assert kinds <= {"header", "run", "telemetry", "config", "metric", "history", "summary", "files", "exit"}
    assert run.exit_code == 0


def test_fit_validate_and_test_send_metrics_and_settings_but_not_the_name(folder):
    flags = [*FIT_COMMAND[1:], "--wandb.project=phases", "--wandb.config.seed=7"]
    scoring = [[command, *flags, f"--ckpt_path={OUT}/version_0"] for command in ("validate", "test")]
    run_script(folder, "fit", *flags, then=f"for command in {scoring}: main(command)")

    fit, validate, test = runs = read_runs(folder)
    assert {"train/loss", "val/accuracy"} <= fit.metrics.keys()
    assert validate.metrics["val/accuracy"] == fit.metrics["val/accuracy"]
    assert "test/accuracy" in test.metrics
    settings = {"model.class": "EndoN2N", "data.fps": 0.5, "data.split.val.count": 1, "seed": 7}
    assert fit.config["model.optimizer"] == "default_optimizer"
    for run in runs:
        assert run.config.items() >= settings.items()
        assert run.files == {}
        assert_private(run, folder)


def test_a_study_sends_a_run_for_each_stage_and_a_summary_but_not_the_name(folder):
    study = {
        "title": f"The {PATIENT} series",
        "stages": {
            "progress": {"model": {"class_path": "surgphase.tasks.Progress"}},
            "phases": {"config": f"{PATIENT}.yaml", "transfer": {"backbone": "progress"}},
        },
        "arms": {"pretrained": {"stage": "phases"}},
        "model": TINY_TASK,
        "data": FIT["data"],
        "trainer": FIT["trainer"],
        "budgets": [0.5, 1],
    }
    (folder / f"study_{PATIENT}.yaml").write_text(yaml.safe_dump(study))
    flags = [f"--config=study_{PATIENT}.yaml", f"--root={ROOT}", f"--out={OUT}", "--wandb.project=phases"]
    run_script(folder, "study", *flags)

    shared, half, whole, summary = runs = read_runs(folder)
    (group,) = {run.start.run_group for run in runs}
    assert group
    assert (shared.config["model.class"], "budget" in shared.config) == ("Progress", False)
    for run, budget in ((half, 0.5), (whole, 1)):
        place = {"arm": "pretrained", "fold": 0, "budget": budget, "seed": 0, "data.fps": 0.5}
        assert run.config.items() >= place.items()
        assert "val/accuracy" in run.metrics
    table = json.loads(summary.files[summary.metrics["results.path"]])
    assert [row[table["columns"].index("budget")] for row in table["data"]] == [0.5, 1]
    assert summary.metrics["accuracy.path"] in summary.files
    for run in runs:
        assert_private(run, folder)


def test_the_same_scan_finds_the_name_under_the_stock_logger(folder):
    run_script(folder, *FIT_COMMAND, "--trainer.logger=lightning.pytorch.loggers.WandbLogger")

    (run,) = read_runs(folder)
    assert "val/accuracy" in run.metrics
    assert run.holds(PATIENT)
    assert run.holds(HOST)


def test_without_a_project_wandb_is_not_even_imported(folder):
    printed = run_script(folder, *FIT_COMMAND, then="print('wandb' in sys.modules)")
    assert printed.split()[-1] == "False"
    assert read_runs(folder) == []


def test_the_sweep_example_sets_real_flags(monkeypatch, capsys):
    from wandb.sdk.launch.sweeps.utils import create_sweep_command, create_sweep_command_args

    monkeypatch.chdir(REPOSITORY)
    monkeypatch.setenv("DATA_ROOT", "videos")
    sweep = yaml.safe_load(Path("examples/sweep.yaml").read_text())
    trial = {
        name: {"value": span.get("min") or span["values"][-1]} for name, span in sweep["parameters"].items()
    }
    program, *fixed, swept = create_sweep_command(sweep["command"])
    assert (program, swept) == ("${program}", "${args}")
    with pytest.raises(SystemExit, match="0"):
        main([*fixed, *create_sweep_command_args({"args": trial})["args"], "--print_config"])

    config = yaml.safe_load(capsys.readouterr().out)
    model, data = config["model"]["init_args"], config["data"]["init_args"]
    assert model["optimizer"]["init_args"].items() >= {"lr": 1e-5, "weight_decay": 0.05}.items()
    assert model["temporal_args"] == {"hidden": 128, "dropout": 0.5}
    assert (data["root"], data["augmentation"]["colour"]) == ("videos", 0.4)
    assert config["wandb"]["project"] == "surgphase"
