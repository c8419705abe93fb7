"""Which footage a data folder offers, by its manifest or by itself, and whether it opens."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from surgphase.errors import InputError
from surgphase.recordings.footage import Entry, folder_entries
from surgphase.recordings.manifest import Manifest, locate_manifest, read_manifest
from surgphase.recordings.problems import Problems, listed
from surgphase.recordings.scan import Listing, scan
from surgphase.video import Source, Timeline, probe
from surgphase.video.source import PathLike


@dataclass(frozen=True)
class Contents:
    """A data folder's recordings before labels are read. `unlisted` is the footage that a manifest omits."""

    listing: Listing
    entries: list[Entry]
    manifest: Manifest | None
    unlisted: list[Entry]


def list_contents(
    root: PathLike, manifest: PathLike | None, source_fps: float | None, encoding: str, problems: Problems
) -> Contents:
    """List the recordings under `root`, opening no video."""
    root = Path(root).expanduser()
    in_folder = Problems()
    listing = scan(root, in_folder)
    found = folder_entries(listing, source_fps, in_folder)
    path = locate_manifest(root, None if manifest is None else Path(manifest).expanduser())
    if path is None:
        problems.errors += in_folder.errors
        problems.warnings += in_folder.warnings
        if not found:
            problems.errors.append(
                f"{root} holds no videos and no folders of numbered pictures. Give the folder above them."
            )
        return Contents(listing, found, None, [])
    table = read_manifest(path, listing, source_fps, encoding, problems)
    used = {part for entry in table.entries for part in entry.source.parts}
    unlisted = [entry for entry in found if entry.source.parts[0] not in used]
    if unlisted:
        problems.warnings.append(f"not in {path}, so not used: {listed(entry.name for entry in unlisted)}.")
    return Contents(listing, table.entries, table, unlisted)


def probe_all(sources: Iterable[Source], problems: Problems) -> dict[Source, Timeline]:
    """The timeline of each source that opens."""
    sources = list(sources)
    # One message says what to set for all the frame folders.
    without_rate = [s for s in sources if s.source_fps is None and any(part.is_dir() for part in s.parts)]
    wanted = [source for source in sources if source not in without_rate[1:]]
    timelines = {}
    # Threads only slow this down, as listing packets holds the GIL.
    for source in tqdm(wanted, desc="Opening videos", unit="video", delay=2, leave=False, disable=None):
        with problems.collect():
            timelines[source] = _probe(source)
    return timelines


def _probe(source: Source) -> Timeline:
    timeline = probe(source)
    start, end = source.span or (0.0, None)
    if start >= timeline.duration or (end or 0.0) > timeline.duration + 1:
        raise InputError(
            f"{source.parts[0]}: the video ends at {timeline.duration:.1f} s, but the span reaches "
            f"{end or start:g} s. Correct it; a spreadsheet may have taken mm:ss for hours and minutes."
        )
    return timeline
