import pytest
import torch

from surgphase.training import PhaseScores, RemainingTimeErrors


def test_phase_scores_average_over_videos_not_samples():
    scores = PhaseScores(["a", "b"], fps=1)
    scores.update(torch.tensor([[2.0, 1.0], [2.0, 1.0]]), torch.tensor([0, 1]))
    scores.update(torch.ones(9, dtype=torch.long), torch.tensor([1] * 8 + [-1]))
    assert scores.compute()["accuracy"] == 75
    assert scores.evaluation().confusion.tolist() == [[1, 0], [1, 8]]


def test_remaining_time_comes_with_the_clocks_error():
    errors = RemainingTimeErrors(durations=[120], fps=1 / 60, unit=5)
    errors.update(torch.tensor([4, 3, 3, -2]) / 5, torch.tensor([4, 3, 2, 1]) / 5)
    result = errors.compute()
    assert result["mae"].item() == pytest.approx((0 + 0 + 1 + 1) / 4)
    assert result["clock_mae"].item() == pytest.approx((2 + 2 + 2 + 1) / 4)
