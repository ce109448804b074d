"""JSON documents in their usual layouts, and JSON Lines."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, Any, NamedTuple

from whyword.data.context import ReadContext
from whyword.data.labelling_tools import (
    answers_by_question,
    choose_label_question,
    is_from_labelling_tool,
    to_plain_record,
)
from whyword.data.layouts import JsonColumns, JsonLines, JsonRecords, JsonSplits, Layout
from whyword.data.rows import UNLABELLED, RawRow, RawTable
from whyword.data.splits import mentions_split, split_named
from whyword.data.streams import rewind
from whyword.errors import WhywordError, quoted_list


class _JsonRecord(NamedTuple):
    value: object
    line: int | None  # Only JSON Lines gives one.
    split: str | None = None


class _Records(NamedTuple):
    values: list[Any]
    layout: Layout | None  # None for a document that is itself the one record.


def read_json(text: IO[str], context: ReadContext, *, named_as_lines: bool) -> RawTable:
    """A JSON document or JSON Lines, which people save under each other's extensions."""
    filled_lines = filter(str.strip, rewind(text))
    first_lines = list(islice(filled_lines, 2))
    is_json_lines = len(first_lines) == 2 and is_json(first_lines[0])
    if is_json_lines or not first_lines:
        return _to_raw_table(lambda: _parse_json_lines(text), JsonLines(), context)
    document = _parse(rewind(text).read(), first_line=1)
    is_one_line = len(first_lines) == 1
    if _is_one_record(document, context, named_as_lines=named_as_lines and is_one_line):
        values, layout = _Records([document], None)
    elif splits := _find_splits(document):
        records = [_JsonRecord(value, line=None, split=split) for split in splits for value in document[split]]
        return _to_raw_table(lambda: records, JsonSplits(splits), context)
    else:
        values, layout = _extract_records(document)
    if layout is None and is_one_line:
        return _to_raw_table(lambda: _parse_json_lines(text), JsonLines(), context)
    return _to_raw_table(lambda: (_JsonRecord(value, line=None) for value in values), layout, context)


def is_json(line: str) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _parse_json_lines(text: IO[str]) -> Iterator[_JsonRecord]:
    for line_number, line in enumerate(rewind(text), start=1):
        if line.strip():
            yield _JsonRecord(_parse(line, line_number), line_number)


def _parse(source: str, first_line: int) -> Any:
    try:
        return json.loads(source.rstrip())
    except json.JSONDecodeError as error:
        raise WhywordError(
            f"Line {first_line + error.lineno - 1:,} is not valid JSON ({error.msg}). "
            "Mend it or, if the file is not JSON, give --format csv or --format lines."
        ) from None


def _is_one_record(document: object, context: ReadContext, *, named_as_lines: bool) -> bool:
    """Whether a document is a record, though lists in it might pass for the records or the columns."""
    if isinstance(document, list):
        return named_as_lines and bool(document) and not any(isinstance(cell, dict | list) for cell in document)
    if not isinstance(document, dict):
        return True
    keys_of_strings = {key for key, value in document.items() if isinstance(value, str)}
    if keys_of_strings & {"text", context.text_column} or is_from_labelling_tool(document):
        return True
    return named_as_lines and bool(keys_of_strings)


def _find_splits(document: object) -> tuple[str, ...]:
    """The keys of an object such as {"train": [...], "test": [...]}. Empty if it holds fewer than two splits."""
    if not isinstance(document, dict):
        return ()
    keys = tuple(key for key, value in document.items() if isinstance(value, list) and mentions_split(key))
    # Keys such as "train_text" and "train_label" name columns.
    return keys if len(keys) > 1 and any(map(split_named, keys)) else ()


def _extract_records(document: Any) -> _Records:
    """The records of a document, whichever layout it has. Failing all, it is itself the one record."""
    if isinstance(document, list):
        return _Records(document, JsonRecords())
    if "columns" in document and "data" in document:
        records = _records_from_rows(document["columns"], document["data"])
        return _Records(records, _layout_of_rows(document))

    record_lists = [name for name, value in document.items() if _is_list_of_records(value)]
    if len(record_lists) > 1:
        raise WhywordError(
            f"It holds several lists of records ({quoted_list(record_lists)}). Save one in its own file."
        )
    if record_lists and "text" not in document:
        return _Records(document[record_lists[0]], JsonRecords(key=record_lists[0]))

    if all(isinstance(value, list) for value in document.values()):
        return _Records(_records_from_column_lists(document), JsonColumns())
    if all(isinstance(value, dict) for value in document.values()):
        return _records_from_nested_dicts(document)
    return _Records([document], None)


def _is_list_of_records(value: object) -> bool:
    return isinstance(value, list) and len(value) > 0 and isinstance(value[0], dict)


def _records_from_rows(names: object, rows: object) -> list[Any]:
    """From {"columns": [...], "data": [...]}, which is pandas' orient="split"."""
    if not isinstance(rows, list) or not all(isinstance(row, list | dict) for row in rows):
        raise WhywordError('It has "columns", so its "data" must be a list of rows or of records.')
    if all(isinstance(row, dict) for row in rows):
        return rows
    if not isinstance(names, list):
        raise WhywordError('Its "data" is a list of rows, so its "columns" must be a list of their names.')
    # pandas numbers the columns of a frame that has no names.
    if names == list(range(len(names))):
        return rows
    return [row if isinstance(row, dict) else dict(zip(map(str, names), row, strict=False)) for row in rows]


def _layout_of_rows(document: dict[str, Any]) -> JsonRecords:
    names = document["columns"]
    row_names = tuple(map(str, names)) if isinstance(names, list) else ()
    index = document.get("index")
    has_index = isinstance(index, list) and len(index) == len(document["data"])
    return JsonRecords(key="data", row_names=row_names, index_key="index" if has_index else None)


def _records_from_column_lists(columns: dict[str, list[Any]]) -> list[Any]:
    if len({len(cells) for cells in columns.values()}) > 1:
        raise WhywordError(f"Its lists ({quoted_list(columns)}) differ in length, so they are not columns.")
    rows = zip(*columns.values(), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def _records_from_nested_dicts(document: dict[str, dict[str, Any]]) -> _Records:
    """From columns keyed by row number, as pandas writes by default, or else from records keyed by an id."""
    inner_keys = list(next(iter(document.values())))
    if not all(key.isdecimal() for key in inner_keys):
        return _Records(list(document.values()), JsonRecords())
    records = [{name: column.get(row) for name, column in document.items()} for row in inner_keys]
    return _Records(records, JsonColumns())


def _to_raw_table(
    read_records: Callable[[], Iterable[_JsonRecord]], layout: Layout | None, context: ReadContext
) -> RawTable:
    """A column for each key. The records are read twice, because a key may first appear in the last one."""
    keys: dict[str, None] = {}
    questions: dict[str, None] = {}
    all_are_lists = True
    for record in read_records():
        keys.update(dict.fromkeys(_to_fields(record.value, context)))
        all_are_lists &= isinstance(record.value, list)
        if isinstance(record.value, dict):
            questions.update(dict.fromkeys(answers_by_question(record.value)))
    key_by_name = {key: key for key in keys}
    label_question = choose_label_question(questions, context)
    if label_question is not None:
        del key_by_name[label_question]
        key_by_name["label"] = label_question

    def rows() -> Iterator[RawRow]:
        for number, record in enumerate(read_records()):
            fields = _to_fields(record.value, context)
            cells = [fields.get(key, UNLABELLED if key in questions else None) for key in key_by_name.values()]
            yield RawRow(cells, record.line, record=number, split=record.split, original=record.value)

    return RawTable(rows(), list(key_by_name), is_unnamed=all_are_lists, layout=layout)


def _to_fields(record: object, context: ReadContext) -> dict[str, object]:
    if isinstance(record, dict):
        return to_plain_record(record, context)
    if isinstance(record, list):
        return {str(number): cell for number, cell in enumerate(record, start=1)}
    return {"text": record}
