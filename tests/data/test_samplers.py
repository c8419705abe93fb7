from collections import defaultdict

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from surgphase.data import ChunkSampler, FrameSampler, PairSampler
from surgphase.data.samplers import InTurn, Shuffled

LENGTHS = st.lists(st.integers(1, 30), min_size=1, max_size=7)
RANKS = st.integers(1, 4)


def plan(sampler, lengths, ranks, seed=0):
    return sampler.plan(
        [np.arange(length) % 3 != 1 for length in lengths], ranks, np.random.default_rng(seed)
    )


def rows(updates):
    return [tuple(row) for update in updates for picks in update for row in picks.tolist()]


@given(LENGTHS, RANKS, st.none() | st.integers(1, 9), st.none() | st.integers(1, 3))
def test_each_video_goes_whole_and_in_order_to_one_rank(lengths, ranks, chunk_length, chunks_per_update):
    sampler = ChunkSampler(chunk_length, chunks_per_update)
    plans = plan(sampler, lengths, ranks)
    seen = [row for updates in plans for row in rows(updates)]
    order = dict.fromkeys(video for video, _ in seen)
    assert sorted(order) == list(range(len(lengths)))
    assert seen == [(video, sample) for video in order for sample in range(lengths[video])]
    assert all(rows(updates)[0][1] == 0 for updates in plans if updates)
    assert max(map(len, plans)) == max(map(len, plan(sampler, lengths, ranks, seed=1)))


@given(LENGTHS, RANKS)
def test_videos_per_update_keeps_each_video_in_one_slot_in_order(lengths, ranks):
    for sampler in (ChunkSampler(4, None, 3), ChunkSampler(4, 2, 3)):
        plans, samples_of_slot = plan(sampler, lengths, ranks), defaultdict(list)
        for rank, updates in enumerate(plans):
            for update in updates:
                for slot, picks in zip(update.slots, update, strict=True):
                    samples_of_slot[rank, slot] += map(tuple, picks.tolist())
        actual = [row for samples in samples_of_slot.values() for row in samples]
        order = dict.fromkeys(video for video, _ in actual)
        assert sorted(order) == list(range(len(lengths)))
        assert actual == [(video, sample) for video in order for sample in range(lengths[video])]
        assert max(map(len, plans)) == max(map(len, plan(sampler, lengths, ranks, seed=1)))


@given(LENGTHS, RANKS)
def test_each_scored_frame_comes_once(lengths, ranks):
    seen = [row for updates in plan(FrameSampler(4), lengths, ranks) for row in rows(updates)]
    assert sorted(seen) == [(v, s) for v, length in enumerate(lengths) for s in range(length) if s % 3 != 1]


def test_a_share_of_the_frames_is_drawn_anew():
    first, second = (rows(plan(FrameSampler(4, 0.25), [30, 30], 1, seed)[0]) for seed in (0, 1))
    assert len(first) == len(set(first)) == len(second) == 10
    assert set(first) != set(second)


@given(LENGTHS, RANKS)
def test_all_ranks_turn_from_shuffled_frames_to_videos_at_the_same_step(lengths, ranks):
    plans = plan(InTurn(FrameSampler(2, 0.5), ChunkSampler(4, 1)), lengths, ranks)
    steps = {True: [], False: []}
    for updates in plans:
        for step, update in enumerate(updates):
            steps[isinstance(update, Shuffled)] += [step] * bool(update)
    assert max(steps[True]) + 1 == min(steps[False])


def test_pairs_are_different_frames_of_one_video_in_either_order():
    (updates,) = plan(PairSampler(7, 100), [1, 2, 9], ranks=1)
    first, second = np.array(rows(updates)).reshape(-1, 2, 2).transpose(1, 0, 2)
    assert np.bincount(first[:, 0]).tolist() == [0, 100, 100]
    assert (first[:, 0] == second[:, 0]).all() and (first[:, 1] != second[:, 1]).all()
    assert 0.4 < (first[:, 1] < second[:, 1]).mean() < 0.6


def test_ranks_get_videos_of_similar_length_in_each_step_with_changing_partners():
    lengths = np.random.default_rng(0).integers(700, 6000, 43)
    epochs = [plan(ChunkSampler(), lengths, ranks=4, seed=seed) for seed in (0, 1)]
    partners = []
    for plans in epochs:
        steps = [[updates[step][0][0, 0] for updates in plans] for step in range(10)]
        # Dealt at random, the ranks would be busy for two thirds of the time.
        assert lengths[steps].mean() / lengths[steps].max(axis=1).mean() > 0.9
        assert not (np.diff(lengths[steps].mean(axis=1)) > 0).all()
        partners.append({frozenset(step) for step in steps})
    assert partners[0] != partners[1]
