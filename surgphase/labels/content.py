"""A label file's bytes and text, within the size limit."""

import io
import json
import re
from pathlib import Path
from typing import Any

from surgphase.errors import InputError

MAX_LABEL_BYTES = 64_000_000
# How our own CSV files begin. A spreadsheet that saves one again changes its line ends and its `0.0`.
_OUR_CSV = re.compile(rb"(start,end,label(,offline)?\n|video,start,end,label\n.*,)\d+\.\d+,\d+\.\d+,")


def check_size(path: Path, size: int) -> None:
    """Refuse content past the limit."""
    if size > MAX_LABEL_BYTES:
        raise InputError(
            f"{path}: {size / 1e6:.0f} MB is past the limit of {MAX_LABEL_BYTES / 1e6:.0f} MB for a label "
            "file. Check that it holds labels, and split it into one file per video."
        )


def read_bytes(path: Path) -> bytes:
    """A file's content. Its size is checked before any of it is read."""
    if not path.is_file():
        raise InputError(f"{path}: {'not a file' if path.exists() else 'no such file'}. Give a file's path.")
    check_size(path, path.stat().st_size)
    return path.read_bytes()


def read_json(path: Path) -> Any:
    """A JSON file's value."""
    content = read_bytes(path)
    try:
        return json.loads(content)
    except UnicodeError:
        raise InputError(f"{path}: JSON must be Unicode text. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} line {error.lineno}: not valid JSON ({error.msg}). Correct it, or export it again."
        ) from None
    except (RecursionError, ValueError):
        return None  # Nested too deep, or with too long a number, to be any label format.


def read_text(path: Path, encoding: str) -> str:
    """A file's text, with plain line ends and no byte-order mark. Our own CSV is always UTF-8."""
    content = read_bytes(path)
    if _OUR_CSV.match(content):
        encoding = "utf-8"
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding).read().removeprefix("\ufeff")
    except UnicodeError:
        raise InputError(
            f"{path}: not {encoding} text. Save it as UTF-8, or set label_options.encoding "
            "(Excel on Windows writes cp1252, or utf-16 for Unicode text)."
        ) from None
    except LookupError:
        raise InputError(f'label_options.encoding: "{encoding}" is unknown. Try utf-8 or cp1252.') from None
