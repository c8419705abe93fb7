"""The largest inputs that are accepted."""

from pathlib import Path

from surgphase.errors import InputError

MAX_PIXELS = 8192 * 4320
MAX_HOURS = 24
MAX_RATE = 1000


def check_picture_size(path: Path, width: int, height: int) -> None:
    """Refuse pictures larger than 8K."""
    if width * height > MAX_PIXELS:
        raise InputError(
            f"{path}: pictures of {width}×{height} are past the limit of 8192×4320 pixels. Scale them down."
        )


def check_duration(path: Path, seconds: float, remedy: str = "Split it into operations.") -> None:
    """Refuse footage longer than a day."""
    if seconds > MAX_HOURS * 3600:
        raise InputError(
            f"{path}: lasts {seconds / 3600:.1f} hours, past the limit of {MAX_HOURS} hours. {remedy}"
        )


def check_rate(name: str, rate: float | None) -> None:
    """Refuse a number of frames a second that no footage has."""
    if rate is not None and not 0 < rate <= MAX_RATE:
        raise InputError(f"{name} is {rate:g}. Give a rate above 0 and at most {MAX_RATE} frames a second.")
