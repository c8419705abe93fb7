"""What people submitted in a Label Studio export, JSON or JSON-MIN. Predictions are never looked at."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from surgphase.labels.context import Context
from surgphase.labels.label_studio_tasks import FORMAT_VERSION
from surgphase.video.source import VIDEO_SUFFIXES

_UPLOAD_PREFIX = re.compile(r"(?:^|/)upload/(?:\d+/)?[0-9a-f]{8}-(?=[^/]+$)")
Json = dict[str, Any]


@dataclass(frozen=True)
class Submission:
    """One person's annotation of one video.

    Attributes:
        data: The task's data.
        tracks: The values of the regions, by the name of the `TimelineLabels` tag that made them.
        annotator: The person's id or e-mail address.
        updated: When it was last saved, as ISO text.
        ground_truth: Whether it was chosen as the right one.
    """

    data: Json
    tracks: dict[str, list[Json]]
    annotator: str
    updated: str
    ground_truth: bool


def is_export(document: Any) -> bool:
    """Whether a JSON document is a Label Studio task, or a list of them."""
    tasks = _listed(document)
    return bool(tasks) and all(
        isinstance(task, dict) and (isinstance(task.get("data"), dict) or "annotation_id" in task)
        for task in tasks
    )


def submissions(document: Any, context: Context) -> dict[str, list[Submission]]:
    """The submissions with any timeline region, by the name of their video."""
    found: list[tuple[PurePosixPath, Submission]] = []
    for number, task in enumerate(_listed(document), 1):
        try:
            made = _full(task) if "annotation_id" not in task else _minimal(task)
            found += [(_video(one.data, number, context), one) for one in made if one.tracks]
        except (AttributeError, KeyError, TypeError):
            raise context.error(f"task {number} is not as Label Studio writes it. Export it again.") from None
    namesakes = defaultdict(set)
    for video, _ in found:
        namesakes[video.name].add(video)
    by_video = defaultdict(list)
    for video, one in found:
        is_whole_name = "surgphase" in one.data or len(namesakes[video.name]) > 1
        by_video[str(video) if is_whole_name else video.name].append(one)
    return dict(by_video)


def _listed(document: Any) -> list[Any]:
    return document if isinstance(document, list) else [document]


def _full(task: Json) -> Iterator[Submission]:
    for annotation in task.get("annotations") or ():
        # "Create annotations from predictions" copies them in bulk. Nobody has spent time on those.
        unseen = annotation.get("parent_prediction") is not None and annotation.get("lead_time") is None
        if annotation.get("was_cancelled") or unseen:
            continue
        tracks = defaultdict(list)
        for region in annotation.get("result") or ():
            if region.get("type") == "timelinelabels":
                tracks[region["from_name"]].append(region["value"])
        who = annotation.get("completed_by")
        who = who.get("email", who.get("id")) if isinstance(who, dict) else who
        updated = str(annotation.get("updated_at"))
        yield Submission(task["data"], dict(tracks), str(who), updated, bool(annotation.get("ground_truth")))


def _minimal(row: Json) -> Iterator[Submission]:
    # This form does not name a bulk copy's prediction, but our own tasks always have one.
    if "surgphase" in row and row.get("lead_time") is None:
        return
    tracks = {
        name: values
        for name, values in row.items()
        if isinstance(values, list) and any(isinstance(v, dict) and "timelinelabels" in v for v in values)
    }
    yield Submission(row, tracks, str(row.get("annotator")), str(row.get("updated_at")), False)


def _video(data: Json, number: int, context: Context) -> PurePosixPath:
    """The name that we gave a task, or else its video's folder and name."""
    if (ours := data.get("surgphase")) and ours["name"]:
        if ours["version"] > FORMAT_VERSION:
            raise context.error(
                f"task format {ours['version']} is newer than this release. Upgrade surgphase."
            )
        return PurePosixPath(ours["name"])
    paths = [_path_in(value) for value in data.values() if isinstance(value, str)]
    videos = [path for path in paths if path.suffix.lower() in VIDEO_SUFFIXES]
    if not videos:
        raise context.error(f"task {number} names no video file. Add the file's name to the task's data.")
    return PurePosixPath(videos[0].parent.name, videos[0].stem)


def _path_in(url: str) -> PurePosixPath:
    try:
        parts = urlsplit(url)
    except ValueError:
        return PurePosixPath()
    path = parse_qs(parts.query).get("d", [unquote(parts.path)])[0]
    return PurePosixPath(_UPLOAD_PREFIX.sub("/", path.replace("\\", "/")))
