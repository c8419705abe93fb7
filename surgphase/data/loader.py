"""One rank's batches for Lightning, with their frames prefetched."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import closing

import numpy as np
import torch
from torch import Tensor

from surgphase.data.augmentation import Augmentation
from surgphase.data.batch import Batch, EpochFrames, group_chunks
from surgphase.data.dataset import VideoDataset
from surgphase.data.prefetch import Prefetcher
from surgphase.data.samplers import Sampler, Shuffled, Update, padded

_NO_AUGMENTATION = Augmentation(crop=0, rotation=0, flip=0, colour=0)


class Loader:
    """One rank's batches. A rank that runs out gets empty ones, so that all take equally many steps.

    Order and augmentation depend only on (seed, epoch, video, sample). Without a seed nothing is shuffled.
    `position` gives the epoch, and the batches of it that a resumed run has behind it.
    """

    def __init__(
        self,
        dataset: VideoDataset,
        sampler: Sampler,
        seed: int | None = None,
        augmentation: Augmentation | None = None,
        rank: int = 0,
        ranks: int = 1,
        create_prefetcher: Callable[[], Prefetcher] = Prefetcher,
        position: Callable[[], tuple[int, int]] = lambda: (0, 0),
    ) -> None:
        self.dataset = dataset
        self.augmentation = augmentation or _NO_AUGMENTATION
        self._sampler, self._seed, self._position = sampler, seed, position
        self._rank, self._ranks = rank, ranks
        self._create_prefetcher = create_prefetcher
        self._length = max(map(len, self._plan(epoch=0)))

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Batch]:
        # A generator plans at its first step. On resuming, Lightning counts the epoch only after `iter`.
        number, done = self._position()
        updates = padded(self._plan(number)[self._rank], len(self))[done:]
        draws = self._draws(number)
        with closing(self.dataset), closing(self._create_prefetcher()) as prefetcher:
            frames = EpochFrames(self.dataset, prefetcher)
            for groups, update in zip([frames.schedule(update) for update in updates], updates, strict=True):
                yield Batch(self.dataset, update, groups, frames, self.augmentation, draws)

    def get_group_lengths(self) -> list[tuple[int, bool]]:
        """Return (frame count, whether shuffled) for each chunk group of the first epoch, on all ranks."""
        return [
            (sum(len(update[index]) for index in chunk_indices), isinstance(update, Shuffled))
            for updates in self._plan(epoch=0)
            for update in updates
            for chunk_indices in group_chunks(update)
        ]

    def _plan(self, epoch: int) -> list[list[Update]]:
        scored = [marks.numpy() for marks in self.dataset.scored.split(self.dataset.lengths)]
        rng = None if self._seed is None else np.random.default_rng([self._seed, epoch])
        return self._sampler.plan(scored, self._ranks, rng)

    def _draws(self, epoch: int) -> Tensor:
        if not self.augmentation:
            return torch.empty(len(self.dataset.times), 0)
        tables = []
        for recording, length in zip(self.dataset.recordings, self.dataset.lengths, strict=True):
            rng = np.random.default_rng([self._seed or 0, epoch, zlib.crc32(recording.name.encode())])
            tables.append(self.augmentation.draw(length, rng))
        return torch.from_numpy(np.concatenate(tables))
