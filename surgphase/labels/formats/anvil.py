"""Anvil annotations: XML tracks of elements, in seconds."""

from xml.etree import ElementTree

from surgphase.labels.content import read_bytes
from surgphase.labels.context import Context, Draft
from surgphase.labels.segments import Segment
from surgphase.labels.spelling import label_key
from surgphase.labels.tables.cells import number
from surgphase.labels.tables.headings import parse_heading


def read(context: Context) -> Draft:
    """The only track of timed elements, or the one that `track` names."""
    elements = _track(context)
    attribute = _label_attribute(elements, context)
    segments = []
    for element in elements:
        start, end = (number(element.get(edge, "").strip()) for edge in ("start", "end"))
        label = _attributes(element).get(attribute)
        if start is None or end is None:
            raise context.error(
                f"element {element.get('index')} lacks a start or an end in seconds. Add them."
            )
        if label:
            segments.append(Segment(start, end, label))
    return Draft(segments)


def _track(context: Context) -> list[ElementTree.Element]:
    try:
        root = ElementTree.fromstring(read_bytes(context.path))
    except (ElementTree.ParseError, LookupError) as error:
        raise context.error(f"not valid XML ({error}). Save it again from Anvil.") from None
    tracks = {
        track.get("name", ""): track.findall("el")
        for track in root.iter("track")
        if track.find("el[@start]") is not None
    }
    if not tracks:
        raise context.error("it has no Anvil track with timed elements. Add some, or remove the file.")
    return context.chosen_track(tracks, "tracks")


def _attributes(element: ElementTree.Element) -> dict[str, str]:
    return {label_key(a.get("name", "")): (a.text or "").strip() for a in element.findall("attribute")}


def _label_attribute(elements: list[ElementTree.Element], context: Context) -> str:
    names = list(dict.fromkeys(name for element in elements for name in _attributes(element)))
    if len(names) <= 1:
        return "".join(names)
    if (wanted := context.options.columns.label) is not None:
        fitting = [name for name in names if name == label_key(str(wanted))]
    else:
        fitting = [name for name in names if parse_heading(name).role in ("label", "other label")]
    if len(fitting) != 1:
        raise context.error(f"set label_options.columns.label to one of its attributes: {', '.join(names)}.")
    return fitting[0]
