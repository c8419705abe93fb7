"""Drafts of a model whose weights are set by hand: it scores each phase by one colour of the picture."""

import csv
import json
import shutil
from xml.etree import ElementTree

import pytest
import torch
from torch import nn

from surgphase import InputError, Recognizer, read_labels
from surgphase.cli import main
from surgphase.inference import Extras, annotate_all
from surgphase.metrics import score_files
from surgphase.models import Architecture, Backbone, ModelCard, Network, register_backbone
from surgphase.recordings import find_recordings, survey_folder
from tests.support.folders import frame_folder, segments, timed
from tests.support.label_studio import export, submitted
from tests.support.labels import spans
from tests.support.surgeries import write_operation
from tests.support.threads import get_worker_threads
from tests.support.videos import encode, write_damaged_video, x264

EVERYTHING = Extras(probabilities=True, vtt=True, label_studio=True)
VIDEOS = {"clear": "a" * 9 + "c" + "a" * 10 + "b" * 20, "grey": "aa....bb", "some": "aaa.bbbb"}
SMOOTH = [(0, 20, "a"), (20, 40, "b")]


@register_backbone("mean_colour")
def mean_colour(pretrained):
    return Backbone(nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten()), 32, (0.5,) * 3, (0.25,) * 3)


def recognizer(temporal="none", sharpness=3, **heads):
    architecture = Architecture("mean_colour", temporal, heads or {"phase": 3})
    network = Network(architecture)
    if temporal == "none" and not heads:
        network.heads["phase"].load_state_dict({"weight": sharpness * torch.eye(3), "bias": torch.zeros(3)})
    changes = [[99, 1, 0], [0, 99, 1], [0, 0, 99], [1, 0, 0]]
    card = ModelCard(
        architecture, list("abc"), 1.0, False, skills=["novice", "expert"], phase_changes=changes
    )
    return Recognizer(card, network, "fp32")


@pytest.fixture
def videos(tmp_path):
    for name, phases in VIDEOS.items():
        write_operation(tmp_path / "videos", name, phases, labelled=False)
    return tmp_path / "videos"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "drafts"


def draft(out, *paths, model=None, **options):
    return [
        file.relative_to(out).as_posix()
        for file in annotate_all(model or recognizer(), paths, out, **options)
    ]


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def ranked(out):
    return [row["video"] for row in rows(out / "ranking" / "by_uncertainty.csv")]


def test_the_command_writes_every_form_and_marks_it_offline(videos, out, tmp_path):
    model = recognizer()
    checkpoint = {
        "state_dict": {f"network.{key}": value for key, value in model.network.state_dict().items()}
    }
    model.card.store(checkpoint)
    torch.save(checkpoint, tmp_path / "model.ckpt")
    flags = ["--offline", "--probabilities", "--vtt", "--label_studio", "--video_url=/at/", f"--out={out}"]
    main(["annotate", str(tmp_path / "model.ckpt"), str(videos), *flags])
    labels = read_labels(out / "clear.csv")
    assert (spans(labels), labels.offline) == (SMOOTH, True)
    assert (out / "subtitles/clear.vtt").read_text().startswith("WEBVTT\n\nNOTE offline")
    [task] = json.loads((out / "label_studio/clear.json").read_text())
    assert task["data"]["video"] == "/at/videos/clear.mp4"
    assert task["predictions"][0]["model_version"].endswith(" offline")
    interface = ElementTree.parse(out / "label_studio/interface.xml")
    assert [label.get("value") for label in interface.iter("Label")] == ["a", "b", "c"]
    samples = rows(out / "phase_probabilities/clear.csv")
    assert "".join(max("abc", key=lambda phase: float(row[phase])) for row in samples) == VIDEOS["clear"]


def test_by_default_nothing_is_smoothed_or_marked(videos, out):
    assert draft(out, videos / "clear.mp4") == ["clear.csv", "ranking/by_uncertainty.csv"]
    labels = read_labels(out / "clear.csv")
    assert (len(labels), labels.offline) == (4, False)


def test_a_model_that_looks_ahead_is_offline_and_gives_its_skill(videos, out):
    model = recognizer("bilstm", phase=3, rsd=1, skill=2)
    model.network.heads["skill"].load_state_dict({"weight": torch.zeros(2, 1024), "bias": torch.eye(2)[1]})
    draft(out, videos / "grey.mp4", model=model, extras=EVERYTHING)
    for file in ("grey.csv", "minutes_left/grey.csv", "phase_probabilities/grey.csv"):
        assert {row["offline"] for row in rows(out / file)} == {"yes"}
    assert rows(out / "skill_estimates/grey.csv")[0] == {"skill": "expert", "probability": "0.7311"}


def test_a_label_studio_round_trip_gives_training_the_same_segments(videos, out):
    draft(out, videos, extras=EVERYTHING, offline=True)
    export(videos, submitted((out / "label_studio/clear.json").read_text()))
    assert {r.name: timed(r) for r in find_recordings(videos) if r.labels} == {"clear": SMOOTH}


def test_no_extra_file_passes_for_labels(videos, out, tmp_path):
    draft(out, videos, model=recognizer(phase=3, rsd=1, skill=2), extras=EVERYTHING)
    survey = survey_folder(tmp_path)
    assert not any(r.labels for r in survey.recordings) and len(survey.problems.warnings) == 1
    for hidden in list(out.rglob(".surgphase-*")):
        shutil.rmtree(hidden)
    found = {r.name: r.labels.origin for r in find_recordings(tmp_path)}
    assert found == {name: out / f"{name}.csv" for name in VIDEOS}
    assert score_files(out, out).to_dict()["accuracy"] == 100


@pytest.mark.parametrize(
    "file", ["subtitles/grey.vtt", "phase_probabilities/grey.csv", "label_studio/grey.json"]
)
def test_an_edited_extra_is_kept_and_reported(videos, out, file):
    draft(out, videos / "grey.mp4", extras=EVERYTHING)
    for edited in (file, "label_studio/interface.xml"):
        (out / edited).write_text("edited")
    with pytest.raises(InputError, match=f"{file}: a person may have"):
        draft(out, videos, extras=EVERYTHING)
    assert (out / file).read_text() == (out / "label_studio/interface.xml").read_text() == "edited"
    assert (out / "some.csv").exists()


def test_a_correction_made_while_the_model_runs_is_kept(videos, out):
    model = recognizer()
    model.network.backbone.register_forward_hook(lambda *_: segments(out / "grey.csv") and None)
    with pytest.raises(InputError, match="a person may have"):
        draft(out, videos / "grey.mp4", model=model)
    assert read_labels(out / "grey.csv").names == ("Clipping", "Dissection")


def test_the_ranking_adds_up_over_calls_and_forgets_corrected_drafts(videos, out):
    for name in VIDEOS:
        draft(out, videos / f"{name}.mp4")
    assert ranked(out) == ["grey", "some", "clear"]
    segments(out / "some.csv")
    draft(out, videos / "clear.mp4", model=recognizer(sharpness=9))
    assert ranked(out) == ["clear", "grey"]


@pytest.mark.parametrize("singly", [False, True])
def test_labelled_videos_are_passed_over(videos, out, singly):
    paths = sorted(videos.iterdir()) if singly else [videos]
    draft(out, videos, extras=EVERYTHING)
    segments(videos / "grey_labels.csv")
    segments(out / "some.csv")
    assert draft(out, *paths, skip_labelled=True) == ["clear.csv", "ranking/by_uncertainty.csv"]
    assert ranked(out) == ["clear"]


def test_labels_elsewhere_count_but_predictions_do_not(videos, out, tmp_path):
    draft(out, videos, extras=EVERYTHING)
    tasks = [(out / f"label_studio/{name}.json").read_text() for name in ("grey", "some")]
    exported = export(tmp_path, submitted(tasks[0]), *json.loads(tasks[1]))
    segments(tmp_path / "done" / "clear.csv")
    assert draft(out, videos, labels=[exported, tmp_path / "done"])[:-1] == ["some.csv"]
    with pytest.raises(InputError, match="missing does not exist"):
        draft(out, videos, labels=[tmp_path / "missing"])


def test_a_frame_folder_gets_its_draft_but_no_task(out, tmp_path):
    with pytest.raises(InputError, match="Label Studio plays one whole video file"):
        draft(out, frame_folder(tmp_path / "pictures", range(3)), source_fps=1, extras=EVERYTHING)
    assert read_labels(out / "pictures.csv").end == 3


def test_extras_need_phases(videos, out):
    with pytest.raises(InputError, match="predicts no phases"):
        draft(out, videos, model=recognizer(rsd=1), extras=EVERYTHING)


def test_features_are_the_backbones(videos):
    features = recognizer(progress=1).features(videos / "clear.mp4")
    assert (features.dtype, features.shape) == ("float32", (40, 3))
    assert "".join("abc"[index] for index in features.argmax(axis=1)) == VIDEOS["clear"]


@pytest.mark.filterwarnings("ignore:.*cannot be decoded")
def test_annotate_all_continues_after_a_damaged_video_and_leaves_no_worker(videos, tmp_path):
    write_damaged_video(videos / "damaged.mp4")
    with pytest.raises(InputError, match=r"damaged\.mp4: is damaged at 1[34]\.0 s") as raised:
        list(annotate_all(recognizer(), [videos], tmp_path / "out", num_workers=3))
    assert len(str(raised.value).splitlines()) == 1
    assert sorted(file.stem for file in (tmp_path / "out").glob("*.csv")) == sorted(VIDEOS)
    assert get_worker_threads() == []


def test_annotate_gives_identical_probabilities_for_any_worker_count(tmp_path):
    path, model = encode(tmp_path / "case.mp4", range(1000), options=x264()), recognizer("gru")
    first, second = (model.annotate(path, num_workers=count).probabilities for count in (1, 5))
    assert len(first) == 40
    assert (first == second).all()
