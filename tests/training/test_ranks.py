import json
import os
import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from surgphase.data import PhaseDataModule
from surgphase.models import Architecture, Network, load_checkpoint
from tests.support.autograd import assert_gradient, endon2n_loss, frames_of, phases_of
from tests.support.surgeries import TINY, quiet_trainer, write_operation
from tests.support.two_ranks import CASES, task_of

VIDEOS = {
    "long": "aaaaabbbbbcccc",
    "short": "a.bc",
    "extra": "aabbcc",
    "val1": "abc",
    "val2": "aaaaaaabc",
    "val3": "abbb.c",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("videos")
    for name, phases in VIDEOS.items():
        write_operation(root, name, phases)
    (root / "manifest.csv").write_text(
        "video,skill\n" + "".join(f"{n}.mp4,{'NE'[len(n) % 2]}\n" for n in VIDEOS)
    )
    return root


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("ranks")


@pytest.fixture(scope="module")
def ranks(root, out, request):
    launch = "-m torch.distributed.run --nproc-per-node=2 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    command = [sys.executable, *launch.split(), "--local-addr=127.0.0.1", "-m", "tests.support.two_ranks"]
    subprocess.run([*command, root, out], check=True, timeout=300, cwd=request.config.rootpath)
    return [torch.load(out / f"rank{rank}.pt") for rank in range(2)]


def network_with(weights):
    architecture = Architecture("small_cnn", "lstm", {"phase": 3}, temporal_args={"hidden": 6}, image_size=32)
    network = Network(architecture).double().eval()
    network.load_state_dict(weights)
    return network


def loss_of(network, root, name, chunk_length=4):
    return endon2n_loss(network, frames_of(root / f"{name}.mp4"), phases_of(VIDEOS[name]), chunk_length)


def test_ranks_end_with_the_same_weights_and_scores(ranks):
    for case, first in ranks[0].items():
        torch.testing.assert_close(first["last"], ranks[1][case]["last"], rtol=0, atol=0)
        for key, score in first["scores"].items():
            assert key == "frames/s" or score == ranks[1][case]["scores"][key]


@pytest.mark.parametrize(("case", "chunk_length"), [("unequal", 4), ("exact", 100)])
def test_two_videos_of_unequal_length_average(ranks, root, case, chunk_length):
    result = ranks[1][case]
    network = network_with(result["first"])
    (gradient,) = result["gradients"]
    mean = sum(loss_of(network, root, name, chunk_length) for name in ("long", "short")) / 2
    assert_gradient(gradient, network, mean)
    torch.optim.SGD(network.parameters(), lr=0.1).step()
    torch.testing.assert_close(result["last"], network.state_dict(), rtol=0, atol=1e-9)


@pytest.mark.parametrize("case", [case for case in CASES if CASES[case][2].val])
def test_one_process_reports_the_same_scores_for_the_weights_that_two_trained(ranks, root, case):
    result, task = ranks[0][case], task_of(case)
    assert any(not torch.equal(result["first"][key], weights) for key, weights in result["last"].items())
    data = PhaseDataModule(root, split=CASES[case][2], cache=False)
    quiet_trainer(precision="64-true", limit_train_batches=1, limit_val_batches=0).fit(task, data)
    task.network.load_state_dict(result["last"])
    (scores,) = quiet_trainer(precision="64-true").validate(task, data, verbose=False)
    assert scores == pytest.approx(
        {k: v.item() for k, v in result["scores"].items() if "val/" in k}, abs=1e-5
    )


def test_videos_per_update_weights_every_video_equally_across_ranks(ranks, root):
    result = ranks[1]["two videos per rank"]
    network = network_with(result["first"])
    (gradient,) = result["gradients"]
    assert_gradient(
        gradient, network, sum(loss_of(network, root, name) for name in ("long", "short", "extra")) / 3
    )


def test_a_rank_with_nothing_left_adds_no_weight(ranks, root):
    result = ranks[1]["idle rank"]
    names = {"long", "short", "extra"}
    errors = []
    for pair in combinations(sorted(names), 2):
        network = network_with(result["first"])
        optimizer = torch.optim.SGD(network.parameters(), lr=0.1)
        for update in (pair, names - set(pair)):
            optimizer.zero_grad()
            (sum(loss_of(network, root, name) for name in update) / len(update)).backward()
            optimizer.step()
        errors.append(max((network.state_dict()[key] - w).abs().max() for key, w in result["last"].items()))
    best, second, _ = sorted(errors)
    assert best < 1e-12 < 1e-6 < second


def test_a_non_finite_loss_on_one_rank_stops_both_with_its_name(ranks, out):
    for rank in range(2):
        assert (out / f"error{rank}.txt").read_text().startswith("the loss is inf on short.")


def test_updates_by_chunk_go_on_while_any_rank_has_chunks(ranks):
    assert [len(rank["every chunk"]["gradients"]) for rank in ranks] == [4, 4]


@pytest.mark.parametrize(("case", "names"), [("unequal", ["extra"]), ("idle rank", ["val1", "val2", "val3"])])
def test_each_validation_video_counts_once(ranks, root, case, names):
    network = network_with(ranks[0][case]["last"])
    accuracies, losses = [], []
    for name in names:
        frames, phases = frames_of(root / f"{name}.mp4"), phases_of(VIDEOS[name])
        logits = network(frames, torch.arange(len(frames)), network.initial_state())[0]["phase"]
        accuracies.append(100 * (logits.argmax(1) == phases)[phases >= 0].float().mean())
        losses.append(F.cross_entropy(logits, phases, ignore_index=-1).item())
    assert ranks[0][case]["scores"]["val/accuracy"].item() == pytest.approx(np.mean(accuracies))
    assert ranks[0][case]["scores"]["val/loss"].item() == pytest.approx(np.mean(losses))


def test_the_command_line_starts_its_own_ranks_and_they_share_a_cache(root, tmp_path):
    flags = ["--model=EndoN2N", *TINY, f"--data.root={root}", "--data.split={val: [val1], test: [val2]}"]
    flags += ["--trainer.accelerator=cpu", "--trainer.devices=2", "--trainer.max_epochs=1"]
    environment = os.environ | {"SURGPHASE_CACHE": str(tmp_path / "cache"), "MASTER_ADDR": "127.0.0.1"}
    for command in (["fit"], ["test", "--ckpt_path=runs"]):
        arguments = [sys.executable, "-m", "surgphase", *command, *flags]
        subprocess.run(arguments, check=True, timeout=300, cwd=tmp_path, env=environment)
    assert sorted(path.name for path in (tmp_path / "runs").iterdir()) == ["version_0", "version_1"]
    assert len(load_checkpoint(tmp_path / "runs")[0].trained_on) == 4
    assert list(json.loads((tmp_path / "runs/version_1/metrics.json").read_text())["per_video"]) == ["val2"]
