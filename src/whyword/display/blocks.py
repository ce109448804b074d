"""What a page is made of. templates/blocks.html has a macro of the same name for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from whyword.display.colours import Colours
from whyword.display.palette import MethodStyle
from whyword.text.edits import Edit
from whyword.text.units import Text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Heading:
    """Level 2 starts a section, which the page's navigation lists. Level 3 is a part of one."""

    text: str
    level: int = 2


@dataclass(frozen=True)
class Paragraph:
    text: str
    # "lead" stands out, "quiet" steps back, and "warning" is boxed.
    tone: str = "plain"


@dataclass(frozen=True)
class EstimateCell:
    """A cell that holds a mean and its 95% interval."""

    mean: float
    low: float
    high: float
    best: bool = False


@dataclass(frozen=True, eq=False)
class Table:
    """The frame's columns are shown, and its index is not."""

    frame: pd.DataFrame
    caption: str = ""
    notes: Sequence[str] = ()
    # The column to draw as bars too.
    bars: str | None = None
    # The columns that hold shares.
    percent: Sequence[str] = ()


@dataclass(frozen=True)
class Chart:
    figure: "Figure"
    caption: str = ""


@dataclass(frozen=True)
class SideBySide:
    """Explanations of one text, each as `Explanation.to_dict()` gives it."""

    explanations: Sequence[Mapping[str, Any]]
    styles: Mapping[str, MethodStyle]
    caption: str = ""
    # Those of the whole page, where it has several texts.
    colours: Colours | None = None
    # Whether each explanation opens with its reason in a plain sentence.
    reasons: bool = False


@dataclass(frozen=True)
class Difference:
    """A text with its edits marked. Unless it is shown `whole`, long stretches between them are left out."""

    text: Text
    edits: Sequence[Edit]
    caption: str = ""
    whole: bool = False


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """`Verdict.leaderboard`, with its intervals drawn. Its third column holds the metric named `title`."""

    frame: pd.DataFrame
    styles: Mapping[str, MethodStyle]
    title: str = "Area"


@dataclass(frozen=True)
class Legend:
    """The key to a row of panels."""

    styles: Mapping[str, MethodStyle]


@dataclass(frozen=True)
class Facts:
    facts: Mapping[str, str]


@dataclass(frozen=True)
class Bullets:
    lines: Sequence[str]


@dataclass(frozen=True)
class Browser:
    """Texts to search, filter and sort. templates/browser.js says what `data` holds."""

    data: Mapping[str, Any]
    colours: Colours


@dataclass(frozen=True)
class Columns:
    """Blocks beside each other, as far as the screen allows."""

    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Folded:
    title: str
    blocks: Sequence["Block"]
    open: bool = False


Words = Heading | Paragraph | Facts | Bullets | Difference
Block = Words | Table | Chart | SideBySide | Leaderboard | Legend | Browser | Columns | Folded
