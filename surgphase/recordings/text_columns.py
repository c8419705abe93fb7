"""Rows of text, lined up for a terminal."""

import unicodedata
from collections.abc import Sequence


def aligned_lines(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """A line for each row. `sides` has "<" for each column that keeps left, and ">" for right.

    >>> aligned_lines([["phase", "time"], ["cut", "12"]], "<>")
    ['phase  time', 'cut      12']
    """
    columns = zip(zip(*rows, strict=True), sides, strict=True)
    padded = [_padded(cells, side) for cells, side in columns]
    return ["  ".join(row).rstrip() for row in zip(*padded, strict=True)]


def _padded(cells: Sequence[str], side: str) -> list[str]:
    width = max(map(_width, cells))
    return [format(cell, f"{side}{width - _width(cell) + len(cell)}") for cell in cells]


def _width(text: str) -> int:
    """Terminal columns: East Asian characters take two, and combining marks none."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in text)
