"""How numbers and users' text are written on a page, in a chart and in a table."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import regex

MISSING = "–"

# What no font draws or XML forbids, and the two marks that force a line's direction.
_UNDRAWABLE = regex.compile(r"(?![\n\r\t])[\p{Cc}\p{Cs}\u202d\u202e\ufffe\uffff]")


def visible(text: str) -> str:
    """The text with a replacement mark for each character that cannot be shown. Positions stay the same."""
    return _UNDRAWABLE.sub("\ufffd", text)


def one_line(text: str, longest: int | None = None) -> str:
    line = " ".join(visible(text).split())
    return line if longest is None or len(line) <= longest else line[: longest - 1] + "…"


def method_of(explanation: Mapping[str, Any]) -> str:
    """The method's name, with the one that it picked if it is auto."""
    picked = explanation["details"].get("method")
    return f"{explanation['method']} ({picked})" if picked else str(explanation["method"])


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def format_number(value: float) -> str:
    """Three decimals, or two significant digits where those would say too little."""
    size = abs(value)
    if not math.isfinite(value):
        return MISSING if math.isnan(value) else str(value)
    if 0 < size < 0.00095:
        return f"{value:.1e}".replace("e-0", "e-")
    decimals = 0 if size >= 1000 else 1 if size >= 10 else 4 if 0 < size < 0.01 else 3
    return f"{value + 0.0:,.{decimals}f}"


def written(cell: object) -> str:
    """Any plain cell of a table."""
    if cell is None or cell is pd.NA:
        return MISSING
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return f"{cell:,}"
    return format_number(float(cell)) if isinstance(cell, Real) else visible(str(cell))
