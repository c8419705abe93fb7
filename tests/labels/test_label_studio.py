import json
from itertools import accumulate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surgphase import InputError
from surgphase.cli import main
from surgphase.labels import LabelOptions, Labels, Segment, read_label_sets, read_labels
from surgphase.labels.label_studio_tasks import format_task
from surgphase.recordings import find_recordings, survey_folder
from tests.support.folders import timed, video
from tests.support.label_studio import annotation, export, minimal, region, submitted, task
from tests.support.labels import SteadyVideo, spans

DRAFT = Labels([Segment(0, 2, "a"), Segment(2, 3.9, "b")])
A, B = region(1, 50, "a"), region(1, 50, "b")


def read(folder, *tasks, **options):
    sets = read_label_sets(export(folder, *tasks), options=LabelOptions(**options))
    return {name: spans(labels) for name, labels in sets.items()}


def test_frames_count_from_one_and_include_their_end():
    [written] = json.loads(format_task(DRAFT, "case", "case.mp4", 10))
    ranges = [found["value"]["ranges"] for found in written["predictions"][0]["result"]]
    assert ranges == [[{"start": 1, "end": 20}], [{"start": 21, "end": 39}]]
    assert "annotations" not in written


@given(
    st.lists(st.integers(1, 900), min_size=1, max_size=8),
    st.sampled_from([0.25, 1, 2, 3]),
    st.sampled_from([0.25, 24, 25, 30000 / 1001, 60]),
    st.booleans(),
)
def test_a_round_trip_returns_the_same_segments(tmp_path_factory, lengths, fps, rate, as_minimal):
    edges = [0, *accumulate(lengths)]
    segments = [Segment(edges[n] / fps, edges[n + 1] / fps, "<é>"[n % 3]) for n in range(len(lengths))]
    labels = Labels(segments, step=1 / fps)
    full = submitted(format_task(labels, "ward/case", "any.mp4", rate))
    found = read(tmp_path_factory.mktemp("trip"), minimal(full) if as_minimal else full)
    assert found == {"ward/case": spans(labels)}


@pytest.mark.parametrize("last_of_first", [25, 26])
def test_a_moved_edge_is_read_at_the_tasks_own_rate(tmp_path, last_of_first):
    full = submitted(format_task(DRAFT, "case", "case.mp4", 10))
    full["annotations"][0]["result"] = [region(26, 39, "b"), region(1, last_of_first, "a")]
    assert read(tmp_path, full, fps=1) == {"case": [(0, 2.5, "a"), (2.5, 3.9, "b")]}


TASK = format_task(DRAFT, "case", "case.mp4", 10)


@pytest.mark.parametrize(
    "unchecked",
    [
        json.loads(TASK)[0],
        {**json.loads(TASK)[0], "annotations": [], "drafts": [annotation(A)]},
        submitted(TASK, was_cancelled=True),
        submitted(TASK, lead_time=None),
        minimal(submitted(TASK, lead_time=None)),
        task("case.mp4", annotation()),
    ],
    ids=["imported", "unsent", "skipped", "bulk copy", "minimal bulk copy", "empty"],
)
def test_only_what_a_person_submitted_is_labels(tmp_path, unchecked):
    with pytest.raises(InputError, match="predictions are not labels"):
        read(tmp_path, unchecked)
    assert list(read(tmp_path, unchecked, task("other.mp4", annotation(A)))) == ["other"]


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("/data/upload/3/0a1b2c3d-case_07.mp4", "case_07"),
        ("/data/local-files/?d=videos/case%2007.MP4", "case 07"),
        ("/data/local-files/?d=videos%5Ccase.mp4", "case"),
        ("https://example.org/v/case.1.webm?token=a.mp4", "case.1"),
        ("s3://bucket/20240101-case.mp4", "20240101-case"),
    ],
)
def test_a_task_of_any_project_is_named_after_its_video(tmp_path, url, name):
    full = task(url, annotation(A))
    assert read(tmp_path, full) == read(tmp_path, minimal(full)) == {name: [(0, 2, "a")]}


def test_the_interfaces_rate_is_never_taken_from_the_video(tmp_path):
    full = task("case.mp4", annotation(region(1, 48, "a")), fps=None)
    with pytest.raises(InputError, match=r"Set label_options\.fps"):
        read_labels(export(tmp_path, full), timeline=SteadyVideo(2), source_fps=25)
    assert read(tmp_path, full, fps=24) == {"case": [(0, 2, "a")]}


@pytest.mark.parametrize(
    ("made", "options"),
    [
        ([annotation(B), annotation(B, completed_by=2)], {}),
        ([annotation(B, updated_at="2025-02-01T10:00:00Z"), annotation(A)], {}),
        ([annotation(B, ground_truth=True), annotation(A, completed_by=2)], {}),
        (
            [annotation(A), annotation(B, completed_by={"email": "b@example.org"})],
            {"annotator": "B@example.org"},
        ),
        ([annotation(B), annotation(A, completed_by=2)], {"annotator": 1}),
        ([annotation(A, region(1, 50, "b", tag="step"))], {"track": "step"}),
    ],
)
def test_one_of_several_annotations_holds(tmp_path, made, options):
    assert read(tmp_path, task("case.mp4", *made), **options) == {"case": [(0, 2, "b")]}


@pytest.mark.parametrize(
    ("made", "message"),
    [
        ([annotation(A), annotation(B, completed_by=2)], "annotators 1, 2 disagree"),
        ([annotation(A, region(1, 50, "b", tag="step"))], "TimelineLabels: phase, step"),
        ([annotation(A, region(30, 90, "b"))], 'video "case": "b" starts at 1.16 s, before "a" ends'),
        ([annotation(region(5, None, "a"))], "from frame 5 to None"),
        ([annotation(region(1, 5, " "))], "has no label"),
        ([annotation({**A, "value": 3})], "not as Label Studio writes it"),
        ([3], "task 1 is not as Label Studio writes it"),
    ],
)
def test_an_open_meaning_is_named(tmp_path, made, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, task("case.mp4", *made))


def test_the_only_annotated_video_is_not_given_to_another(tmp_path):
    with pytest.raises(InputError, match='but not of "other"'):
        read_labels(export(tmp_path, task("case.mp4", annotation(A))), video="other")


def test_an_export_labels_a_data_folder(tmp_path):
    for name in ("north/case", "south/case", "open"):
        video(tmp_path / f"{name}.mp4")
    (tmp_path / "open.json").write_text(format_task(DRAFT, "open", "open.mp4", 5))
    ours = submitted(format_task(DRAFT, "north/case", "any.mp4", 5))
    others = [task(f"/{ward}/case.mp4", annotation(region(1, 100, ward))) for ward in ("north", "south")]
    export(tmp_path, ours)
    assert {r.name: r.labels and timed(r) for r in find_recordings(tmp_path)} == {
        "north/case": spans(DRAFT),
        "south/case": None,
        "open": None,
    }
    assert "nothing submitted: open.json" in survey_folder(tmp_path).problems.warnings[0]
    export(tmp_path, *others)
    found = {r.name: r.labels.names for r in find_recordings(tmp_path) if r.labels}
    assert found == {"north/case": ("north",), "south/case": ("south",)}


def test_convert_writes_a_task(tmp_path, capsys):
    (tmp_path / "case 1.csv").write_text("start,end,label\n0,21.5,a\n30,40,b\n")
    main(
        [
            "convert",
            str(tmp_path / "case 1.csv"),
            "--to=label_studio",
            "--fps=25",
            "--video_url=/v/{name}.mp4",
        ]
    )
    full = submitted(capsys.readouterr().out)
    assert full["data"]["video"] == "/v/case%201.mp4"
    assert read(tmp_path, full) == {"case 1": [(0, 21.5, "a"), (30, 40, "b")]}
