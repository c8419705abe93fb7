import csv
import json
import subprocess
import sys
import time
import weakref
from dataclasses import replace

import pytest
import yaml

from surgphase import Recognizer
from surgphase.cli import main
from surgphase.shipped import CONFIGS
from surgphase.studies import Study
from surgphase.studies.demo import run_demo
from surgphase.training import Task
from tests.support.surgeries import TINY, TINY_TASK, write_operations

LSTM = {"temporal_args": {"hidden": 8, "dropout": 0.3}}
STUDY = {
    "model": TINY_TASK,
    "trainer": {"enable_progress_bar": False, "max_epochs": 2, "logger": False},
    "budgets": [0.5, 1],
    "stages": {
        "pre": {"model": {"class_path": "Progress"}},
        "phases": {"model": {"class_path": "EndoN2N", "init_args": LSTM}, "transfer": {"backbone": "pre"}},
    },
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_operations(tmp_path_factory.mktemp("data"), 7)


def command(root, folder, study=STUDY):
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    return ["study", f"--config={folder / 'study.yaml'}", f"--root={root}", f"--out={folder / 'out'}"]


def table(folder):
    with (folder / "out" / "results.csv").open() as file:
        return list(csv.DictReader(file))


def results(folder):
    return json.loads((folder / "out" / "results.json").read_text())


def models(folder):
    return {
        file.parent.name: Recognizer.load(file).network.heads["phase"].weight.tolist()
        for file in folder.glob("out/cells/*/model.ckpt")
    }


@pytest.fixture(scope="module")
def unbroken(root, tmp_path_factory):
    main(command(root, folder := tmp_path_factory.mktemp("unbroken")))
    return folder


def test_finished_runs_leave_memory(root, tmp_path, monkeypatch):
    tasks, alive, start = weakref.WeakSet(), [], Task.on_train_start

    def counting(task):
        tasks.add(task)
        alive.append(len(tasks))
        start(task)

    monkeypatch.setattr(Task, "on_train_start", counting)
    main(command(root, tmp_path))
    assert alive == [1, 1, 1]


def test_outputs_and_a_shared_stage_trained_once(unbroken):
    rows = table(unbroken)
    assert [(row["budget"], row["labelled_videos"], row["pretraining_videos"]) for row in rows] == [
        ("0.5", "2", "5"),
        ("1.0", "5", "5"),
    ]
    cell = unbroken / "out" / rows[1]["folder"]
    accuracy = json.loads((cell / "metrics.json").read_text())["accuracy"]
    assert (
        results(unbroken)["arms"]["phases"]["accuracy"]
        == pytest.approx(accuracy)
        == float(rows[1]["accuracy"])
    )
    assert len(list(cell.glob("predictions/*.csv"))) == 1
    assert len(list(unbroken.glob("out/runs/pre-*/version_*"))) == 1


def test_a_second_call_trains_nothing(root, unbroken, capsys):
    main(command(root, unbroken))
    assert "Training" not in capsys.readouterr().err
    main([*command(root, unbroken), "--dry_run", "--budgets=[0.2,1]"])
    assert [line[:5] for line in capsys.readouterr().out.splitlines()] == ["done ", "to do", "done ", "3 run"]


def test_a_killed_study_continues_to_the_same_results(root, unbroken, tmp_path):
    process = subprocess.Popen([sys.executable, "-m", "surgphase", *command(root, tmp_path)])
    while not list(tmp_path.glob("out/runs/phases-*/version_0/last.ckpt")):
        assert process.poll() is None
        time.sleep(0.002)
    process.kill()
    process.wait()
    assert not (tmp_path / "out" / "results.json").exists()
    main(command(root, tmp_path))
    assert table(tmp_path) == table(unbroken)
    assert models(tmp_path) == models(unbroken)


def test_steps_and_shards_give_the_same_results(root, unbroken, tmp_path, capsys):
    arguments = command(root, tmp_path)
    main([*arguments, "--step=shared"])
    assert [run.name[:4] for run in tmp_path.glob("out/runs/*")] == ["pre-"]
    main([*arguments, "--step=cells", "--shard=0/2"])
    with pytest.raises(SystemExit):
        main([*arguments, "--step=collect"])
    assert (
        "not run yet" in capsys.readouterr().err and results(tmp_path)["arms"]["phases"]["accuracy"] is None
    )
    main([*arguments, "--step=cells", "--shard=1/2"])
    main([*arguments, "--step=collect"])
    assert table(tmp_path) == table(unbroken) and models(tmp_path) == models(unbroken)


def test_a_failed_cell_is_reported_and_the_others_run(root, tmp_path, capsys):
    stages = STUDY["stages"] | {"broken": STUDY["stages"]["phases"] | {"transfer": {"temporal": "pre"}}}
    arms = {"bad": {"stage": "broken"}, "good": {"stage": "phases"}}
    with pytest.raises(SystemExit):
        main(command(root, tmp_path, STUDY | {"stages": stages, "arms": arms, "budgets": [1]}))
    assert "1 not finished" in capsys.readouterr().err
    summary = results(tmp_path)
    assert summary["arms"]["bad"]["accuracy"] is None and summary["arms"]["good"]["accuracy"] >= 0
    assert 'no part "temporal"' in summary["failed"][0]["error"] == table(tmp_path)[0]["error"]


def test_a_flag_keeps_the_settings_beside_it(root, tmp_path, capsys):
    main(
        [
            *command(root, tmp_path, STUDY | {"data": {"split": {"val_fraction": 0}}}),
            "--dry_run",
            "--data.split.seed=1",
        ]
    )
    assert "6 train   0 val" in capsys.readouterr().out


def test_only_the_arms_asked_for_are_planned(root, tmp_path, capsys):
    arguments = command(root, tmp_path, STUDY | {"arms": {"A": {"stage": "pre"}, "B": {"stage": "phases"}}})
    main([*arguments, "--dry_run", "--arms", "A"])
    assert capsys.readouterr().out.endswith("1 runs, 2 cells\n")
    with pytest.raises(SystemExit):
        main([*arguments, "--arms", "C"])
    assert 'no arm "C". It has: A, B' in capsys.readouterr().err


def test_someone_elses_model_is_not_replaced(root, tmp_path, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "model.ckpt").write_text("mine")
    with pytest.raises(SystemExit):
        main(command(root, tmp_path))
    assert "is not from a study" in capsys.readouterr().err


# test_jigsaws.py runs the others.
ON_PHASES = sorted(set(CONFIGS.glob("studies/*.yaml")) - set(CONFIGS.glob("studies/jigsaws_*")))


@pytest.mark.parametrize("config", ON_PHASES, ids=lambda config: config.stem)
def test_every_shipped_study_runs_shrunk(root, tmp_path, config):
    study = Study.load(config)
    flags = [
        *TINY,
        "--model.backbone_args={}",
        "--trainer.max_steps=1",
        "--trainer.enable_progress_bar=false",
    ]
    flags += ["--folds=0", "--repeats=1", f"--budgets=[{study.budgets[0]}]"]
    main(["study", f"--config={config}", f"--root={root}", f"--out={tmp_path / 'out'}", *flags])
    assert list(results(tmp_path)["arms"]) == list(study.arms)
    assert all(0 <= arm["accuracy"] <= 100 for arm in results(tmp_path)["arms"].values())
    if study.final_model:
        card = Recognizer.load(tmp_path / "out" / "model.ckpt").card
        assert len(card.trained_on) + len(card.validated_on) == 7


def test_the_demo_shrunk(tmp_path):
    study = replace(Study.load(CONFIGS / "studies" / "demo.yaml"), trainer={"max_epochs": 1})
    run_demo(tmp_path, study, surgeries=4)
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["videos"] == 1 and metrics["clock_only_accuracy"] > 100 / 7
    assert (
        f"{metrics['frame_only_accuracy']:.1f}% from single frames" in (tmp_path / "report.html").read_text()
    )
    result = Recognizer.load(tmp_path / "model.ckpt").annotate(tmp_path / "surgeries" / "surgery00.mp4")
    assert len(result.minutes_left) == result.segments.end
