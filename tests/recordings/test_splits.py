"""Splits are by video, repeatable, and never share footage."""

import hashlib
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surgphase.errors import InputError
from surgphase.labels import Labels, Segment
from surgphase.recordings import Recording, SplitOptions, find_recordings, split_recordings
from surgphase.video import Source
from tests.support.folders import labelled_videos, video

LABELS = Labels([Segment(0, 1, "Cut")])


@pytest.fixture(scope="module")
def eighty(tmp_path_factory):
    root = tmp_path_factory.mktemp("eighty")
    names = [f"video{number:02}" for number in range(1, 81)]
    return [Recording(name, Source((video(root / f"{name}.mp4", 1, 1),)), 1.0, LABELS) for name in names]


def numbers(recordings, **options):
    split = split_recordings(recordings, SplitOptions(**options))
    return [[int(r.name[-2:]) for r in subset] for subset in (split.train, split.val, split.test)]


def unlabelled(recordings):
    return [replace(recording, labels=None) for recording in recordings]


def in_groups(recordings, groups):
    return [replace(r, group=group) for r, group in zip(recordings, groups, strict=False)]


@pytest.mark.parametrize(
    ("name", "last_train", "last_val"),
    [("cholec80-40-40", 40, 40), ("cholec80-40-8-32", 40, 48), ("cholec80-32-8-40", 32, 40)],
)
def test_cholec80_splits(eighty, name, last_train, last_val):
    every = list(range(1, 81))
    assert numbers(eighty, name=name) == [every[:last_train], every[last_train:last_val], every[last_val:]]


def test_a_named_split_needs_every_video_and_its_labels(eighty):
    with pytest.raises(InputError, match="video79, video80 cannot be found"):
        numbers(eighty[:78], name="cholec80-40-40")
    with pytest.raises(InputError, match="no labels for video80"):
        numbers(eighty[:79] + unlabelled(eighty[79:]), name="cholec80-40-40")


@pytest.mark.parametrize(
    ("count", "sizes"),
    [(1, [1, 0, 0]), (2, [1, 1, 0]), (3, [1, 1, 1]), (5, [3, 1, 1]), (20, [13, 3, 4]), (80, [52, 12, 16])],
)
def test_default_sizes(eighty, count, sizes):
    assert [len(subset) for subset in numbers(eighty[:count])] == sizes
    assert [len(subset) for subset in numbers(unlabelled(eighty[:count]))] == sizes


def test_the_draw_is_the_order_of_the_hashed_names(eighty):
    order = sorted(range(1, 21), key=lambda number: hashlib.sha256(b"7:video%02d" % number).digest())
    assert numbers(eighty[:20], seed=7) == [sorted(order[7:]), sorted(order[4:7]), sorted(order[:4])]


@given(st.integers(1, 20), st.integers(0, 5), st.floats(0, 0.49), st.floats(0, 0.49), st.randoms())
def test_drawn_splits_are_partitions_that_extra_videos_do_not_move(eighty, count, extra, val, test, random):
    options = {"val_fraction": val, "test_fraction": test, "seed": random.randrange(100)}
    train, *held_out = numbers(eighty[:count], **options)
    assert train
    assert sorted(train + held_out[0] + held_out[1]) == list(range(1, count + 1))
    more = eighty[:count] + unlabelled(eighty[50 : 50 + extra])
    random.shuffle(more)
    assert numbers(more, **options) == [train + list(range(51, 51 + extra)), *held_out]


def test_neither_moving_the_folder_nor_an_unlabelled_namesake_changes_the_split(tmp_path):
    def held_out(root, seed):
        split = split_recordings(find_recordings(root), SplitOptions(seed=seed))
        return [[r.source.parts[0].relative_to(root) for r in subset] for subset in (split.val, split.test)]

    here = labelled_videos(tmp_path / "here", *(f"x/{name}" for name in "abcde"))
    there = shutil.copytree(here, tmp_path / "there")
    for name in "abc":
        video(there / "y" / f"{name}.mp4")
    assert [held_out(here, seed) for seed in range(4)] == [held_out(there, seed) for seed in range(4)]


@pytest.mark.parametrize("folds", [2, 3, 7])
def test_folds_test_each_recording_once(eighty, folds):
    splits = [numbers(eighty[:7], folds=folds, fold=fold) for fold in range(folds)]
    assert sorted(number for _, _, test in splits for number in test) == list(range(1, 8))
    for train, val, test in splits:
        assert sorted(train + val + test) == list(range(1, 8))
        assert len(val) == 1
        assert len(test) in (7 // folds, 7 // folds + 1)


def test_grouped_folds_leave_one_surgeon_out(eighty):
    recordings = in_groups(eighty, "aaabbc")
    splits = [numbers(recordings, by_group=True, folds=3, fold=fold) for fold in range(3)]
    assert all(sorted(split) == [[1, 2, 3], [4, 5], [6]] for split in splits)
    assert sorted(test for _, _, test in splits) == [[1, 2, 3], [4, 5], [6]]
    with pytest.raises(InputError, match="only 3 recordings or groups"):
        numbers(recordings, by_group=True, folds=4)


def test_groups_stay_whole(eighty):
    recordings = in_groups(eighty[:3], "aab") + in_groups(unlabelled(eighty[3:]), "ab")
    assert numbers(recordings, by_group=True, test=["video03"]) == [[1, 2, 4], [], [3]]
    with pytest.raises(InputError, match='group "a" is in several splits'):
        numbers(recordings, by_group=True, test=["video01"])
    with pytest.raises(InputError, match="no group is known for video09"):
        numbers([*recordings, eighty[8]], by_group=True)


def test_lists(eighty):
    recordings = eighty[:4] + unlabelled(eighty[4:6])
    assert numbers(recordings, val=["video02"], test=[]) == [[1, 3, 4, 5, 6], [2], []]
    assert numbers(recordings, train=["VIDEO01.mp4"], val=[], test=["video05"]) == [[1], [], [5]]
    assert numbers(recordings, train=["video01", "video02"], val=["video03"]) == [[1, 2], [3], [4]]


def test_the_manifests_column_yields_only_to_what_is_asked(eighty):
    marks = ["train", "train", "val", "test", None, "test"]
    recordings = [
        replace(r, split=s) for r, s in zip(eighty[:5] + unlabelled(eighty[5:6]), marks, strict=True)
    ]
    assert numbers(recordings) == [[1, 2, 5], [3], [4]]
    assert numbers(recordings, val=["video01"], test=[]) == [[2, 5], [1], []]


def test_copies_stay_together_or_are_refused(eighty, tmp_path):
    copy = replace(
        eighty[0], name="copy99", source=Source((shutil.copy(eighty[0].source.parts[0], tmp_path),))
    )
    for seed in range(10):
        assert all((1 in subset) == (99 in subset) for subset in numbers([*eighty[:4], copy], seed=seed))
    with pytest.raises(InputError, match=r"copy99 \(train\) and video01 \(test\) show the same footage"):
        numbers([*eighty[:4], copy], test=["video01"])
    assert numbers([*eighty[:2], *unlabelled([copy])], test=["video01"]) == [[2], [], [1]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": ["video01"], "test": ["Video01"]}, "video01 is in both split.train and split.test"),
        ({"val": ["video1"]}, 'no recording is named "video1". Did you mean'),
        ({"val": [8]}, "Put each name in quotes"),
        ({"val": "video01"}, "must be a list"),
        ({"name": "cholec80"}, "Known splits: cholec80-40-40"),
        ({"name": "cholec80-40-40", "val": []}, "split.name and split.val"),
        ({"folds": 2, "test": []}, "split.folds and split.test"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 2, "fold": 2}, "from 0 to 1"),
        ({"fold": 1}, "needs split.folds"),
        ({"val_fraction": 15}, "shares such as 0.2"),
        ({"test_fraction": -0.1}, "shares such as 0.2"),
    ],
)
def test_bad_settings(eighty, options, message):
    with pytest.raises(InputError, match=message):
        numbers(eighty[:3], **options)
