"""Turning one cell, of whatever type its source gave it, into a text, a label or a rationale."""

import json
import re
from collections.abc import Collection

from whyword.errors import WhywordError
from whyword.text.inputs import is_empty, is_missing

_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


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
