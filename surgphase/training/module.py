"""The layer of a task that owns its network: building it, its first weights and its checkpoint."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal, NoReturn, Self

import torch
from lightning.pytorch import LightningModule
from torch import nn
from torchmetrics import Metric

from surgphase.data import PhaseDataModule
from surgphase.errors import InputError
from surgphase.models import Architecture, ModelCard, Network, find_checkpoint
from surgphase.models.weights import read_tensors
from surgphase.models.zoo import ARRAYS, PRETRAINED
from surgphase.recordings.problems import listed
from surgphase.training.transfer import refuse_seen, transfer_parts, with_videos


class NetworkModule(LightningModule):
    """A network that is built once the data, or a checkpoint, has named the phases.

    Args:
        backbone: A name from `list_backbones()`, or `timm/<name>`.
        weights: The backbone's first weights: "pretrained", a local file, or null for random ones.
        backbone_args: Passed to the backbone's factory, such as drop_path_rate.
        image_size: Side of the input pictures, if not the backbone's own.
        eval_crop: While it is not learning, the backbone sees only this share of the picture's side,
            enlarged. 1 − augmentation.crop / 2 shows things at their mean size in training.
        frozen_stages: How many of the backbone's first stages do not learn. The stem counts as one.
        transfer: For each part to take from an earlier stage, that stage's checkpoint or run folder.
            The parts are backbone, temporal, frame_progress and each head by its name.
    """

    heads: Mapping[str, int]
    """The width of each named output."""
    needs_labels = True
    """Whether the task trains on labelled recordings only."""
    rsd_unit = ModelCard.rsd_unit

    network: Network
    card: ModelCard
    phases: list[str]
    skills: list[str]
    fps: float

    def __init__(
        self,
        backbone: str = "timm/convnext_tiny.fb_in1k",
        weights: str | Path | None = PRETRAINED,
        backbone_args: dict[str, Any] | None = None,
        image_size: int | None = None,
        eval_crop: float = 1.0,
        frozen_stages: int | Literal["all"] = 0,
        transfer: dict[str, str | Path | None] | None = None,
    ) -> None:
        super().__init__()
        if not 0.5 <= eval_crop <= 1:
            raise InputError(f"eval_crop is {eval_crop}. Give a share from 0.5 to 1.")
        self.architecture = Architecture(
            backbone, "none", {}, backbone_args or {}, image_size=image_size, eval_crop=eval_crop
        )
        self.weights = weights
        self.frozen_stages = frozen_stages
        # A config.yaml written with jsonargparse 4 has the string "None" for a null path.
        self.transfer = {part: path for part, path in (transfer or {}).items() if path and path != "None"}
        self._trained = False

    @classmethod
    def load_from_checkpoint(  # type: ignore[override]
        cls, checkpoint_path: str | Path, map_location: str | torch.device = "cpu", **settings: Any
    ) -> Self:
        """A task with a checkpoint's network. Lightning's version would import and call what a file names."""
        checkpoint = read_tensors(path := find_checkpoint(checkpoint_path))
        ModelCard.stored_in(checkpoint, path)
        task = cls(**settings)
        task.on_load_checkpoint(checkpoint)
        task.load_state_dict(checkpoint["state_dict"])
        return task.to(map_location)

    def create_metrics(self) -> dict[str, Metric]:
        """For some heads, a metric that is updated with each video's output and the target of that name."""
        return {}

    @property
    def data(self) -> PhaseDataModule:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if not isinstance(data, PhaseDataModule):
            raise InputError("no data. Pass a PhaseDataModule as datamodule, or set data.root.")
        return data

    @property
    def loaded_parts(self) -> set[str]:
        """The parts that do not start random."""
        return {*self.transfer, *(["backbone"] if self.weights is not None else [])}

    def setup(self, stage: str) -> None:
        data = self.data
        if self._trained:
            self._check_sampling()
            return
        if stage == "fit" and self.needs_labels and not data.phases:
            raise InputError(
                f"{data.root}: no labels found. Run surgphase inspect on it to see what is missing."
            )
        self.build(data.phases or ["unknown"], data)  # On an unlabelled folder, the checkpoint names them.

    def build(self, phases: list[str], data: PhaseDataModule) -> None:
        """Make the network, with random weights."""
        self.phases, self.skills, self.fps = phases, data.skills, data.fps
        architecture = replace(self.architecture, heads=dict(self.heads))
        if width := data.feature_width:
            architecture = replace(architecture, backbone=ARRAYS, backbone_args={"width": width})
            architecture, self.weights, self.frozen_stages = replace(architecture, image_size=None), None, 0
        known = phases if self.needs_labels else []
        skills = self.skills if "skill" in self.heads else []
        self._build(ModelCard(architecture, known, data.fps, data.crop_margin, self.rsd_unit, skills=skills))

    def on_fit_start(self) -> None:
        # Not in `setup`: a resumed or tested model needs no download and no earlier stage's file.
        if not self._trained:
            self.card = transfer_parts(self.network, self.card, self.transfer)
            if "backbone" in self.loaded_parts - self.transfer.keys():
                loaded = self.architecture.create_backbone(self.weights)
                self.network.backbone.load_state_dict(loaded.state_dict())
        train, val = self.data.required("train"), self.data.subset("val")
        card = with_videos(self.card, *([key for r in part for key in r.identities] for part in (train, val)))
        refuse_seen(card, val, self.data.split.test)
        self._adopt(replace(card, durations=[recording.duration for recording in train]))
        self._trained = True

    def on_validation_start(self) -> None:
        if self.trainer.state.fn != "fit":
            self._require_trained()
            refuse_seen(self.card, val=self.data.split.val)

    def on_test_start(self) -> None:
        self._require_trained()
        refuse_seen(self.card, test=self.data.split.test)

    def on_predict_start(self) -> None:
        self._require_trained()

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.card.store(checkpoint)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        origin = self.trainer.ckpt_path if self._trainer else "checkpoint"
        card = ModelCard.stored_in(checkpoint, origin)
        if self._trainer:
            self._check_settings(card, origin)
        if hasattr(self, "network") and card.architecture == self.network.architecture:
            self._adopt(card)
        else:
            self._build(card)
        if self._trainer:
            self._check_sampling()
            if self.trainer.state.fn == "fit":
                self._check_same_data()
        self._trained = True

    def _build(self, card: ModelCard) -> None:
        network = Network(card.architecture).to(self.dtype)
        if unknown := self.transfer.keys() - network.parts().keys():
            raise InputError(
                f'transfer: no part "{min(unknown)}". This model has: {", ".join(network.parts())}.'
            )
        network.freeze(self.frozen_stages)
        if network.frame_progress is not None and "frame_progress" in self.transfer:
            network.frame_progress.requires_grad_(False)
        self.network = network
        self._adopt(card)

    def _adopt(self, card: ModelCard) -> None:
        self.card, self.phases, self.skills = card, card.phases, card.skills
        self.fps, self.rsd_unit = card.fps, card.rsd_unit
        self.metrics = nn.ModuleDict(self.create_metrics()).to(self.device)

    def _require_trained(self) -> None:
        if not self._trained:
            raise InputError(
                "the model has no trained weights. Give ckpt_path: a model.ckpt or a run's folder."
            )

    def _check_settings(self, stored: ModelCard, origin: object) -> None:
        def settings(card: ModelCard) -> dict[str, Any]:
            # The heads' widths follow the checkpoint's phases.
            return asdict(card.architecture) | {
                "heads": sorted(card.architecture.heads),
                "rsd_unit": card.rsd_unit,
            }

        refuse_changes(settings(stored), settings(self.card), origin)

    def _check_same_data(self) -> None:
        """A resumed run keeps its best score and its phases, and a finished one would not train at all."""
        card, phases = self.card, self.data.phases
        train, val = self.data.subset("train"), self.data.subset("val")
        same_videos = sorted(card.durations) == sorted(recording.duration for recording in train) and all(
            recording.identities & {*seen}
            for recordings, seen in ((train, card.trained_on), (val, card.validated_on))
            for recording in recordings
        )
        if not same_videos:
            refuse_other_data("on other training or validation videos", self.trainer.ckpt_path)
        if self.needs_labels and phases != card.phases:
            difference = f"with the phases {listed(card.phases)}, not {listed(phases)}"
            refuse_other_data(difference, self.trainer.ckpt_path)

    def _check_sampling(self) -> None:
        for name in ("fps", "crop_margin"):
            if (before := getattr(self.card, name)) != (now := getattr(self.data, name)):
                raise InputError(
                    f"data.{name} is {now}, but the model was trained with {before}. Set it to that."
                )


def refuse_other_data(difference: str, origin: object) -> NoReturn:
    """Stop resuming from a checkpoint that was trained `difference`."""
    raise InputError(
        f"{origin}: trained {difference}, so it cannot be resumed on this data. Start a new run without "
        "ckpt_path, or in another trainer.default_root_dir; model.transfer can take its weights."
    )


def refuse_changes(stored: Mapping[str, Any], asked: Mapping[str, Any], origin: object) -> None:
    """A checkpoint never silently overrides a setting."""
    for name, before in stored.items():
        if before != asked.get(name):
            raise InputError(
                f"{origin}: trained with {name} {before}, but the model is set to {asked.get(name)}. Use the "
                "config.yaml of the run that wrote it, or start from its weights with model.transfer."
            )
