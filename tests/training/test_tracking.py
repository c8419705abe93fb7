"""The W&B logger and summary run. Real runs are offline; going online is tested on a stand-in for wandb."""

import json
import os
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
import wandb
from lightning.pytorch import Trainer
from lightning.pytorch.demos.boring_classes import BoringModel
from lightning.pytorch.utilities import rank_zero_only
from matplotlib.figure import Figure

from surgphase.errors import InputError
from surgphase.training.tracking import PrivateWandbLogger, WandbOptions, log_summary
from tests.support.wandb_runs import OFFLINE, read_runs

pytestmark = pytest.mark.filterwarnings("ignore:.*does not have many workers")

PATIENT = "Okonkwo"
OPTIONS = WandbOptions("phases")


@pytest.fixture(autouse=True)
def own_wandb_session(monkeypatch):
    """W&B reads the environment once per session."""
    for name, value in OFFLINE.items():
        monkeypatch.setenv(name, value)
    yield
    wandb.teardown()


@pytest.fixture
def online(monkeypatch):
    """A stand-in for a wandb that is set to go online."""
    stand_in = mock.Mock(run=None, Error=wandb.Error, login=mock.create_autospec(wandb.login))
    stand_in.setup.return_value.settings.mode = "online"
    monkeypatch.setitem(sys.modules, "wandb", stand_in)
    return stand_in


class Model(BoringModel):
    def __init__(self, source=f"/videos/{PATIENT}.mp4", width=32, fail=False):
        super().__init__()
        self.save_hyperparameters()

    def training_step(self, batch, batch_idx):
        self.log("train/loss", 10.0 - batch_idx)
        if self.hparams.fail:
            raise RuntimeError(PATIENT)
        return super().training_step(batch, batch_idx)

    def validation_step(self, batch, batch_idx):
        self.log("val/accuracy", 80.0)

    def test_step(self, batch, batch_idx):
        self.log("test/accuracy", 70.0)


def trainer_with(logger):
    limits = {f"limit_{part}_batches": 2 for part in ("train", "val", "test")}
    return Trainer(
        logger=logger,
        accelerator="cpu",
        max_epochs=1,
        log_every_n_steps=1,
        enable_progress_bar=False,
        enable_model_summary=False,
        **limits,
    )


def test_a_users_own_trainer_sends_metrics_and_filtered_hyperparameters(tmp_path):
    options = WandbOptions("phases", "lab", "budgets", "first", {"arm": "rsd", "fold": 2})
    trainer = trainer_with(PrivateWandbLogger(options, {"data": {"fps": 0.5}}, tmp_path))
    trainer.fit(Model())

    (run,) = read_runs(tmp_path)
    start = run.start
    assert (start.project, start.entity, start.run_group, start.display_name) == (
        "phases",
        "lab",
        "budgets",
        "first",
    )
    assert run.config.items() >= {"arm": "rsd", "fold": 2, "data.fps": 0.5, "width": 32}.items()
    losses = [(row["trainer/global_step"], row["train/loss"]) for row in run.history if "train/loss" in row]
    assert losses == [(0, 10), (1, 9)]
    assert run.metrics["val/accuracy"] == 80
    assert run.exit_code == 0
    assert not run.holds(PATIENT)
    assert Path(trainer.checkpoint_callback.best_model_path).is_relative_to(tmp_path)
    assert run.files == {}


def test_each_logger_gets_a_new_run_and_leaves_the_users_own_open(tmp_path):
    own = wandb.init(dir=tmp_path / "own")
    for seed in (1, 2):
        trainer_with(PrivateWandbLogger(OPTIONS, {"seed_everything": seed}, tmp_path / "ours")).fit(Model())
    own.log({"mine": 1})
    own.finish()

    first, second = read_runs(tmp_path / "ours")
    assert (first.config["seed_everything"], second.config["seed_everything"]) == (1, 2)
    assert first.start.run_id != second.start.run_id
    assert [row["mine"] for row in read_runs(tmp_path / "own")[0].history] == [1]


def test_fit_and_test_share_a_run_inside_with(tmp_path):
    with PrivateWandbLogger(OPTIONS, {}, tmp_path) as logger:
        trainer_with(logger).fit(Model())
        trainer_with(logger).test(Model(), verbose=False)

    (run,) = read_runs(tmp_path)
    assert (run.metrics["val/accuracy"], run.metrics["test/accuracy"], run.exit_code) == (80, 70, 0)


def test_a_crash_fails_the_run_without_sending_the_message(tmp_path):
    with pytest.raises(RuntimeError):
        trainer_with(PrivateWandbLogger(OPTIONS, {}, tmp_path / "plain")).fit(Model(fail=True))
    with pytest.raises(RuntimeError), PrivateWandbLogger(OPTIONS, {}, tmp_path / "held") as logger:
        trainer_with(logger).fit(Model(fail=True))

    assert [(run.exit_code, run.holds(PATIENT)) for run in read_runs(tmp_path)] == [(1, False), (1, False)]


def test_a_long_run_keeps_every_step(tmp_path):
    with PrivateWandbLogger(OPTIONS, {}, tmp_path) as logger:
        for step in range(600):
            logger.log_metrics({"train/loss": torch.tensor(step / 2)}, step)

    assert [row["train/loss"] for row in read_runs(tmp_path)[0].history] == [step / 2 for step in range(600)]


def test_what_only_an_online_run_sends_is_blank(tmp_path, monkeypatch):
    """W&B takes these from the run's settings as it uploads, so the offline files cannot show them."""
    monkeypatch.setenv("WANDB_PROGRAM", str(tmp_path / f"{PATIENT}.py"))
    monkeypatch.setenv("WANDB_DOCKER", f"registry/{PATIENT}")
    monkeypatch.setenv("WANDB_SAVE_CODE", "true")
    monkeypatch.delenv("WANDB__DISABLE_STATS")
    with PrivateWandbLogger(OPTIONS, {}, tmp_path) as logger:
        sent = logger.experiment.settings
    assert sent.x_disable_stats
    assert {sent.program, sent.program_abspath, sent.program_relpath} == {"surgphase"}
    assert not any(
        [sent.host, sent.username, sent.docker, sent.git_remote_url, sent.git_commit, sent.save_code]
    )


def test_a_sweep_agents_run_is_joined(tmp_path, monkeypatch):
    (tmp_path / "trial.yaml").write_text("wandb_version: 1\ndata.fps: {value: 0.5}\n")
    agent = {
        "SWEEP_ID": "sweep1",
        "RUN_ID": "trial1",
        "PROJECT": "swept",
        "SWEEP_PARAM_PATH": tmp_path / "trial.yaml",
    }
    for name, value in agent.items():
        monkeypatch.setenv(f"WANDB_{name}", str(value))
    trainer_with(PrivateWandbLogger(OPTIONS, {"data": {"fps": 0.5}, "width": 8}, tmp_path)).fit(Model())

    (run,) = read_runs(tmp_path)
    assert (run.start.sweep_id, run.start.run_id, run.start.project) == ("sweep1", "trial1", "swept")
    assert (run.config["data.fps"], run.metrics["val/accuracy"]) == (0.5, 80)
    assert not run.holds(str(tmp_path))


def test_disabled_mode_trains_and_records_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("WANDB_MODE", "disabled")
    trainer = trainer_with(PrivateWandbLogger(OPTIONS, {}, tmp_path))
    trainer.fit(Model())
    log_summary(OPTIONS, ["arm"], [["rsd"]], {"accuracy": 1.0}, {"curve": Figure()}, tmp_path)
    assert trainer.global_step == 2
    assert read_runs(tmp_path) == []


def test_the_summary_run_holds_table_scores_and_curves_but_no_path(tmp_path):
    curve = Figure()
    curve.subplots().plot([10, 100], [60, 80])
    rows = [("rsd", 0.5, 81.5), ("none", "all", None)]
    options = WandbOptions("phases", group="budgets")
    log_summary(
        options, ["arm", "budget", "f1"], rows, {"rsd/f1": 81.5}, {"curve": curve}, tmp_path / PATIENT
    )

    (run,) = read_runs(tmp_path)
    assert (run.start.run_group, run.start.job_type, run.metrics["rsd/f1"]) == ("budgets", "summary", 81.5)
    table = json.loads(run.files[run.metrics["results.path"]])
    assert table == {"columns": ["arm", "budget", "f1"], "data": [list(row) for row in rows]}
    assert run.files[run.metrics["curve.path"]].startswith(b"\x89PNG")
    assert run.of_kind("artifact") == []  # An artifact's manifest holds a path in the home folder.
    assert not run.holds(PATIENT)


def test_without_a_key_one_error_says_what_to_do(online, tmp_path):
    online.login.return_value = False
    with pytest.raises(InputError, match=r"wandb login.*WANDB_MODE=offline"):
        PrivateWandbLogger(OPTIONS, {}, tmp_path)
    with pytest.raises(InputError, match=r"wandb login.*WANDB_MODE=offline"):
        log_summary(OPTIONS, [], [], {}, {}, tmp_path)
    assert online.login.call_args.kwargs["prompt"] is False
    online.init.assert_not_called()


@pytest.mark.parametrize("step", ["login", "init"])
def test_a_refusal_by_wandb_is_an_input_error(online, tmp_path, step):
    getattr(online, step).side_effect = wandb.errors.AuthenticationError("the key is invalid")
    with pytest.raises(InputError, match=r"the key is invalid.*wandb login"):
        PrivateWandbLogger(OPTIONS, {}, tmp_path).log_metrics({"loss": 1.0})


def test_error_reporting_is_switched_off(online, tmp_path, monkeypatch):
    monkeypatch.delenv("WANDB_ERROR_REPORTING")
    PrivateWandbLogger(OPTIONS, {}, tmp_path)
    assert os.environ["WANDB_ERROR_REPORTING"] == "false"


def test_other_ranks_never_call_wandb(online, tmp_path, monkeypatch):
    monkeypatch.setattr(rank_zero_only, "rank", 1)
    logger = PrivateWandbLogger(OPTIONS, {}, tmp_path)
    logger.experiment.log({"loss": 1.0})
    logger.log_hyperparams({"width": 1})
    logger.log_metrics({"loss": 1.0}, 0)
    logger.finalize("success")
    assert online.mock_calls == []


def test_without_a_project_there_is_no_run(online, tmp_path):
    log_summary(WandbOptions(), [], [], {}, {}, tmp_path)
    with pytest.raises(InputError, match=r"wandb\.project"):
        PrivateWandbLogger(WandbOptions(), {}, tmp_path)
    online.init.assert_not_called()
