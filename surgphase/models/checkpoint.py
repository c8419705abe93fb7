"""The checkpoint format: a Lightning checkpoint with a `ModelCard` under the key "surgphase"."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from surgphase.errors import InputError
from surgphase.models.network import Architecture, Network
from surgphase.models.weights import first_misfit, read_tensors

FORMAT_VERSION = 1
MODEL_FILE = "model.ckpt"


@dataclass(frozen=True)
class ModelCard:
    """All that a checkpoint holds besides weights. It has no path and no video name.

    Args:
        architecture: How to build the network.
        phases: The meaning of each output of the "phase" head.
        fps: Samples per second of video.
        crop_margin: Whether the endoscope's black margin is cut off before resizing.
        rsd_unit: Minutes per unit of the "rsd" head.
        durations: Seconds of each training video, for the clock-only baseline.
        trained_on: Fingerprints of the videos that the weights learned from, in any stage.
        validated_on: Fingerprints of the videos that chose the weights, in any stage.
        skills: The meaning of each output of the "skill" head.
        phase_changes: In the training labels, how often phase j follows phase i from one sample to the
            next, as [i][j]. An extra last row counts the videos that start with each phase.
    """

    architecture: Architecture
    phases: list[str]
    fps: float
    crop_margin: bool = True
    rsd_unit: float = 5.0
    durations: list[float] = field(default_factory=list)
    trained_on: list[str] = field(default_factory=list)
    validated_on: list[str] = field(default_factory=list)
    skills: list[str] = field(default_factory=list)
    phase_changes: list[list[int]] = field(default_factory=list)

    def store(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["surgphase"] = {"version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def stored_in(cls, checkpoint: Mapping[str, Any], origin: object) -> Self:
        if "surgphase" not in checkpoint:
            raise InputError(
                f"{origin}: not a surgphase checkpoint. Give the {MODEL_FILE} of a training run."
            )
        try:
            values = dict(checkpoint["surgphase"])
            if (version := values.pop("version")) <= FORMAT_VERSION:
                return cls(Architecture(**values.pop("architecture")), **values)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{origin}: its description is damaged ({error}). Get another copy.") from error
        raise InputError(
            f"{origin}: checkpoint format {version} is newer than this release. Upgrade surgphase."
        )


def checkpoints_in(folder: Path, name: str) -> list[Path]:
    """The files `name` of the runs in a folder, oldest first, and then the folder's own."""
    runs = sorted(folder.glob(f"version_*/{name}"), key=lambda file: (len(str(file)), file))
    return [*runs, *folder.glob(name)]


def find_checkpoint(path: str | Path, name: str = MODEL_FILE) -> Path:
    """The file itself or, for a run's folder, its file `name`. Of several runs, the latest counts."""
    path = Path(path)
    if not path.is_dir():
        return path
    if not (found := checkpoints_in(path, name)):
        raise InputError(f"{path}: no {name} in this folder. Train first, or give a checkpoint file.")
    return found[-1]


def load_checkpoint(path: str | Path) -> tuple[ModelCard, Network]:
    """Rebuild a trained network on the CPU, from nothing but its checkpoint."""
    path = find_checkpoint(path)
    checkpoint = read_tensors(path)
    card = ModelCard.stored_in(checkpoint, path)
    try:
        network = Network(card.architecture)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    stored = checkpoint["state_dict"].items()
    weights = {key.removeprefix("network."): value for key, value in stored if key.startswith("network.")}
    if misfit := first_misfit(network, weights):
        raise InputError(f"{path}: {misfit}. Register the model's parts as they were in training.")
    network.load_state_dict(weights)
    return card, network.eval()
