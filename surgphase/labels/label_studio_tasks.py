"""Labels as Label Studio tasks with timeline pre-annotations, and the interface that shows them."""

import json
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote
from xml.etree import ElementTree

from surgphase.labels.segments import Labels

FORMAT_VERSION = 1
LOCAL_FILES = "/data/local-files/?d="
_CONTROL, _PLAYER = "phase", "video"


def video_url(video: Path, folder: Path, prefix: str = LOCAL_FILES) -> str:
    """The address of a video in `folder`, on a server whose root holds that folder."""
    inside = video.relative_to(folder) if video.is_relative_to(folder) else Path(video.name)
    return prefix + quote((folder.resolve().name / inside).as_posix())


def format_task(
    labels: Labels, name: str, url: str, rate: float, *, model: str = "", score: float | None = None
) -> str:
    """A file to import: one task, with `labels` as its prediction.

    Args:
        labels: The segments.
        name: The recording's name, which the export gives back.
        url: Where Label Studio finds the video.
        rate: The video's frames a second.
        model: What made the labels.
        score: Its confidence, from 0 to 1.
    """
    # Label Studio's frames are even steps of time. It takes a rate below 1 for seconds a frame.
    rate = max(rate, 1 / labels.step if labels.step else 0, 1)
    ranges = [(round(s.start * rate) + 1, round(s.end * rate), s.label) for s in labels]
    regions = [
        {
            "id": f"{_CONTROL}{number}",
            "from_name": _CONTROL,
            "to_name": _PLAYER,
            "type": "timelinelabels",
            "value": {"ranges": [{"start": first, "end": last}], "timelinelabels": [label]},
        }
        for number, (first, last, label) in enumerate(ranges, 1)
        if first <= last
    ]
    version = " ".join(filter(None, ["surgphase", model, "offline" if labels.offline else ""]))
    prediction = {"model_version": version, "result": regions, **({} if score is None else {"score": score})}
    # An export keeps a task's data, so an edge that nobody moves returns to its exact time.
    edges = sorted({round(edge, 6) for s in labels for edge in (s.start, s.end)})
    ours = {"version": FORMAT_VERSION, "name": name, "edges": edges}
    task = {"data": {"video": url, "fps": rate, "surgphase": ours}, "predictions": [prediction]}
    return json.dumps([task], indent=1, ensure_ascii=False) + "\n"


def format_config(phases: Sequence[str], colours: Sequence[str]) -> str:
    """The labelling interface for tasks from `format_task`. Each task gives its own frame rate."""
    view = ElementTree.Element("View")
    control = ElementTree.SubElement(view, "TimelineLabels", name=_CONTROL, toName=_PLAYER)
    for phase, colour in zip(phases, colours, strict=True):
        ElementTree.SubElement(control, "Label", value=phase, background=colour)
    ElementTree.SubElement(
        view, "Video", name=_PLAYER, value="$video", frameRate="$fps", timelineHeight="200"
    )
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"
