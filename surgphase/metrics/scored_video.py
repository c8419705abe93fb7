"""One video's labels, predictions and scores."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from surgphase.errors import InputError
from surgphase.labels import UNLABELLED
from surgphase.metrics.boundaries import boundary_scores
from surgphase.metrics.frames import confusion_matrix, frame_scores
from surgphase.metrics.segments import OVERLAPS, edit_score, overlap_counts, overlap_f1


class ScoredVideo:
    """One video's samples. Each group of scores is computed when it is first asked for.

    Attributes:
        truth: The true phase of every sample, -1 where it is unlabelled.
        predicted: The predicted phase of every sample; may be -1 where the truth is.
        confusion: Labelled samples by true phase (rows) and predicted phase (columns).
    """

    def __init__(
        self, name: str, truth: ArrayLike, predicted: ArrayLike, phase_count: int, fps: float
    ) -> None:
        self.truth, self.predicted = _checked(name, truth, predicted, phase_count)
        self.fps = fps
        self.confusion = confusion_matrix(*self.labelled()[:2], phase_count)

    def labelled(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The truth, the prediction and the second of each labelled sample."""
        kept = np.flatnonzero(self.truth != UNLABELLED)
        return self.truth[kept], self.predicted[kept], kept / self.fps

    @cached_property
    def overlap_counts(self) -> dict[int, tuple[int, int]]:
        """Segment hits and segments at each IoU threshold."""
        truth, predicted, _ = self.labelled()
        return {overlap: overlap_counts(truth, predicted, overlap) for overlap in OVERLAPS}

    @cached_property
    def headline(self) -> dict[str, float]:
        """The frame and segment scores, in percent."""
        return {
            **frame_scores(self.confusion),
            "edit": edit_score(*self.labelled()[:2]),
            **{f"f1@{overlap}": overlap_f1(counts) for overlap, counts in self.overlap_counts.items()},
        }

    @cached_property
    def scores(self) -> dict[str, float]:
        """The headline scores and the boundary measures."""
        return self.headline | boundary_scores(*self.labelled())

    @property
    def durations(self) -> dict[str, np.ndarray]:
        """Each phase's true and predicted seconds, within labelled time."""
        return {
            "true": self.confusion.sum(axis=1) / self.fps,
            "predicted": self.confusion.sum(axis=0) / self.fps,
        }


def _checked(
    name: str, true_phases: ArrayLike, predicted_phases: ArrayLike, phase_count: int
) -> tuple[np.ndarray, np.ndarray]:
    truth, predicted = np.asarray(true_phases), np.asarray(predicted_phases)
    if truth.ndim != 1 or truth.shape != predicted.shape:
        raise InputError(
            f"{name}: the labels have shape {truth.shape} and the predictions {predicted.shape}. "
            "Give one phase index a sample on both sides."
        )
    if np.all(truth == UNLABELLED):
        raise InputError(f"{name}: no sample is labelled. Leave the video out, or raise the sampling rate.")
    for samples in (truth, predicted):
        if samples.dtype.kind not in "iu" or samples.min() < UNLABELLED or samples.max() >= phase_count:
            raise InputError(
                f"{name}: samples must be integers from 0 to {phase_count - 1} that index the phases, "
                "or -1 for no label."
            )
    if (holes := np.flatnonzero((predicted == UNLABELLED) & (truth != UNLABELLED))).size:
        raise InputError(f"{name}: sample {holes[0]} has a label and no prediction. Predict every sample.")
    return truth.astype(np.int64), predicted.astype(np.int64)
