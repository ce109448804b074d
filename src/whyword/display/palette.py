"""Colours and markers."""

from collections.abc import Mapping
from itertools import cycle
from typing import NamedTuple

# style.css finds these two in a chart by their values, and swaps them in dark mode.
INK = "#30343b"
GRID = "#e3e6ea"

# For bars that stand for no class.
MATTERS = "#8c8c9b"
# Okabe and Ito's colours, then Tol's: both sets stay apart with any kind of colour blindness.
SERIES = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"),
    *("#999933", "#aa4499", "#44aa99", "#cc6677", "#997700", "#6699cc"),
)
_GLYPHS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "P": "✚", "X": "✖", "*": "★", "<": "◀", ">": "▶"}
_GLYPHS |= {"h": "⬢", "p": "⬟", "d": "⧫", "8": "◉", "H": "⬣"}


class MethodStyle(NamedTuple):
    colour: str
    marker: str
    dashed: bool = False

    @property
    def glyph(self) -> str:
        # The selector keeps a phone from drawing the sign as an emoji.
        return _GLYPHS[self.marker] + "\ufe0e"


def with_spares(own: Mapping[str, MethodStyle | None]) -> dict[str, MethodStyle]:
    """The names that have no look take the spare ones, in alphabetical order."""
    lacking = sorted(name for name, look in own.items() if look is None)
    spare = dict(zip(lacking, map(MethodStyle, cycle(SERIES[7:]), cycle(">oDs^vP")), strict=False))
    return {name: look or spare[name] for name, look in own.items()}
