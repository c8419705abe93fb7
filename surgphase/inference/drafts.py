"""The files that make one video's draft."""

import logging
from dataclasses import dataclass
from pathlib import Path

from surgphase.errors import InputError
from surgphase.inference.sources import NamedSource
from surgphase.labels import label_studio_tasks
from surgphase.labels.webvtt import format_webvtt
from surgphase.models import Annotation
from surgphase.recordings import write_predictions
from surgphase.reports.colours import phase_style
from surgphase.video import is_video_file, probe

_SUBTITLES, _LABEL_STUDIO = "subtitles", "label_studio"


@dataclass(frozen=True)
class Extras:
    """What to write besides the segments.

    Args:
        probabilities: Each sample's probabilities, in `phase_probabilities/`.
        vtt: WebVTT subtitles, in `subtitles/`.
        label_studio: Tasks with pre-annotations and their labelling interface, in `label_studio/`.
        video_url: What precedes `<folder>/<file>` in the address at which Label Studio finds a video.
    """

    probabilities: bool = False
    vtt: bool = False
    label_studio: bool = False
    video_url: str = label_studio_tasks.LOCAL_FILES


NO_EXTRAS = Extras()


def write_draft(annotation: Annotation, video: NamedSource, out: Path, extras: Extras) -> list[Path]:
    """Write the tables and subtitles, or nothing if a person may have edited any of them."""
    texts = dict(annotation.tables(out, video.name, probabilities=extras.probabilities))
    if extras.vtt and annotation.segments is not None:
        texts[out / _SUBTITLES / f"{video.name}.vtt"] = format_webvtt(annotation.segments)
    return write_predictions(texts)


def write_task(annotation: Annotation, video: NamedSource, out: Path, prefix: str, model: str) -> list[Path]:
    """Write the video's Label Studio task."""
    assert annotation.segments is not None and annotation.uncertainty is not None
    file, *later_parts = video.source.parts
    if later_parts or video.source.span or not is_video_file(file):
        raise InputError(
            f"{file}: Label Studio plays one whole video file, so {video.name} gets no task. "
            "Save the operation as one MP4 file, and annotate that."
        )
    task = label_studio_tasks.format_task(
        annotation.segments,
        video.name,
        label_studio_tasks.video_url(file, video.folder, prefix),
        probe(video.source, allow_truncated=True).rate,
        model=model,
        score=round(1 - annotation.uncertainty, 4),
    )
    return write_predictions({out / _LABEL_STUDIO / f"{video.name}.json": task})


def write_interface(phases: tuple[str, ...], out: Path) -> list[Path]:
    """Write the labelling interface for the tasks, unless a person has adapted it."""
    file = out / _LABEL_STUDIO / "interface.xml"
    colours = [phase_style(index).colour for index in range(len(phases))]
    try:
        return write_predictions({file: label_studio_tasks.format_config(phases, colours)})
    except InputError:
        logging.getLogger(__name__).warning("%s was edited, and is left as it is.", file)
        return []
