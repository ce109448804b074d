"""Making and saving matplotlib figures, without pyplot and whatever the user's own settings."""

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

# matplotlib's own font lacks many scripts. Whichever of these are installed fill the gaps.
_FALLBACKS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "PingFang SC", "Hiragino Sans", "Microsoft YaHei"),
    *("Noto Sans Arabic", "Noto Sans Devanagari", "Noto Sans Thai", "Noto Sans Bengali", "Noto Sans Tamil"),
    *("Nirmala UI", "Leelawadee UI", "Malgun Gothic", "Arial Unicode MS", "Noto Emoji", "Segoe UI Emoji"),
)


class Picture(Figure):
    """A figure that shows itself in a notebook, where a plain one needs pyplot to have been used."""

    def _repr_png_(self) -> bytes:
        return to_png(self, dpi=110)


@cache
def _style() -> dict[str, Any]:
    installed = set(fontManager.get_font_names())
    return {
        "font.family": ["DejaVu Sans", *(name for name in _FALLBACKS if name in installed)],
        "font.size": 9,
        **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), INK),
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left"), False),
        **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
        **dict.fromkeys(("axes.edgecolor", "grid.color"), GRID),
        "axes.axisbelow": True,
        "axes.titlelocation": "left",
        "axes.titlesize": 10,
        "axes.formatter.limits": (-4, 5),
        "axes.formatter.useoffset": False,
        "legend.frameon": False,
        "svg.fonttype": "none",
        "svg.hashsalt": "whyword",
    }


@contextmanager
def drawing(width: float, height: float, *, panel: bool = False) -> Iterator[tuple[Figure, Axes]]:
    """A panel has fixed margins, so that panels line up in a grid and are drawn in half the time."""
    with matplotlib.style.context(_style(), after_reset=True):
        figure = Picture(figsize=(width, height), layout=None if panel else "constrained")
        axes = figure.add_axes((0.24, 0.17, 0.73, 0.72)) if panel else figure.add_subplot()
        yield figure, axes


def label(text: object, longest: int = 32) -> str:
    """Users' text for a chart, where two dollar signs would start a formula."""
    return one_line(str(text), longest).replace("$", r"\$")


def to_svg(figure: Figure, *, transparent: bool = False) -> str:
    """Text stays text, so the viewer shapes every script and an editor can change it."""
    drawn = io.StringIO()
    with matplotlib.style.context(_style(), after_reset=True), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        blank = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        figure.savefig(drawn, format="svg", transparent=transparent, metadata=blank)
    return "<svg" + drawn.getvalue().partition("<svg")[2]


def to_pdf(figure: Figure) -> bytes:
    """With TrueType fonts, since publishers refuse matplotlib's usual Type 3."""
    drawn = io.BytesIO()
    with matplotlib.style.context(_style() | {"pdf.fonttype": 42}, after_reset=True):
        figure.savefig(drawn, format="pdf", metadata={"CreationDate": None})
    return drawn.getvalue()


def to_png(figure: Figure, dpi: int = 200) -> bytes:
    drawn = io.BytesIO()
    with matplotlib.style.context(_style(), after_reset=True):
        figure.savefig(drawn, format="png", dpi=dpi)
    return drawn.getvalue()
