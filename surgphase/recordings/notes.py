"""Recognising the notes and metadata that have a label file's ending but hold no labels."""

import re
from pathlib import Path

_NOTE_WORD = re.compile(
    r"(?<![a-z])(notes?|comments?|todo|changelog|info|description)(?![a-z])", re.IGNORECASE
)
_TABLE_ROW = re.compile(rb"^\W*\d[\d:.,]*[\s,;|]+\S|[\s,;|]\d[\d:.,]*\W*$")
_LARGEST_NOTE = 100_000  # bytes
_WORDS_IN_A_SENTENCE = 4


def may_list_videos(file: Path) -> bool:
    """Whether a file is named like a list of a subset's videos. It could also label a video of that name."""
    return file.name.lower() in ("train.txt", "val.txt", "test.txt")


def is_video_list(file: Path) -> bool:
    """Whether both its name and its content are those of a list of videos."""
    return may_list_videos(file) and is_note(file, named_after_video=False)


def is_note(file: Path, *, named_after_video: bool) -> bool:
    """Whether a file is plainly something other than labels. One named after a video must show it more."""
    if not named_after_video and _NOTE_WORD.search(file.stem):
        return True
    if file.suffix.lower() not in (".txt", ".json") or file.stat().st_size > _LARGEST_NOTE:
        return False
    content = file.read_bytes()
    if file.suffix.lower() == ".json":
        return bool(content.strip()) and not re.search(rb"(?i)phase|step|label|\0", content)
    lines = [line for line in map(bytes.strip, content.splitlines()) if line]
    repeats = 2 * len(set(lines)) <= len(lines)
    rows = 2 * sum(bool(_TABLE_ROW.search(line[:200])) for line in lines) >= len(lines)
    wordy = len(content.split()) >= _WORDS_IN_A_SENTENCE * len(lines)
    return not repeats and not rows and b"\0" not in content and (wordy or not named_after_video)
