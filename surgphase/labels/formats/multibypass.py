"""MultiBypass140: JSON lists of phases and of steps, in milliseconds, with events laid over them."""

from typing import Any

from surgphase.labels.context import Context, Draft
from surgphase.labels.segments import Segment

EVENTS = frozenset({"out_of_body", "severe_index"})
FORM = '{"phases": [{"start": ms, "end": ms, "label_name": name}, ...]}'


def read(document: Any, context: Context) -> Draft:
    """The phases, or the list that `track` names."""
    track = str(context.options.track or "phases").lower()
    entries = _tracks(document, context).get(track)
    if entries is None:
        tracks = ", ".join(_tracks(document, context))
        raise context.error(f'it has no "{track}". Set label_options.track to one of: {tracks}.')
    segments = [_segment(entry, f'entry {i} of "{track}"', context) for i, entry in enumerate(entries, 1)]
    return Draft(segments, events=EVENTS)


def _tracks(document: Any, context: Context) -> dict[str, list[Any]]:
    items = document.items() if isinstance(document, dict) else ()
    if tracks := {name.lower(): entries for name, entries in items if isinstance(entries, list)}:
        return tracks
    raise context.error(f"JSON labels must be a Label Studio export, or have MultiBypass140's form: {FORM}.")


def _segment(entry: Any, where: str, context: Context) -> Segment:
    try:
        label = entry["label_name"]
        if isinstance(label, str | int | float) and str(label).strip():
            return Segment(float(entry["start"]) / 1000, float(entry["end"]) / 1000, str(label))
    except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
        pass
    raise context.error(f"{where} lacks a start, an end or a label. The form is {FORM}.")
