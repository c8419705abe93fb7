"""True-over-predicted timelines as inline SVG, which needs no plotting library and stays small."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from markupsafe import Markup

from surgphase.labels import UNLABELLED
from surgphase.metrics import Evaluation, ScoredVideo
from surgphase.metrics.segments import find_runs
from surgphase.metrics.tables import clock, phase_labels
from surgphase.reports.colours import STRIPE_HEIGHT, phase_style
from surgphase.reports.page import render, section

_TICK_SECONDS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200)
_MOST_TICKS = 7


def timeline_section(evaluation: Evaluation) -> Markup:
    """Every video's timeline, worst first."""
    phases = evaluation.phases
    timelines = [_timeline(name, evaluation.videos[name], phases) for name in evaluation.worst_first()]
    caption = (
        "Labels above, predictions below, lowest accuracy first. Blank time is unlabelled and not scored."
    )
    return section(
        "Timelines", caption, legend(phases), render("timelines", timelines=timelines, stripe=STRIPE_HEIGHT)
    )


def legend(phases: Sequence[str]) -> Markup:
    """Each phase's colour, code and name."""
    entries = [(label, phase_style(index)) for index, label in enumerate(phase_labels(phases))]
    return render("legend", entries=entries, stripe=STRIPE_HEIGHT)


def _timeline(name: str, video: ScoredVideo, phases: Sequence[str]) -> dict[str, Any]:
    seconds = len(video.truth) / video.fps
    return {
        "name": name,
        "scores": video.headline,
        "duration": clock(seconds),
        "samples": len(video.truth),
        "tracks": [
            [(phases[index], phase_style(index), path) for index, path in _paths(samples).items()]
            for samples in (video.truth, video.predicted)
        ],
        "ticks": [(100 * second / seconds, clock(second)) for second in _ticks(seconds)],
    }


def _paths(samples: np.ndarray) -> dict[int, str]:
    """One SVG path a phase, with a stroke for each of its segments."""
    strokes: dict[int, list[str]] = {}
    for phase, start, end in zip(*(column.tolist() for column in find_runs(samples)), strict=True):
        if phase != UNLABELLED:
            strokes.setdefault(phase, []).append(f"M{start} 0H{end}")
    return {phase: "".join(parts) for phase, parts in strokes.items()}


def _ticks(seconds: float) -> np.ndarray:
    step = next((step for step in _TICK_SECONDS if seconds / step <= _MOST_TICKS), seconds / _MOST_TICKS)
    return np.arange(0, 0.88 * seconds, step)  # stop short of the end, where the duration is written
