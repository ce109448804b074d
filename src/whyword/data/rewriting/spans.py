"""Finding the character spans that a row holds beside its text, which an edit before their end would make false."""

import ast
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress

from whyword.data.labelling_tools import is_from_labelling_tool
from whyword.data.rows import DataRow
from whyword.text.units import segments

_POSITION_NAME = re.compile(
    r"(^|_)((?P<end>end|stop|span|rationale)|start|begin|offset)s?(_(char|offset|idx|index|pos|position)s?)?_?\d*$"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|\W")
_NUMBERS = re.compile(r"[\d\s,;:.-]+")
_WHOLE_TEXT = sys.maxsize


def end_of_spans(row: DataRow) -> int:
    """Return where the row's last character span ends. In doubt, numbers are taken for positions."""
    assert row.schema is not None and isinstance(row.text, str | tuple)
    roles = row.schema.roles
    cells: list[tuple[str, object]] = []
    for column, (name, cell) in enumerate(zip(row.schema.names, row.raw.cells, strict=False)):
        is_class_list = column == roles.label and not re.search(r"[\[({]", str(cell)[1:])
        if column not in (roles.text, roles.pair) and not is_class_list:
            cells.append((name, cell))
    if isinstance(row.raw.original, dict) and is_from_labelling_tool(row.raw.original):
        cells.append(("", row.raw.original))  # Its annotations are in no column.
    # Some programs count bytes, of which there are the most.
    length = len(" ".join(segments(row.text)).encode(errors="surrogatepass"))
    return max(_ends_in_fields(cells, length), default=0)


def _ends_in_fields(fields: list[tuple[str, object]], length: int) -> Iterator[int]:
    starts: list[int] = []
    ends: list[int] = []
    for name, value in fields:
        match = _POSITION_NAME.search(_WORD_BREAK.sub("_", name).lower())
        found = list(_ends(value, length, is_position=bool(match)))
        if not match:
            yield from found
        else:
            (ends if match["end"] else starts).extend(found)
    # Nothing says how far a span without an end reaches.
    yield from [_WHOLE_TEXT] if starts and max(starts) > max(ends, default=-1) else ends


def _ends(value: object, length: int, *, is_position: bool) -> Iterator[int]:
    match _parsed(value):
        case dict(fields):
            yield from _ends_in_fields([(str(name), item) for name, item in fields.items()], length)
        case [*items] if _is_span(items):
            yield from [end for end in items if isinstance(end, int) and end <= length][-1:]
        case [*items]:
            for item in items:
                yield from _ends(item, length, is_position=is_position)
        case str() | int() | float() as cell if is_position and _NUMBERS.fullmatch(str(cell)):
            numbers = [int(digits[:20]) for digits in re.findall(r"\d+", str(cell))]
            # Larger numbers, as in a date, are no positions in this text.
            yield from numbers if max(numbers, default=0) <= length else []


def _is_span(items: list[object]) -> bool:
    """Whether a list looks like [4, 9], [4, 9, "PLACE"] or, with an id first, [1, 4, 9, "PLACE"]."""
    numbers = [item for item in items if type(item) is int]
    return len(numbers) == 2 or (len(numbers) == 3 and len(items) == 4)


def _parsed(cell: object) -> object:
    """Parse a list or object that a CSV file or a sheet holds as text, in JSON's spelling or in Python's."""
    if isinstance(cell, str) and cell.lstrip().startswith(("[", "(", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(cell.strip())
    return cell
