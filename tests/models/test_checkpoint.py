import os

import pytest
import torch

from surgphase import InputError
from surgphase.cli import main
from surgphase.data import PhaseDataModule
from surgphase.models import find_checkpoint, load_checkpoint
from surgphase.tasks import EndoN2N
from tests.support.surgeries import TINY, TINY_TASK, quiet_trainer, write_operations


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("Doe")
    task = EndoN2N(**TINY_TASK, temporal="gru", temporal_args={"hidden": 4})
    data = PhaseDataModule(write_operations(folder / "data", 3, prefix="Doe"), fps=0.5, crop_margin=False)
    quiet_trainer(folder / "run").fit(task, data)
    return task, folder / "run" / "model.ckpt"


def edited(path, folder, change):
    checkpoint = torch.load(path, weights_only=True)
    change(checkpoint)
    torch.save(checkpoint, folder / "edited.ckpt")
    return folder / "edited.ckpt"


def test_a_checkpoint_is_enough(trained):
    task, path = trained
    card, network = load_checkpoint(path)
    assert (card.phases, card.fps, card.crop_margin, network.backbone.size) == (
        ["a", "b", "c"],
        0.5,
        False,
        32,
    )
    torch.testing.assert_close(network.state_dict(), task.network.state_dict())
    torch.testing.assert_close(EndoN2N.load_from_checkpoint(path).state_dict(), task.state_dict())


@pytest.mark.parametrize("name", ["model.ckpt", "last.ckpt"])
def test_it_holds_no_path_and_no_video_name(trained, name):
    assert b"Doe" not in trained[1].with_name(name).read_bytes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda c: c["surgphase"].update(version=99), "format 99 is newer"),
        (lambda c: c["surgphase"]["architecture"].update(backbone="mine"), 'unknown backbone "mine"'),
        (lambda c: c.pop("surgphase"), "not a surgphase checkpoint"),
        (lambda c: c.update(code=os.getcwd), "holds Python objects"),
        (lambda c: c["surgphase"]["architecture"].update(temporal="os.getcwd"), "unknown temporal model"),
        (lambda c: c["surgphase"].pop("architecture"), "description is damaged"),
        (
            lambda c: c["surgphase"]["architecture"].update(
                backbone="timm/resnet18", backbone_args={"checkpoint_path": "other.pt"}
            ),
            "cannot hold checkpoint_path",
        ),
    ],
)
def test_unusable_files_are_named_with_the_cause(trained, tmp_path, change, message):
    with pytest.raises(InputError, match=rf"edited\.ckpt: .*{message}"):
        load_checkpoint(edited(trained[1], tmp_path, change))


def test_class_paths_in_a_strangers_checkpoint_are_never_imported(trained, tmp_path, monkeypatch):
    (tmp_path / "stranger.py").write_text("raise SystemExit('imported')")
    monkeypatch.syspath_prepend(tmp_path)
    named = {"_instantiator": "stranger.run", "_class_path": "stranger.Task", "class_path": "stranger.Task"}
    path = edited(trained[1], tmp_path, lambda checkpoint: checkpoint.update(hyper_parameters=named))
    assert EndoN2N.load_from_checkpoint(path).phases == load_checkpoint(path)[0].phases
    model = ["--model=EndoN2N", *TINY, "--model.temporal=gru", "--model.temporal_args={hidden: 4}"]
    data = [f"--data.root={trained[1].parents[1] / 'data'}", "--data.fps=0.5", "--data.crop_margin=false"]
    main(["test", *model, *data, f"--ckpt_path={path}", f"--trainer.default_root_dir={tmp_path}"])
    assert (tmp_path / "version_0" / "metrics.json").exists()


def test_a_folder_means_its_latest_run_that_has_a_model(tmp_path):
    for version in (2, 10, 11):
        (tmp_path / f"version_{version}").mkdir()
    with pytest.raises(InputError, match=r"no model\.ckpt"):
        find_checkpoint(tmp_path)
    for version in (2, 10):
        (tmp_path / f"version_{version}" / "model.ckpt").touch()
    assert find_checkpoint(tmp_path).parent.name == "version_10"
