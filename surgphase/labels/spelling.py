"""When two spellings are one label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

INVISIBLE = re.compile("[\\x00-\\x08\\x0e-\\x1b\\u200b\\u200e\\u200f\\ufeff]")
SCIENTIFIC = re.compile(r"-?\d\.\d+[eE]\+0\d")  # as numpy.savetxt writes
FORMULA = re.compile(r"'*[=+\-@](?!\d+$)")


def tidy(label: str) -> str:
    """A label without stray spaces, and an id without the `.0` or exponent that programs add."""
    label = " ".join(unicodedata.normalize("NFC", INVISIBLE.sub("", label)).split())
    if SCIENTIFIC.fullmatch(label) and float(label).is_integer():
        return str(int(float(label)))
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", label)


@lru_cache(maxsize=4096)
def label_key(label: str) -> str:
    """What is left of a label without its case, its spacing, a final full stop and an id's leading zeros."""
    key = re.sub(r"[ _]|(?<=\w)\.$", "", unicodedata.normalize("NFKC", tidy(label)).casefold())
    return (key.lstrip("0") or "0") if key.isdecimal() else key


def common_spellings(labels: Iterable[str]) -> dict[str, str]:
    """Map each spelling to the most frequent one of the same label; the earliest wins a tie."""
    counts = Counter(labels)
    best: dict[str, str] = {}
    return {label: best.setdefault(label_key(label), label) for label, _ in counts.most_common()}


def spreadsheet_text(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula.

    >>> spreadsheet_text("=1+1"), spreadsheet_text("Clipping")
    ("'=1+1", 'Clipping')
    """
    return f"'{text}" if FORMULA.match(text.lstrip()) else text


def plain_text(cell: str) -> str:
    """Undo `spreadsheet_text`."""
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell
