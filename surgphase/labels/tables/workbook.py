"""The cells of an .xlsx workbook, as the text that a CSV file would hold."""

import datetime
import io
import warnings
import zipfile
from pathlib import Path

from surgphase.errors import InputError
from surgphase.labels.content import check_size, read_bytes


def read_sheets(path: Path, max_columns: int) -> dict[str, list[tuple[int, list[str]]]]:
    """The numbered rows of each visible sheet."""
    content = io.BytesIO(read_bytes(path))
    try:
        with zipfile.ZipFile(content) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and drop-down lists
            return _sheets(content, max_columns)
    except InputError:
        raise
    except Exception as error:  # openpyxl lets through whatever a damaged part raises
        raise InputError(
            f"{path}: not a readable workbook ({error}). Save it again as .xlsx or CSV."
        ) from None


def _sheets(content: io.BytesIO, max_columns: int) -> dict[str, list[tuple[int, list[str]]]]:
    import openpyxl

    sheets = {}
    for sheet in openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # Some programs store wrong ones.
            rows = enumerate(sheet.iter_rows(values_only=True), 1)
            sheets[sheet.title] = [(line, list(map(_text, row[:max_columns]))) for line, row in rows if row]
    return sheets


def _text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.year <= 1900:  # a time of 24 hours or more
        value -= datetime.datetime(1899, 12, 31)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value)
