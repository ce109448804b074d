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
        **dict.fromkeys(("text.color", "xtick.color", "ytick.color", "axes.labelcolor"), INK),
        **dict.fromkeys(("grid.color", "axes.edgecolor"), GRID),
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left"), False),
        "xtick.major.size": 0,
        "ytick.major.size": 0,
        "axes.axisbelow": True,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "axes.formatter.limits": (-4, 5),
        "axes.formatter.useoffset": False,
        "legend.frameon": False,
        # Text stays text, so the viewer shapes every script and an editor can change it.
        "svg.fonttype": "none",
        # TrueType, since publishers refuse matplotlib's usual Type 3.
        "pdf.fonttype": 42,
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
    """The `<svg>` element alone."""
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        document = _save(figure, format="svg", transparent=transparent, metadata=no_metadata).decode()
    return document[document.index("<svg") :]


def to_pdf(figure: Figure) -> bytes:
    return _save(figure, format="pdf", metadata={"CreationDate": None})


def to_png(figure: Figure, dpi: int = 200) -> bytes:
    return _save(figure, format="png", dpi=dpi)


def _save(figure: Figure, **options: Any) -> bytes:
    buffer = io.BytesIO()
    with matplotlib.style.context(_rc_params(), after_reset=True):
        figure.savefig(buffer, **options)
    return buffer.getvalue()
