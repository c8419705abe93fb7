"""One pass over a data folder that finds its recordings and every problem with them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

from surgphase.labels import DEFAULT_OPTIONS, LabelOptions, Labels, unify
from surgphase.labels.formats import cataract101
from surgphase.recordings.checks import check_names, fit_labels
from surgphase.recordings.contents import list_contents, probe_all
from surgphase.recordings.footage import Entry
from surgphase.recordings.labelling import find_labels
from surgphase.recordings.pairing import Pair
from surgphase.recordings.problems import Problems, raise_all
from surgphase.recordings.recording import Recording
from surgphase.video import Source, Timeline
from surgphase.video.source import PathLike
from surgphase.video.timeline import span_of

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Survey:
    """What a data folder holds.

    Attributes:
        recordings: Those whose footage opens, by name. One whose labels are at fault has empty labels.
        timelines: The timeline of each recording's source.
        problems: What is wrong.
    """

    recordings: list[Recording]
    timelines: dict[Source, Timeline]
    problems: Problems


def find_recordings(
    root: PathLike,
    *,
    manifest: PathLike | None = None,
    source_fps: float | None = None,
    labels: LabelOptions = DEFAULT_OPTIONS,
    phases: Sequence[str] | None = None,
) -> list[Recording]:
    """The labelled and unlabelled recordings in a data folder, sorted by name.

    Args:
        root: The data folder.
        manifest: A table of the recordings to use. By default, a file named `manifest` in the root, if any.
        source_fps: The rate that the numbers of frame folders count in.
        labels: How to read the label files.
        phases: The names that labels may use. Without it, names that look misspelt are refused.

    Raises:
        InputError: Listing every problem that stops training.
    """
    found = survey_folder(root, manifest=manifest, source_fps=source_fps, labels=labels, phases=phases)
    for warning in found.problems.warnings:
        log.warning("warning: %s", warning)
    raise_all(found.problems.errors)
    return found.recordings


def survey_folder(
    root: PathLike,
    *,
    manifest: PathLike | None = None,
    source_fps: float | None = None,
    labels: LabelOptions = DEFAULT_OPTIONS,
    phases: Sequence[str] | None = None,
) -> Survey:
    """Like `find_recordings`, but return the problems together with whatever could be read."""
    problems = Problems()
    contents = list_contents(root, manifest, source_fps, labels.encoding, problems)
    timelines = probe_all((entry.source for entry in contents.entries), problems)
    pairs = find_labels(contents, timelines, source_fps, labels, problems)
    surgeons: dict[str, str] = {}
    for file in {pair.file for pair in pairs.values()}:
        with problems.collect():
            surgeons |= cataract101.surgeons(file, labels.encoding)

    recordings = []
    for entry in sorted(contents.entries, key=lambda entry: entry.name):
        if timeline := timelines.get(entry.source):
            start, end = span_of(entry.source, timeline)
            fitted = _fitted(pairs.get(entry.name), entry, timeline, labels, problems)
            group = entry.group or surgeons.get(entry.source.parts[0].stem)
            recordings.append(
                Recording(entry.name, entry.source, end - start, fitted, group, entry.split, entry.skill)
            )
    recordings = _with_one_spelling(recordings)
    check_names([recording.labels for recording in recordings if recording.labels], phases, problems)
    return Survey(recordings, timelines, problems)


def _fitted(
    pair: Pair | None, entry: Entry, timeline: Timeline, options: LabelOptions, problems: Problems
) -> Labels | None:
    if pair is None:
        return None
    with problems.collect():
        if pair.labels is not None:
            return fit_labels(pair.labels, entry, timeline, options, problems)
    return Labels(origin=pair.file)


def _with_one_spelling(recordings: list[Recording]) -> list[Recording]:
    unified = iter(unify(recording.labels for recording in recordings if recording.labels))
    return [replace(r, labels=next(unified)) if r.labels else r for r in recordings]
