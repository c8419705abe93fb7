"""A folder of operations as a LightningDataModule."""

import os
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from torch import Tensor

from surgphase.data.augmentation import Augmentation
from surgphase.data.batch import BLOCK_LENGTH
from surgphase.data.dataset import Targets, VideoDataset
from surgphase.data.loader import Loader
from surgphase.data.prefetch import Prefetcher, PrefetchOptions
from surgphase.data.samplers import ChunkSampler, Sampler
from surgphase.errors import InputError
from surgphase.labels import LabelOptions, phase_names
from surgphase.recordings import Recording, Split, SplitOptions, find_recordings, split_recordings
from surgphase.recordings.skill import skill_levels
from surgphase.video import FrameCache, Frames, Preprocess, fill_cache, open_frames
from surgphase.video.decoders.selection import check_decoder_name
from surgphase.video.limits import check_rate
from surgphase.video.workers import get_default_worker_count


@dataclass(frozen=True)
class Feed:
    """What a task wants from its data.

    Attributes:
        image_size: Side of the pictures.
        targets: Gives a recording's targets, each with a row per sample.
        scored: Marks the samples that enter the loss, given the targets.
        sampler: The order of training samples.
        needs_labels: Whether only labelled recordings can be used.
        augment: Whether training frames are augmented.
    """

    image_size: int
    targets: Callable[[Recording], Targets]
    scored: Callable[[Targets], Tensor]
    sampler: Sampler
    needs_labels: bool
    augment: bool = True


@dataclass(frozen=True)
class Fold:
    """One split of a cross-validation.

    Attributes:
        number: Counted from 0.
        split: Its recordings.
        settings: What else a DataModule must be told to serve it.
        content: Hashes of any input of its own.
    """

    number: int
    split: Split
    settings: dict[str, Any] = field(default_factory=dict)
    content: list[str] = field(default_factory=list)


class PhaseDataModule(LightningDataModule):
    """Videos or frame folders with their labels, if any, split by video.

    Args:
        root: The data folder.
        fps: Samples per second of video.
        split: Which recordings train, validate and test.
        phases: The phase names, in order. By default, those found in the labels.
        manifest: A table of the recordings to use. By default, a file named manifest in the root, if any.
        source_fps: The rate that the numbers of frame folders count in.
        label_options: How to read the label files.
        train_share: Train on only this share of the training recordings, drawn by the seed.
        augmentation: How much training frames vary.
        crop_margin: Cut off the endoscope's black margin before resizing.
        cache: Keep the resized frames on disk, so that each video is decoded once.
        cache_dir: Where to keep them. By default $SURGPHASE_CACHE, or else the user's cache folder.
        decoder: "pyav", "decord", "nvdec", or "auto" for the fastest that reads each file correctly.
        seed: Decides order and augmentation, but not the split. By default that of seed_everything, or 0.
        num_workers: The threads that read frames, on each rank. It does not change results. By default
            one per core, and one per GPU reader.
        prefetch_factor: How many blocks of up to 512 frames are read ahead. By default 3, and more with
            over 24 workers.
    """

    shared_settings: tuple[str, ...] = ("manifest", "source_fps", "label_options", "split", "phases")
    """These decide which recordings there are, so all stages of a study must agree on them."""

    def __init__(
        self,
        root: str | Path,
        fps: float = 1.0,
        split: SplitOptions = SplitOptions(),
        phases: list[str | int] | None = None,
        manifest: str | Path | None = None,
        source_fps: float | None = None,
        label_options: LabelOptions = LabelOptions(),
        train_share: float = 1.0,
        augmentation: Augmentation = Augmentation(),
        crop_margin: bool = True,
        cache: bool = True,
        cache_dir: str | Path | None = None,
        decoder: str = "auto",
        seed: int | None = None,
        num_workers: int | None = None,
        prefetch_factor: int | None = None,
    ) -> None:
        super().__init__()
        check_rate("fps", fps)
        check_decoder_name(decoder)
        self.prefetch_options = PrefetchOptions(num_workers, prefetch_factor)
        if not 0 < train_share <= 1:
            raise InputError(f"train_share is {train_share}. Give a share above 0 and up to 1.")
        self.root, self.manifest, self.source_fps = root, manifest, source_fps
        self.fps, self.crop_margin, self.decoder = fps, crop_margin, decoder
        self.split_options, self.label_options, self.train_share = split, label_options, train_share
        self.augmentation = augmentation
        self.cache = FrameCache(cache_dir) if cache else None
        self.seed = int(os.environ.get("PL_GLOBAL_SEED", 0)) if seed is None else seed
        self.feed: Feed | None = None
        self._phases = [str(phase) for phase in phases] if phases else None

    @cached_property
    def recordings(self) -> list[Recording]:
        """Every recording in the folder, labelled or not."""
        return find_recordings(
            self.root,
            manifest=self.manifest,
            source_fps=self.source_fps,
            labels=self.label_options,
            phases=self._phases,
        )

    @cached_property
    def phases(self) -> list[str]:
        """The phase names, in the order of a model's outputs."""
        return list(self._phases or phase_names(r.labels for r in self.recordings if r.labels))

    @cached_property
    def skills(self) -> list[str]:
        """The skill levels, in the order of a model's outputs."""
        return skill_levels(recording.skill for recording in self.recordings)

    @cached_property
    def feature_width(self) -> int | None:
        """The width of the features, if these come ready-made in place of frames."""
        return None

    @property
    def sampling(self) -> Hashable:
        """All that decides a sample's picture, besides its footage and its size."""
        return self.fps, self.crop_margin, self.decoder, self.cache is None

    @cached_property
    def split(self) -> Split:
        """The three subsets. The training set includes the unlabelled recordings."""
        return split_recordings(self.recordings, self.split_options)

    def folds(self, count: int | None = None, leave_one_out: bool = False) -> list[Fold]:
        """`count` folds; or one for each labelled video, or group under split.by_group; or the one split."""
        options = self.split_options
        if leave_one_out:
            pool = [recording for recording in self.recordings if recording.labels] or self.recordings
            count = len({recording.group if options.by_group else recording.name for recording in pool})
        each = [replace(options, folds=count, fold=fold) for fold in range(count)] if count else [options]
        return [Fold(number, split_recordings(self.recordings, own)) for number, own in enumerate(each)]

    def subset(self, name: Literal["train", "val", "test"]) -> list[Recording]:
        """The recordings of a subset that the task uses."""
        recordings: list[Recording] = getattr(self.split, name)
        if self._feed.needs_labels:
            if name != "train" and (unlabelled := [r.name for r in recordings if not r.labels]):
                raise InputError(f"{self.root}: {unlabelled[0]} is in split.{name} but has no label file.")
            recordings = [recording for recording in recordings if recording.labels]
        if name == "train":
            order = np.random.default_rng(self.seed).permutation(len(recordings))
            kept = order[: max(round(self.train_share * len(recordings)), 1)]
            recordings = [recordings[index] for index in sorted(kept)]
        return recordings

    def required(self, name: Literal["train", "val", "test"]) -> list[Recording]:
        """`subset`, which must not be empty."""
        if recordings := self.subset(name):
            return recordings
        raise InputError(f"{self.root}: the {name} set has no usable recording. Name some in split.{name}.")

    def train_dataloader(self) -> Loader:
        dataset = self._dataset(self.required("train"), self._feed)
        if not dataset.scored.any():
            raise InputError(f"{self.root}: no training sample is labelled at {self.fps:g} fps. Raise fps.")
        augmentation = self.augmentation if self._feed.augment and not self.feature_width else None
        return self._loader(dataset, self._feed.sampler, self.seed, augmentation)

    def val_dataloader(self) -> Loader | list[Loader]:
        if self.trainer and self.trainer.state.fn == "fit" and not self.subset("val"):
            return []
        return self._scoring_loader(self.required("val"))

    def test_dataloader(self) -> Loader:
        return self._scoring_loader(self.required("test"))

    def predict_dataloader(self) -> Loader:
        """The test recordings and the unlabelled ones."""
        recordings = [r for r in self.recordings if not r.labels or r in self.split.test]
        if not recordings:
            raise InputError(
                f"{self.root}: no test or unlabelled recording to predict. Use surgphase annotate."
            )
        return self._loader(self._dataset(recordings, replace(self._feed, targets=lambda _: {})))

    @property
    def _feed(self) -> Feed:
        if self.feed is None:
            raise RuntimeError(
                "The task says what to load: pass this to a Trainer as `datamodule`, with a task."
            )
        return self.feed

    def _scoring_loader(self, recordings: list[Recording]) -> Loader:
        dataset = self._dataset(recordings, self._feed)
        for recording, scored in zip(recordings, dataset.scored.split(dataset.lengths), strict=True):
            if not scored.any():
                raise InputError(f"{recording.name}: no sample is labelled at {self.fps:g} fps. Raise fps.")
        return self._loader(dataset)

    def _loader(
        self,
        dataset: VideoDataset,
        sampler: Sampler = ChunkSampler(BLOCK_LENGTH),
        seed: int | None = None,
        augmentation: Augmentation | None = None,
    ) -> Loader:
        return Loader(
            dataset,
            sampler,
            seed,
            augmentation,
            *self._place,
            create_prefetcher=partial(Prefetcher, self._device, self._get_prefetch_options(not self.cache)),
            position=self._position,
        )

    def _dataset(self, recordings: list[Recording], feed: Feed) -> VideoDataset:
        opener = self._opener(recordings, feed.image_size)
        return VideoDataset(recordings, self.fps, opener, feed.targets, feed.scored)

    def _opener(self, recordings: list[Recording], image_size: int) -> Callable[[Recording], Frames]:
        preprocess = Preprocess(image_size, self.crop_margin)
        if self.cache:
            # Ranks start on different videos, and pass over what the others have stored.
            rank, ranks = self._place
            start = rank * len(recordings) // ranks
            sources = [recording.source for recording in recordings[start:] + recordings[:start]]
            fill_cache(
                sources,
                self.fps,
                preprocess,
                self.cache,
                decoder=self.decoder,
                device=str(self._device),
                workers=self._get_prefetch_options(decodes_video=True).num_workers,
                progress=rank == 0,
            )
        return lambda recording: open_frames(
            recording.source,
            self.fps,
            preprocess,
            cache=self.cache,
            decoder=self.decoder,
            device=self._device,
        )

    def _get_prefetch_options(self, decodes_video: bool) -> PrefetchOptions:
        """Fill in `num_workers`, dividing the cores among the ranks of this machine."""
        device = str(self._device) if decodes_video else "cpu"
        default = get_default_worker_count(device, self.trainer.num_devices if self.trainer else 1)
        return replace(self.prefetch_options, num_workers=self.prefetch_options.num_workers or default)

    def _position(self) -> tuple[int, int]:
        if not (self.trainer and self.trainer.training):
            return 0, 0
        return self.trainer.current_epoch, self.trainer.fit_loop.epoch_loop.batch_progress.current.completed

    @property
    def _device(self) -> torch.device:
        return self.trainer.strategy.root_device if self.trainer else torch.device("cpu")

    @property
    def _place(self) -> tuple[int, int]:
        """This process's rank, and the number of ranks."""
        return (self.trainer.global_rank, self.trainer.world_size) if self.trainer else (0, 1)
