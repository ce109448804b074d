"""Results on standard output, remarks on standard error. Nothing a user wrote is read as markup."""

import math
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from whyword.display.colours import GREY, Colour, Sides, colours_of
from whyword.display.escaping import printable
from whyword.display.highlighting import UNSEEN, Piece, differences, pieces
from whyword.display.wording import method_of
from whyword.text.edits import Edit

_TOP_WORDS = 10


def _console() -> Console:
    # A pipe or a file has no width to fit.
    return Console(highlight=False, markup=False, emoji=False, width=None if sys.stdout.isatty() else 200)


def print_note(message: str) -> None:
    print(f"Note: {printable(message)}", file=sys.stderr)


def print_text(text: str = "") -> None:
    print(printable(text))


def print_table(frame: pd.DataFrame, title: str | None = None) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=False)
    for place, name in enumerate(frame.columns):
        numeric = place > 0 and not any(str(cell)[:1].isalpha() for cell in frame.iloc[:, place].dropna())
        table.add_column(Text(printable(str(name))), justify="right" if numeric else "left", overflow="fold")
    for row in frame.astype(object).itertuples(index=False):
        table.add_row(*(Text(printable(_cell(value))) for value in row))
    console = _console()
    if title:
        console.print(Text(printable(title), style="bold"))
    console.print(table)
    console.print()


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "-"
    if isinstance(value, float):
        return f"{value:.1e}" if 0 < abs(value) < 5e-4 else f"{value:.3f}"
    return f"{value:,}" if type(value) is int else str(value)


def print_explanation(explanation: Mapping[str, Any]) -> None:
    """Takes `Explanation.to_dict()`."""
    console = _console()
    signed = explanation["details"].get("signed", True)
    output = "value" if explanation["outputs"] == "regression" else "probability"
    heading = " explains {target} ({0} {probability:.4f}) with {queries:,} queries".format(output, **explanation)
    heading = method_of(explanation) + heading + ("" if signed else ". It says what matters, not which way")
    console.print(Text(printable(heading), style="bold"))
    colours = colours_of([explanation])
    sides = colours.by_target[explanation["target"]] if signed else Sides(GREY, None)
    for segment in pieces(explanation):
        console.print(_coloured(segment, explanation["scores"], sides), soft_wrap=True)
    if signed and console.color_system:
        key = [(f"for {printable(name)}", _shade(0.7, colour)) for name, colour in colours.legend.items()]
        key += [("against it", _shade(0.7, GREY))] if sides.opposing is None else []
        console.print(Text(" ").join(Text(*part) for part in key))
    console.print()
    table = pd.DataFrame({"word": map(printable, explanation["words"]), "score": explanation["scores"]})
    if explanation["errors"] is not None:
        table["standard error"] = explanation["errors"]
    if len(table):
        title = f"The strongest {_TOP_WORDS} of {len(table):,}" if len(table) > _TOP_WORDS else None
        print_table(table.sort_values("score", key=abs, ascending=False, kind="stable").head(_TOP_WORDS), title)
    for side in ("factuals", "counterfactuals"):
        if nearest := explanation["details"].get(side):
            print_text(f"The nearest text of {'the same' if side == 'factuals' else 'another'} class: {nearest[0]}\n")
    if "flip" in explanation["details"]:
        flip = explanation["details"]["flip"]
        words = ", ".join(f'"{explanation["words"][unit]}"' for unit in flip or ())
        print_text(f"Fewest words found that flip the prediction: {words or 'none'}\n")


def print_difference(heading: str, text: str | tuple[str, str], edits: Sequence[Edit]) -> None:
    """The brackets are those of git's word diff, and keep the edits visible in a file or a pipe."""
    console = _console()
    marks = {"same": ("{}", ""), "old": ("[-{}-]", "dim strike"), "new": ("{{+{}+}}", "bold reverse")}
    console.print(Text(printable(heading), style="bold"), soft_wrap=True)
    for segment in differences(text, edits, whole=True):
        shown = ((marks[fate][0].format(printable(stretch)), marks[fate][1]) for stretch, fate in segment)
        console.print(Text.assemble(*shown), soft_wrap=True)
    console.print()


def _coloured(segment: Sequence[Piece], scores: Sequence[float], sides: Sides) -> Text:
    largest = max(map(abs, scores), default=0) or math.inf
    styles = {None: "", UNSEEN: "dim strike"} | {
        unit: _shade(abs(score) / largest, sides.supporting if score > 0 else sides.opposing or GREY)
        for unit, score in enumerate(scores)
    }
    return Text.assemble(*((printable(text), styles[unit]) for text, unit in segment))


def _shade(strength: float, colour: Colour) -> str:
    if strength < 0.05:
        return ""
    return "black on rgb({},{},{})".format(*(round(255 - (255 - part) * strength) for part in colour))
