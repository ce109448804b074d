"""JSON documents in their usual layouts, and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, Any

from whyword.data import labelling_tools
from whyword.data.columns import ReadContext
from whyword.data.rows import UNLABELLED, Layout, Row, Table, split_named
from whyword.data.streams import rewind
from whyword.errors import WhywordError, quoted_list


def read_json(text: IO[str], context: ReadContext, *, named_as_lines: bool) -> Table:
    """Read a JSON document or JSON Lines, which people save under each other's extensions."""

    def parse_lines() -> Iterator[Row]:
        lines = enumerate(rewind(text), start=1)
        return (Row(line=number, original=_parse(line, number)) for number, line in lines if line.strip())

    first_lines = list(islice(filter(str.strip, rewind(text)), 2))
    if not first_lines or (len(first_lines) == 2 and is_json(first_lines[0])):
        return _to_table(parse_lines, context, "jsonl")
    document = _parse(rewind(text).read(), first_line=1)
    is_one_line = len(first_lines) == 1
    is_record = _is_one_record(document, context, named_as_line=named_as_lines and is_one_line)
    layout, keys = (None, ()) if is_record else _find_layout(document)
    if layout is None and is_one_line:
        return _to_table(parse_lines, context, "jsonl")
    rows = [Row(original=document)] if layout is None else list(_document_rows(document, layout, keys))
    return _to_table(lambda: rows, context, layout, keys)


def is_json(line: str) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def by_key(entries: list[Any] | dict[str, Any]) -> dict[Any, Any]:
    """An object as it is, or the items of a list by their index."""
    return dict(enumerate(entries)) if isinstance(entries, list) else entries


def transposed(entries: dict[str, Any]) -> dict[Any, dict[Any, Any]]:
    """Columns as records, or records as columns. The first entry decides which keys there are."""
    inner = {name: by_key(entry) for name, entry in entries.items()}
    return {key: {name: entry.get(key) for name, entry in inner.items()} for key in next(iter(inner.values()), ())}


def _parse(source: str, first_line: int) -> Any:
    try:
        return json.loads(source.rstrip())
    except json.JSONDecodeError as error:
        raise WhywordError(
            f"Line {first_line + error.lineno - 1:,} is not valid JSON ({error.msg}). "
            "Fix it or, if the file is not JSON, give --format csv or --format lines."
        ) from None


def _is_one_record(document: object, context: ReadContext, *, named_as_line: bool) -> bool:
    """Whether a document is a record, though lists in it might pass for the records or the columns."""
    if isinstance(document, list):
        return named_as_line and bool(document) and not any(isinstance(cell, dict | list) for cell in document)
    if not isinstance(document, dict) or labelling_tools.key_of_fields(document):
        return True
    keys_of_strings = {key for key, value in document.items() if isinstance(value, str)}
    is_prodigy = labelling_tools.is_from_prodigy(document)
    return is_prodigy or bool(keys_of_strings if named_as_line else keys_of_strings & {"text", context.text_column})


def _find_layout(document: Any) -> tuple[Layout | None, tuple[str, ...]]:
    """How a document holds its records, and under which keys. None if it is itself the one record."""
    if isinstance(document, list):
        return "json", ()
    lists = [key for key, value in document.items() if isinstance(value, list)]
    splits = tuple(key for key in lists if any(map(split_named, re.split(r"[\W_]+", key))))
    # "oos_test" is a split beside "train". Keys such as "train_text" and "train_label" alone name columns.
    if len(splits) > 1 and any(map(split_named, splits)):
        return "json", splits
    if "columns" in document and "data" in document:  # pandas' orient="split".
        if not {"columns", "data"} <= set(lists) or not all(isinstance(row, list | dict) for row in document["data"]):
            raise WhywordError('Its "data" must be a list of rows, and its "columns" a list of their names.')
        return "json", ("data",)
    record_lists = tuple(key for key in lists if document[key] and isinstance(document[key][0], dict))
    if len(record_lists) > 1:
        raise WhywordError(f"It holds several lists of records ({quoted_list(record_lists)}). Save each in a file.")
    if record_lists and "text" not in document:
        return "json", record_lists
    if len(lists) == len(document):
        if len(set(map(len, document.values()))) > 1:
            raise WhywordError(f"Its lists ({quoted_list(lists)}) differ in length, so they are not columns.")
        return "json columns", ()
    if all(isinstance(value, dict) for value in document.values()):
        # By default pandas writes columns that are keyed by row number. Other objects are records, keyed by an id.
        return "json columns" if all(map(str.isdecimal, next(iter(document.values())))) else "json", ()
    return None, ()


def _document_rows(document: Any, layout: Layout, keys: tuple[str, ...]) -> Iterator[Row]:
    groups = {key: document[key] for key in keys} or {"": document if layout == "json" else transposed(document)}
    names = document.get("columns", []) if keys == ("data",) else []
    has_names = names != list(range(len(names)))
    for split, group in groups.items():
        for record in by_key(group).values():
            if has_names and isinstance(record, list):
                record = dict(zip(map(str, names), record, strict=False))
            yield Row(original=record, split=split if len(keys) > 1 else None)


def _to_table(
    read_rows: Callable[[], Iterable[Row]], context: ReadContext, layout: Layout | None, keys: tuple[str, ...] = ()
) -> Table:
    """Make a column of each key. The records are read twice, because a key may first appear in the last one."""
    key_by_name: dict[str, str] = {}
    questions: dict[str, object] = {}
    all_are_lists = True
    for row in read_rows():
        key_by_name |= {key: key for key in _to_fields(row.original, context)}
        all_are_lists &= isinstance(row.original, list)
        if isinstance(row.original, dict):
            questions |= labelling_tools.answers_by_question(row.original)
    if (question := labelling_tools.choose_label_question(questions, context)) is not None:
        key_by_name["label"] = key_by_name.pop(question)

    def rows() -> Iterator[Row]:
        for number, row in enumerate(read_rows()):
            fields = _to_fields(row.original, context)
            row.cells = [fields.get(key, UNLABELLED if key in questions else None) for key in key_by_name.values()]
            row.number = number
            yield row

    # The cells of lists are numbered from 1, and have no names.
    names = ["" if all_are_lists else name for name in key_by_name]
    return Table(rows(), layout, names, keys=keys, has_answers=bool(questions))


def _to_fields(record: object, context: ReadContext) -> dict[str, object]:
    if isinstance(record, dict):
        return labelling_tools.to_plain_record(record, context)
    if isinstance(record, list):
        return {str(number): cell for number, cell in enumerate(record, start=1)}
    return {"text": record}
