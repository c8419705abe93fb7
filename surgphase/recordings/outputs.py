"""Telling a model's output from the truth when both lie in one data folder."""

import hashlib
import re
from collections.abc import Mapping, Set
from pathlib import Path

from surgphase.errors import InputError
from surgphase.files import write_text

_RUN_SIGNS = (
    {"hparams.yaml"},
    {"config.yaml", "metrics.csv"},
    {"report.html", "metrics.json"},
    {"report.html", "results.json"},
)
_PREDICTION_WORD = re.compile(r"(?<![a-z])pred(s|icted|ictions?)?(?![a-z])", re.IGNORECASE)
_RECEIPTS = ".surgphase-predictions-v1"


def is_run_folder(file_names: Set[str]) -> bool:
    """Whether a folder with these files was written by a training run, a study or the demo."""
    return any(signs <= file_names for signs in _RUN_SIGNS)


def write_predictions(texts: Mapping[Path, str]) -> list[Path]:
    """Write a model's files, so marked that they are not trained on until someone edits them.

    Nothing is written if a person may have made or edited any file that is there.
    """
    for path in texts:
        check_replaceable(path)
    for path, text in texts.items():
        # The receipt comes first: a crash in between must not leave a prediction that passes for labels.
        receipt = _receipt(path, text.encode())
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()
        write_text(path, text)
    return list(texts)


def check_replaceable(path: Path) -> None:
    """Refuse a path that holds anything but an unedited prediction."""
    if path.exists() and not is_unedited_prediction(path):
        raise InputError(f"{path}: a person may have made or edited it. Move it, or choose another folder.")


def is_unedited_prediction(path: Path) -> bool:
    """Whether the file is there, and still as `write_predictions` left it."""
    return (
        (path.parent / _RECEIPTS).is_dir() and path.is_file() and _receipt(path, path.read_bytes()).exists()
    )


def is_prediction(path: Path, root: Path) -> bool:
    """Whether a label file under `root` is a model's: it is marked, or it or a folder above is named so."""
    return bool(_PREDICTION_WORD.search(path.relative_to(root).as_posix())) or is_unedited_prediction(path)


def _receipt(path: Path, content: bytes) -> Path:
    # One empty file for each prediction, so that several processes can write at once.
    return path.parent / _RECEIPTS / hashlib.sha256(content).hexdigest()
