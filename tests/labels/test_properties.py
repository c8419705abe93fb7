"""What holds for any labels: they read back as written, and each frame keeps its label."""

import math
from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surgphase.errors import InputError
from surgphase.labels import Labels, Segment, read_labels, write_labels
from surgphase.labels.conversion import format_labels
from surgphase.video import open_video, probe, write_video
from tests.support.labels import SteadyVideo, spans

NAMES = ["Cut", "G2", "7", "end", "Total", 'say "a, b"; c', "=1+1", "'=x", "-1", "<b>&", "7 ü", "a;1;2;3"]
RATES = st.sampled_from([Fraction(1), Fraction(25), Fraction(30000, 1001), Fraction(60000, 1001)])
SAMPLE_RATES = st.sampled_from([Fraction(1, 4), Fraction(1), Fraction(3), Fraction(5)])
RUNS = st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 90)), min_size=1, max_size=8)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("labels")


@st.composite
def any_labels(draw):
    milliseconds = st.integers(1, 3_000_000)
    rows = st.tuples(st.just(0) | milliseconds, milliseconds, st.sampled_from(NAMES))
    segments, reached = [], 0
    for gap, length, name in draw(st.lists(rows, min_size=1, max_size=8)):
        segments.append(Segment((reached + gap) / 1000, (reached + gap + length) / 1000, name))
        reached += gap + length
    return Labels(segments)


@pytest.mark.parametrize("to", ["csv", "json", "anvil"])
@given(labels=any_labels())
def test_labels_read_back_as_written(folder, to, labels):
    path = folder / f"case.{to}"
    path.write_text(format_labels(labels, to), encoding="utf-8")
    assert spans(read_labels(path)) == spans(labels)


@pytest.mark.parametrize("to", ["csv", "frames", "lines"])
@given(samples=st.lists(st.sampled_from(NAMES), min_size=2, max_size=40), rate=RATES | SAMPLE_RATES)
def test_no_sample_changes_on_the_way_through_a_file(folder, to, samples, rate):
    fps, path = float(rate), folder / "case.txt"
    path.write_text(format_labels(Labels.from_samples(samples, fps), to, fps), encoding="utf-8")
    indices = read_labels(path, source_fps=fps).sample(np.arange(len(samples) + 1) / fps, NAMES)
    assert indices.tolist() == [*map(NAMES.index, samples), -1]


def frame_files(runs):
    """The same labels of frames, in each form that counts frames."""
    frames = [label for label, length in runs for _ in range(length)]
    edges = [0, *accumulate(length for _, length in runs)]
    rows = list(zip(edges, edges[1:], (label for label, _ in runs), strict=False))
    return frames, [
        "Frame\tPhase\n" + "".join(f"{n}\t{label}\n" for n, label in enumerate(frames)),
        "".join(f"{n},{label}\n" for n, label in enumerate(frames, 1)),
        "".join(f"{label}\n" for label in frames),
        "start_frame,end_frame,label\n" + "".join(f"{a + 1},{b},{label}\n" for a, b, label in rows),
        "start_frame,end_exclusive,label\n" + "".join(f"{a},{b},{label}\n" for a, b, label in rows),
    ]


@given(runs=RUNS.map(lambda runs: [("a", 2), *runs]), rate=RATES, fps=SAMPLE_RATES, has_video=st.booleans())
def test_each_sample_has_the_label_of_the_frame_on_screen(folder, runs, rate, fps, has_video):
    frames, files = frame_files(runs)
    times = [k / fps for k in range(math.ceil(len(frames) / rate * fps))]
    expected = ["abc".index(frames[math.floor(time * rate)]) for time in times]
    video = SteadyVideo(float(len(frames) / rate), float(rate))
    clock = {"timeline": video} if has_video else {"source_fps": float(rate)}
    for text in files:
        (folder / "case.txt").write_text(text)
        labels = read_labels(folder / "case.txt", **clock)
        write_labels(labels, folder / "copy.csv")
        for each in (labels, read_labels(folder / "copy.csv")):
            assert each.sample([float(time) for time in times], "abc").tolist() == expected


def test_decoded_pictures_show_their_labels(folder):
    frames, files = frame_files([("a", 10), ("b", 1), ("c", 19), ("a", 11), ("b", 20)])
    pictures = (np.full((32, 32, 3), 100 * "abc".index(label), np.uint8) for label in frames)
    write_video(folder / "case.mp4", pictures, 30)
    video = open_video(folder / "case.mp4", fps=3)
    shown = np.rint(video.read(range(len(video))).mean(axis=(1, 2, 3)) / 100).tolist()
    assert shown == [0, 1, 2, 0, 0, 1, 1]
    for text in files:
        (folder / "case.txt").write_text(text)
        labels = read_labels(folder / "case.txt", timeline=probe(folder / "case.mp4"))
        assert labels.sample(video.times, "abc").tolist() == shown


PIECES = ["start", "end", "label", "frame", "video", "a", "0", "1", "25", "1,5", "1.470", "0:30", "1:00:00"]
PIECES += ["2.jpg", "Total", "G1", '"', "", " ", ";", "1e999"]


@given(rows=st.lists(st.lists(st.sampled_from(PIECES), max_size=4), max_size=6), gap=st.sampled_from(",;\t "))
def test_any_table_gives_labels_or_a_message_that_names_it(folder, rows, gap):
    path = folder / "case.csv"
    path.write_text("\n".join(map(gap.join, rows)))
    try:
        assert read_labels(path, source_fps=25).origin == path
    except InputError as error:
        assert str(error).startswith(str(path))
