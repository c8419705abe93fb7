"""A batch: the chunks of one update, or of one video to score. Their frames come from the prefetcher."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import torch
from torch import Tensor

from surgphase.data.augmentation import Augmentation
from surgphase.data.dataset import VideoDataset
from surgphase.data.prefetch import BlockQueue, Prefetcher
from surgphase.data.samplers import MultiVideoUpdate, Picks, Shuffled, Update, cut
from surgphase.recordings import Recording

# Longer chunks are read in blocks, so that a whole video's frames never wait in memory.
BLOCK_LENGTH = 512


class Chunk:
    """Samples that pass through the temporal model together.

    Attributes:
        shuffled: Whether the samples stand alone, rather than follow each other in one video.
        slot: The index of the temporal state that the chunk continues, from 0 to videos_per_update - 1.
        recordings: The videos that the samples come from: one, unless they are shuffled.
        start: The index of the first sample in its video.
        times: The second of each sample.
        targets: The task's targets, a row per sample.
        scored: The rows that enter the loss.
        draws: The augmentation parameters, a row per sample.
    """

    def __init__(self, dataset: VideoDataset, picks: Picks, draws: Tensor, shuffled: bool, slot: int) -> None:
        rows = dataset.rows(picks)
        self.shuffled, self.slot = shuffled, slot
        self.recordings: list[Recording] = [dataset.recordings[video] for video in np.unique(picks[:, 0])]
        self.start = int(picks[0, 1])
        self.times = dataset.times[rows]
        self.targets = {key: values[rows] for key, values in dataset.targets.items()}
        self.scored = dataset.scored[rows].nonzero()[:, 0]
        self.draws = draws[rows]

    def __len__(self) -> int:
        return len(self.times)

    def to(self, device: torch.device) -> Self:
        """Move the tensors to `device`, without waiting for it."""
        self.times, self.scored, self.draws = (
            values.to(device, non_blocking=True) for values in (self.times, self.scored, self.draws)
        )
        self.targets = {key: values.to(device, non_blocking=True) for key, values in self.targets.items()}
        return self


@dataclass(frozen=True)
class ChunkGroup:
    """Consecutive chunks of a batch whose frames share backbone calls.

    Attributes:
        chunk_indices: Their indices in the batch.
        picks: Their samples, concatenated.
        block_indices: The blocks of the epoch that hold their frames.
    """

    chunk_indices: range
    picks: Picks
    block_indices: range

    def __len__(self) -> int:
        return len(self.picks)


class EpochFrames:
    """The frames of one epoch, prefetched in the order of its chunk groups, across videos and batches."""

    def __init__(self, dataset: VideoDataset, prefetcher: Prefetcher) -> None:
        self._dataset, self._prefetcher = dataset, prefetcher
        self._blocks: list[Picks] = []
        self._queue: BlockQueue | None = None
        self._next_block_index = 0

    def schedule(self, update: Update) -> list[ChunkGroup]:
        """Append the frames of an update to the read order. All are scheduled before the first is read."""
        groups = []
        for chunk_indices in group_chunks(update):
            picks = np.concatenate([update[index] for index in chunk_indices])
            first_block_index = len(self._blocks)
            self._blocks += cut(picks, BLOCK_LENGTH)
            groups.append(ChunkGroup(chunk_indices, picks, range(first_block_index, len(self._blocks))))
        return groups

    def iter_blocks(self, group: ChunkGroup) -> Iterator[Tensor]:
        """Yield a group's frames as uint8 [N, size, size, 3], at most `BLOCK_LENGTH` at a time."""
        first_block_index = group.block_indices.start
        # Reading starts at the first request, so that an epoch on cached features reads no frame.
        if self._queue is None or self._next_block_index != first_block_index:
            if self._queue is not None:
                self._queue.close()
            self._queue = self.prefetch(self._blocks[first_block_index:])
            self._next_block_index = first_block_index
        for frames in islice(self._queue, len(group.block_indices)):
            self._next_block_index += 1
            yield frames

    def prefetch(self, blocks: Sequence[Picks]) -> BlockQueue:
        """Start reading further blocks on the same workers, such as those of a recomputation pass."""
        return self._prefetcher.start(map(self._dataset.get_block, blocks))


class Batch:
    """The chunks of one update, or of one video to score.

    It indexes like a list of chunks. It is not one, because Lightning rebuilds the lists in a batch.

    Attributes:
        groups: The chunks, partitioned for the backbone.
        frames: Delivers the frames of each group.
        augmentation: To be applied to the frames, with the chunks' `draws`.
    """

    def __init__(
        self,
        dataset: VideoDataset,
        update: Update,
        groups: list[ChunkGroup],
        frames: EpochFrames,
        augmentation: Augmentation,
        draws: Tensor,
    ) -> None:
        shuffled = isinstance(update, Shuffled)
        slots = _get_slots(update)
        self._chunks = [
            Chunk(dataset, picks, draws, shuffled, slot) for picks, slot in zip(update, slots, strict=True)
        ]
        self.groups, self.frames, self.augmentation = groups, frames, augmentation

    def __len__(self) -> int:
        return len(self._chunks)

    def __getitem__(self, index: int) -> Chunk:
        return self._chunks[index]

    def __iter__(self) -> Iterator[Chunk]:
        return iter(self._chunks)

    def to(self, device: torch.device) -> Self:
        """Move the chunks to `device`. Lightning calls this."""
        for chunk in self:
            chunk.to(device)
        return self

    def get_chunks(self, group: ChunkGroup) -> list[Chunk]:
        """Return the chunks of one of `groups`."""
        return [self[index] for index in group.chunk_indices]

    def count_scored_samples(self) -> Counter[int]:
        """Return the number of scored samples of each slot that has any."""
        counts: Counter[int] = Counter()
        for chunk in self:
            counts[chunk.slot] += len(chunk.scored)
        return +counts


def group_chunks(update: Update) -> list[range]:
    """Partition an update's chunks. Consecutive chunks of different videos are joined within one block."""
    slots = _get_slots(update)
    groups: list[range] = []
    for index, slot in enumerate(slots):
        start = groups[-1].start if groups else index
        fits = sum(map(len, update[start : index + 1])) <= BLOCK_LENGTH
        if groups and fits and slot not in slots[start:index]:
            groups[-1] = range(start, index + 1)
        else:
            groups.append(range(index, index + 1))
    return groups


def _get_slots(update: Update) -> list[int]:
    return update.slots if isinstance(update, MultiVideoUpdate) else [0] * len(update)
