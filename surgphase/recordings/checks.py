"""Whether labels fit their video, and agree with the other labels."""

from collections.abc import Sequence

from surgphase.errors import InputError
from surgphase.labels import LabelOptions, Labels, phase_names
from surgphase.labels.rules import LEAST_PLAUSIBLE_SHARE
from surgphase.recordings.footage import Entry
from surgphase.recordings.misspellings import misspellings
from surgphase.recordings.problems import Problems
from surgphase.video import Timeline
from surgphase.video.timeline import span_of

TOLERATED_OVERRUN = 1.0  # seconds, or one label step if that is longer
_FLOAT_NOISE = 1e-3
_LOW_COVERAGE = 0.5
_SAMPLING_RATES = (1, 2, 3, 5, 10, 0.5, 0.25, 0.2)


def fit_labels(
    labels: Labels, entry: Entry, timeline: Timeline, options: LabelOptions, problems: Problems
) -> Labels | None:
    """The labels on the clock of the entry's span, if they fit its footage. None if all are ignored."""
    if not labels:
        problems.warnings.append(f"{labels.origin}: every label is ignored, so {entry.name} is unlabelled.")
        return None
    start, end = span_of(entry.source, timeline)
    _check_overrun(labels, timeline, entry.name)
    _check_span(labels, start, end, entry.name)
    if labels.end < _LOW_COVERAGE * end:
        problems.warnings.append(_explain_early_end(labels, timeline.rate, end, entry.name, options))
    return labels.clip(start, end)


def _check_overrun(labels: Labels, timeline: Timeline, name: str) -> None:
    if labels.end - timeline.duration > max(TOLERATED_OVERRUN, labels.step) + _FLOAT_NOISE:
        raise InputError(
            f"{labels.origin}: the labels end at {labels.end:.1f} s, but {name} ends at "
            f"{timeline.duration:.1f} s. Check that this is their video, and all of it (a manifest can join "
            "parts). If it is, say what they count with label_options.unit or label_options.fps, "
            "or with source_fps for a frame folder."
        )


def _check_span(labels: Labels, start: float, end: float, name: str) -> None:
    as_long_as_span = abs(labels.end - (end - start)) <= TOLERATED_OVERRUN < start - labels[0].start
    if as_long_as_span or not labels.clip(start, end):
        raise InputError(
            f"{labels.origin}: the labels run from {labels[0].start:g} s to {labels.end:g} s, but {name} is "
            f"the video from {start:g} s to {end:g} s. Count label times from the start of the whole video."
        )


def _explain_early_end(labels: Labels, rate: float, end: float, name: str, options: LabelOptions) -> str:
    """Raise if the labels probably count in another unit; otherwise word a warning."""
    share = (
        f"{labels.origin}: the labels end at {labels.end:.1f} s, which is 1/{end / labels.end:.0f} of "
        f"{name} ({end:.1f} s)."
    )
    otherwise = "If only the start is labelled, give the recording's end in a manifest."
    may_be_frames = options.unit in ("auto", "frames") and not options.fps
    if may_be_frames and (sampling_rate := _sampling_rate(labels, rate, end)):
        raise InputError(
            f"{share} They seem to count samples, {sampling_rate:g} a second, rather than frames: if so, set "
            f"label_options.fps to {sampling_rate:g}. {otherwise}"
        )
    settled = options.unit != "auto" or options.fps or options.ignore
    if labels.end < LEAST_PLAUSIBLE_SHARE * end and not settled:
        raise InputError(
            f"{share} Say what their times count with label_options.unit or label_options.fps. {otherwise}"
        )
    return f"{share} The rest is left out of training and scores."


def _sampling_rate(labels: Labels, rate: float, end: float) -> float | None:
    """The rate at which the labels would fill the video, if their frame numbers counted samples."""
    last_number = labels.end * rate
    if labels.step:
        for sampling_rate in _SAMPLING_RATES:
            if abs(last_number - sampling_rate * end) <= 2:
                return sampling_rate
    # Labels that end early are normal, so the commonest rate is given more room.
    return 1 if rate >= 10 and 0.7 * end <= last_number <= 1.1 * end else None


def check_names(all_labels: Sequence[Labels], phases: Sequence[str] | None, problems: Problems) -> None:
    """Find names that are not in `phases` or, with no such list, that look like slips for another name."""
    if phases is not None:
        for labels in all_labels:
            problems.errors += filter(None, (_unknown(labels, name, phases) for name in labels.names))
        return
    slips = list(misspellings(all_labels))
    known = sorted(set(phase_names(all_labels)) - {suspect for suspect, _, _ in slips})
    for suspect, likely, sure in slips:
        remedy = f'If it is not meant as "{likely}", list all the names in phases.'
        found = problems.errors if sure else problems.warnings
        found += (f"{error} {remedy}" for labels in all_labels if (error := _unknown(labels, suspect, known)))


def _unknown(labels: Labels, name: str, phases: Sequence[str]) -> str | None:
    """The message, with file and line, if the labels use `name` and `phases` lacks it."""
    try:
        Labels((s for s in labels if s.label == name), origin=labels.origin).sample([], phases)
    except InputError as error:
        return str(error)
    return None
