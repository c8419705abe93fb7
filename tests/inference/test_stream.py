import copy
from fractions import Fraction
from itertools import accumulate

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from surgphase import InputError
from surgphase.inference.reading import PhaseChange
from surgphase.video import open_video, write_video
from tests.support.live import colour_recognizer, pictures, recognizer
from tests.support.surgeries import COLOURS

FRAMES = pictures(24)
PLAIN = {phase: np.full((8, 8, 3), colour, np.uint8) for phase, colour in COLOURS.items()}


def table(readings):
    return np.array([[reading.time, *reading.probabilities, reading.minutes_left] for reading in readings])


@pytest.fixture(scope="module")
def model():
    return recognizer(time_inputs="temporal", phase_order=True)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    write_video(path := tmp_path_factory.mktemp("live") / "case.mp4", pictures(100), fps=5)
    return path


@pytest.mark.parametrize("time_inputs", ["none", "temporal", "heads"])
@pytest.mark.parametrize("temporal", ["none", "lstm", "gru", "tcn"])
def test_live_gives_what_the_whole_file_gives(video, temporal, time_inputs):
    model = recognizer(temporal, fps=2, time_inputs=time_inputs, phase_order=time_inputs == "heads")
    whole, timed, counted = model.annotate(video), model.stream(), model.stream()
    expected = np.column_stack([whole.times, whole.probabilities, whole.minutes_left])
    assert whole.probabilities.std(axis=0).max() > 0.002
    samples = open_video(video, 2).read(range(40))
    np.testing.assert_allclose(table(map(counted.step, samples)), expected, atol=1e-5)
    frames = enumerate(open_video(video, 5).read(range(100)))
    readings = [reading for number, frame in frames for reading in timed.push(frame, 1000 + number / 5)]
    np.testing.assert_allclose(table(readings), expected, atol=1e-5)


@settings(max_examples=25)
@given(st.lists(st.integers(1, 40), min_size=1, max_size=12), st.sampled_from(["0.25", "1", "3"]))
def test_sample_k_is_the_picture_on_screen_at_any_frame_rate(tenths, fps):
    times, live = [0, *accumulate(tenths)], colour_recognizer(float(fps)).stream()
    shown = [("abc"[number % 3], time) for number, time in enumerate(times)]
    phases = [reading.phase for phase, time in shown for reading in live.push(PLAIN[phase], time / 10)]
    moments = [10 * k / Fraction(fps) for k in range(int(times[-1] * Fraction(fps) / 10) + 1)]
    assert phases == [[phase for phase, time in shown if time <= moment][-1] for moment in moments]


def test_a_change_is_told_once_after_five_steady_seconds():
    live = colour_recognizer().stream()
    readings = [live.step(PLAIN[phase]) for phase in "aabbbbbaccccccc"]
    assert "".join(reading.phase for reading in readings) == "aabbbbbaccccccc"
    assert "".join(reading.steady_phase for reading in readings) == "aaaaaaaaaaaaacc"
    events = [event for reading in readings for event in reading.events]
    assert events == [PhaseChange(0, "a", None), PhaseChange(13, "c", "a")]


def test_step_tells_the_changes_within_a_gap_and_repeats_no_event():
    live = colour_recognizer().stream()
    live.step(PLAIN["a"], 0)
    between = live.step(PLAIN["b"], 0.5)
    assert (between.time, between.phase, between.events) == (0, "a", ())
    after = live.step(PLAIN["c"], 600)
    assert (after.time, after.phase, after.events) == (600, "c", (PhaseChange(6, "b", "a"),))


def test_restarted_timestamps_run_on_and_a_late_frame_is_dropped():
    live = colour_recognizer().stream()
    frames = [("a", 50), ("a", 51), ("c", 50.8), ("a", 52), ("b", 0), ("b", 1)]
    readings = [reading for phase, time in frames for reading in live.push(PLAIN[phase], time)]
    assert [(reading.time, reading.phase) for reading in readings] == list(enumerate("aaabb"))


def test_the_caller_may_reuse_its_buffer_and_give_tensors():
    live, buffer = colour_recognizer().stream(), torch.tensor(PLAIN["a"])
    live.step(buffer, 0)
    live.step(buffer, 0.9)
    buffer[:] = torch.tensor(PLAIN["b"])
    assert live.step(buffer, 1.1).phase == "a"


def test_streams_are_independent(model):
    alone = table(map(model.stream().step, FRAMES))
    first, second = model.stream(), model.stream()
    mixed = [(first.step(frame), second.step(255 - frame))[0] for frame in FRAMES]
    assert (table(mixed) == alone).all()


@pytest.mark.parametrize("interval", [None, 0.4, 2.5])
@pytest.mark.parametrize("temporal", ["lstm", "tcn"])
def test_a_stream_restored_after_every_frame_ends_as_an_unbroken_one(tmp_path, temporal, interval):
    model = recognizer(temporal, time_inputs="temporal", phase_order=True)
    unbroken, state = model.stream(), tmp_path / "state"
    model.stream().save(state)
    for number, frame in enumerate(FRAMES[:12]):
        time, restored = interval and 7 + number * interval, model.stream(state)
        ours, theirs = restored.step(frame, time), unbroken.step(frame, time)
        restored.save(state)
        assert (table([ours]) == table([theirs])).all() and ours.events == theirs.events


def test_a_pending_change_survives_a_restart(tmp_path):
    model = colour_recognizer()
    live = model.stream()
    for phase in "abbbb":
        live.step(PLAIN[phase])
    live.save(tmp_path / "state")
    live = model.stream(tmp_path / "state")
    assert [live.step(PLAIN["b"]).events for _ in range(2)] == [(), (PhaseChange(6, "b", "a"),)]


def test_only_a_sound_state_of_the_same_model_is_restored(model, tmp_path):
    model.stream().save(state := tmp_path / "state")
    assert state.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="another model"):
        recognizer(time_inputs="temporal", phase_order=True, seed=1).stream(state)
    torch.save(torch.load(state) | {"surgphase_stream": 2}, tmp_path / "newer")
    torch.save({"surgphase_stream": 1, "code": Fraction(1)}, tmp_path / "objects")
    (tmp_path / "cut").write_bytes(state.read_bytes()[:200])
    for name, cause in {"newer": "newer", "objects": "damaged", "cut": "damaged", "none": "no such"}.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            model.stream(tmp_path / name)


def test_bad_input_is_refused_and_changes_nothing(model):
    live = model.stream()
    live.step(FRAMES[0], 0)
    for frame in (FRAMES[0] / 255, FRAMES[0].transpose(2, 0, 1), FRAMES[0, :0], FRAMES, None):
        with pytest.raises(InputError, match="uint8 RGB"):
            live.step(frame, 1)
    for time in (float("nan"), 4e7):
        with pytest.raises(InputError, match="Give seconds"):
            live.step(FRAMES[1], time)
    assert (table([live.step(FRAMES[1], 1)]) == table(map(model.stream().step, FRAMES[:2]))[1]).all()


def test_a_remaining_time_model_gives_minutes_alone():
    reading = recognizer(heads={"rsd": 1}).stream().step(FRAMES[0])
    assert (reading.phase, reading.probabilities, reading.events) == (None, None, ())
    assert reading.minutes_left > 0


def test_a_model_that_looks_ahead_is_refused():
    with pytest.raises(InputError, match=r"bilstm.*whole video.*annotate"):
        recognizer("bilstm").stream()


def test_half_precision_matches_annotate_and_leaves_the_weights_alone(video):
    model = recognizer(precision="bf16")
    live = table(map(model.stream().step, open_video(video).read(range(20))))
    assert {weights.dtype for weights in model.network.parameters()} == {torch.float32}
    np.testing.assert_allclose(live[:, 1:4], model.annotate(video).probabilities, atol=5e-3)


def test_stream_can_be_copied_after_its_first_step():
    first_frame, second_frame = pictures(2)
    original = recognizer().stream()
    original.step(first_frame)
    duplicate = copy.deepcopy(original)
    assert (duplicate.step(second_frame).probabilities == original.step(second_frame).probabilities).all()
