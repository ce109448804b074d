"""How numbers and users' text are written on a page, in a chart and in a table."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
import regex

from whyword.text.inputs import is_missing

MISSING = "–"

# What no font draws or XML forbids, and the two marks that force a line's direction.
_UNDRAWABLE = regex.compile(r"(?![\n\r\t])[\p{Cc}\p{Cs}\u202d\u202e\ufffe\uffff]")
# Anything smaller stays under 0.001 even when it is rounded to four decimals.
_SCIENTIFIC_BELOW = 0.00095


def replace_undrawable(text: str) -> str:
    """The text with a replacement mark for each character that cannot be shown. Positions stay the same."""
    return _UNDRAWABLE.sub("\ufffd", text)


def without_folders(name: str) -> str:
    """Shorten a local path to its last part, so that a stored name reveals no folders. A hub's id stays whole."""
    path = Path(name)
    # Unlike Path's, this function takes any text.
    is_local = path.is_absolute() or name.startswith("~") or os.path.isdir(path.parent)  # noqa: PTH112
    return path.name if is_local and path.name else name


def one_line(text: str, max_length: int | None = None) -> str:
    """The visible text with single spaces for all whitespace, cut to `max_length` with an ellipsis."""
    line = " ".join(replace_undrawable(text).split())
    if max_length is None or len(line) <= max_length:
        return line
    return line[: max_length - 1] + "…"


def join_names(names: Iterable[str]) -> str:
    """Join names as in "a, b and c"."""
    listed = list(names)
    if len(listed) < 2:
        return "".join(listed)
    return f"{', '.join(listed[:-1])} and {listed[-1]}"


def series(items: Sequence[str], most: int = 8) -> str:
    """Join the items like `join_names`, but count those past `most`, as in "a, b and 5 more"."""
    return join_names(items if len(items) <= most else [*items[:most], f"{len(items) - most:,} more"])


def method_of(explanation: Mapping[str, Any]) -> str:
    """The method's name, with the one that it picked if it is auto."""
    picked = explanation["details"].get("method")
    return f"{explanation['method']} ({picked})" if picked else str(explanation["method"])


def name_models(*names: str) -> str:
    """Write a line such as "Model: sentiment", or nothing if no name is known."""
    known = [name for name in names if name]
    if not known:
        return ""
    return f"{'Model' if len(known) == 1 else 'Models'}: {', '.join(known)}"


def is_signed(explanation: Mapping[str, Any]) -> bool:
    """Whether its scores say which way a unit pushes, and not only how much it matters."""
    return bool(explanation["details"].get("signed", True))


def plural(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 text" and "1,200 texts"."""
    ending = "" if count == 1 else "s"
    return f"{count:,} {noun}{ending}"


def format_number(value: float) -> str:
    """Three decimals, fewer for large numbers, or two significant digits where three decimals would say too little."""
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        return str(value)
    if value == 0:
        # Also for -0.0, which would keep its sign.
        return "0.000"
    magnitude = abs(value)
    if magnitude < _SCIENTIFIC_BELOW:
        return f"{value:.1e}".replace("e-0", "e-")
    if magnitude < 0.01:
        return f"{value:.4f}"
    if magnitude < 10:
        return f"{value:.3f}"
    if magnitude < 1000:
        return f"{value:,.1f}"
    return f"{value:,.0f}"


def format_cell(cell: object) -> str:
    """Any plain value of a table as text."""
    if is_missing(cell):
        return MISSING
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return f"{cell:,}"
    if isinstance(cell, Real):
        return format_number(float(cell))
    return replace_undrawable(str(cell))
