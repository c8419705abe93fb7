"""Everything that training would meet in a data folder, as text for a person."""

from collections.abc import Sequence
from dataclasses import dataclass

from surgphase.labels import UNLABELLED, label_key, phase_names
from surgphase.recordings.overlap import shared_footage
from surgphase.recordings.problems import Problems, listed
from surgphase.recordings.recording import Recording
from surgphase.recordings.split_options import SplitOptions
from surgphase.recordings.splits import Split, split_recordings
from surgphase.recordings.survey import Survey
from surgphase.recordings.tables import balance_table, recording_table, totals


@dataclass(frozen=True)
class Inspection:
    """A description of a data folder, and whether training could start on it."""

    text: str
    ready: bool


def inspect_survey(
    survey: Survey, options: SplitOptions, fps: float = 1.0, phases: Sequence[str] | None = None
) -> Inspection:
    """Split a surveyed folder, and describe its recordings, its class balance and all its problems."""
    problems = Problems(list(survey.problems.errors), list(survey.problems.warnings))
    split = Split([], [], [])
    if survey.recordings:
        with problems.collect():
            split = split_recordings(survey.recordings, options)
            labelled = any(recording.labels is not None for recording in survey.recordings)
            _check_subsets(split, labelled, fps, problems)
            _note_oddities(split, survey.recordings, problems)
    used = phase_names(recording.labels for recording in survey.recordings if recording.labels)
    names = list({label_key(name): name for name in (*(phases or ()), *used)}.values())
    sections = [
        recording_table(survey, split, names),
        balance_table(survey.recordings, split, names),
        [f"warning: {warning}" for warning in dict.fromkeys(problems.warnings)],
        [f"error: {error}" for error in dict.fromkeys(problems.errors)],
        [totals(survey.recordings, split), _verdict(len(set(problems.errors)))],
    ]
    return Inspection("\n\n".join("\n".join(lines) for lines in sections if lines), not problems.errors)


def _check_subsets(split: Split, labelled: bool, fps: float, problems: Problems) -> None:
    """Find what would stop a fit that needs labels or, in a folder without any, one that does not."""
    usable = [recording for recording in split.train if recording.labels is not None or not labelled]
    if not usable:
        problems.errors.append("the split leaves nothing to train on. Hold out fewer recordings.")
    if not labelled:
        problems.warnings.append("no recording has labels, so only tasks that need none can be trained.")
        return
    if usable and all(_never_sampled(recording, fps) for recording in usable):
        problems.errors.append(f"no training sample is labelled at {fps:g} fps. Raise fps.")
    for subset, found in (("val", problems.errors), ("test", problems.warnings)):
        for recording in getattr(split, subset):
            if recording.labels is None:
                found.append(f"{recording.name} is in split.{subset} but has no label file. Take it out.")
            elif _never_sampled(recording, fps):
                found.append(f"{recording.name} ({subset}): no sample is labelled at {fps:g} fps. Raise fps.")


def _never_sampled(recording: Recording, fps: float) -> bool:
    """Whether all its labels fall between samples. Labels that are at fault have been reported already."""
    labels = recording.labels
    return bool(labels and (labels.sample(recording.times(fps), labels.names) == UNLABELLED).all())


def _note_oddities(split: Split, recordings: Sequence[Recording], problems: Problems) -> None:
    copies = shared_footage(recordings)
    for first in sorted({name for name, _ in copies} - {other for _, other in copies}):
        others = listed(other for name, other in copies if name == first)
        problems.warnings.append(f"{first} shows the same footage as {others}, so no split parts them.")
    trained = {name for recording in split.train if recording.labels for name in recording.labels.names}
    held_out = {name for r in (*split.val, *split.test) if r.labels for name in r.labels.names}
    if trained and (unseen := sorted(held_out - trained)):
        problems.warnings.append(f"no training recording has {listed(unseen)}, so a model cannot learn that.")


def _verdict(errors: int) -> str:
    return f"{errors} error{'s' * (errors > 1)} would stop training." if errors else "Ready to train."
