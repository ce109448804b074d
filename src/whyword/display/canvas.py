"""Making and saving matplotlib figures, without pyplot and whatever the user's settings."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from whyword.display.palette import GRID, INK
from whyword.display.wording import one_line

# matplotlib's default font lacks many scripts. Whichever of these are installed fill the gaps.
_FALLBACK_FONTS = (
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Noto Sans Arabic",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Noto Sans Bengali",
    "Noto Sans Tamil",
    "Nirmala UI",
    "Leelawadee UI",
    "Malgun Gothic",
    "Arial Unicode MS",
    "Noto Emoji",
    "Segoe UI Emoji",
)
# Left, bottom, width and height, as shares of the figure. The left margin fits long tick labels and the axis label.
_PANEL_AXES_BOX = (0.24, 0.17, 0.73, 0.72)
_NOTEBOOK_DPI = 110
# matplotlib's code for TrueType fonts in a PDF.
_TRUETYPE = 42


class NotebookFigure(Figure):
    """A figure that shows itself in a notebook, where a plain one needs pyplot to have been used."""

    def _repr_png_(self) -> bytes:
        return to_png(self, dpi=_NOTEBOOK_DPI)


@cache
def _rc_params() -> dict[str, Any]:
    installed = set(fontManager.get_font_names())
    fallbacks = [name for name in _FALLBACK_FONTS if name in installed]
    return {
        "font.family": ["DejaVu Sans", *fallbacks],
        "font.size": 9,
        "text.color": INK,
        "xtick.color": INK,
        "ytick.color": INK,
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "grid.color": GRID,
        "axes.labelcolor": INK,
        "axes.edgecolor": GRID,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.spines.left": False,
        "axes.axisbelow": True,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "axes.formatter.limits": (-4, 5),
        "axes.formatter.useoffset": False,
        "legend.frameon": False,
        "svg.fonttype": "none",
        # Without a fixed salt, an SVG's ids change every time that it is saved.
        "svg.hashsalt": "whyword",
    }


@contextmanager
def drawing(width: float, height: float, *, panel: bool = False) -> Iterator[tuple[Figure, Axes]]:
    """A new figure, sized in inches, with whyword's style in force for the block.

    A panel has fixed margins, so that panels line up in a grid and are drawn in half the time.
    """
    with matplotlib.style.context(_rc_params(), after_reset=True):
        figure = NotebookFigure(figsize=(width, height), layout=None if panel else "constrained")
        axes = figure.add_axes(_PANEL_AXES_BOX) if panel else figure.add_subplot()
        yield figure, axes


def escape_label(text: object, max_length: int = 32) -> str:
    """Users' text as one short line for a chart, where two dollar signs would start a formula."""
    return one_line(str(text), max_length).replace("$", r"\$")


def to_svg(figure: Figure, *, transparent: bool = False) -> str:
    """The `<svg>` element alone. Text stays text, so the viewer shapes every script and an editor can change it."""
    buffer = io.StringIO()
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with matplotlib.style.context(_rc_params(), after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", transparent=transparent, metadata=no_metadata)
    document = buffer.getvalue()
    return document[document.index("<svg") :]


def to_pdf(figure: Figure) -> bytes:
    """Return the chart as a PDF with TrueType fonts, since publishers refuse matplotlib's usual Type 3."""
    buffer = io.BytesIO()
    with matplotlib.style.context(_rc_params() | {"pdf.fonttype": _TRUETYPE}, after_reset=True):
        figure.savefig(buffer, format="pdf", metadata={"CreationDate": None})
    return buffer.getvalue()


def to_png(figure: Figure, dpi: int = 200) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.style.context(_rc_params(), after_reset=True):
        figure.savefig(buffer, format="png", dpi=dpi)
    return buffer.getvalue()
