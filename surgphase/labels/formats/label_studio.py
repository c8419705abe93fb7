"""Label Studio's `TimelineLabels`: ranges of frames that count from 1 and include their end."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from surgphase.errors import InputError
from surgphase.labels.context import Context, Draft
from surgphase.labels.formats import Reader
from surgphase.labels.formats.label_studio_export import Json, Submission, submissions
from surgphase.labels.segments import Segment

Range = tuple[int, int, str]


class NotAnnotatedError(InputError):
    """A file has Label Studio tasks, but nobody has submitted labels for any."""


def readers(document: Any, context: Context) -> dict[str, Reader]:
    """A reader for each video that someone has annotated."""
    if by_video := submissions(document, context):
        return {name: partial(_read, made) for name, made in by_video.items()}
    raise NotAnnotatedError(
        f"{context.path}: its Label Studio tasks have no submitted timeline labels, and predictions are not "
        "labels. Check and submit them in Label Studio, then export as JSON."
    )


def _read(made: list[Submission], context: Context) -> Draft:
    drafts = {one.annotator: _segments(one, context) for one in _preferred(made, context)}
    first, *others = drafts.values()
    if any(other != first for other in others):
        raise context.error(
            f"the annotators {', '.join(drafts)} disagree. Set label_options.annotator to the one who holds."
        )
    return Draft(first)


def _preferred(made: list[Submission], context: Context) -> list[Submission]:
    """The ground truth, else the chosen annotator's work, else everyone's. Each person's latest counts."""
    wanted = str(context.options.annotator).casefold()
    chosen = [one for one in made if one.annotator.casefold() == wanted]
    kept = [one for one in made if one.ground_truth] or chosen or made
    return list({one.annotator: one for one in sorted(kept, key=lambda one: one.updated)}.values())


def _segments(submission: Submission, context: Context) -> list[Segment]:
    rate = _rate(submission.data, context)
    try:
        track = context.chosen_track(submission.tracks, "TimelineLabels")
        ranges = sorted(found for value in track for found in _ranges(value, context))
        exact = {round(edge * rate): edge for edge in submission.data.get("surgphase", {}).get("edges", ())}
        # Edges dragged onto one frame are meant to meet.
        starts = {first for first, _, _ in ranges}
        steps = [(a - 1, b - (a < b and b in starts), label) for a, b, label in ranges]
        return [Segment(exact.get(a, a / rate), exact.get(b, b / rate), label) for a, b, label in steps]
    except (AttributeError, KeyError, TypeError, OverflowError):
        raise context.error("a region is not as Label Studio writes it. Export it again.") from None


def _ranges(value: Json, context: Context) -> Iterator[Range]:
    labels = value.get("timelinelabels")
    for frames in value["ranges"]:
        first, last = frames.get("start"), frames.get("end")
        whole = all(isinstance(edge, int | float) and edge % 1 == 0 for edge in (first, last))
        if not whole or not 0 <= first <= last:
            raise context.error(
                f"a region runs from frame {first} to {last}, which is no range. Redraw it in Label Studio."
            )
        if not isinstance(labels, list) or not labels or not all(str(label).strip() for label in labels):
            raise context.error(f"the region at frame {first} has no label. Give it one, or delete it.")
        yield from ((max(int(first), 1), int(last), str(label)) for label in labels)


def _rate(data: Json, context: Context) -> float:
    """The interface's `frameRate`. It need not be the video's, so the video cannot be asked."""
    stated = data.get("fps")
    if "surgphase" not in data:
        stated = context.options.fps or stated or (None if context.timeline else context.source_fps)
    try:
        if 0 < (rate := float(stated or 0)) < math.inf:
            return rate
    except (TypeError, ValueError, OverflowError):
        pass
    raise context.error(
        "its frames count at the frameRate of the Video tag in the labelling interface, which the export "
        "does not state. Set label_options.fps to it; it is 24 if the tag has none."
    )
