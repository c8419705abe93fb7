"""A study's results as tables of text."""

from collections.abc import Sequence

from surgphase.metrics.cells import Group
from surgphase.metrics.tables import SCORE_NAMES, Table, with_deviation


def arm_table(groups: Sequence[Group]) -> Table:
    """Accuracy, precision, recall and F1 of each arm, in the form of Table 2 of "Less is More"."""
    keys, rows = ("accuracy", "precision", "recall", "f1"), []
    for group in groups:
        scores = group.summary | (group.summary["phases_first"] or {})
        figures = [_cell(group, scores[key], scores[f"{key}_std"]) for key in keys]
        rows.append([group.arm, *figures, _count(group.labelled_videos), str(scores["videos"])])
    caption = (
        "Each arm at its largest budget, in percent. Accuracy and F1 are mean ± deviation over test videos. "
        "Precision and recall average each phase over videos first; their ± is the spread within phases."
    )
    header = ["Arm", *(SCORE_NAMES[key] for key in keys), "Labelled videos", "Test videos"]
    return Table("Arms", caption, header, rows)


def per_phase_table(groups: Sequence[Group], key: str) -> Table:
    """One score of each arm in each phase, as in Table 3 of "Less is More"."""
    phases = dict.fromkeys(phase for group in groups for phase in group.phases)
    rows = [[phase, *(_phase_cell(group, phase, key) for group in groups)] for phase in phases]
    caption = "Mean ± deviation over the test videos in which the score is defined."
    return Table(f"{SCORE_NAMES[key]} by phase", caption, ["Phase", *(group.arm for group in groups)], rows)


def budget_table(title: str, groups: Sequence[Group], names: dict[str, str]) -> Table:
    """The scores in `names` for every arm and budget."""
    rows = [
        [
            group.arm,
            _count(group.labelled_videos),
            _count(group.pretraining_videos),
            *(
                _cell(group, group.summary.get(key), group.summary["std_between_runs"].get(key))
                for key in names
            ),
        ]
        for group in groups
    ]
    caption = (
        "Means over test videos, ± the deviation between runs (repeats and seeds) where there are several."
    )
    return Table(title, caption, ["Arm", "Labelled", "Pre-training", *names.values()], rows)


def _phase_cell(group: Group, phase: str, key: str) -> str:
    scores = group.summary["per_phase"]
    if not scores or phase not in group.phases:
        return _cell(group, None, None)
    index = group.phases.index(phase)
    return _cell(group, scores[key][index], scores[f"{key}_std"][index])


def _cell(group: Group, value: float | None, deviation: float | None) -> str:
    return "failed" if group.failed else with_deviation(value, deviation, ".1f")


def _count(videos: float) -> str:
    """A number of videos, which is a mean where folds differ."""
    return f"{round(videos, 1):g}"
