"""Keeping users' text inert in a terminal and in a spreadsheet."""

from typing import TYPE_CHECKING

import regex

from whyword.text.inputs import looks_like_formula

if TYPE_CHECKING:
    import pandas as pd

# Control characters, lone surrogates, and the marks that reorder a line.
_UNPRINTABLE = regex.compile(r"(?![\n\t])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]")
_QUOTED_OR_ROW_END = regex.compile(r'(?P<quoted>"[^"]*")|\r\n')


def printable(text: str) -> str:
    """The text with each character that could command a terminal spelled out."""
    return _UNPRINTABLE.sub(_spell_out, text.replace("\r\n", "\n"))


def _spell_out(match: "regex.Match[str]") -> str:
    return ascii(match[0]).strip("'")


def to_csv(frame: "pd.DataFrame") -> str:
    """The frame as CSV, in which a spreadsheet runs no cell and no title as a formula."""
    escaped = frame.astype(object).map(escape_formula).rename(columns=escape_formula)
    # The csv module quotes a cell only for the characters of its own line end, so that must hold both kinds.
    table = escaped.to_csv(index=False, lineterminator="\r\n")
    return _QUOTED_OR_ROW_END.sub(lambda match: match["quoted"] or "\n", table)


def escape_formula(cell: object) -> object:
    if isinstance(cell, str) and looks_like_formula(cell):
        return f"'{cell}"
    return cell
