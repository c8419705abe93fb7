import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from surgphase import Recognizer
from surgphase.cli import main
from surgphase.models import Backbone, load_checkpoint
from surgphase.shipped import CONFIGS
from surgphase.studies import Plan, Study
from tests.support.jigsaws import trial_names, write_arrays, write_task
from tests.support.surgeries import TINY, TINY_TASK

USERS = "BDE"
NAMES = trial_names("Knot_Tying", USERS, 2)
QUICK = ["--trainer.max_epochs=1", "--trainer.enable_progress_bar=false"]
SMALL = [*TINY, *QUICK]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_task(tmp_path_factory.mktemp("jigsaws"), "Knot_Tying", USERS, repetitions=2)


def study(name, root, out, *flags):
    main(
        ["study", f"--config={CONFIGS}/studies/jigsaws_{name}.yaml", f"--root={root}", f"--out={out}", *flags]
    )
    return json.loads((out / "results.json").read_text())["arms"]


def error_of(capsys, *arguments):
    with pytest.raises(SystemExit):
        main(list(map(str, arguments)))
    return capsys.readouterr().err


@pytest.fixture(scope="module")
def gestures(root, tmp_path_factory):
    study("skill", root, out := tmp_path_factory.mktemp("gestures"), *SMALL, "--arms=LOUO")
    return out


def model_of(out, fold):
    return next(out.glob(f"cells/*fold{fold}*/model.ckpt"))


@pytest.mark.parametrize("name", ["gestures", "skill"])
def test_no_stage_of_a_cell_sees_its_test_trials(root, name):
    model = TINY_TASK | {"frozen_stages": 1}
    plan = Plan(replace(Study.load(CONFIGS / "studies" / f"jigsaws_{name}.yaml"), model=model), root)
    for cell in plan.cells:
        assert cell.run.chain[0].stage == "features"
        for run in cell.run.chain:
            assert not run.val  # So the last epoch is kept.
            assert sorted(recording.name for recording in run.train + cell.test) == NAMES
    assert sum(run.stage == "features" for run in plan.runs) == (3 + 2 if name == "skill" else 3)


def test_the_gesture_study_fine_tunes_a_transformer_at_the_size_asked_for(root, tmp_path):
    flags = [*QUICK, "--model.weights=null", "--model.image_size=28", "--data.held_out=B"]
    assert study("gestures", root, tmp_path, *flags)["SD-Net"]["videos"] == 2
    network = load_checkpoint(model_of(tmp_path, 0))[1]
    assert network.backbone.body.pos_embed.shape[1] == 1 + 2 * 2 and network.temporal.average_offsets
    shutil.rmtree(tmp_path)  # Its checkpoints are large.


def test_gesture_scores_are_those_of_evaluate_at_both_rates(root, gestures, tmp_path, capsys):
    (arm,) = json.loads((gestures / "results.json").read_text())["arms"].values()
    for predictions in gestures.glob("cells/*/predictions"):
        shutil.copytree(predictions, tmp_path, dirs_exist_ok=True)
    labels = [f"--labels={root}/Knot_Tying/transcriptions", f"--predictions={tmp_path}", "--source_fps=30"]
    for fps, suffix in ((2, ""), (10, "@10fps")):
        capsys.readouterr()
        main(["evaluate", *labels, f"--fps={fps}", "--json"])
        scores = json.loads(capsys.readouterr().out)
        assert all(arm[key + suffix] == pytest.approx(scores[key]) for key in ("accuracy", "edit", "f1@10"))
    assert (arm["fps"], arm["videos"]) == (2, 6)


def test_skill_under_both_schemes_with_the_confusion_matrix(root, tmp_path):
    arms = study("skill", root, tmp_path, *SMALL)
    assert {name: arm["cells"] for name, arm in arms.items()} == {"LOSO": 2, "LOUO": 3}
    for name, arm in arms.items():
        counts = np.array(arm["skill_confusion"]["counts"])
        assert arm["skill_confusion"]["levels"] == ["novice", "expert"] and counts.sum(1).tolist() == [2, 4]
        assert arm["skill_accuracy"] == pytest.approx(100 * counts.trace() / 6)
        assert f"Skill: {name}" in (tmp_path / "report.html").read_text()


def test_the_ablations_arms_are_the_papers_and_share_their_features(root, tmp_path, monkeypatch):
    encoded, forward = [], Backbone.forward

    def counting(backbone, frames):
        encoded.append(len(frames) * bool(frames.any() and backbone.frozen))
        return forward(backbone, frames)

    monkeypatch.setattr(Backbone, "forward", counting)
    arms = study("ablation", root, tmp_path, *SMALL, "--data.held_out=D", "--seeds=[1]")
    assert sum(encoded) == 6 * 10
    found = []
    for name in arms:
        network = load_checkpoint(next(tmp_path.glob(f"cells/{name}-*/model.ckpt")))[1]
        model = network.temporal
        assert model.noise.tempo == 0.3
        attends = not isinstance(model.attention, torch.nn.Identity)
        found.append((len(model.encoder), attends, len(model.decoder), model.pool, "skill" in network.heads))
    assert found == [
        (0, True, 0, 1, False),
        (10, False, 0, 1, False),
        (10, True, 0, 1, False),
        (0, True, 10, 1, False),
        (10, True, 10, 1, False),
        (10, True, 10, 4, False),
        (10, True, 10, 4, True),
    ]


def test_another_folds_extractor_is_refused(root, gestures, tmp_path, capsys):
    fit = ["fit", f"--config={CONFIGS}/jigsaws/sdnet.yaml", f"--data.root={root}", *SMALL]
    fit += [f"--model.transfer.backbone={model_of(gestures, 0)}", f"--trainer.default_root_dir={tmp_path}"]
    assert "Knot_Tying_D001 is in the test set" in error_of(capsys, *fit, "--data.held_out=D")


def test_a_trial_is_known_through_its_other_camera(gestures, tmp_path, capsys):
    right = write_task(tmp_path, "Knot_Tying", USERS, repetitions=2, cameras=(2,))
    test = ["test", f"--config={CONFIGS}/jigsaws/sdnet.yaml", f"--data.root={right}", *SMALL]
    test += [f"--ckpt_path={model_of(gestures, 0)}", f"--trainer.default_root_dir={tmp_path / 'run'}"]
    assert "Knot_Tying_D001 is in the test set" in error_of(capsys, *test, "--data.held_out=D")
    main(["extract", str(model_of(gestures, 0)), str(right), f"--out={tmp_path / 'arrays'}"])
    assert json.loads((tmp_path / "arrays" / "features.json").read_text())["seen"] == NAMES[2:]


def test_extracted_arrays_train_only_their_own_fold(root, gestures, tmp_path, capsys):
    model, arrays = model_of(gestures, 0), tmp_path / "arrays"
    main(["extract", str(model), str(root), f"--out={arrays}", "--fps=10", "--precision=fp32"])
    video = root / "Knot_Tying" / "video" / "Knot_Tying_B001_capture1.mp4"
    at_5_fps = Recognizer.load(model, precision="fp32").features(video)
    np.testing.assert_allclose(np.load(arrays / "Knot_Tying_B001.npy")[::2], at_5_fps, atol=1e-5)
    assert json.loads((arrays / "features.json").read_text())["seen"] == NAMES[2:]
    assert "another model" in error_of(capsys, "extract", model_of(gestures, 1), root, f"--out={arrays}")

    fit = ["fit", f"--config={CONFIGS}/paper/sdnet.yaml", f"--data.root={root}", *QUICK]
    fit += [f"--data.features.folder={arrays}", f"--trainer.default_root_dir={tmp_path / 'run'}"]
    assert "has seen Knot_Tying_D001" in error_of(capsys, *fit, "--data.held_out=D")
    main([*fit, "--data.held_out=B"])
    assert "feature arrays" in error_of(
        capsys, "annotate", tmp_path / "run", video, f"--out={tmp_path / 'o'}"
    )


def test_a_study_on_arrays_needs_no_video_and_notices_new_values(tmp_path):
    root = write_task(tmp_path / "data", "Knot_Tying", USERS, repetitions=2, cameras=())
    for number in (1, 3, 4):
        write_arrays(tmp_path / "arrays" / f"Split_{number}", NAMES, seed=number)
    flags = [*QUICK, f"--data.features={{folder: {tmp_path / 'arrays'}, fps: 10, origin: labels}}"]
    assert [arm["videos"] for arm in study("arrays", root, tmp_path / "out", *flags).values()] == [6]
    np.save(tmp_path / "arrays" / "Split_3" / f"{NAMES[0]}.npy", np.ones((16, 5)))
    study("arrays", root, tmp_path / "out", *flags)
    assert len(list(tmp_path.glob("out/runs/*"))) == 3 + 1
