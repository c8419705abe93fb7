import numpy as np
import pytest
from hypothesis import given

from surgphase.metrics import PhaseFilter, filter_phases
from tests.support.scores import sample_pairs


@pytest.mark.parametrize("fps", [0.2, 1, 3, 25])
def test_a_change_is_stamped_five_seconds_late_at_any_rate(fps):
    times = np.arange(round(30 * fps)) / fps
    filtered = filter_phases((times >= 10).astype(int), times)
    assert times[filtered.argmax()] == pytest.approx(15)


def test_any_other_prediction_restarts_the_wait():
    steady = PhaseFilter()
    assert "".join(steady.step(phase, time) for time, phase in enumerate("abbbbcbbbbbb")) == "a" * 11 + "b"


def test_uneven_times_count_in_seconds():
    steady = PhaseFilter()
    steps = [("a", 0), ("b", 1), ("b", 1.1), ("b", 5.9), ("b", 6)]
    assert [steady.step(*step) for step in steps] == ["a", "a", "a", "a", "b"]


@given(sample_pairs())
def test_the_output_is_the_last_phase_that_held_for_five_seconds(pair):
    predicted, expected = pair[1], []
    for now in range(len(predicted)):
        held = now == 0 or (now >= 5 and len(set(predicted[now - 5 : now + 1])) == 1)
        expected.append(predicted[now] if held else expected[-1])
    assert filter_phases(predicted, np.arange(len(predicted))).tolist() == expected
