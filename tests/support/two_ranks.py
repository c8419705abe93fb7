"""Run by torchrun: train and validate on two CPU ranks, and save what each rank saw."""

import sys
from pathlib import Path

import torch
from torch import nn

from surgphase import InputError, tasks
from surgphase.models import Backbone, register_backbone
from tests.support.autograd import PLAIN_SGD, fit_in_float64
from tests.support.surgeries import TINY_TASK, split

LSTM = {"temporal_args": {"hidden": 6}, "chunk_length": 4}
THREE = ["long", "short", "extra"]
CASES = {
    "unequal": (tasks.EndoN2N, LSTM, split(["long", "short"], ["extra"])),
    "exact": (
        tasks.EndoN2N,
        LSTM | {"gradient": "exact", "frames_held": 3},
        split(["long", "short"], ["extra"]),
    ),
    "idle rank": (tasks.EndoN2N, LSTM, split(THREE, ["val1", "val2", "val3"])),
    "two videos per rank": (tasks.EndoN2N, LSTM | {"videos_per_update": 2}, split(THREE)),
    "every chunk": (tasks.EndoN2N, LSTM | {"chunks_per_update": 1}, split(["long", "short"])),
    "shuffled": (tasks.EndoN2N, LSTM | {"shuffled_share": 0.5, "shuffled_batch": 4}, split(THREE, ["val2"])),
    # Three videos for two ranks, and two ranks for one validation video.
    **{
        task.__name__: (task, settings, split(THREE, ["val2"]))
        for task, settings in (
            (tasks.FramePhase, {"batch_size": 9, "backbone": "test_batch_norm"}),
            (tasks.EndoLSTM, LSTM),
            (tasks.Progress, {"batch_size": 9}),
            (tasks.RemainingDuration, LSTM),
            (tasks.TemporalOrder, {"batch_size": 2, "pairs_per_video": 2}),
            (tasks.SDNet, {"temporal_args": {"channels": 4, "layers": 2}, "frozen_stages": 0}),
        )
    },
}


@register_backbone("test_batch_norm")
def with_batch_norm(pretrained):
    return Backbone(nn.Sequential(nn.Conv2d(3, 2, 16, 16), nn.BatchNorm2d(2), nn.Flatten()))


def task_of(case):
    task, settings, _ = CASES[case]
    return task(**TINY_TASK | PLAIN_SGD | settings)


class SpoiltByShort(tasks.EndoN2N):
    def frame_losses(self, outputs, targets):
        return super().frame_losses(outputs, targets) / (len(targets["phase"]) > 3)


if __name__ == "__main__":
    root, out = map(Path, sys.argv[1:])
    results = {}
    for case, (_, _, subsets) in CASES.items():
        seen = fit_in_float64(task := task_of(case), root, subsets, strategy="ddp", devices=2)
        results[case] = {
            "first": seen.network.state_dict(),
            "last": task.network.state_dict(),
            "gradients": seen.gradients,
            "scores": dict(task.trainer.callback_metrics),
        }
    torch.save(results, out / f"rank{task.global_rank}.pt")
    try:
        fit_in_float64(SpoiltByShort(**TINY_TASK), root, split(["long", "short"]), strategy="ddp", devices=2)
    except InputError as error:
        (out / f"error{task.global_rank}.txt").write_text(str(error))
