"""Numbers and times as they are typed into a cell."""

import re

PICTURE = re.compile(r"(?:.*\D)?(\d+)\.(?:jpe?g|png|bmp|tiff?|webp)", re.IGNORECASE)
CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?)")
SPELLED = re.compile(r"(?:(\d+) ?h ?)?(?:(\d+) ?m(?:in)? ?)?(?:(\d+(?:[.,]\d+)?) ?s(?:ec)?)?", re.IGNORECASE)
NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?", re.IGNORECASE)
# Thousands are marked by one character throughout, and decimals by another.
GROUPED = re.compile(r"([1-9]\d{0,2}([.,'\u2019\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")


def is_time(cell: str) -> bool:
    """Whether a cell could be a time or a frame."""
    return bool(cell) and any(form.fullmatch(cell) for form in (NUMBER, CLOCK, SPELLED, PICTURE, GROUPED))


def number(cell: str, *, grouped: bool = False) -> float | None:
    """A cell's number, or None. A lone point or comma marks decimals, unless `grouped` says thousands.

    >>> number("12,5"), number("1.234,5"), number("1,234"), number("1,234", grouped=True)
    (12.5, 1234.5, 1.234, 1234.0)
    """
    plain = NUMBER.fullmatch(cell)
    if (grouped or not plain) and (match := GROUPED.fullmatch(cell)):
        return float(f"{match[1].replace(match[2], '')}.{match[3] or 0}")
    return float(cell.replace(",", ".")) if plain else None


def clock_seconds(cell: str) -> float | None:
    """The seconds in `mm:ss`, `h:mm:ss.fff` or a time with its units, or None.

    >>> clock_seconds("75:30"), clock_seconds("1:00:02,5"), clock_seconds("2 min 5 s")
    (4530.0, 3602.5, 125.0)
    """
    if not cell or not (match := CLOCK.fullmatch(cell) or SPELLED.fullmatch(cell)):
        return None
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return hours * 3600 + minutes * 60 + seconds
