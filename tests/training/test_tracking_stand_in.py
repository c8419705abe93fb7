"""What `fit` asks of W&B, seen by a stand-in that sends nothing."""

import sys
from unittest import mock

import pytest
import wandb
import yaml

from surgphase.cli import main
from tests.support.surgeries import TINY, write_operations


@pytest.fixture
def fit(tmp_path, monkeypatch):
    """Runs the command, and gives the arguments with which it started its W&B run."""
    stand_in = mock.Mock(Error=wandb.Error, Settings=wandb.Settings)
    monkeypatch.setitem(sys.modules, "wandb", stand_in)
    monkeypatch.chdir(tmp_path)
    root = write_operations(tmp_path / "Okonkwo", 3)

    def run(*flags):
        settings = [f"--data.root={root}", "--trainer.max_epochs=1", "--wandb.project=phases"]
        main(["fit", "--model=EndoN2N", *TINY, "--model.temporal_args.hidden=4", *settings, *flags])
        return stand_in.init.call_args.kwargs

    return run


def test_wandb_is_told_to_record_nothing_by_itself(fit):
    settings = fit()["settings"]
    # The command line is part of what W&B calls metadata.
    assert (settings.x_disable_meta, settings.console) == (True, "off")


def test_the_data_settings_reach_the_run_without_the_path(fit):
    config = fit("--data.fps=0.5")["config"]
    assert "Okonkwo" not in str(config)
    assert config["data.fps"] == 0.5


def test_each_run_keeps_its_own_config_file(fit, tmp_path):
    for seed in (1, 2):
        fit(f"--seed_everything={seed}")
    configs = [yaml.safe_load(file.read_text()) for file in sorted(tmp_path.glob("runs/*/config.yaml"))]
    assert [config["seed_everything"] for config in configs] == [1, 2]
