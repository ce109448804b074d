"""Keeping users' text inert in a terminal and in a spreadsheet."""

import pandas as pd
import regex

# Control characters, lone surrogates, and the marks that reorder a line.
_UNPRINTABLE = regex.compile(r"(?![\n\t])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]")
_FORMULA = regex.compile(r"\s*[=+\-@]|[\t\r]")


def printable(text: str) -> str:
    """The text with each character that could command a terminal spelled out."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def to_csv(frame: pd.DataFrame) -> str:
    """A cell that a spreadsheet would run as a formula gets a leading apostrophe."""

    def inert(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    guarded = frame.astype(object).map(inert).rename(columns=inert)
    return guarded.to_csv(index=False, lineterminator="\n")
