import csv
import json
import math
import signal
from pathlib import Path

import pytest
import torch
import yaml
from lightning.pytorch import Callback

from surgphase import read_labels
from surgphase.cli import main
from surgphase.models import load_checkpoint
from surgphase.shipped import CONFIGS
from surgphase.training.cli import TaskCLI
from tests.support.surgeries import TINY, write_operation, write_operations

# In an order in which each finds the runs that it starts from.
PAPER = ["frame_phase", "endon2n", "endolstm", "progress", "rsd", "rsdnet", "temporal_order"]
SHIPPED = [*(CONFIGS / "paper" / f"{name}.yaml" for name in PAPER), *sorted(CONFIGS.glob("*.yaml"))]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = write_operations(tmp_path_factory.mktemp("data"), 5)
    write_operation(root, "unlabelled", "aabbcc", labelled=False)
    return root


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command, root, *flags):
    main([command, "--model=EndoN2N", *TINY, f"--data.root={root}", "--trainer.max_epochs=1", *flags])


def error_of(capsys, *arguments):
    with pytest.raises(SystemExit) as end:
        run(*arguments)
    assert end.value.code == 1
    return capsys.readouterr().err.partition("error: ")[2]


def test_every_shipped_config_runs_a_step(root):
    run_by_studies = {
        *CONFIGS.glob("studies/*"),
        *CONFIGS.glob("jigsaws/*"),
        CONFIGS / "paper" / "sdnet.yaml",
    }
    assert set(SHIPPED) == set(CONFIGS.rglob("*.yaml")) - run_by_studies
    for config in SHIPPED:
        shipped = yaml.safe_load(config.read_text())
        flags = ["--model.weights=null", "--model.image_size=64", "--trainer.max_steps=1"]
        flags += ["--model.pairs_per_video=4"] if config.stem == "temporal_order" else []
        main(["fit", f"--config={config}", f"--data.root={root}", *flags])
        folder = Path(shipped["trainer"]["default_root_dir"]) / "version_0"
        (folder / "last.ckpt").unlink()
        assert load_checkpoint(folder)[0].architecture.backbone == shipped["model"]["init_args"]["backbone"]
        with (folder / "metrics.csv").open() as file:
            assert math.isfinite(float(next(csv.DictReader(file))["train/loss"]))


def test_fit_test_and_predict_agree_with_evaluate(root, capsys):
    run("fit", root, "--model.remaining_time=true")
    assert "frames/s" in capsys.readouterr().out
    again = ["--config=runs/version_0/config.yaml", "--ckpt_path=runs"]
    for command in ("validate", "test", "predict"):
        main([command, *again])
    tested, predicted = Path("runs/version_2"), Path("runs/version_3/predictions")
    metrics = json.loads((tested / "metrics.json").read_text())
    (name,) = metrics["per_video"]
    assert "from the clock alone" in (tested / "report.html").read_text() and metrics["clock_mae"] > 0
    assert {file.stem for file in predicted.glob("*.csv")} == {name, "unlabelled"}
    assert read_labels(predicted / "unlabelled.csv").end == 6

    capsys.readouterr()
    main(
        [
            "evaluate",
            f"--labels={root}",
            f"--predictions={tested / 'predictions'}",
            f"--videos={name}",
            "--json",
        ]
    )
    scored = json.loads(capsys.readouterr().out)
    assert all(scored[key] == pytest.approx(metrics[key]) for key in ("accuracy", "f1", "edit", "f1@50"))


def test_resuming_takes_the_flags_and_a_new_folder(root):
    run("fit", root)
    run("fit", root, "--ckpt_path=runs", "--trainer.max_epochs=2")
    assert [torch.load(f"runs/version_{run}/last.ckpt")["global_step"] for run in (0, 1)] == [3, 6]


def test_a_resumed_runs_config_names_no_checkpoint_and_the_optimiser_cannot_change(root, capsys):
    run("fit", root, "--model.optimizer=Adam")
    run("fit", root, "--model.optimizer=Adam", "--ckpt_path=runs")
    assert "ckpt_path" not in Path("runs/version_1/config.yaml").read_text()
    flags = ["--ckpt_path=runs", "--model.optimizer=Adam", "--model.optimizer.lr=0.5"]
    assert "trained with lr 0.001" in error_of(capsys, "fit", root, *flags)


def test_a_runs_split_can_be_kept_when_videos_are_added(tmp_path):
    run("fit", write_operations(tmp_path / "data", 3))
    run("test", "data", "--ckpt_path=runs")
    write_operations(tmp_path / "data", 9, prefix="more")
    run("test", "data", "--ckpt_path=runs", "--config=runs/version_0/split.yaml")
    assert Path("runs/version_1/metrics.json").read_text() == Path("runs/version_2/metrics.json").read_text()


def test_runs_inside_the_data_folder_are_not_taken_for_labels(tmp_path):
    write_operations(tmp_path, 3)
    run("fit", ".")
    run("test", ".", "--ckpt_path=runs")
    run("fit", ".")
    assert Path("runs/version_2/model.ckpt").exists()


@pytest.mark.parametrize(
    ("command", "flags", "message"),
    [
        ("test", [], "test needs trained weights"),
        ("test", ["--ckpt_path=last"], "runs: no last.ckpt"),
        ("fit", ["--config=absent.yaml"], "absent.yaml"),
        ("fit", ["--model.chunk_lenght=3"], "chunk_lenght"),
        ("fit", ["--model.chunk_length=0"], "chunk_length is 0"),
        ("fit", ["--model.backbone=resnet19"], "unknown backbone"),
        ("fit", ["--data.root=absent"], "absent"),
        ("fit", ["--data.split.val=[1]"], "quotes"),
        ("fit", ["--data.split.val=[case0]", "--data.split.test=[case0]"], "case0"),
        ("fit", ["--trainer.gradient_clip_val=1"], "model.clip_norm"),
        ("fit", ["--trainer.accumulate_grad_batches=2"], "model.chunks_per_update"),
        ("fit", ["--trainer.max_epochs=-5"], "trainer: "),
        ("fit", ["--trainer.precision=bf16-true"], "bf16-mixed"),
        ("fit", ["--model.temporal_args.hidden=0"], 'temporal model "lstm"'),
        ("fit", ["--model.optimizer=SGD", "--model.optimizer.lr=-1"], "optimizer: "),
        ("fit", ["--model.clip_norm=-1"], "clip_norm"),
        ("fit", ["--model.transfer.backbone=absent"], "Train that stage first"),
        ("fit", ["--model.monitor=acc"], "val/accuracy"),
    ],
)
def test_bad_input_gets_one_message(root, capsys, command, flags, message):
    error = error_of(capsys, command, root, *flags)
    assert message in error and len(error) < 500


def test_inspect_fails_on_the_folder_that_stops_fit(tmp_path, capsys):
    write_operations(tmp_path / "data", 3)
    (tmp_path / "data" / "case1.csv").write_text("start,end,label\n0,15,a\n")
    error = error_of(capsys, "fit", "data")
    with pytest.raises(SystemExit):
        main(["inspect", "data"])
    assert "case1.csv" in error and error.strip() in "".join(capsys.readouterr())


def test_last_starts_a_run_and_then_continues_it(root):
    for epochs in (1, 2):
        run("fit", root, "--ckpt_path=last", f"--trainer.max_epochs={epochs}")
    with Path("runs/version_1/metrics.csv").open() as file:
        assert {row["epoch"] for row in csv.DictReader(file)} == {"1"}


def test_runs_that_start_together_get_a_folder_each(root):
    flags = ["--model=EndoN2N", *TINY, f"--data.root={root}"]
    assert len({TaskCLI(flags, run=False).trainer.log_dir for _ in range(2)}) == 2


def test_null_clears_a_nested_setting(root):
    earlier = ["--model.transfer.backbone=absent", "--data.split.folds=2", "--model.optimizer=Adam"]
    nulls = ["--model.transfer.backbone=null", "--data.split.folds", "null", "--model.optimizer.fused=null"]
    run("fit", root, *earlier, *nulls)
    config = yaml.safe_load(Path("runs/version_0/config.yaml").read_text())
    assert TaskCLI(["--config=runs/version_0/config.yaml"], run=False).model.transfer == {}
    assert config["data"]["init_args"]["split"]["folds"] is None


def test_cli_reads_none_string_in_transfer_as_null(root):
    model = {"class_path": "EndoN2N", "init_args": {"transfer": {"backbone": "None"}}}
    Path("config.yaml").write_text(yaml.safe_dump({"model": model}))
    assert TaskCLI(["--config=config.yaml", f"--data.root={root}"], run=False).model.transfer == {}


def test_parse_error_names_config_line_and_omits_enclosing_types(root, capsys):
    Path("config.yaml").write_text("data:\n  split:\n    folds: many\n")
    error = error_of(capsys, "fit", root, "--config=config.yaml")
    assert '"split.folds": Expected type: int | null. Got value: many' in error
    assert "config.yaml:3" in error
    assert error.count("Expected type") == error.count("\n") == 1


def test_a_terminated_run_does_not_end_as_a_success(root, monkeypatch):
    monkeypatch.setattr(Callback, "on_train_batch_end", lambda *_: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit) as end:
        run("fit", root)
    assert end.value.code == 143


def test_without_a_logger_a_second_run_is_refused(root, capsys):
    run("fit", root, "--trainer.logger=false")
    assert "holds an earlier run" in error_of(capsys, "fit", root, "--trainer.logger=false")
