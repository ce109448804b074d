"""One colour and one marker per method, the same in every picture."""

from collections.abc import Iterable
from itertools import cycle
from typing import NamedTuple

# style.css finds these two in a chart by their values, and swaps them in dark mode.
INK = "#30343b"
GRID = "#e3e6ea"

SUPPORTS = "#e67e22"
OPPOSES = "#4292dc"
# Okabe and Ito's colours, then Tol's: both sets stay apart with any kind of colour blindness.
SERIES = (
    *("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9"),
    *("#999933", "#aa4499", "#44aa99", "#cc6677", "#997700", "#6699cc"),
)
_GLYPHS = {"o": "●", "s": "■", "^": "▲", "D": "◆", "v": "▼", "P": "✚", "X": "✖", "*": "★", "<": "◀", ">": "▶"}


class Look(NamedTuple):
    colour: str
    marker: str
    dashed: bool = False

    @property
    def glyph(self) -> str:
        # The selector keeps a phone from drawing the sign as an emoji.
        return _GLYPHS[self.marker] + "\ufe0e"


_OWN = {
    "shap": Look(SERIES[0], "o"),
    "lime": Look(SERIES[2], "s"),
    "omission": Look(SERIES[1], "^"),
    "ig": Look(SERIES[4], "D"),
    "shapley": Look(SERIES[5], "v"),
    "hedge": Look(SERIES[3], "P"),
    "wordsworth": Look(SERIES[6], "<"),
    "random": Look("#8a8f98", "X", dashed=True),
    "search": Look("#8a6fd1", "*", dashed=True),
}


def looks(methods: Iterable[str]) -> dict[str, Look]:
    """Other names than whyword's own take the spare colours in alphabetical order."""
    names = list(dict.fromkeys(methods))
    spare = map(Look, cycle(SERIES[7:]), cycle(">oDs^vP"))
    known = _OWN | dict(zip(sorted(set(names) - _OWN.keys()), spare, strict=False))
    return {name: known[name] for name in names}
