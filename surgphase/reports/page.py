"""One self-contained HTML page, put together from sections."""

from collections.abc import Iterable
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from surgphase import __version__
from surgphase.errors import InputError
from surgphase.files import write_text
from surgphase.metrics.tables import Table

_SIGNATURE = b'<meta name="generator" content="surgphase'


def render(template: str, **values: Any) -> Markup:
    """Fill a template. Every value is escaped unless it is already `Markup`."""
    return Markup(_templates().get_template(f"{template}.html").render(**values))


def section(title: str, caption: str, *blocks: Markup, alert: bool = False) -> Markup:
    """A heading, a line that explains it, and its content."""
    return render("section", title=title, caption=caption, blocks=blocks, alert=alert)


def table_section(table: Table, *before: Markup) -> Markup:
    """A section that shows one table, under any blocks `before` it."""
    return section(table.title, table.caption, *before, render("table", table=table))


def write_page(
    path: str | PathLike[str],
    sections: Iterable[Markup],
    *,
    title: str,
    subtitle: str,
    notes: Iterable[str | None],
) -> None:
    """Write a page. It replaces an earlier report at `path`, and no other file."""
    path = Path(path)
    if path.is_dir() or (path.exists() and not _is_replaceable(path)):
        raise InputError(f"{path} exists and is not a surgphase report. Give the report another file name.")
    page = render(
        "page",
        sections=sections,
        title=title,
        subtitle=subtitle,
        notes=filter(None, notes),
        version=__version__,
    )
    # File names that are not valid Unicode cannot be written as they are.
    write_text(path, page.encode(errors="replace").decode())


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(256)
    return not start or _SIGNATURE in start


@cache
def _templates() -> Environment:
    loader = PackageLoader("surgphase.reports")
    return Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
