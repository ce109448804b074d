"""A table's cells as text, and the table as CSV, Markdown and LaTeX."""

import math
from numbers import Number
from typing import Any, NamedTuple

import pandas as pd
import regex

from whyword.display import escaping
from whyword.display.blocks import Estimate, Table
from whyword.display.wording import MISSING, format_number, one_line, visible, written

_MARKDOWN = regex.compile(r"[\\`*_\[\]<>|~$&#!@]|(?<=www)\.|:(?=//)")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", MISSING: "--", "\ufffd": "?"}
)


class Cell(NamedTuple):
    text: str
    interval: str = ""
    best: bool = False
    value: float = math.nan


def cells(table: Table) -> list[list[Cell]]:
    shares = [name in table.percent for name in table.frame.columns]
    return [list(map(_cell, row, shares)) for row in table.frame.itertuples(index=False, name=None)]


def _cell(value: Any, share: bool) -> Cell:
    if isinstance(value, Estimate):
        interval = "" if math.isnan(value.low) else f"{format_number(value.low)} to {format_number(value.high)}"
        return Cell(format_number(value.mean), interval, value.best, value.mean)
    if isinstance(value, float) and not math.isnan(value):
        return Cell(f"{value:.1%}" if share else format_number(value), value=value)
    return Cell(written(value))


def numeric(table: Table) -> list[bool]:
    """For each column, whether it is set to the right."""
    return [any(isinstance(cell, Number | Estimate) for cell in column) for _, column in table.frame.items()]


def to_csv(table: Table) -> str:
    """Numbers in full. An interval takes two more columns."""
    columns: list[tuple[str, list[Any]]] = []
    for name, column in table.frame.items():
        if any(isinstance(cell, Estimate) for cell in column):
            for part, ending in (("mean", ""), ("low", " low"), ("high", " high")):
                columns.append((f"{name}{ending}", [getattr(cell, part, None) for cell in column]))
        else:
            columns.append((str(name), [visible(cell) if isinstance(cell, str) else cell for cell in column]))
    rows = list(zip(*(values for _, values in columns), strict=True))
    return escaping.to_csv(pd.DataFrame(rows, columns=[visible(name) for name, _ in columns], dtype=object))


def to_markdown(table: Table) -> str:
    def inert(text: object) -> str:
        return _MARKDOWN.sub(r"\\\g<0>", one_line(str(text)))

    def shown(cell: Cell) -> str:
        text = f"**{inert(cell.text)}**" if cell.best else inert(cell.text)
        return f"{text} ({cell.interval})" if cell.interval else text

    rows = [
        map(inert, table.frame.columns),
        ("---:" if right else "---" for right in numeric(table)),
        *(map(shown, row) for row in cells(table)),
    ]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join([inert(table.caption), grid, *map(inert, table.notes)]).lstrip() + "\n"


def to_latex(table: Table) -> str:
    """A table that needs the booktabs package and no other."""

    def inert(text: object) -> str:
        return one_line(str(text)).translate(_LATEX)

    def shown(cell: Cell) -> str:
        text = rf"\textbf{{{inert(cell.text)}}}" if cell.best else inert(cell.text)
        return rf"\shortstack[r]{{{text}\\ \scriptsize {cell.interval}}}" if cell.interval else text

    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{inert(' '.join([table.caption.rstrip('.') + '.', *table.notes]))}}}",
        rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in numeric(table))}}}",
        r"\toprule",
        " & ".join(map(inert, table.frame.columns)) + r" \\",
        r"\midrule",
        *(" & ".join(map(shown, row)) + r" \\" for row in cells(table)),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
