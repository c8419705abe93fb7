"""Which files hold labels, and which recording each is named after."""

import re
from os import PathLike
from pathlib import Path

from surgphase.video.source import VIDEO_SUFFIXES

# Not readable, but passing over them would lose labels unnoticed.
OTHER_WORKBOOKS = (".xls", ".xlsb", ".xlsm", ".ods")
LABEL_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".json", ".anvil", *OTHER_WORKBOOKS)

_WORD = r"(?:phases?|steps?|gestures?|labels?|annotations?|transcriptions?|pred(?:ictions?|icted)?|gt)"
_VIDEO_ENDING = f"(?:{'|'.join(map(re.escape, sorted(VIDEO_SUFFIXES)))})"
_AFFIXES = re.compile(rf"^labels?[-_](?=.)|(?<=.)(?:[-_. ]+{_WORD}|{_VIDEO_ENDING})+$", re.IGNORECASE)
_SIDE_FILE = re.compile(
    r"""
    (\.|~\$).*                                          # hidden and lock files
    | (readme|licen[cs]e|copying|citation)([-_. ].*)?
    | (manifest|mapping|requirements)\.\w+
    | (expected|metrics|results|config|metadata)\.json
    | .*[-_](timestamps?|tools?)\.txt                   # Cholec80, M2CAI16
    | meta_file_.*                                      # JIGSAWS
    """,
    re.IGNORECASE | re.VERBOSE,
)
_SIDE_FOLDERS = {"kinematics", "tool_annotations"}
# Where a model's other outputs lie, beside its segments.
MINUTES_FOLDER, PROBABILITIES_FOLDER, SKILL_FOLDER = "minutes_left", "phase_probabilities", "skill_estimates"
RANKING_FILE = "by_uncertainty.csv"


def is_label_file(path: str | PathLike[str]) -> bool:
    """Whether a file's name is that of a label file, rather than a data set's side file."""
    path = Path(path)
    if path.suffix.lower() not in LABEL_ENDINGS or _SIDE_FILE.fullmatch(path.name):
        return False
    if path.parent.name in (MINUTES_FOLDER, PROBABILITIES_FOLDER, SKILL_FOLDER) or path.name == RANKING_FILE:
        return False
    if path.name in ("videos.csv", "phases.csv") and path.with_name("annotations.csv").exists():
        return False  # Cataract-101
    return _SIDE_FOLDERS.isdisjoint(path.parts[-3:-1])


def recording_name(path: str | PathLike[str]) -> str:
    """The name of the recording that a file belongs to.

    >>> [recording_name(file) for file in ("video01-phase.txt", "BBP01.mp4.json", "label_07.txt")]
    ['video01', 'BBP01', '07']
    """
    path = Path(path)
    return _AFFIXES.sub("", path.stem if path.suffix.lower() in LABEL_ENDINGS else path.name)


def name_in_cell(cell: str) -> str:
    """The recording that a table's cell names, which may be a video's path."""
    if re.search(f"{_VIDEO_ENDING}$", cell, re.IGNORECASE):
        return recording_name(cell.replace("\\", "/"))
    return cell


def names_no_recording(path: Path) -> bool:
    """Whether a file has a general name, such as `annotations.csv`."""
    return re.fullmatch(_WORD, recording_name(path), re.IGNORECASE) is not None
