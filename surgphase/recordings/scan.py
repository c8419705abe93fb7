"""Walking a data folder for its footage and its label files."""

import os
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels import is_label_file
from surgphase.recordings.outputs import is_prediction, is_run_folder
from surgphase.recordings.problems import Problems, listed
from surgphase.video import is_frame_folder, is_video_file

# What operating systems, file servers, loggers and public data sets leave beside the data.
_SIDE_FOLDERS = {
    "$recycle.bin", "#recycle", "#snapshot", "@eadir", "__macosx", "lost+found", "system volume information",
    "lightning_logs", "wandb",
    "experimental_setup",
}  # fmt: skip
# Subtitles, annotation tools' projects and documents may hold labels, but are not read.
_OTHER_FORMATS = {".srt", ".vtt", ".eaf", ".xml", ".mat", ".npy", ".pkl", ".doc", ".docx", ".rtf"}
# Recorders' raw streams have no timestamps, so their frames cannot be timed.
_RAW_STREAMS = {".h264", ".264", ".h265", ".265", ".hevc", ".dav"}


@dataclass(frozen=True)
class Listing:
    """What lies under `root`, in an order that does not depend on the file system."""

    root: Path
    videos: list[Path]
    frame_folders: list[Path]
    label_files: list[Path]
    other_formats: list[Path]

    def show(self, path: Path) -> str:
        """The path as messages give it: from the root, where it lies under it."""
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else str(path)


def scan(root: Path, problems: Problems) -> Listing:
    """List a data folder, leaving out hidden files, side files, run folders and predictions."""
    if not root.is_dir():
        cause = "is not a folder" if root.exists() else "does not exist"
        raise InputError(f"{root} {cause}. Give the folder that holds the videos and their labels.")
    listing = Listing(root, [], [], [], [])
    runs: list[Path] = []
    predictions: list[Path] = []
    raw_streams: list[Path] = []
    for folder, files in _walk(root, problems):
        if folder != root and is_run_folder({file.name for file in files}):
            runs.append(folder)
        if any(map(folder.is_relative_to, runs)):
            continue
        videos = [file for file in files if is_video_file(file)]
        listing.videos.extend(videos)
        with problems.collect():
            if not videos and folder != root and is_frame_folder(folder):
                listing.frame_folders.append(folder)
        listing.other_formats.extend(file for file in files if file.suffix.lower() in _OTHER_FORMATS)
        raw_streams += [file for file in files if file.suffix.lower() in _RAW_STREAMS]
        for file in filter(is_label_file, files):
            (predictions if is_prediction(file, root) else listing.label_files).append(file)
    if outputs := runs + predictions:
        problems.warnings.append(
            f"passed over as a model's output, not truth: {listed(map(listing.show, outputs), most=3)}. "
            "To train on checked predictions, copy them to a labels folder."
        )
    if raw_streams:
        problems.warnings.append(
            f"passed over as raw streams: {listed(map(listing.show, raw_streams), most=3)}. "
            "Export them from the recorder as MP4."
        )
    return listing


def _walk(root: Path, problems: Problems) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder once, with its visible files other than pictures. Links come last, so real names win."""
    waiting = deque([root])
    real_root = root.resolve()
    seen = set(real_root.parents)
    while waiting:
        folder = waiting.popleft()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        files = []
        with problems.collect(), os.scandir(folder) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                if entry.name.startswith(".") or entry.name.casefold() in _SIDE_FOLDERS:
                    continue
                if entry.name.endswith((".jpg", ".png")):
                    continue  # There may be millions, and a Path for each takes time.
                path = folder / entry.name
                if entry.is_symlink() and not path.exists():
                    _note_broken_link(path, problems)
                elif entry.is_dir():
                    (waiting.append if entry.is_symlink() else waiting.appendleft)(path)
                elif entry.is_file():
                    files.append(path)
        yield folder, files


def _note_broken_link(link: Path, problems: Problems) -> None:
    # Without an ending it may be a folder of videos on a drive that is not mounted.
    if not link.suffix or is_video_file(link) or is_label_file(link):
        problems.errors.append(
            f"{link} links to {link.readlink()}, which is missing. Mend or remove the link."
        )
