"""Many videos' labels in a chosen format, as one text or as a file per video."""

import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

from surgphase.errors import InputError
from surgphase.files import write_text
from surgphase.labels import writing
from surgphase.labels.label_studio_tasks import LOCAL_FILES, format_task
from surgphase.labels.segments import Labels
from surgphase.labels.webvtt import format_webvtt
from surgphase.video.limits import check_rate

ENDINGS = {
    "csv": ".csv",
    "frames": "-phase.txt",
    "lines": ".txt",
    "json": ".json",
    "anvil": ".anvil",
    "vtt": ".vtt",
    "label_studio": ".json",
}
TIMED = {
    "csv": writing.format_csv,
    "json": writing.format_json,
    "anvil": writing.format_anvil,
    "vtt": format_webvtt,
}
SAMPLED = {"frames": writing.format_frames, "lines": writing.format_lines}
MAX_ROWS = 5_000_000
DEFAULT_URL = LOCAL_FILES + "videos/{name}.mp4"


def format_labels(
    labels: Labels, to: str, fps: float | None = None, name: str = "video", url: str = DEFAULT_URL
) -> str:
    """One video's labels in one of the formats of `ENDINGS`. Those that count frames need `fps`.

    Label Studio also needs the video's `name` and its `url`, in which `{name}` stands for that.
    """
    if to in TIMED:
        return TIMED[to](labels)
    check_rate("fps", fps)
    if fps is None:
        raise InputError(f'the format "{to}" counts frames. Set fps to the frames per second.')
    if to == "label_studio":
        return format_task(labels, name, url.replace("{name}", quote(name)), fps)
    if labels.end * fps > MAX_ROWS:
        raise InputError(
            f"{labels.origin}: {labels.end:g} s at {fps:g} fps is over {MAX_ROWS} rows. Lower fps."
        )
    return SAMPLED[to](labels, fps)


def format_sets(sets: Mapping[str, Labels], to: str, fps: float | None = None, url: str = DEFAULT_URL) -> str:
    """The labels of one video in any format, or of many as CSV with a video column."""
    if len(sets) == 1:
        [(name, labels)] = sets.items()
        return format_labels(labels, to, fps, name, url)
    if to != "csv":
        raise InputError(f'the format "{to}" holds one video, not {len(sets)}. Give --out or --video.')
    return writing.format_csv_sets(sets)


def write_sets(
    sets: Mapping[str, Labels], folder: Path, to: str, fps: float | None = None, url: str = DEFAULT_URL
) -> list[Path]:
    """Write a file per video. Nothing is written if that would change a file that is already there."""
    texts: dict[Path, str] = {}
    for name, labels in sets.items():
        path = folder / (re.sub(r'^\.|[\\/:*?"<>|\x00]', "_", name) + ENDINGS[to])
        text = format_labels(labels, to, fps, name, url)
        if path in texts:
            raise InputError(f"{labels.origin}: two videos would be written to {path}. Rename one.")
        if path.exists() and path.read_bytes() != text.encode():
            raise InputError(f"{path} exists with other content. Move it, or choose another folder.")
        texts[path] = text
    for path, text in texts.items():
        write_text(path, text)
    return list(texts)
