"""Why a row cannot take a new text: its format cannot hold it, or it would make the character spans beside it false."""

import ast
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from whyword.data.delimited import DOCCANO_COMMENTS, FASTTEXT_LABEL
from whyword.data.labelling_tools import is_from_prodigy, key_of_fields
from whyword.data.rewriting.xlsx import fits_in_cell
from whyword.data.rows import Row, Table
from whyword.text.inputs import is_empty, runs_as_formula
from whyword.text.units import Text, segments

_POSITION_NAME = re.compile(
    r"(^|_)((?P<end>end|stop|span|rationale)|start|begin|offset)s?(_(char|offset|idx|index|pos|position)s?)?_?\d*$"
)
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|\W")
_NUMBERS = re.compile(r"[\d\s,;:.-]+")
_WHOLE_TEXT = sys.maxsize


def find_obstacle(table: Table, row: Row | None, text: Text) -> str | None:
    """Say why the row, or an added row for None, cannot take the text. None means that it can."""
    columns, cells = table.roles.texts, row.cells if row else ()
    if row is None and table.has_answers:
        return "the file's labels are the answers of annotators"
    if row and any(isinstance(cells[column], list) for column in columns):
        return "the text is a list, such as a chat"
    if all(map(is_empty, [*segments(text), *(cell for column, cell in enumerate(cells) if column not in columns)])):
        return "the row would be empty"
    old_texts = segments(cast(Text, row.text)) if row else [""] * len(columns)
    end = _end_of_spans(table, row, " ".join(old_texts)) if row else 0
    for old, new in zip(old_texts, segments(text), strict=True):
        if old[:end] != new[:end]:
            return "character spans in another column, such as a rationale, would no longer be true"
        was_formula = runs_as_formula(old) and old.lstrip()[:1] == new.lstrip()[:1]
        if table.dialect and runs_as_formula(new) and not was_formula:
            return "a spreadsheet would run the new text as a formula"
        if new != old and not _fits_format(table, new):
            return "the file's format or encoding cannot hold the new text"
    return None


def can_encode(text: str, encoding: str) -> bool:
    return text.encode(encoding, errors="ignore").decode(encoding) == text


def _fits_format(table: Table, text: str) -> bool:
    is_one_line = "\n" not in text and "\r" not in text
    is_fasttext = not FASTTEXT_LABEL.search(text) and text == text.strip()
    match table.layout:
        case "json" | "json columns" | "jsonl":
            return True  # JSON has an escape for every character.
        case "tsv" if "\t" in text and not table.quotes_tabs:
            fits = False  # Many programs split a row at every tab, even in quotes.
        case "csv" | "tsv":
            opens_quote = text[:1] == table.dialect.get("quotechar", '"')
            fits = table.uses_quotes or (is_one_line and not opens_quote and table.dialect["delimiter"] not in text)
        case "lines" | "fasttext":
            fits = is_one_line and (is_fasttext or table.layout == "lines")
        case "doccano":
            fits = is_fasttext and not DOCCANO_COMMENTS.search(f" {text}")
        case _:
            fits = table.layout == "parquet" or fits_in_cell(text)
    return fits and can_encode(text, table.encoding)


def _end_of_spans(table: Table, row: Row, text: str) -> int:
    """Return where the row's last character span ends. In doubt, numbers are taken for positions."""
    fields: list[tuple[str, object]] = []
    for column, (name, cell) in enumerate(zip(table.names, row.cells, strict=False)):
        is_class_list = column == table.roles.label and not re.search(r"[\[({]", str(cell)[1:])
        if column not in table.roles.texts and not is_class_list:
            fields.append((name, cell))
    if isinstance(row.original, dict) and (is_from_prodigy(row.original) or key_of_fields(row.original)):
        fields.append(("", row.original))  # Its annotations are in no column.
    # Some programs count bytes, of which there are the most.
    return max(_ends_in_fields(fields, len(text.encode(errors="surrogatepass"))), default=0)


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
