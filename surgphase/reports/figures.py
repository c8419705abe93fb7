"""Figures of one evaluation, for papers and slides. Save one with `figure.savefig("name.pdf")`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path

from surgphase.errors import InputError
from surgphase.labels import UNLABELLED
from surgphase.metrics import Evaluation
from surgphase.metrics.segments import find_runs
from surgphase.metrics.tables import counted, phase_codes, phase_labels, share
from surgphase.reports.colours import STRIPE_HEIGHT, phase_style
from surgphase.reports.plotting import add_legend, literal_text, new_figure, shorten

_BAR_HEIGHT = 0.33  # of the distance between two videos


def timeline_figure(evaluation: Evaluation, videos: Sequence[str] | None = None) -> Figure:
    """Draw labels above predictions for the named videos, or for all of them, worst first."""
    names = list(videos or evaluation.worst_first())
    if unknown := [name for name in names if name not in evaluation.videos]:
        raise InputError(f'no video is named "{unknown[0]}". Videos: {", ".join(evaluation.videos)}.')
    title = f"Labels above, predictions below, with strict accuracy at {evaluation.fps:g} fps"
    figure = new_figure(9, 1 + 0.5 * len(names), title)
    axes = figure.add_subplot()
    ticks = []
    for row, name in enumerate(names):
        video = evaluation.videos[name]
        _draw_track(axes, video.truth, evaluation.fps, top=row - _BAR_HEIGHT - 0.02)
        _draw_track(axes, video.predicted, evaluation.fps, top=row + 0.02)
        ticks.append(f"{shorten(name)}\n{video.headline['accuracy']:.1f}%")
    axes.set_yticks(range(len(names)), ticks, fontsize=9)
    axes.set(xlabel="Minutes", xlim=(0, None), ylim=(len(names) - 0.5, -0.5))
    axes.tick_params(left=False)
    axes.spines[["left", "top", "right"]].set_visible(False)
    add_legend(figure, [_swatch(index) for index in range(len(evaluation.phases))], evaluation.phases)
    return literal_text(figure)


def confusion_figure(evaluation: Evaluation) -> Figure:
    """Draw the share of each true phase's samples that went to each predicted phase."""
    shares, count = evaluation.confusion_shares, len(evaluation.phases)
    labels = [shorten(label) for label in phase_labels(evaluation.phases)]
    side = max(3, 0.36 * count)
    videos = counted(len(evaluation.videos), "video")
    figure = new_figure(
        side + 0.8 + 0.07 * max(map(len, labels)),
        side + 1,
        f"Percent of each true phase; strict, {videos} at {evaluation.fps:g} fps",
    )
    axes = figure.add_subplot()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for row, column in np.argwhere(shares > 0).tolist():
        colour = "white" if shares[row, column] > 60 else "black"
        axes.text(column, row, share(shares[row, column]), ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(count), phase_codes(evaluation.phases), fontsize=8)
    axes.set_yticks(range(count), labels, fontsize=8)
    axes.set(xlabel="Predicted", ylabel="True")
    return literal_text(figure)


def _draw_track(axes: Axes, samples: np.ndarray, fps: float, top: float) -> None:
    runs = find_runs(samples)
    minutes = np.column_stack([runs.starts, runs.ends - runs.starts]) / fps / 60
    for phase in np.setdiff1d(runs.phases, [UNLABELLED]):
        spans, (colour, stripe) = minutes[runs.phases == phase].tolist(), phase_style(phase)
        axes.broken_barh(spans, (top, _BAR_HEIGHT), facecolor=colour, linewidth=0)
        if stripe:
            band = (top + (stripe.level - STRIPE_HEIGHT / 2) * _BAR_HEIGHT, STRIPE_HEIGHT * _BAR_HEIGHT)
            axes.broken_barh(spans, band, facecolor=stripe.colour, linewidth=0)


def _swatch(index: int) -> tuple[Artist, ...]:
    colour, stripe = phase_style(index)
    if not stripe:
        return (Patch(facecolor=colour),)
    # A legend centres its lines, so the stripe is a marker, which can sit at any level.
    level = 0.5 - stripe.level
    marker = Path([(-1.4, level), (1.4, level)])
    return Patch(facecolor=colour), Line2D(
        [], [], color=stripe.colour, linestyle="", marker=marker, markersize=18, markeredgewidth=1.3
    )
