"""The colours of charts, and the colour and marker of each method."""

from collections.abc import Mapping
from itertools import cycle
from typing import NamedTuple

# style.css finds these two in a chart by their values, and swaps them in dark mode.
INK = "#30343b"
GRID = "#e3e6ea"

# Okabe and Ito's colours, then Tol's: both sets stay apart with any kind of colour blindness.
_OKABE_ITO = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9")
_TOL = ("#999933", "#aa4499", "#44aa99", "#cc6677", "#997700", "#6699cc")
SERIES = _OKABE_ITO + _TOL

# For methods that bring no style. Built-in methods use the first seven colours.
_SPARE_COLOURS = SERIES[7:]
_SPARE_MARKERS = ">oDs^vP"

# The character that stands for each matplotlib marker in HTML.
_GLYPHS = {
    "o": "●",
    "s": "■",
    "^": "▲",
    "D": "◆",
    "v": "▼",
    "P": "✚",
    "X": "✖",
    "*": "★",
    "<": "◀",
    ">": "▶",
    "h": "⬢",
    "p": "⬟",
    "d": "⧫",
    "8": "◉",
    "H": "⬣",
}
# Keeps a phone from drawing the glyph before it as an emoji.
_TEXT_VARIATION_SELECTOR = "\ufe0e"


class MethodStyle(NamedTuple):
    """How a method is drawn on every chart and page. `marker` is one of matplotlib's."""

    colour: str
    marker: str
    dashed: bool = False

    @property
    def glyph(self) -> str:
        return _GLYPHS[self.marker] + _TEXT_VARIATION_SELECTOR


def fill_missing_styles(styles: Mapping[str, MethodStyle | None]) -> dict[str, MethodStyle]:
    """The methods that have no style take the spare ones, in alphabetical order."""
    unstyled = sorted(name for name, style in styles.items() if style is None)
    spares = {
        name: MethodStyle(colour, marker)
        for name, colour, marker in zip(unstyled, cycle(_SPARE_COLOURS), cycle(_SPARE_MARKERS))
    }
    return {name: style or spares[name] for name, style in styles.items()}
