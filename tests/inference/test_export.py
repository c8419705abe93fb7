import json
import os
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
import torch

from surgphase import InputError
from surgphase.cli import main
from surgphase.inference import export
from surgphase.video import Preprocess, write_video
from tests.support.live import pictures, recognizer, save

EXAMPLE = Path(__file__).parents[2] / "examples" / "onnx_video.py"
WITHOUT_TORCH = """
import runpy, sys
sys.modules.update(torch=None, surgphase=None, onnx=None)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    write_video(path := tmp_path_factory.mktemp("export") / "case.mp4", pictures(100), fps=5)
    return path


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(EXAMPLE))


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder, model = tmp_path_factory.mktemp("patient"), recognizer(time_inputs="temporal", phase_order=True)
    main(["export", str(save(model, folder / "model.ckpt")), "--out", str(folder / "out" / "model.onnx")])
    return model, folder / "out" / "model.onnx"


def assert_agrees(output, whole):
    lines = [json.loads(line) for line in output.splitlines()]
    assert [line["time"] for line in lines] == whole.times.tolist()
    for name in ("probabilities", "minutes_left"):
        if (expected := getattr(whole, name)) is None:
            assert name not in lines[0]
        else:
            assert expected.std(axis=0).max() > 0.002
            np.testing.assert_allclose([line[name] for line in lines], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("temporal", "settings"),
    [
        ("lstm", {"heads": {"phase": 3}}),
        ("gru", {}),
        ("gru", {"time_inputs": "temporal"}),
        ("tcn", {}),
        ("tcn", {"time_inputs": "temporal"}),
        ("none", {"time_inputs": "heads", "heads": {"rsd": 1}}),
    ],
)
def test_onnx_gives_what_the_whole_file_gives(video, example, tmp_path, capsys, temporal, settings):
    model = recognizer(temporal, fps=2, **settings)
    export.export_onnx(save(model, tmp_path / "model.ckpt"), tmp_path / "model.onnx")
    example["main"](str(tmp_path / "model.onnx"), str(video))
    assert_agrees(capsys.readouterr().out, model.annotate(video))


def test_the_example_needs_neither_torch_nor_surgphase(exported, video):
    model, file = exported
    command = [sys.executable, "-c", WITHOUT_TORCH, EXAMPLE, file, video]
    assert_agrees(subprocess.run(command, capture_output=True, check=True).stdout, model.annotate(video))


def test_the_file_stands_alone_and_holds_no_path(exported):
    file = exported[1]
    assert list(file.parent.iterdir()) == [file] and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    onnx.checker.check_model(file, full_check=True)
    content = file.read_bytes()
    for text in ("patient", "site-packages", str(EXAMPLE.parents[1]), "network.py", "stack_trace"):
        assert text.encode() not in content
    (description,) = onnx.load(file).metadata_props
    assert (
        json.loads(description.value).items() >= {"version": 1, "phases": ["a", "b", "c"], "fps": 1}.items()
    )


def test_the_described_preprocessing_is_the_librarys(exported, example):
    rule = json.loads(onnx.load(exported[1]).metadata_props[0].value)["preprocess"]
    rng = np.random.default_rng(0)
    for _ in range(200):
        (height, width), black = rng.integers(20, 120, 2), rng.integers(0, 30)
        picture = rng.integers(black, black + rng.integers(1, 12), (height, width, 3), np.uint8)
        top, bottom, left, right = rng.integers(0, [height // 2] * 2 + [width // 2] * 2)
        picture[top : height - bottom, left : width - right] += np.uint8(rng.choice([3, 8, 100]))
        assert (example["preprocess"](picture, **rule) == Preprocess(32).process_frame(picture)).all()


def test_an_existing_file_is_replaced_only_on_request(exported, tmp_path):
    checkpoint = save(recognizer("none"), tmp_path / "model.ckpt")
    (out := tmp_path / "model.onnx").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        export.export_onnx(checkpoint, out)
    with pytest.raises(InputError, match="no name for an ONNX file"):
        export.export_onnx(checkpoint, checkpoint, overwrite=True)
    assert out.read_text() == "mine"
    main(["export", str(checkpoint), "--out", str(out), "--overwrite"])
    assert onnx.load(out).producer_name == "surgphase"


def test_a_wrong_conversion_is_not_written(exported, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_convert", lambda *_: onnx.load(exported[1]))
    other = recognizer(time_inputs="temporal", phase_order=True, seed=1)
    with pytest.raises(InputError, match="differs from PyTorch"):
        export.export_onnx(save(other, tmp_path / "model.ckpt"), tmp_path / "model.onnx")
    assert not (tmp_path / "model.onnx").exists()


def test_what_cannot_be_exported_is_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match=r"bilstm.*cannot be exported"):
        export.export_onnx(save(recognizer("bilstm"), tmp_path / "model.ckpt"), tmp_path / "model.onnx")
    checkpoint = save(recognizer("none"), tmp_path / "model.ckpt")
    monkeypatch.setattr(torch.nn.Flatten, "forward", lambda _, x: x.flatten(1) if x.sum() > -1 else x)
    with pytest.raises(InputError, match="PyTorch cannot export it"):
        export.export_onnx(checkpoint, tmp_path / "model.onnx")


@pytest.mark.parametrize(("version", "names_python"), [((3, 14, 0), False), ((3, 15, 0), True)])
def test_export_names_missing_extra_and_its_python_version(tmp_path, monkeypatch, version, names_python):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(export, "sys", SimpleNamespace(version_info=version))
    with pytest.raises(InputError, match=r"needs onnxruntime.*pip install '\.\[onnx\]'") as error:
        export.export_onnx(tmp_path / "model.ckpt", tmp_path / "model.onnx")
    assert ("needs Python 3.14" in str(error.value)) == names_python
