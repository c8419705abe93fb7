"""Results as tables of text, which the terminal and the HTML report both show."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from surgphase.metrics.evaluation import Evaluation
from surgphase.metrics.frames import PHASE_SCORES
from surgphase.metrics.segments import OVERLAPS

Results = Mapping[str, Any]
"""What `Evaluation.to_dict` returns."""

SCORE_NAMES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "jaccard": "Jaccard",
    "f1": "F1",
    "f1_mean_of_phases": "F1, mean of phases",
    "edit": "Edit",
    **{f"f1@{overlap}": f"F1@{overlap}" for overlap in OVERLAPS},
    "temporal_distance_first": "Distance to first start (s)",
    "temporal_distance_closest": "Distance to closest start (s)",
    "missed_phases": "Missed phases per video",
    "noise": "Noise",
}
UNDEFINED = "-"


@dataclass(frozen=True)
class Table:
    """Rows of text under a header. The first column names the row; the others hold figures."""

    title: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def number(value: float | None, style: str = ".2f") -> str:
    """Format a score that may be undefined."""
    return UNDEFINED if value is None else format(value, style)


def with_deviation(value: float | None, deviation: float | None, style: str = ".2f") -> str:
    """Format `mean ± deviation`, or the mean alone where there is no deviation."""
    return number(value, style) + ("" if deviation is None else f" ± {deviation:{style}}")


def interval(ends: Sequence[float | None], style: str = ".2f") -> str:
    """Format an interval's two ends."""
    return UNDEFINED if None in ends else " to ".join(number(end, style) for end in ends)


def clock(seconds: float) -> str:
    """Format a duration as minutes and seconds.

    >>> clock(3725.2)
    '62:05'
    """
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def counted(count: int, noun: str) -> str:
    """Put a count before a noun, in the right number."""
    return f"{count} {noun}{'' if count == 1 else 's'}"


def share(percent: float) -> str:
    """Format a cell of the confusion matrix, so that a rare confusion does not read as none."""
    return "" if percent == 0 else "<1" if percent <= 0.5 else f"{percent:.0f}"


def rates(values: Iterable[float | None]) -> str:
    """Say " at 1 fps", naming every rate that occurs."""
    known = " and ".join(f"{fps:g}" for fps in sorted({fps for fps in values if fps}))
    return known and f" at {known} fps"


def describe(results: Results) -> str:
    """Say which variant the scores are, of what, and at which rate."""
    return f"Strict scores of {counted(results['videos'], 'video')} at {results['fps']:g} fps"


def score_table(results: Results) -> Table:
    """Every score's mean, deviation and interval."""
    rows = [
        [name, number(results[key]), number(results[f"{key}_std"]), interval(results["intervals"][key])]
        for key, name in SCORE_NAMES.items()
    ]
    caption = (
        "Per video, then averaged; in percent unless named otherwise. "
        "Intervals are bootstrapped over videos. The last four follow the 5 s filter."
    )
    return Table("Scores", caption, ["Score", "Mean", "Deviation", "95% interval"], rows)


def variant_table(results: Results) -> Table:
    """The same predictions under the other conventions that papers use."""
    names = {
        "absent_phases_dropped": "Strict, absent phases dropped",
        "phases_first": "Strict, phases first",
        "relaxed": "Relaxed",
        "relaxed_legacy": "Relaxed, legacy script",
    }
    keys = ("accuracy", *PHASE_SCORES)
    rows = [
        [name, *(with_deviation(scores[key], scores[f"{key}_std"]) for key in keys)]
        for variant, name in names.items()
        if variant in results
        for scores in [{**results, **results[variant]}]
    ]
    pooled = ", ".join(f"F1@{overlap} {results[f'pooled_f1@{overlap}']:.2f}" for overlap in OVERLAPS)
    caption = f"For comparing with published tables. With segments pooled over videos: {pooled}."
    return Table("Other variants", caption, ["Variant", *(SCORE_NAMES[key] for key in keys)], rows)


def phase_table(results: Results) -> Table:
    """Each phase's scores."""
    scores, keys = results["per_phase"], (*PHASE_SCORES, "f1")
    rows = [
        [label, *(with_deviation(scores[key][index], scores[f"{key}_std"][index], ".1f") for key in keys)]
        for index, label in enumerate(phase_labels(results["phases"]))
    ]
    caption = "Mean ± deviation over the videos in which the score is defined."
    return Table("Phases", caption, ["Phase", *(SCORE_NAMES[key] for key in keys)], rows)


def duration_table(evaluation: Evaluation) -> Table:
    """Each phase's true and predicted duration in each operation."""
    rows = []
    for name, video in evaluation.videos.items():
        pairs = zip(video.durations["true"], video.durations["predicted"], strict=True)
        rows.append([name, *(" / ".join(map(clock, pair)) if any(pair) else UNDEFINED for pair in pairs)])
    caption = "True / predicted, in minutes and seconds of labelled time."
    return Table("Durations", caption, ["Video", *phase_codes(evaluation.phases)], rows)


def comparison_table(comparison: Mapping[str, Mapping[str, Any]]) -> Table:
    """What `compare` returns."""
    rows = [
        [
            SCORE_NAMES[key],
            number(pair["first"]),
            number(pair["second"]),
            number(pair["difference"], "+.2f"),
            interval(pair["interval"], "+.2f"),
            number(pair["p_value"], ".4f"),
            f"{pair['higher']} / {pair['lower']}",
        ]
        for key, pair in comparison.items()
    ]
    caption = (
        "These predictions minus the other ones, paired by video. p is from a sign-flip test, "
        "not corrected for the number of scores. The last column counts videos."
    )
    header = ["Score", "These", "Other", "Difference", "95% interval", "p", "Higher / lower"]
    return Table("Comparison", caption, header, rows)


def phase_codes(phases: Sequence[str]) -> list[str]:
    """Column headings: the names if all are short, and otherwise P1, P2..."""
    if all(len(phase) <= 4 for phase in phases):
        return list(phases)
    return [f"P{index + 1}" for index in range(len(phases))]


def phase_labels(phases: Sequence[str]) -> list[str]:
    """The names, each after its code where the two differ."""
    codes = phase_codes(phases)
    return [phase if code == phase else f"{code} {phase}" for code, phase in zip(codes, phases, strict=True)]
