"""Write a tiny file of each stored format into files/, with what reading them must give.

    python -m tests.stored.make

The files stand for those that users keep, so do not remake them to quiet a test. A format that changes
gets a higher version, and code that still reads or clearly refuses the old one.
"""

import json
import os
import shutil
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path
from unittest import mock

import yaml

from surgphase import Recognizer, open_video
from surgphase.cli import main
from surgphase.video import FrameCache, Preprocess, fill_cache, stored_index
from tests.support.stored import FILES, FIT, STUDY
from tests.support.surgeries import write_operation
from tests.support.videos import encode, x264

OPERATIONS = {"case0": "aabbbc", "case1": "abbccc", "case2": "aaabcc", "case3": "aabbcc"}


def run(command):
    main(command.split())


def write_inputs():
    for name, phases in OPERATIONS.items():
        write_operation(Path("videos"), name, phases)
    for name, config in {"fit": FIT, "study": STUDY}.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump(config, sort_keys=False))


def write_run():
    """Two epochs. Returns what they and an unbroken run of three say about the test video."""
    run("fit --config=fit.yaml --trainer.max_epochs=2")
    run("fit --config=fit.yaml --trainer.max_epochs=3")
    Path("runs/version_0").rename("run")
    expected = {"model": outputs("run/model.ckpt"), "third_epoch": outputs("runs/version_1/last.ckpt")}
    shutil.rmtree("runs")
    return expected


def outputs(checkpoint):
    annotation = Recognizer.load(checkpoint, "cpu", "fp32").annotate("videos/case3.mp4")
    return {name: getattr(annotation, name).tolist() for name in ("probabilities", "minutes_left")}


def write_products():
    run("annotate run videos/case2.mp4 videos/case3.mp4 --out=drafts --precision=fp32")
    run("extract run videos --out=features --precision=fp32")
    run("export run --out=model.onnx")
    for kind in ("json", "csv"):
        with Path(f"scores.{kind}").open("w") as file, redirect_stdout(file):
            run(f"evaluate --labels=videos --predictions=drafts --videos=case2..case3 --{kind}")
    stream = Recognizer.load("run", "cpu", "fp32").stream()
    for frame in open_video("videos/case3.mp4").read(range(3)):
        stream.step(frame)
    stream.save("stream.state")


def write_study():
    run("study --config=study.yaml --root=videos --out=study")
    for file in [*Path("study").rglob("report.html"), *Path("study").rglob(".lock")]:
        file.unlink()  # Nothing reads them, and reports are large.
    for file in Path("study").rglob("config.yaml"):
        file.write_text(file.read_text().replace(f"{Path.cwd()}{os.sep}", ""))


def write_cache():
    video = encode(Path("numbered.mp4"), range(10), rate=5, options=x264())
    with (
        mock.patch.dict(os.environ, SURGPHASE_CACHE="cache"),
        mock.patch.object(stored_index, "worth_storing", return_value=True),
    ):
        fill_cache([video], 2.5, Preprocess(40), FrameCache(), progress=False)


def make():
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["SURGPHASE_CACHE"] = str(Path(scratch, "cache"))
        (folder := Path(scratch, "files")).mkdir()
        with chdir(folder):
            write_inputs()
            Path("expected.json").write_text(json.dumps(write_run()) + "\n")
            write_products()
            write_study()
            write_cache()
        shutil.rmtree(FILES, ignore_errors=True)
        shutil.copytree(folder, FILES)


if __name__ == "__main__":
    make()
