"""What a column's heading says about it."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from surgphase.labels.options import Unit

# A heading's role is the first here that one of its words has.
ROLES = {
    "start": "start begin beginning from onset first beginn anfang von debut inicio",
    "end": "end stop finish to until last ende bis fin",
    "duration": "duration length dauer duree",
    "frame": "frame frames image img picture",
    "time": "time timestamp timecode second seconds sec secs ms millisecond milliseconds zeit temps",
    "label": "label phase fase pred prediction predicted",
    "other label": "step gesture action activity annotation class stage task event",
    "video": "video case recording trial file",
}
UNITS: dict[Unit, str] = {
    "frames": "frame frames image img picture",
    "milliseconds": "ms msec millis millisecond milliseconds",
    "minutes": "min mins minute minutes",
    "hh:mm": "hhmm hmm",
    "mm:ss": "mmss mss minsec",
    "seconds": "s sec secs second seconds sek hhmmss hmmss",
}
QUALIFIERS = (
    "id idx index no nr num number name t in at of surgical operative op segment inclusive exclusive fff"
)
_WORDS = " ".join([*ROLES.values(), *UNITS.values(), QUALIFIERS]).split()
LONGEST_HEADING = 40


@dataclass(frozen=True)
class Heading:
    """A column's role (None if unknown), its unit, and the words that say so."""

    role: str | None = None
    unit: Unit = "auto"
    words: frozenset[str] = frozenset()


@lru_cache(maxsize=1024)
def parse_heading(cell: str) -> Heading:
    """Read a heading, whatever its case, spacing and accents.

    >>> [(h.role, h.unit) for h in map(parse_heading, ["Start time (ms)", "FrameNo", "Start date"])]
    [('start', 'milliseconds'), ('frame', 'frames'), (None, 'auto')]
    """
    letters = re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", cell).casefold())
    known = _split(letters) if len(letters) <= LONGEST_HEADING else None
    # In a heading such as "Incision (ms)" only whole words count, and only for the unit.
    words = frozenset(known or re.findall(r"[a-z]+", cell.casefold().replace(":", "")))
    unit: Unit = next((unit for unit, names in UNITS.items() if words & set(names.split())), "auto")
    return Heading(_role(words) if known else None, unit, words)


def _role(words: frozenset[str]) -> str | None:
    roles = [role for role, names in ROLES.items() if words & set(names.split())]
    if roles and roles[0] in ("start", "end", "duration") and ("name" in words or "video" in roles):
        return None  # "First name", "Video length"
    return roles[0] if roles else None


@lru_cache(maxsize=1024)
def _split(letters: str) -> tuple[str, ...] | None:
    """Letters as the shortest run of known words, if they are one."""
    if not letters:
        return ()
    rests = {word: _split(letters.removeprefix(word)) for word in _WORDS if letters.startswith(word)}
    return min(((word, *rest) for word, rest in rests.items() if rest is not None), key=len, default=None)
