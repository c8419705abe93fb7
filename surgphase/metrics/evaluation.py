"""The scores of a test set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from surgphase.errors import InputError
from surgphase.labels import UNLABELLED
from surgphase.metrics.frames import phase_scores, present_phase_scores
from surgphase.metrics.relaxed import cholec80_numbers, relaxed_scores
from surgphase.metrics.scored_video import ScoredVideo
from surgphase.metrics.segments import OVERLAPS, overlap_f1
from surgphase.metrics.statistics import bootstrap_interval, mean, plain
from surgphase.metrics.summaries import columns, means_and_deviations, phase_summary
from surgphase.video.limits import check_rate

FORMAT_VERSION = 1


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Predictions scored against labels. Scores are strict, per video first, unless named otherwise.

    Attributes:
        videos: Each video's samples and scores, by name.
        phases: The names that the samples index.
        fps: Samples a second.
        relaxed: The `relaxed` and `relaxed_legacy` scores, if they were asked for.
        notes: What a reader must know about the input, such as videos left out on request.
    """

    videos: dict[str, ScoredVideo] = field(repr=False)
    phases: tuple[str, ...]
    fps: float
    relaxed: dict[str, dict[str, float]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def headline(self) -> dict[str, float]:
        """The frame and segment scores in percent, as means over videos."""
        scores = columns([video.headline for video in self.videos.values()])
        return {key: mean(values) for key, values in scores.items()}

    def per_video(self) -> dict[str, np.ndarray]:
        """Every score, boundary measures included, as one value a video. NaN is undefined."""
        return columns([video.scores for video in self.videos.values()])

    def worst_first(self) -> list[str]:
        """The videos' names by rising accuracy."""
        return sorted(self.videos, key=lambda name: self.videos[name].headline["accuracy"])

    def with_phases(self, phases: Sequence[str]) -> "Evaluation":
        """The same videos indexed by `phases`, which must hold all of this evaluation's."""
        if tuple(phases) == self.phases:
            return self
        index = np.array([*map(phases.index, self.phases), UNLABELLED])  # -1 picks the last, and so stays -1
        videos = {
            name: ScoredVideo(name, index[video.truth], index[video.predicted], len(phases), self.fps)
            for name, video in self.videos.items()
        }
        return replace(self, videos=videos, phases=tuple(phases))

    @property
    def confusion(self) -> np.ndarray:
        """Samples of all videos by true phase (rows) and predicted phase (columns)."""
        return np.sum([video.confusion for video in self.videos.values()], axis=0)

    @property
    def confusion_shares(self) -> np.ndarray:
        """`confusion` in percent of each row; zero for a phase that is never true."""
        counts = self.confusion
        return 100 * counts / counts.sum(axis=1, keepdims=True).clip(min=1)

    def intervals(self, seed: int = 0) -> dict[str, tuple[float, float]]:
        """The 95% bootstrap interval of each mean, from resampling videos."""
        return {key: bootstrap_interval(values, seed) for key, values in self.per_video().items()}

    def to_dict(self) -> dict[str, Any]:
        """Every result as plain data for strict JSON; what is undefined is None."""
        videos = self.videos.values()
        return plain(
            {
                "format_version": FORMAT_VERSION,
                "variant": "strict",
                "fps": self.fps,
                "videos": len(videos),
                "phases": self.phases,
                "notes": self.notes,
                **means_and_deviations(self.per_video()),
                **{
                    f"pooled_f1@{k}": overlap_f1(*(video.overlap_counts[k] for video in videos))
                    for k in OVERLAPS
                },
                "absent_phases_dropped": means_and_deviations(
                    columns([present_phase_scores(video.confusion) for video in videos])
                ),
                **phase_summary(columns([phase_scores(video.confusion) for video in videos])),
                **self.relaxed,
                "intervals": self.intervals(),
                "confusion": self.confusion,
                "per_video": {
                    name: video.scores | {"durations": video.durations} for name, video in self.videos.items()
                },
            }
        )


def score_videos(
    videos: Mapping[str, tuple[ArrayLike, ArrayLike]],
    phases: Sequence[str],
    fps: float,
    *,
    relaxed: bool = False,
) -> Evaluation:
    """Score predicted phases against true ones.

    Args:
        videos: Each video's true and predicted samples, as integers that index `phases`.
            A true value of -1 is unlabelled and is not scored.
        phases: The phases' names.
        fps: Samples a second.
        relaxed: Also compute Cholec80's relaxed scores.

    >>> evaluation = score_videos({"case": ([0, 0, 1, 1, -1], [0, 1, 1, 1, 0])}, ["cut", "sew"], fps=1)
    >>> evaluation.headline()["accuracy"]
    75.0
    """
    check_rate("fps", fps)
    if not videos:
        raise InputError("there are no videos to score.")
    scored = {name: ScoredVideo(name, *samples, len(phases), fps) for name, samples in videos.items()}
    return Evaluation(scored, tuple(phases), float(fps), _relaxed(scored, phases) if relaxed else {})


def _relaxed(videos: dict[str, ScoredVideo], phases: Sequence[str]) -> dict[str, dict[str, float]]:
    numbers = cholec80_numbers(phases)
    samples = (video.labelled() for video in videos.values())
    numbered = [(numbers[truth], numbers[predicted], times) for truth, predicted, times in samples]
    return {"relaxed": relaxed_scores(numbered), "relaxed_legacy": relaxed_scores(numbered, legacy=True)}
