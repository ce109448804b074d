"""A table's cells as text, and the table as CSV, Markdown and LaTeX."""

import math
from numbers import Number
from typing import Any, NamedTuple

import pandas as pd
import regex
from tabulate import tabulate

from whyword.display import escaping
from whyword.display.blocks import EstimateCell, Table
from whyword.display.wording import MISSING, format_cell, format_number, one_line, replace_undrawable

# Markdown's syntax, and what would turn an address into a link.
_MARKDOWN_SPECIAL = regex.compile(r"[\\`*_\[\]<>|~$&#!@]|(?<=www)\.|:(?=//)")
# pandas' own escaping misses several of these. At a row's start, the line break would take "[" or "*" as its argument.
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {character: f"{{{character}}}" for character in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", MISSING: "--", "\ufffd": "?"}
)
# For style.css's sizes and DejaVu Sans, the widest usual font.
_CHARACTER_PIXELS = 9
_PADDING_PIXELS = 20


class Cell(NamedTuple):
    """A cell as it is written. `value` is its number, for bars and shading."""

    text: str
    interval: str = ""
    best: bool = False
    value: float = math.nan


def cells(table: Table) -> list[list[Cell]]:
    """The table's cells, row by row."""
    percent_flags = [name in table.percent for name in table.frame.columns]
    return [
        [_make_cell(value, as_percent) for value, as_percent in zip(row, percent_flags, strict=True)]
        for row in table.frame.itertuples(index=False, name=None)
    ]


def _make_cell(value: Any, as_percent: bool) -> Cell:
    if isinstance(value, EstimateCell):
        interval = "" if math.isnan(value.low) else f"{format_number(value.low)} to {format_number(value.high)}"
        return Cell(format_number(value.mean), interval, value.best, value.mean)
    if isinstance(value, float) and not math.isnan(value):
        text = f"{value:.1%}" if as_percent else format_number(value)
        return Cell(text, value=value)
    return Cell(format_cell(value))


def numeric_columns(table: Table) -> list[bool]:
    """For each column, whether it holds numbers, and so is aligned to the right."""
    return [any(isinstance(cell, Number | EstimateCell) for cell in column) for _, column in table.frame.items()]


def least_width(table: Table, rows: list[list[Cell]]) -> int:
    """A generous guess of the pixels that the columns need if no word is broken."""
    columns = zip(table.frame.columns, *([cell.text for cell in row] for row in rows), strict=True)
    longest_words = [max(map(len, " ".join(map(str, column)).split()), default=0) for column in columns]
    return sum(_CHARACTER_PIXELS * length + _PADDING_PIXELS for length in longest_words)


def to_csv(table: Table) -> str:
    """The table as CSV, with its numbers in full. A confidence interval takes two more columns."""
    titles = []
    columns: list[list[Any]] = []
    for name, column in table.frame.items():
        if any(isinstance(cell, EstimateCell) for cell in column):
            titles += [str(name), f"{name} low", f"{name} high"]
            for field in ("mean", "low", "high"):
                columns.append([getattr(cell, field, None) for cell in column])
        else:
            titles.append(str(name))
            columns.append([replace_undrawable(cell) if isinstance(cell, str) else cell for cell in column])
    rows = list(zip(*columns, strict=True))
    return escaping.to_csv(pd.DataFrame(rows, columns=[replace_undrawable(title) for title in titles], dtype=object))


def to_markdown(table: Table) -> str:
    """The table as Markdown, between its caption and its notes."""
    rows = [[_markdown_cell(cell) for cell in row] for row in cells(table)]
    titles = [_escape_markdown(title) for title in table.frame.columns]
    alignments = ["right" if is_numeric else "left" for is_numeric in numeric_columns(table)]
    body = tabulate(rows, titles, "pipe", colalign=alignments if rows else None, disable_numparse=True)
    return "\n\n".join([_escape_markdown(table.caption), body, *map(_escape_markdown, table.notes)]).lstrip() + "\n"


def _markdown_cell(cell: Cell) -> str:
    text = _escape_markdown(cell.text)
    if cell.best:
        text = f"**{text}**"
    return f"{text} ({cell.interval})" if cell.interval else text


def _escape_markdown(text: object) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", one_line(str(text)))


def to_latex(table: Table) -> str:
    """The table as LaTeX, which needs only the booktabs package."""
    rows = [[_latex_cell(cell) for cell in row] for row in cells(table)]
    frame = pd.DataFrame(rows, columns=[_escape_latex(title) for title in table.frame.columns], dtype=object)
    styler = frame.style.hide(axis="index")
    return styler.to_latex(
        caption=_escape_latex(" ".join([table.caption.rstrip(".") + ".", *table.notes])),
        column_format="".join("r" if is_numeric else "l" for is_numeric in numeric_columns(table)),
        position_float="centering",
        hrules=True,
        sparse_columns=False,
    )


def _latex_cell(cell: Cell) -> str:
    text = _escape_latex(cell.text)
    if cell.best:
        text = rf"\textbf{{{text}}}"
    return rf"\shortstack[r]{{{text}\\ \scriptsize {cell.interval}}}" if cell.interval else text


def _escape_latex(text: object) -> str:
    return one_line(str(text)).translate(_LATEX_ESCAPES)
