"""Files that an earlier version wrote still read the same. `make.py` wrote them."""

import csv
import json
import runpy
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from surgphase import InputError, Recognizer, open_video
from surgphase.cli import main
from surgphase.metrics import summarise
from surgphase.recordings import find_recordings, is_unedited_prediction
from surgphase.recordings.arrays import NO_FEATURES, FeatureFolder
from surgphase.studies import Plan, Study, plan
from surgphase.studies.folder import StudyFolder
from surgphase.video import FrameCache, Preprocess, cache, open_frames, stored_index
from surgphase.video.source import identity
from surgphase.video.storage import key_of
from tests.support.stored import FILES
from tests.support.videos import numbers_in

VIDEO = "videos/case3.mp4"


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FILES, tmp_path / "files"))


def run(command):
    main(command.split())


def read_json(path):
    return json.loads(Path(path).read_text())


def rows_of(text):
    return list(csv.DictReader(text.splitlines()))


def load(checkpoint):
    return Recognizer.load(checkpoint, "cpu", "fp32")


def assert_outputs(found, of="model", first=0):
    """`found` gives an output by its name. The tolerance is for other processors and decoders."""
    for name, expected in read_json("expected.json")[of].items():
        np.testing.assert_allclose(found(name), expected[first:], atol=2e-3)


def assert_holds(now, stored):
    """Every stored value is still given, under the same key. More may have been added."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(now[key], value)
    elif isinstance(stored, list):
        for pair in zip(now, stored, strict=True):
            assert_holds(*pair)
    else:
        assert now == pytest.approx(stored)


def test_the_files_are_small_and_hold_no_path():
    contents = [file.read_bytes() for file in FILES.rglob("*") if file.is_file()]
    assert sum(map(len, contents)) < 300_000
    places = [b"/tmp", b"/home", b"/Users", b"site-packages", str(FILES.parents[2]).encode()]
    assert [place for place in places if any(place in content for content in contents)] == []


def test_a_model():
    recognizer = load("run/model.ckpt")
    assert (recognizer.phases, recognizer.fps) == (("a", "b", "c"), 1)
    assert_outputs(vars(recognizer.annotate(VIDEO)).get)


def test_a_model_still_knows_the_videos_that_it_has_seen(capsys):
    with pytest.raises(SystemExit):
        run("test --config=run/config.yaml --ckpt_path=run --data.split.test=[case0]")
    assert "case0" in capsys.readouterr().err.partition("error: ")[2]


def test_a_run_resumes_from_its_config_and_last_checkpoint():
    run("fit --config=run/config.yaml --config=run/split.yaml --ckpt_path=run --trainer.max_epochs=3")
    assert {row["epoch"] for row in rows_of(Path("runs/version_0/metrics.csv").read_text())} == {"2"}
    assert_outputs(vars(load("runs/version_0/last.ckpt").annotate(VIDEO)).get, "third_epoch")


def test_a_streams_state():
    stream = load("run").stream("stream.state")
    readings = [stream.step(frame) for frame in open_video(VIDEO).read(range(3, 6))]
    assert [reading.time for reading in readings] == [3, 4, 5]
    assert_outputs(lambda name: [getattr(reading, name) for reading in readings], first=3)


def test_an_onnx_export(request, capsys):
    runpy.run_path(str(request.config.rootpath / "examples" / "onnx_video.py"))["main"]("model.onnx", VIDEO)
    lines = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert_outputs(lambda name: [line[name] for line in lines])


def test_a_folder_of_features():
    folder, (trained_on, *_, unseen) = FeatureFolder(Path("features"), NO_FEATURES), find_recordings("videos")
    assert (folder.fps, folder.origin, folder.seen) == (1, "video", ["case0", "case1", "case2"])
    np.testing.assert_allclose(folder.load(unseen), load("run").features(VIDEO), atol=2e-3)
    with pytest.raises(InputError, match="has seen case0"):
        folder.refuse_seen([trained_on])
    # It is still known as this model's, so more arrays may join it.
    run("extract run numbered.mp4 --out=features")
    assert np.load("features/numbered.npy").shape == (2, 4)


def test_drafts_are_still_known_as_predictions_and_keep_their_rank():
    (ranking,) = Path("drafts/ranking").glob("*.csv")
    before = {row["video"]: row for row in rows_of(ranking.read_text())}
    assert is_unedited_prediction(Path("drafts/case3.csv"))
    Path("drafts/case2.csv").write_text("start,end,label\n0,6,corrected\n")
    run("annotate run videos/case0.mp4 --out=drafts")
    after = {row["video"]: row for row in rows_of(ranking.read_text())}
    assert (sorted(after), after["case3"]) == (["case0", "case3"], before["case3"])
    assert after["case0"]["model"] == before["case3"]["model"]


def test_score_files(capsys):
    scoring = "evaluate --labels=videos --predictions=drafts --videos=case2..case3"
    run(f"{scoring} --json")
    assert_holds(json.loads(capsys.readouterr().out), read_json("scores.json"))
    run(f"{scoring} --csv")
    assert_holds(rows_of(capsys.readouterr().out), rows_of(Path("scores.csv").read_text()))


def test_a_cache_entry_and_its_index_serve_without_decoding(monkeypatch):
    video, (index,) = Path("numbered.mp4").absolute(), Path("cache").glob("index-*/*")
    # An index is named after its file's place on the disk, which a copy changes.
    index.rename(index.with_stem(key_of(str(video), identity(video))))
    monkeypatch.setenv("SURGPHASE_CACHE", "cache")
    fresh = vars(stored_index.build_index(video))
    monkeypatch.delattr(stored_index, "build_index")
    monkeypatch.delattr(cache.CacheEntry, "fill")
    np.testing.assert_equal(vars(stored_index.index_of(video)), fresh)
    frames = open_frames(video, 2.5, Preprocess(40), cache=FrameCache())
    assert numbers_in(frames.read(range(len(frames)))) == [0, 2, 4, 6, 8]


def test_a_studys_cells_results_and_models():
    # Names hash the package's version and every default, so today's plan may name the cell otherwise.
    (cell,), (stored,) = Plan(Study.load("study.yaml"), "videos").cells, Path("study/cells").iterdir()
    result = StudyFolder("study").result(replace(cell, key=stored.name.rpartition("-")[2]))
    assert_holds(summarise([result]), read_json("study/results.json"))
    (row,), metrics = rows_of(Path("study/results.csv").read_text()), read_json(stored / "metrics.json")
    assert float(row["accuracy"]) == pytest.approx(result.evaluation.headline()["accuracy"])
    assert_holds(result.evaluation.to_dict()["per_video"], metrics["per_video"])
    models = list(Path("study").rglob("model.ckpt"))
    assert len(models) == 3
    for model in models:
        # The study trained as the run did.
        torch.testing.assert_close(load(model).network.state_dict(), load("run").network.state_dict())


def test_a_later_release_trains_anew_in_a_studys_folder_and_destroys_nothing(monkeypatch):
    kept = {file: file.read_bytes() for file in Path("study").glob("*/**/*") if file.is_file()}
    monkeypatch.setattr(plan, "__version__", "later")
    run("study --config=study.yaml --root=videos --out=study")
    assert {file: file.read_bytes() for file in kept} == kept
    assert [len(list(Path("study", part).iterdir())) for part in ("runs", "cells")] == [2, 2]
