"""Putting labels and predictions on one clock and one vocabulary, or saying why they do not fit."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from surgphase.errors import InputError
from surgphase.labels import CHOLEC80_PHASES, UNLABELLED, Labels, label_key, phase_names
from surgphase.recordings.problems import listed
from surgphase.video import sample_times
from surgphase.video.timeline import TIME_NOISE

SLACK_SECONDS = 1.0
MAX_SAMPLES = 5_000_000
# 25 fps read as 30 is the smallest likely mistake, and stretches time by 1.2.
_SUSPECT_STRETCH = 1.15
_RATE_HINT = "check --source_fps, and --prediction_options.fps where the predictions have a rate of their own"


def slack(truth: Labels, predicted: Labels) -> float:
    """How many seconds apart two files of one video may end: a second, or one row of either."""
    return max(SLACK_SECONDS, truth.step, predicted.step) + TIME_NOISE


def sample_pair(
    name: str, truth: Labels, predicted: Labels, phases: Sequence[str], fps: float
) -> tuple[np.ndarray, np.ndarray]:
    """Sample both sides over the labels' time. A prediction that ends within the slack is continued."""
    if truth.end * fps > MAX_SAMPLES:
        raise InputError(
            f"{truth.origin}: {truth.end:g} s at {fps:g} fps is over {MAX_SAMPLES:,} samples. "
            "Lower --fps, or check the unit of the file's times."
        )
    if truth.end - predicted.end > slack(truth, predicted):
        raise InputError(
            f"{predicted.origin}: the prediction for {name} ends at {predicted.end:g} s, and its labels at "
            f"{truth.end:g} s. Predict the whole video, or {_RATE_HINT}."
        )
    times = sample_times(truth.end, fps)
    true = truth.sample(times, phases)
    guessed = predicted.sample(np.minimum(times, predicted.end - 2 * TIME_NOISE), phases)
    if (holes := times[(guessed == UNLABELLED) & (true != UNLABELLED)]).size:
        raise InputError(
            f"{predicted.origin}: nothing is predicted for {name} at {holes[0]:g} s, which is labelled "
            f"({len(holes) / fps:g} s in all). Predict all labelled time, or count such time as wrong with "
            "--prediction_options.gaps idle."
        )
    return true, guessed


def check_same_clock(pairs: Collection[tuple[Labels, Labels]]) -> None:
    """Refuse predictions that all far outlast their labels, as they do when a frame rate is wrong."""
    if all(p.end > max(_SUSPECT_STRETCH * t.end, t.end + slack(t, p)) and len(t) for t, p in pairs):
        truth, predicted = next(iter(pairs))
        raise InputError(
            f"every prediction is much longer than its labels: {predicted.origin} ends at "
            f"{predicted.end:g} s and {truth.origin} at {truth.end:g} s. If the labels do stop early, pass "
            f"--partial_labels; otherwise {_RATE_HINT}."
        )


def vocabulary(truth: Collection[Labels], predicted: Collection[Labels]) -> tuple[str, ...]:
    """The phases of both sides, unless the two seem to name the same phases differently."""
    true_names, predicted_names = phase_names(truth), phase_names(predicted)
    unknown, unpredicted = absent(predicted_names, true_names), absent(true_names, predicted_names)
    if not unknown:
        return true_names
    if unpredicted and absent([*true_names, *unknown], CHOLEC80_PHASES):
        raise InputError(
            f"the two sides seem to name phases differently: only the predictions have {_quoted(unknown)}, "
            f"and only the labels have {_quoted(unpredicted)}. {_rename_hint(true_names, predicted_names)} "
            "If they are different phases, list every phase with --phases."
        )
    return phase_names([*truth, *predicted])


def check_listed(files: Iterable[Labels], phases: Sequence[str], setting: str) -> None:
    """Refuse a label that is not among the phases that the user listed."""
    for labels in files:
        if unknown := absent(labels.names, phases):
            raise InputError(
                f"{labels.origin}: {_quoted(unknown)} is not among --phases ({', '.join(phases)}). "
                f"Add it there, or rename it with --{setting}.rename."
            )


def absent(names: Iterable[str], known: Iterable[str]) -> list[str]:
    """The names that are not among `known`, whatever their case and spacing."""
    keys = set(map(label_key, known))
    return [name for name in names if label_key(name) not in keys]


def _rename_hint(true_names: Sequence[str], predicted_names: Sequence[str]) -> str:
    cholec80_ids = [str(index) for index in range(len(CHOLEC80_PHASES))]
    sides = [("prediction", predicted_names, true_names), ("label", true_names, predicted_names)]
    for side, ids, names in sides:
        if not absent(ids, cholec80_ids) and not absent(names, CHOLEC80_PHASES):
            mapping = ", ".join(f"{index}: {name}" for index, name in enumerate(CHOLEC80_PHASES))
            return f"If the ids are in Cholec80's usual order, pass --{side}_options.rename '{{{mapping}}}'."
    return "Match them with --prediction_options.rename '{old: new}'."


def _quoted(names: Iterable[str]) -> str:
    return listed(f'"{name}"' for name in names)
