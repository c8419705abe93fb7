"""Figures of a study. A group with a failed cell leaves a gap, and is never drawn from the rest."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from surgphase.errors import InputError
from surgphase.metrics.cells import CellResult, Group, group_cells
from surgphase.metrics.tables import SCORE_NAMES, rates
from surgphase.reports.colours import PALETTE
from surgphase.reports.plotting import add_legend, literal_text, new_figure, shorten

_LINE_COLOURS = [colour for colour in PALETTE if colour != "#f0e442"]  # a yellow line is lost on white
_MARKERS = "os^DvPX*"
_PAIR = ("accuracy", "f1")


def learning_curve(cells: Sequence[CellResult], score: str = "accuracy") -> Figure:
    """Draw a score against the number of labelled videos, one line an arm.

    Bars show the deviation between runs (repeats and seeds), where there are several.
    """
    arms = group_cells(cells)
    groups = [group for own in arms.values() for group in own]
    known = dict.fromkeys(key for group in groups for key in group.scores)
    if score not in known:
        raise InputError(f'no cell has a score named "{score}". Scores: {", ".join(known)}.')
    figure, axes = _plot(groups, "Labelled videos", _axis_name(score))
    lines = [
        _line(axes, [group.labelled_videos for group in own], own, score, index)
        for index, own in enumerate(arms.values())
    ]
    add_legend(figure, lines, list(arms))
    return literal_text(figure)


def saving_figure(pairs: Sequence[tuple[Group, Group]], ylabel: str) -> Figure:
    """Draw, for each (fewer labels, baseline) pair, the difference in accuracy and in F1."""
    fewer, baseline = pairs[0]
    xlabel = f"Labelled videos: {shorten(fewer.arm)} / {shorten(baseline.arm)}"
    figure, axes = _plot([fewer, baseline], xlabel, ylabel)
    places, bars = np.arange(len(pairs)), []
    for index, score in enumerate(_PAIR):
        gains = [ours.scores[score] - theirs.scores[score] for ours, theirs in pairs]
        bars.append(axes.bar(places + 0.36 * (index - 0.5), gains, 0.34, color=_LINE_COLOURS[index]))
        axes.bar_label(bars[-1], fmt="%+.1f", fontsize=8, padding=2)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.use_sticky_edges = False
    axes.margins(y=0.15)
    axes.set_xticks(places, [f"{a.labelled_videos:.4g} / {b.labelled_videos:.4g}" for a, b in pairs])
    add_legend(figure, [bar[0] for bar in bars], [SCORE_NAMES[score] for score in _PAIR])
    return literal_text(figure)


def pretraining_figure(groups: Sequence[Group]) -> Figure:
    """Draw accuracy and F1 against the number of pre-training videos, one point a group."""
    groups = sorted(groups, key=lambda group: group.pretraining_videos)
    figure, axes = _plot(groups, "Pre-training videos", "Score (%)")
    amounts = [group.pretraining_videos for group in groups]
    lines = [_line(axes, amounts, groups, score, index) for index, score in enumerate(_PAIR)]
    add_legend(figure, lines, [SCORE_NAMES[score] for score in _PAIR])
    return literal_text(figure)


def _plot(groups: Sequence[Group], xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure = new_figure(5.2, 3.4, f"Strict scores{rates(group.fps for group in groups)}")
    axes = figure.add_subplot(xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axes.grid(axis="y", color="#e1e6eb")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _line(axes: Axes, places: Sequence[float], groups: Sequence[Group], score: str, index: int) -> Line2D:
    means = [group.scores.get(score, np.nan) for group in groups]
    spread = [group.run_deviations.get(score, np.nan) for group in groups]
    colour, marker = _LINE_COLOURS[index % len(_LINE_COLOURS)], _MARKERS[index % len(_MARKERS)]
    if not np.isnan(spread).all():
        axes.errorbar(places, means, spread, fmt="none", color=colour, linewidth=0.8, capsize=2)
    return axes.plot(places, means, color=colour, marker=marker, markersize=5)[0]


def _axis_name(score: str) -> str:
    name = SCORE_NAMES.get(score, score)
    in_percent = score in SCORE_NAMES and not score.startswith(("temporal_distance", "missed"))
    return f"{name} (%)" if in_percent else name
