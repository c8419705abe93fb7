"""The HTML report of a study, with the tables and figures of "Less is More" that its cells allow."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike

from markupsafe import Markup
from matplotlib.figure import Figure

from surgphase.errors import InputError
from surgphase.metrics import Evaluation
from surgphase.metrics.cells import CellResult, Group, budget_name, group_cells, summarise_arm
from surgphase.metrics.tables import SCORE_NAMES, Table, counted, rates
from surgphase.reports.curves import learning_curve, pretraining_figure, saving_figure
from surgphase.reports.page import render, section, table_section, write_page
from surgphase.reports.plotting import data_url
from surgphase.reports.report import confusion_section, skill_section, tiles
from surgphase.reports.study_tables import arm_table, budget_table, per_phase_table
from surgphase.reports.timelines import timeline_section

_SAVINGS = (0.2, 0.5)
_SAVING_TOLERANCE = 0.051  # whole videos seldom give the exact share
_HEADLINE = ("accuracy", "f1", "jaccard", "edit", "f1@10", "f1@25", "f1@50")
_FRAME_AND_SEGMENT = {key: SCORE_NAMES[key] for key in _HEADLINE}
_BOUNDARIES = {
    "temporal_distance_first": "To first start (s)",
    "temporal_distance_closest": "To closest start (s)",
    "noise": "Noise (%)",
    "missed_phases": "Missed phases",
}


def write_study_report(
    cells: Sequence[CellResult], path: str | PathLike[str], *, title: str, note: str | None = None
) -> None:
    """Write one HTML file that opens offline: failed cells first, then tables and curves.

    The first arm is the baseline. A study of one arm at one budget also shows its test videos.
    """
    if not cells:
        raise InputError("the study has no cells to report.")
    arms = group_cells(cells)
    groups = [group for own in arms.values() for group in own]
    sections = [*_failures(cells)]
    if any(group.evaluations for group in groups):
        sections += _phase_sections(cells, arms, groups)
    if extras := {key: key for group in groups for key in group.scores if key not in SCORE_NAMES}:
        having = [group for group in groups if group.failed or extras.keys() & group.scores.keys()]
        sections.append(table_section(budget_table("Other scores", having, extras)))
    for arm, own in arms.items():
        if confusion := own[-1].summary.get("skill_confusion"):
            sections.append(skill_section(confusion, f"Skill: {arm}"))
    if len(groups) == 1 and groups[0].evaluations:
        sections += _video_sections(groups[0])
    size = f"{counted(len(arms), 'arm')}, {counted(len({cell.fold for cell in cells}), 'fold')}"
    subtitle = f"Strict scores{rates(group.fps for group in groups)}: {size}, {counted(len(cells), 'cell')}"
    write_page(path, sections, title=title, subtitle=subtitle, notes=[note])


def fewer_label_pairs(
    arm: Sequence[Group], baseline: Sequence[Group], saving: float
) -> list[tuple[Group, Group]]:
    """Pair each of the baseline's groups with the arm's group that has about `saving` fewer labels."""
    pairs = []
    for theirs in baseline:
        wanted = (1 - saving) * theirs.labelled_videos
        misses = [abs(group.labelled_videos - wanted) for group in arm]
        ours = arm[misses.index(min(misses))]
        if (
            min(misses) < _SAVING_TOLERANCE * theirs.labelled_videos
            and ours.has_phase_scores
            and theirs.has_phase_scores
        ):
            pairs.append((ours, theirs))
    return pairs


def _failures(cells: Sequence[CellResult]) -> Iterator[Markup]:
    if failed := [(cell, budget_name(cell.budget)) for cell in cells if cell.failed]:
        title = f"{len(failed)} of {counted(len(cells), 'cell')} failed"
        caption = "An arm has no mean at a budget where one of its cells failed."
        yield section(title, caption, render("failures", failed=failed), alert=True)


def _phase_sections(
    cells: Sequence[CellResult], arms: Mapping[str, Sequence[Group]], groups: Sequence[Group]
) -> Iterator[Markup]:
    largest = [own[-1] for own in arms.values()]
    has_curves = len(groups) > len(arms)
    if len(groups) == 1 and groups[0].has_phase_scores:
        yield tiles(summarise_arm(groups))
    yield table_section(arm_table(largest))
    for key in ("precision", "recall"):
        yield table_section(per_phase_table(largest, key))
    table = budget_table("Scores by labelled videos", groups, _FRAME_AND_SEGMENT)
    yield _curve_section(table, cells, ["accuracy", "f1"]) if has_curves else table_section(table)
    yield from _saving_sections(arms)
    yield from _pretraining_sections(groups)
    table = budget_table("Phase boundaries, after the 5 s filter", groups, _BOUNDARIES)
    yield _curve_section(table, cells, list(_BOUNDARIES)) if has_curves else table_section(table)


def _curve_section(table: Table, cells: Sequence[CellResult], scores: Sequence[str]) -> Markup:
    curves = {f"{SCORE_NAMES[score]} by labelled videos": learning_curve(cells, score) for score in scores}
    numbers = render("folded", summary="Show as a table", block=render("table", table=table))
    return section(table.title, table.caption, _images(curves), numbers)


def _saving_sections(arms: Mapping[str, Sequence[Group]]) -> Iterator[Markup]:
    baseline, *others = arms
    for arm in others:
        pairs = {f"{saving:.0%}": fewer_label_pairs(arms[arm], arms[baseline], saving) for saving in _SAVINGS}
        if figures := {
            saving: saving_figure(own, f"Difference with {saving} fewer labels")
            for saving, own in pairs.items()
            if own
        }:
            caption = (
                f"{arm} minus {baseline}, when {arm} has about {' and '.join(figures)} fewer labelled videos."
            )
            images = _images({f"{saving} fewer labels": figure for saving, figure in figures.items()})
            yield section(f"Fewer labels: {arm}", caption, images)


def _pretraining_sections(groups: Sequence[Group]) -> Iterator[Markup]:
    for budget in dict.fromkeys(group.budget for group in groups):
        peers = [group for group in groups if group.budget == budget]
        amounts = [group.pretraining_videos for group in peers]
        # Arms that share an amount differ in something else, and none against some is not a curve.
        if len(set(amounts)) == len(amounts) and sum(amount > 0 for amount in amounts) > 1:
            points = ", ".join(f"{group.arm} ({group.pretraining_videos:.4g})" for group in peers)
            caption = f"With {peers[0].labelled_videos:.4g} labelled videos. One point an arm: {points}."
            images = _images({"Accuracy and F1 by pre-training videos": pretraining_figure(peers)})
            yield section("Amount of pre-training", caption, images)


def _video_sections(group: Group) -> Iterator[Markup]:
    tested = [
        (name, cell, video)
        for cell in group.cells
        if cell.evaluation
        for name, video in cell.evaluation.with_phases(group.phases).videos.items()
    ]
    times_tested = Counter(name for name, _, _ in tested)
    videos = {
        name
        if times_tested[name] == 1
        else f"{name} (fold {cell.fold}, repeat {cell.repeat}, seed {cell.seed})": video
        for name, cell, video in tested
    }
    pooled = Evaluation(videos, group.phases, group.evaluations[0].fps)
    if not group.failed:
        yield confusion_section(pooled)
    yield timeline_section(pooled)


def _images(figures: Mapping[str, Figure]) -> Markup:
    return render("figures", images={name: data_url(figure) for name, figure in figures.items()})
