"""The commands that `kills` interrupts: what each runs on, must keep, and ends with."""

import csv
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
import yaml

from surgphase.labels import Labels, Segment, write_labels
from surgphase.models import find_checkpoint
from tests.support.surgeries import TINY_TASK, write_operation, write_operations
from tests.support.videos import encode

LSTM = {"temporal_args": {"hidden": 8, "dropout": 0.3}, "chunk_length": 4}
ADAM = {"class_path": "Adam", "init_args": {"lr": 0.001}}
COSINE = {"class_path": "surgphase.training.CosineDecay"}
HALVING = {"class_path": "ExponentialLR", "init_args": {"gamma": 0.5}}
TRAINER = {"accelerator": "cpu", "enable_progress_bar": False}
FIT = {
    "model": {
        "class_path": "EndoN2N",
        "init_args": TINY_TASK | LSTM | {"optimizer": ADAM, "scheduler": COSINE, "monitor": "loss"},
    },
    "data": {"split": {"val": ["mislabelled"], "test": []}},
    "trainer": TRAINER | {"max_epochs": 10, "default_root_dir": "out"},
}
# Between them the stages have both kinds of scheduler, both kinds of run length, and remembered features.
STUDY = {
    "model": TINY_TASK,
    "trainer": TRAINER,
    "stages": {
        "frames": {
            "model": {"class_path": "FramePhase", "init_args": {"batch_size": 8, "scheduler": HALVING}},
            "trainer": {"max_epochs": 4},
        },
        "together": {
            "model": {"class_path": "EndoN2N", "init_args": LSTM | {"scheduler": COSINE}},
            "trainer": {"max_epochs": -1, "max_steps": 18},
            "transfer": {"backbone": "frames"},
        },
        "frozen": {
            "model": {"class_path": "EndoLSTM", "init_args": LSTM},
            "trainer": {"max_epochs": 4},
            "transfer": {"backbone": "frames"},
        },
    },
    "arms": {name: {"stage": name} for name in ("together", "frozen")},
}


def write_inputs(folder):
    operations = write_operations(folder / "operations", 5)
    # The validation loss soon rises, so the best model is an early one, which a resumed run must carry over.
    write_operation(operations, "mislabelled", "aaabbbccc", labelled=False)
    write_labels(Labels([Segment(0, 3, "a"), Segment(3, 9, "b")]), operations / "mislabelled.csv")
    (folder / "long").mkdir()
    # The first is long enough for its index to be stored.
    for name, frames in {"first.mp4": 2000, "second.mkv": 500, "third.avi": 500}.items():
        encode(folder / "long" / name, range(frames), options={"preset": "ultrafast", "g": "50"})
    for name, config in {"fit": FIT, "study": STUDY}.items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


@dataclass(frozen=True)
class Job:
    """A command, run in a folder beside its inputs, with its cache in `cache` and its results in `out`."""

    command: str
    finished: tuple[str, ...]
    """Files that are never written again once they are there."""
    results: Callable[[Path], list[Path]]

    def outcome(self, folder):
        """The content of the cache and of the results."""
        cached = {str(file.relative_to(folder)): file for file in _files(folder, "cache/**/*")}
        results = {f"{number} {file.name}": file for number, file in enumerate(self.results(folder / "out"))}
        return {name: _content(file) for name, file in (cached | results).items()}

    def finished_work(self, folder):
        """Each finished file, with marks that change if it is written again."""
        files = _files(folder, "cache/**/*", *self.finished)
        return {(file, file.stat().st_ino, file.stat().st_mtime_ns) for file in files}


JOBS = {
    "prepare": Job("prepare {inputs}/long --fps=10 --size=32 --workers=2", (), lambda out: []),
    "fit": Job(
        "fit --config={inputs}/fit.yaml --data.root={inputs}/operations --ckpt_path=last",
        (),
        lambda out: [find_checkpoint(out, name) for name in ("model.ckpt", "last.ckpt")],
    ),
    "study": Job(
        "study --config={inputs}/study.yaml --root={inputs}/operations --out=out",
        ("out/runs/*/model.ckpt", "out/cells/*/cell.json"),
        lambda out: _files(out, "results.*", "*/*/model.ckpt", "cells/*/*.json", "cells/*/predictions/*.csv"),
    ),
}


def resume_points(folder):
    """The number of updates that each `last.ckpt` holds. Every checkpoint that is there must load."""
    checkpoints = {file: torch.load(file) for file in _files(folder, "out/**/*.ckpt")}
    return {file: stored["global_step"] for file, stored in checkpoints.items() if file.name == "last.ckpt"}


def first_logged_steps(resume_point):
    """The update at which each later attempt at the same run started to log."""
    logs = resume_point.parents[1].glob("version_*/metrics.csv")
    later = [log for log in logs if log.parent.name > resume_point.parent.name]
    first_rows = (next(csv.DictReader(log.read_text().splitlines()), None) for log in later)
    return [int(row["step"]) for row in first_rows if row]


def _files(folder, *patterns):
    found = (file for pattern in patterns for file in sorted(folder.glob(pattern)))
    return [file for file in found if file.is_file() and not file.name.startswith(".")]


def _content(file):
    if file.suffix != ".ckpt":
        return _digest(file.read_bytes())
    stored = torch.load(file)
    kept = [stored.get(key) for key in ("state_dict", "optimizer_states", "global_step", "surgphase")]
    return _digest(json.dumps(kept, default=lambda tensor: _digest(tensor.numpy().tobytes())).encode())


def _digest(content):
    return hashlib.sha256(content).hexdigest()
