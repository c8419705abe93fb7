import shutil

import pytest
import torch

from surgphase import InputError
from surgphase.data import PhaseDataModule
from surgphase.models import load_checkpoint
from surgphase.tasks import EndoN2N, FramePhase, Progress, RemainingDuration, TemporalOrder
from tests.support.autograd import Recorder
from tests.support.surgeries import TINY_TASK, quiet_trainer, split, write_operations

LSTM = {**TINY_TASK, "temporal_args": {"hidden": 6}}
SPLIT = split(["case0", "case1"], ["case2"], ["case3"])


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_operations(tmp_path_factory.mktemp("data"), 4)


@pytest.fixture(scope="module")
def stages(root, tmp_path_factory):
    """For each stage of the paper's pipelines: its folder, its first network and its last."""
    out, stages = tmp_path_factory.mktemp("runs"), {}

    def train(name, task, transfer, **settings):
        seen, sources = Recorder(), {part: out / stage for part, stage in transfer.items()}
        trainer = quiet_trainer(out / name, callbacks=[seen])
        trainer.fit(task(**settings, transfer=sources), PhaseDataModule(root, split=SPLIT))
        stages[name] = out / name, seen.network, load_checkpoint(out / name)[1]

    train("progress", Progress, {}, **TINY_TASK)
    train("rsd", RemainingDuration, {"backbone": "progress", "frame_progress": "progress"}, **LSTM)
    train("frames", FramePhase, {"backbone": "rsd"}, **TINY_TASK)
    parts = {"backbone": "frames", "temporal": "rsd", "frame_progress": "rsd"}
    train("endon2n", EndoN2N, parts, **LSTM, time_inputs="temporal")
    rsdnet = {"time_inputs": "heads", "frozen_stages": "all", "chunk_length": None}
    train("rsdnet", RemainingDuration, {"backbone": "progress"}, **LSTM, **rsdnet)
    train("plain", EndoN2N, {"backbone": "frames", "temporal": "rsdnet"}, **LSTM)
    train("order", TemporalOrder, {}, **TINY_TASK, pairs_per_video=8)
    train("ordered", FramePhase, {"backbone": "order"}, **TINY_TASK)
    return stages


def same(network, other, part):
    weights = zip(network.parts()[part].parameters(), other.parts()[part].parameters(), strict=True)
    return all(torch.equal(*pair) for pair in weights)


@pytest.mark.parametrize(
    ("stage", "part", "source", "learns"),
    [
        ("rsd", "backbone", "progress", True),
        ("rsd", "frame_progress", "progress", False),
        ("frames", "backbone", "rsd", True),
        ("endon2n", "backbone", "frames", True),
        ("endon2n", "temporal", "rsd", True),
        ("endon2n", "frame_progress", "progress", False),
        ("rsdnet", "backbone", "progress", False),
        ("plain", "temporal", "rsdnet", True),
        ("ordered", "backbone", "order", True),
    ],
)
def test_each_part_starts_where_the_paper_says(stages, stage, part, source, learns):
    _, first, last = stages[stage]
    assert same(first, stages[source][2], part)
    assert same(first, last, part) != learns


@pytest.mark.parametrize(
    ("part", "source", "settings", "message"),
    [
        ("temporal", "rsd", {}, r"weight_ih_l0 has shape \[24, 66\], not \[24, 64\]"),
        ("temporal", "frames", {}, 'no part "temporal" to transfer'),
        ("lstm", "rsd", {}, 'no part "lstm". This model has: backbone, temporal, phase'),
        ("temporal", "plain", {"fps": 2}, r"trained with fps 1\.0, not 2"),
        ("phase", "plain", {"phases": ["c", "b", "a"]}, "trained with phases"),
    ],
)
def test_a_part_that_does_not_fit_is_an_error(root, stages, part, source, settings, message):
    task = EndoN2N(**LSTM, transfer={part: stages[source][0]})
    with pytest.raises(InputError, match=message):
        quiet_trainer().fit(task, PhaseDataModule(root, split=SPLIT, **settings))


@pytest.mark.parametrize(
    ("subsets", "message"),
    [
        (split(["case1"], ["renamed"]), "renamed is in the val set, but these weights were trained on it"),
        (
            split(["case1"], [], ["renamed"]),
            "renamed is in the test set, but these weights were trained on it",
        ),
        (split(["case1"], [], ["case2"]), "case2 is in the test set, but these weights were validated on it"),
    ],
)
def test_an_earlier_stages_videos_are_never_held_out(root, stages, tmp_path, subsets, message):
    for file in root.glob("case*"):
        shutil.copy(file, tmp_path / file.name.replace("case0", "renamed"))
    task = FramePhase(**TINY_TASK, transfer={"backbone": stages["rsd"][0]})
    with pytest.raises(InputError, match=message):
        quiet_trainer().fit(task, PhaseDataModule(tmp_path, split=subsets))


def test_testing_needs_no_earlier_file_and_refuses_training_videos(root, stages):
    task = EndoN2N(**LSTM | {"weights": "gone.pt"}, transfer={"temporal": "gone"})
    model = stages["plain"][0] / "model.ckpt"
    (scores,) = quiet_trainer().test(task, PhaseDataModule(root, split=SPLIT), model, verbose=False)
    assert 0 <= scores["test/accuracy"] <= 100
    with pytest.raises(InputError, match="case0 is in the test set"):
        quiet_trainer().test(task, PhaseDataModule(root, split=split([], [], ["case0"])), model)
