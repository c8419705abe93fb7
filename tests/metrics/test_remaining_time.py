import numpy as np
import pytest
from pytest import approx

from surgphase.errors import InputError
from surgphase.metrics import remaining_time_errors


def minutes_left(minutes, fps=1):
    return minutes - np.arange(round(minutes * 60 * fps)) / fps / 60


def test_errors_are_per_video_and_by_duration_quartile():
    videos = {f"v{n}": (minutes_left(n), minutes_left(n) - n) for n in (8, 1, 7, 2, 6, 3, 5, 4)}
    quartiles = {
        f"mae_quartile_{q}": error for q, error in zip((1, 2, 3, 4), (1.5, 3.5, 5.5, 7.5), strict=True)
    }
    assert remaining_time_errors(videos, 1) == approx({"mae": 4.5, "mae_last_5_minutes": 4.5, **quartiles})


@pytest.mark.parametrize("fps", [0.25, 1, 2])
def test_the_last_five_minutes_are_minutes_at_any_rate(fps):
    true = minutes_left(20, fps)
    predicted = true + np.select([true <= 2, true <= 5], [0, 5], 9)
    assert remaining_time_errors({"v": (true, predicted)}, fps)["mae_last_5_minutes"] == approx(3)


def test_a_prediction_of_nan_is_not_averaged_away():
    assert np.isnan(remaining_time_errors({"a": ([1], [1]), "b": ([1], [np.nan])}, 1)["mae"])


def test_shapes_that_would_broadcast_are_refused():
    with pytest.raises(InputError, match=r"case: .*shape"):
        remaining_time_errors({"case": (np.ones(3), np.ones((3, 1)))}, 1)
