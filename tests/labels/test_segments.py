import pickle
from pathlib import Path

import pytest

from surgphase.errors import InputError
from surgphase.labels import CHOLEC80_PHASES, UNLABELLED, Labels, Segment, phase_names, unify
from tests.support.labels import spans


def labels_of(*names):
    return Labels.from_samples(names, fps=1)


def test_segments_are_sorted_and_equal_neighbours_merge():
    labels = Labels([Segment(5, 6, "a"), Segment(0, 1, "a"), Segment(1, 2, "a"), Segment(2, 2, "b")])
    assert spans(labels) == [(0, 2, "a"), (5, 6, "a")]
    assert (labels.end, labels.names, labels[-1].start) == (6, ("a",), 5)


@pytest.mark.parametrize("bad", [Segment(1, 3, "b"), Segment(4, 3, "b"), Segment(3, float("nan"), "b")])
def test_impossible_segments_are_refused(bad):
    with pytest.raises(InputError, match='"b"'):
        Labels([Segment(0, 2, "a"), bad])


def test_a_boundary_belongs_to_the_later_segment_despite_float_noise():
    labels = Labels([Segment(0, 0.1 + 0.2, "a"), Segment(0.3, 1, "b")])
    assert labels.sample([0, 0.299, 0.3, 1], ["b", "a"]).tolist() == [1, 1, 0, UNLABELLED]


def test_an_unknown_phase_names_its_file_and_line():
    labels = Labels([Segment(0, 1, "clipping"), Segment(1, 2, "Cliping", line=12)], origin=Path("a.csv"))
    with pytest.raises(InputError, match=r'a\.csv line 12: unknown phase "Cliping". Known phases: Clipping'):
        labels.sample([0], ["Clipping"])


def test_clip_cuts_and_shifts():
    assert spans(labels_of(*"aabbcc").clip(1.5, 4)) == [(0, 0.5, "a"), (0.5, 2.5, "b")]


@pytest.mark.parametrize(("end", "last"), [(None, 1.5), (1.2, 1.2), (1.6, 1.6)])
def test_the_last_sample_holds_until_the_end(end, last):
    assert spans(Labels.from_samples("aab", fps=2, end=end)) == [(0, 1, "a"), (1, last, "b")]


def test_labels_survive_pickling():
    copy = pickle.loads(pickle.dumps(labels_of(*"ab")))
    assert (spans(copy), copy.step) == ([(0, 1, "a"), (1, 2, "b")], 1)


@pytest.mark.parametrize(
    ("videos", "expected"),
    [
        ([CHOLEC80_PHASES[::-1]], CHOLEC80_PHASES),
        ([["10", "2"], ["0"]], ("0", "2", "10")),
        ([["idle", "G11", "G2", "G1"]], ("G1", "G2", "G11", "idle")),
        ([["s10_sew", "s2_cut"]], ("s2_cut", "s10_sew")),
        ([["open", "cut", "sew"], ["open", "sew", "cut"], ["open", "cut", "sew"]], ("open", "cut", "sew")),
        ([["Open up"], ["open_up"], ["Open up"], []], ("Open up",)),
    ],
)
def test_phase_order_does_not_depend_on_file_order(videos, expected):
    files = [labels_of(*names) for names in videos]
    assert phase_names(files) == phase_names(files[::-1]) == expected


def test_unify_takes_the_most_frequent_spelling():
    files = unify([labels_of("CLIP"), labels_of("Clip"), labels_of("Clip", "cut")])
    assert [labels.names for labels in files] == [("Clip",), ("Clip",), ("Clip", "cut")]
