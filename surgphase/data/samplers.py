"""Which samples go into each update, on each rank."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from math import ceil
from typing import Protocol

import numpy as np

from surgphase.errors import InputError

# The frames of one chunk, as rows of (video, sample).
Picks = np.ndarray
Update = list[Picks]


class Shuffled(list[Picks]):
    """An update whose frames do not follow each other, and so stand alone."""


class MultiVideoUpdate(list[Picks]):
    """An update that interleaves the chunks of several videos.

    Attributes:
        slots: For each chunk, the index of the temporal state that it continues.
    """

    def __init__(self, slot_updates: Sequence[Update]) -> None:
        rounds = zip_longest(*slot_updates)
        entries = [(slot, picks) for row in rounds for slot, picks in enumerate(row) if picks is not None]
        super().__init__(picks for _, picks in entries)
        self.slots = [slot for slot, _ in entries]


class Sampler(Protocol):
    def plan(
        self, scored: Sequence[np.ndarray], ranks: int, rng: np.random.Generator | None
    ) -> list[list[Update]]:
        """One epoch's updates for each rank. The longest list has the same length in every epoch.

        `scored` marks, for each video, the samples that enter the loss. Without `rng` nothing is shuffled.
        """


@dataclass(frozen=True)
class ChunkSampler:
    """Whole videos in random order, each in consecutive chunks. `None` means the whole video."""

    chunk_length: int | None = 500
    chunks_per_update: int | None = None
    videos_per_update: int = 1

    def __post_init__(self) -> None:
        _require_positive(**vars(self))

    def joined(self) -> "ChunkSampler":
        """The same updates, each as a single chunk."""
        if self.chunk_length and self.chunks_per_update:
            return replace(self, chunk_length=self.chunk_length * self.chunks_per_update, chunks_per_update=1)
        return replace(self, chunk_length=None, chunks_per_update=None)

    def plan(
        self, scored: Sequence[np.ndarray], ranks: int, rng: np.random.Generator | None
    ) -> list[list[Update]]:
        # Each rank has one slot per video of an update, and each slot is planned like a rank of its own.
        plans = self._plan_slots(scored, ranks * self.videos_per_update, rng, match_lengths=ranks > 1)
        if self.videos_per_update == 1:
            return plans
        return [
            [MultiVideoUpdate(updates) for updates in zip_longest(*plans[rank::ranks], fillvalue=[])]
            for rank in range(ranks)
        ]

    def _plan_slots(
        self,
        scored: Sequence[np.ndarray],
        slot_count: int,
        rng: np.random.Generator | None,
        match_lengths: bool,
    ) -> list[list[Update]]:
        order = _order(len(scored), rng)
        if self.chunks_per_update is None and match_lengths:
            steps = _alike_in_length(order, np.array([len(marks) for marks in scored]), slot_count, rng)
            return [
                [self._updates(step[slot], len(scored[step[slot]]))[0] for step in steps if slot < len(step)]
                for slot in range(slot_count)
            ]
        videos = [self._updates(video, len(scored[video])) for video in order]
        # Dealing the longest first balances the slots, and equally well whatever the shuffle.
        loads, owners = [0] * slot_count, {}
        for place in sorted(range(len(videos)), key=lambda place: -len(videos[place])):
            owners[place] = slot = loads.index(min(loads))
            loads[slot] += len(videos[place])
        plans: list[list[Update]] = [[] for _ in range(slot_count)]
        for place, updates in enumerate(videos):
            plans[owners[place]] += updates
        return plans

    def _updates(self, video: int, samples: int) -> list[Update]:
        chunks = cut(_picks(video, np.arange(samples)), self.chunk_length or samples)
        step = self.chunks_per_update or len(chunks)
        return [chunks[start : start + step] for start in range(0, len(chunks), step)]


@dataclass(frozen=True)
class FrameSampler:
    """Every scored frame once, or a random share of them, shuffled across videos."""

    batch_size: int
    share: float = 1.0

    def __post_init__(self) -> None:
        _require_positive(batch_size=self.batch_size)

    def plan(
        self, scored: Sequence[np.ndarray], ranks: int, rng: np.random.Generator | None
    ) -> list[list[Update]]:
        picks = np.concatenate([_picks(video, np.flatnonzero(marks)) for video, marks in enumerate(scored)])
        kept = _order(len(picks), rng)[: ceil(self.share * len(picks))]
        return _deal(cut(picks[kept], self.batch_size), ranks)


@dataclass(frozen=True)
class PairSampler:
    """Random pairs of different frames of one video. Rows 2i and 2i + 1 of a chunk are a pair."""

    batch_size: int
    pairs_per_video: int

    def __post_init__(self) -> None:
        _require_positive(batch_size=self.batch_size, pairs_per_video=self.pairs_per_video)

    def plan(
        self, scored: Sequence[np.ndarray], ranks: int, rng: np.random.Generator | None
    ) -> list[list[Update]]:
        rng = rng or np.random.default_rng(0)
        lengths = np.array([len(marks) for marks in scored])
        videos = rng.permutation(np.flatnonzero(lengths > 1).repeat(self.pairs_per_video))
        first = rng.integers(lengths[videos])
        second = (first + rng.integers(1, lengths[videos])) % lengths[videos]
        picks = np.stack([videos, first, videos, second], axis=1).reshape(-1, 2)
        return _deal(cut(picks, 2 * self.batch_size), ranks)


@dataclass(frozen=True)
class InTurn:
    """One sampler's updates and then another's. All ranks change over at the same step."""

    first: Sampler
    second: Sampler

    def plan(
        self, scored: Sequence[np.ndarray], ranks: int, rng: np.random.Generator | None
    ) -> list[list[Update]]:
        first, second = (sampler.plan(scored, ranks, rng) for sampler in (self.first, self.second))
        steps = max(map(len, first))
        return [padded(before, steps) + after for before, after in zip(first, second, strict=True)]


def padded(updates: list[Update], length: int) -> list[Update]:
    """With empty updates added, in which a rank only receives the others' gradient."""
    return updates + [[]] * (length - len(updates))


def _alike_in_length(
    videos: np.ndarray, lengths: np.ndarray, ranks: int, rng: np.random.Generator | None
) -> list[np.ndarray]:
    """Steps of a video for each rank, so that none waits long. Those left over, by chance, come last."""
    even, rest = np.split(videos, [len(videos) // ranks * ranks])
    # A little noise lets a video meet other partners in other epochs.
    noise = 1 if rng is None else rng.uniform(0.9, 1.1, len(even))
    steps = even[np.argsort(lengths[even] * noise, kind="stable")].reshape(-1, ranks)
    return [*steps[_order(len(steps), rng)], rest]


def _picks(video: int, samples: np.ndarray) -> Picks:
    return np.stack([np.full_like(samples, video), samples], axis=1)


def _order(count: int, rng: np.random.Generator | None) -> np.ndarray:
    return np.arange(count) if rng is None else rng.permutation(count)


def cut(picks: Picks, length: int) -> list[Picks]:
    return [picks[start : start + length] for start in range(0, len(picks), length)]


def _deal(batches: list[Picks], ranks: int) -> list[list[Update]]:
    return [[Shuffled([batch]) for batch in batches[rank::ranks]] for rank in range(ranks)]


def _require_positive(**settings: int | None) -> None:
    for name, value in settings.items():
        if value is not None and value < 1:
            raise InputError(f"{name} is {value}. Set it to 1 or more.")
