"""Formats whose cells have types: JSON, JSON Lines, Parquet and xlsx."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, Any

from whyword.data.columns import key, known_names
from whyword.data.header import MAX_TITLE_ROWS
from whyword.data.request import Request
from whyword.data.streams import rewind
from whyword.data.table import Cells, Table
from whyword.data.tools import plain_record
from whyword.errors import WhywordError, quoted_list


def json_table(text: IO[str], request: Request) -> Table:
    """A JSON document or JSON Lines, which people save under each other's extensions."""
    lines = list(islice(filter(str.strip, rewind(text)), 2))
    if len(lines) != 1 and all(map(is_json, lines[:1])):
        return _records_table(lambda: (_parse(s, n) for n, s in enumerate(rewind(text), 1) if s.strip()), request)
    records = _records(_parse(rewind(text).read(), 1))
    return _records_table(lambda: records, request)


def is_json(line: str) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _parse(source: str, line: int) -> object:
    try:
        return json.loads(source.rstrip())
    except json.JSONDecodeError as error:
        raise WhywordError(
            f"Line {line + error.lineno - 1:,} is not valid JSON ({error.msg}). Mend it, or give --format."
        ) from None


def _records(document: Any) -> list[Any]:
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if {"columns", "data"} <= document.keys():
        rows = document["data"]
        if not isinstance(rows, list) or not all(isinstance(row, list | dict) for row in rows):
            raise WhywordError('It has "columns", so its "data" must be a list of rows or of records.')
        return [row if isinstance(row, dict) else dict(zip(document["columns"], row, strict=False)) for row in rows]
    tables = [name for name, v in document.items() if isinstance(v, list) and v and isinstance(v[0], dict)]
    if len(tables) > 1:
        raise WhywordError(f"It holds several lists of records ({quoted_list(tables)}). Save one in its own file.")
    if tables and "text" not in document:
        return list(document[tables[0]])
    values = list(document.values())
    if all(isinstance(value, list) for value in values):
        if len({len(value) for value in values}) > 1:
            raise WhywordError(f"Its lists ({quoted_list(document)}) differ in length, so they are not columns.")
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if all(isinstance(value, dict) for value in values):
        if not all(row.isdecimal() for row in values[0]):
            return values
        # Columns keyed by row number, as pandas writes by default.
        return [{name: column.get(row) for name, column in document.items()} for row in values[0]]
    return [document]


def _records_table(records: Callable[[], Iterable[object]], request: Request) -> Table:
    # A pass of its own, because a key may first appear in the last record.
    names = list({name: None for record in records() for name in _fields(record, request)})
    return Table(
        ([fields.get(name) for name in names] for fields in (_fields(own, request) for own in records())), names
    )


def _fields(record: object, request: Request) -> dict[str, object]:
    if isinstance(record, list):
        return {str(number): cell for number, cell in enumerate(record, 1)}
    return plain_record(record, request) if isinstance(record, dict) else {"text": record}


def parquet_table(file: IO[bytes]) -> Table:
    import pyarrow.parquet

    parquet = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    return Table(arrow_rows(parquet.iter_batches(batch_size=2000)), parquet.schema_arrow.names)


def arrow_rows(batches: Iterable[Any]) -> Iterator[Cells]:
    for batch in batches:
        yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)


def xlsx_table(file: IO[bytes], request: Request) -> Table:
    import openpyxl
    from openpyxl.utils.escape import unescape

    book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    known = known_names(request)

    def promise(sheet: Any) -> tuple[bool, bool]:
        sheet.reset_dimensions()  # Some programs write a wrong size, which would cut the rows short.
        top = [cell for row in islice(sheet.values, MAX_TITLE_ROWS + 1) for cell in row if cell is not None]
        return any(key(str(cell)) in known for cell in top), bool(top)

    sheet = max(sheets, key=promise)
    if len(sheets) > 1:
        request.note(f"Of {len(sheets)} sheets, only {sheet.title!r} was read.")
    return Table([unescape(c) if isinstance(c, str) else c for c in row] for row in sheet.values)
