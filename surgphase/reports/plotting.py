"""What all matplotlib figures share. Figures are made without pyplot, so they need no display."""

import base64
import io
import warnings
from collections.abc import Sequence
from functools import cache
from typing import Any

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

# Matplotlib's own font has no East Asian characters, and it does not look for one that has.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "WenQuanYi Micro Hei",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Hiragino Sans",
    "Arial Unicode MS",
)
_LONGEST_NAME = 40
_LEGEND_CHARACTERS_PER_INCH = 13


def new_figure(width: float, height: float, title: str) -> Figure:
    """An empty figure of that size in inches, under a small title."""
    figure = Figure(figsize=(width, height), dpi=150, layout="constrained")
    figure.suptitle(title, fontsize=9, color="#5a6673")
    return figure


def shorten(name: str) -> str:
    """Cut the middle out of a name that would crowd out the plot."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def add_legend(figure: Figure, handles: Sequence[Any], names: Sequence[str]) -> None:
    """Put a legend of artists, or tuples of them, under the figure, and make the figure taller for it."""
    names = [shorten(name) for name in names]
    fitting = int(figure.get_figwidth() * _LEGEND_CHARACTERS_PER_INCH) // (max(map(len, names)) + 8)
    ncols = max(1, min(fitting, len(names)))
    # Names are set afterwards, because matplotlib drops an entry whose name starts with "_".
    legend = figure.legend(
        handles, ["-"] * len(names), loc="outside lower center", ncols=ncols, frameon=False, fontsize=9
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(names) // ncols))


def literal_text(figure: Figure) -> Figure:
    """Show all text as it is written: `$x$` is not mathematics, and any script is allowed."""
    for text in figure.findobj(Text):
        text.set(parse_math=False, usetex=False, fontfamily=_font_families())
    return figure


def data_url(figure: Figure) -> str:
    """The figure as an SVG image for a page, whose text the browser draws with its own fonts."""
    output = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "surgphase"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing|Matplotlib currently does not support")
        figure.savefig(output, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(output.getvalue()).decode()


@cache
def _font_families() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]
