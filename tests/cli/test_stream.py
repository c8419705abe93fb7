import json
import os
import runpy
import signal
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from surgphase import InputError
from surgphase.cli import main
from surgphase.inference.live import follow
from surgphase.models.encoder import LiveFrameEncoder
from surgphase.video.live import FeedOptions
from tests.support.live import piped, recognizer, save
from tests.support.videos import ODD_VIDEOS, encode, packet_places

VIDEO = ODD_VIDEOS / "h264_b.ts"
CONTENT = VIDEO.read_bytes()


@pytest.fixture(scope="module")
def model():
    return recognizer(time_inputs="temporal", phase_order=True)


@pytest.fixture
def stream(model, tmp_path, capsys, monkeypatch):
    """Runs the command on a path, or on bytes at its standard input. Gives the lines and the exit status."""
    checkpoint = str(save(model, tmp_path / "model.ckpt"))

    def run(source, *flags, stay_open=False):
        with (
            piped(source if isinstance(source, bytes) else b"", stay_open) as pipe,
            Path(pipe).open() as stdin,
        ):
            monkeypatch.setattr(sys, "stdin", stdin)
            source, status = "-" if isinstance(source, bytes) else source, 0
            try:
                main(["stream", checkpoint, str(source), "--precision=fp32", *map(str, flags)])
            except SystemExit as end:
                status = end.code
        out, run.errors = capsys.readouterr()
        return [json.loads(line) for line in out.splitlines()], status

    return run


def results(lines):
    return [line for line in lines if line["event"] in ("sample", "phase_change")]


@pytest.mark.parametrize("source", [VIDEO, CONTENT], ids=["file", "pipe"])
def test_the_lines_are_what_annotate_gives(stream, model, source):
    (lines, status), whole = stream(source), model.annotate(VIDEO)
    samples = [line for line in lines if line["event"] == "sample"]
    assert status == 0 and lines[-1] == {"event": "end", "time": 12}
    assert lines[1] == {"event": "phase_change", "time": 0, "phase": lines[0]["phase"], "previous": None}
    assert [line["time"] for line in samples] == list(range(12))
    probabilities = [[line["probabilities"][phase] for phase in "abc"] for line in samples]
    np.testing.assert_allclose(probabilities, whole.probabilities, atol=1e-4)
    np.testing.assert_allclose([line["minutes_left"] for line in samples], whole.minutes_left, atol=1e-4)


@pytest.mark.parametrize("second", ["continues", "restarts", "replays"])
def test_a_pipe_cut_and_restarted_ends_as_an_unbroken_one(stream, tmp_path, second):
    lossless = {"options": {"qp": "0", "g": "20"}}
    whole = encode(tmp_path / "whole.ts", range(300), **lossless).read_bytes()
    cut = packet_places(tmp_path / "whole.ts")[140][0]
    from_zero = encode(tmp_path / "rest.ts", range(140, 300), offset=-140, **lossless).read_bytes()
    rest = {"continues": whole[cut:], "restarts": from_zero, "replays": whole}[second]
    before, after = (stream(part, "--state", tmp_path / "state")[0] for part in (whole[:cut], rest))
    assert after[0] == {"event": "resumed", "time": 6, "phase": results(before)[-1]["steady_phase"]}
    assert results(before + after) == results(stream(whole)[0])


def test_a_stalled_feed_is_reported_and_its_state_saved(stream, tmp_path):
    flags = ["--state", tmp_path / "state", "--feed.timeout=0.3"]
    before, status = stream(CONTENT[: len(CONTENT) * 3 // 4], *flags, stay_open=True)
    assert status == 1 and before[-1]["event"] == "lost" and 0 < before[-1]["time"] < 12
    assert stream.errors.startswith("error: standard input: no picture for 0.3 s")
    assert results(before + stream(CONTENT, *flags)[0]) == results(stream(CONTENT)[0])


def test_sigterm_saves_the_state_and_stops(stream, tmp_path):
    def terminate_once_running():
        while not (tmp_path / "state").exists():
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=terminate_once_running, daemon=True).start()
    before, status = stream(CONTENT, "--state", tmp_path / "state", stay_open=True)
    assert status == 143 and before[-1]["event"] == "stopped"
    assert results(before + stream(CONTENT, "--state", tmp_path / "state")[0]) == results(stream(CONTENT)[0])


def test_an_old_or_foreign_state_file_is_refused_and_kept(stream, tmp_path):
    stream(VIDEO, "--state", tmp_path / "state")
    assert stream(VIDEO, "--state", tmp_path / "state", "--max_pause=0") == ([], 1)
    assert "may be of an earlier operation" in stream.errors
    (tmp_path / "notes.txt").write_text("mine")
    assert stream(VIDEO, "--state", tmp_path / "notes.txt") == ([], 1)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert stream(VIDEO, "--state", ".") == ([], 1)
    assert "is a folder" in stream.errors


def test_two_streams_cannot_share_a_state_file(model, tmp_path):
    first = follow(model, VIDEO, state=tmp_path / "state")
    next(first)
    with pytest.raises(InputError, match="in use"):
        next(follow(model, VIDEO, state=tmp_path / "state"))
    first.close()
    assert next(follow(model, VIDEO, state=tmp_path / "state"))["event"] == "resumed"


def test_a_slow_model_skips_on_a_feed_and_says_so_but_never_on_a_file(tmp_path, monkeypatch):
    model, encode_picture = recognizer(fps=100), LiveFrameEncoder.encode_frame
    video = encode(tmp_path / "fast.ts", range(30), rate=100)
    monkeypatch.setattr(
        LiveFrameEncoder, "encode_frame", lambda *args: time.sleep(0.03) or encode_picture(*args)
    )
    with piped(video.read_bytes()) as pipe:
        lines = list(follow(model, pipe, feed=FeedOptions(max_lag=0.1)))
    assert sum(line["samples"] for line in lines if line["event"] == "skipped") >= 15
    assert [line["time"] for line in lines if line["event"] == "sample"] == [k / 100 for k in range(30)]
    short = encode(tmp_path / "short.ts", range(8), rate=100)
    assert "skipped" not in [line["event"] for line in follow(model, short, feed=FeedOptions(max_lag=0.01))]


def test_the_example_announces_the_same_changes(stream, tmp_path, monkeypatch, capsys):
    changes = [line for line in stream(VIDEO)[0] if line["event"] == "phase_change"]
    monkeypatch.setattr(sys, "argv", ["live.py", str(tmp_path / "model.ckpt"), str(VIDEO)])
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "live.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [f"{c['time']:.0f} s: {c['phase']}" for c in changes]
