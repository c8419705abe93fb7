"""Scoring files of predictions against files of labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels import DEFAULT_OPTIONS, LabelOptions, Labels, label_key, phase_names
from surgphase.metrics import alignment, inputs
from surgphase.metrics.evaluation import Evaluation, score_videos
from surgphase.metrics.tables import counted
from surgphase.recordings.problems import listed
from surgphase.video import sample_times
from surgphase.video.timeline import TIME_NOISE

Pairs = Mapping[str, tuple[Labels, Labels]]


def score_files(
    labels: str | PathLike[str],
    predictions: str | PathLike[str],
    *,
    fps: float = 1.0,
    source_fps: float | None = None,
    label_options: LabelOptions = DEFAULT_OPTIONS,
    prediction_options: LabelOptions = DEFAULT_OPTIONS,
    videos: Sequence[str] = (),
    phases: Sequence[str] = (),
    partial_labels: bool = False,
    relaxed: bool = False,
) -> Evaluation:
    """Score every labelled video. A prediction that is missing, short or has a hole is an error.

    Args:
        labels: A label file in any supported format, or a folder of them.
        predictions: The same for the predictions, which are matched by video name.
        fps: Samples a second at which both sides are scored.
        source_fps: The rate that frame numbers count in.
        label_options: How to read the labels.
        prediction_options: How to read the predictions; its `fps` gives them a rate of their own.
        videos: Score only these. `video41..video80` is a range.
        phases: Every phase, in the order to show. By default they are found from the files.
        partial_labels: Accept predictions that all run far past their labels.
        relaxed: Also compute Cholec80's relaxed scores.
    """
    wanted = inputs.expand_names(videos)
    labelled, unread = inputs.read_videos(Path(labels), wanted, source_fps, label_options)
    truth = inputs.select(labelled, wanted, Path(labels)) if wanted else labelled
    one_file = len(labelled) == 1 and Path(labels).is_file()
    predicted, unused = _read_predictions(Path(predictions), truth, source_fps, prediction_options, one_file)
    pairs = {name: (truth[name], predicted[name]) for name in truth}
    # Files that state their times in seconds cannot have the wrong rate.
    if (source_fps or label_options.fps or prediction_options.fps) and not partial_labels:
        alignment.check_same_clock(pairs.values())
    names = _phases(truth, predicted, phases)
    samples = {name: alignment.sample_pair(name, *pair, names, fps) for name, pair in pairs.items()}
    left_out = [*unread, *(name for name in labelled if name not in truth)]
    notes = (*_selection_notes(len(truth), left_out, unused), *_fit_notes(pairs, names, fps))
    if any(predicted[name].offline for name in truth):
        notes += ("The predictions are offline: they used later frames, which live use cannot.",)
    return replace(score_videos(samples, names, fps, relaxed=relaxed), notes=notes)


def _read_predictions(
    path: Path, truth: Mapping[str, Labels], source_fps: float | None, options: LabelOptions, one_file: bool
) -> tuple[dict[str, Labels], list[str]]:
    """Each labelled video's prediction, and the names of the other predictions."""
    try:
        found, unread = inputs.read_videos(path, truth, source_fps, options)
    except InputError as error:
        # The readers name their settings as the labels' side has them.
        raise InputError(str(error).replace("label_options.", "prediction_options.")) from None
    if one_file and len(found) == 1 and path.is_file():  # two files given by hand need not share a name
        return dict(zip(truth, found.values(), strict=True)), []
    names = inputs.pair(truth, found, path)
    unused = [*unread, *sorted(found.keys() - names.values())]
    return {name: found[theirs] for name, theirs in names.items()}, unused


def _phases(
    truth: Mapping[str, Labels], predicted: Mapping[str, Labels], stated: Sequence[str]
) -> Sequence[str]:
    if not stated:
        return alignment.vocabulary(truth.values(), predicted.values())
    if len(set(map(label_key, stated))) < len(stated):
        raise InputError(f"--phases names a phase twice: {', '.join(stated)}. Name each once.")
    alignment.check_listed(truth.values(), stated, "label_options")
    alignment.check_listed(predicted.values(), stated, "prediction_options")
    return stated


def _selection_notes(scored: int, left_out: Sequence[str], unused: Sequence[str]) -> Iterator[str]:
    if left_out:
        total = scored + len(left_out)
        yield f"{scored} of {total} labelled videos were selected. Left out: {listed(left_out)}."
    if unused:
        yield f"Predictions with no selected labels are not scored, {_in_videos(unused)}."


def _fit_notes(pairs: Pairs, phases: Sequence[str], fps: float) -> Iterator[str]:
    short, long = [], []
    for name, (truth, predicted) in pairs.items():
        if truth.end > predicted.end and sample_times(truth.end, fps)[-1] >= predicted.end - TIME_NOISE:
            short.append(name)
        elif predicted.end - truth.end > alignment.slack(truth, predicted):
            long.append(name)
    if short:
        yield f"The last predicted phase was continued by up to a second or one row, {_in_videos(short)}."
    if long:
        yield f"Predictions past the labels' end are not scored, {_in_videos(long)}."
    if never_true := alignment.absent(phases, phase_names(truth for truth, _ in pairs.values())):
        yield f"No scored video is labelled with {listed(never_true)}."


def _in_videos(names: Sequence[str]) -> str:
    return f"in {counted(len(names), 'video')}: {listed(names)}"
