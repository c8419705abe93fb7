"""Labelling many videos into one folder."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from surgphase.errors import InputError
from surgphase.inference.drafts import NO_EXTRAS, Extras, write_draft, write_interface, write_task
from surgphase.inference.ranking import Ranking
from surgphase.inference.recognizer import Recognizer
from surgphase.inference.sources import labelled_by, labelled_in_place, named_sources
from surgphase.labels import DEFAULT_OPTIONS, LabelOptions
from surgphase.models.best_path import order_of
from surgphase.models.weights import weights_digest
from surgphase.recordings.outputs import check_replaceable
from surgphase.recordings.problems import Problems, listed, raise_all


def annotate_all(
    recognizer: Recognizer,
    paths: Sequence[str | Path],
    out: str | Path,
    *,
    source_fps: float | None = None,
    decoder: str = "auto",
    allow_truncated: bool = False,
    offline: bool = False,
    extras: Extras = NO_EXTRAS,
    skip_labelled: bool = False,
    labels: Sequence[str | Path] = (),
    label_options: LabelOptions = DEFAULT_OPTIONS,
    num_workers: int | None = None,
) -> Iterator[Path]:
    """Label videos, frame folders and folders of either, yielding each file as it is written.

    A bad video does not stop the others: all faults are raised together at the end. An existing file
    is replaced only if it is an earlier prediction that nobody has edited.

    Args:
        recognizer: The model.
        paths: Video files, frame folders, and data folders.
        out: The folder to write to.
        source_fps: See `Recognizer.annotate`, as for `decoder`, `allow_truncated`, `offline`
            and `num_workers`.
        extras: What to write besides the segments and the ranking.
        skip_labelled: Pass over videos that have labels where they lie, or a corrected draft in `out`.
        labels: Further label files, or folders of them, whose videos to pass over. Implies `skip_labelled`.
        label_options: How to read those labels.
    """
    out, problems = Path(out), Problems()
    _check_request(recognizer, offline, extras)
    videos = named_sources(paths, source_fps, problems)
    model = weights_digest(recognizer.network.heads)  # Any training changes the heads, and they are small.
    ranking = Ranking(out, model)
    if skip_labelled or labels:
        places = [*map(Path, labels), *([out] if out.is_dir() else [])]
        done = labelled_in_place(paths, source_fps, label_options) | labelled_by(
            places, videos, label_options
        )
        videos = [video for video in videos if video.name not in done]
        ranking.drop(done)
        if done:
            logging.getLogger(__name__).warning("passed over as labelled: %s.", listed(sorted(done)))
    if extras.label_studio:
        yield from write_interface(recognizer.phases, out)
    sources = [video.source for video in videos]
    with recognizer.prefetch_videos(
        sources, decoder=decoder, allow_truncated=allow_truncated, num_workers=num_workers
    ) as prefetched_videos:
        for video, prefetched in zip(videos, prefetched_videos, strict=True):
            with problems.collect():
                if "phase" in recognizer.network.heads:
                    check_replaceable(out / f"{video.name}.csv")  # Writing checks again, but minutes later.
                annotation = recognizer.annotate_prefetched(prefetched, offline)
                written = write_draft(annotation, video, out, extras)
                ranking.add(video.name, annotation)
                yield from written
                if extras.label_studio:
                    yield from write_task(annotation, video, out, extras.video_url, model)
    with problems.collect():
        yield from ranking.write()
    raise_all(problems.errors)


def _check_request(recognizer: Recognizer, offline: bool, extras: Extras) -> None:
    needs_phases = offline or extras.probabilities or extras.vtt or extras.label_studio
    if needs_phases and "phase" not in recognizer.network.heads:
        raise InputError(
            "this model predicts no phases. Leave out offline, probabilities, vtt and label_studio."
        )
    if offline:
        order_of(recognizer.card, recognizer.network)
