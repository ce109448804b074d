"""Turning one cell, of whatever type its source gave it, into a text, a label or a rationale."""

import json
import math
import re
from collections.abc import Collection, Iterable

import numpy as np

from whyword.errors import WhywordError

_WHOLE = re.compile(r"(-?\d+)\.0+")
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


def is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    # Compared by name, so that reading a list does not import pandas.
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def is_empty(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def to_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Collection):
        raise WhywordError(
            f"The text column holds the {type(cell).__name__} {repr(cell)[:60]}. "
            "Name a column of texts with --text-column."
        )
    return "" if is_missing(cell) else str(cell)


def to_label(cell: object) -> str | None:
    """One spelling for each label: 1, 1.0 and " 1" give "1", and a list gives JSON text."""
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if is_empty(cell):
        return None
    if isinstance(cell, list | tuple | set | frozenset):
        parts = cell if isinstance(cell, list | tuple) else sorted(cell, key=str)
        return json.dumps([label for part in parts if (label := to_label(part))], ensure_ascii=False)
    label = str(cell).strip()
    return whole[1] if (whole := _WHOLE.fullmatch(label)) else label


def to_rationale(cell: object, length: int) -> list[tuple[int, int]] | None:
    if is_empty(cell):
        return None
    try:
        spans = json.loads(cell) if isinstance(cell, str) else cell
        if isinstance(spans, list) and all(_is_span(*span, length=length) for span in spans):
            return [(start, end) for start, end in spans]
    except (ValueError, TypeError):
        pass
    raise WhywordError(
        f"A rationale is {str(cell)[:60]!r}, for a text of {length:,} characters. --rationale-column "
        "must hold JSON lists of [start, end) positions in the text, such as [[0, 4], [9, 15]]."
    )


def _is_span(start: object, end: object, *, length: int) -> bool:
    return isinstance(start, int) and isinstance(end, int) and 0 <= start <= end <= length


def listed(values: Iterable[object], most: int = 12) -> str:
    """Values for a one-line message."""
    shown = [repr(str(value)[:40]) for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
