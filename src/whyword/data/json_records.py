"""JSON documents in their usual layouts, and JSON Lines."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import IO, Any

from whyword.data.context import ReadContext
from whyword.data.labelling_tools import (
    answers_by_question,
    choose_label_question,
    is_from_labelling_tool,
    to_plain_record,
)
from whyword.data.rows import UNLABELLED, Layout, RawRow, RawTable
from whyword.data.splits import mentions_split, split_named
from whyword.data.streams import rewind
from whyword.errors import WhywordError, quoted_list

# The rows of a JSON file, with each record as their `original` and no cells yet.
_Records = Iterable[RawRow]


def read_json(text: IO[str], context: ReadContext, *, named_as_lines: bool) -> RawTable:
    """Read a JSON document or JSON Lines, which people save under each other's extensions."""
    first_lines = list(islice(filter(str.strip, rewind(text)), 2))
    if first_lines and not (len(first_lines) == 2 and is_json(first_lines[0])):
        document = _parse(rewind(text).read(), first_line=1)
        is_one_line = len(first_lines) == 1
        is_record = _is_one_record(document, context, named_as_lines=named_as_lines and is_one_line)
        layout = None if is_record else _find_layout(document)
        if layout or not is_one_line:
            records = list(_find_records(document, layout))
            return _to_raw_table(lambda: records, layout, context)
    return _to_raw_table(lambda: _parse_json_lines(text), Layout("jsonl"), context)


def is_json(line: str) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _parse_json_lines(text: IO[str]) -> _Records:
    for line_number, line in enumerate(rewind(text), start=1):
        if line.strip():
            yield RawRow(line=line_number, original=_parse(line, line_number))


def _parse(source: str, first_line: int) -> Any:
    try:
        return json.loads(source.rstrip())
    except json.JSONDecodeError as error:
        raise WhywordError(
            f"Line {first_line + error.lineno - 1:,} is not valid JSON ({error.msg}). "
            "Fix it or, if the file is not JSON, give --format csv or --format lines."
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


def _find_layout(document: Any) -> Layout | None:
    """Where the records of a document lie. None if it is itself the one record."""
    if isinstance(document, list):
        return Layout("json")
    lists = [key for key, value in document.items() if isinstance(value, list)]
    splits = tuple(filter(mentions_split, lists))
    # Keys such as "train_text" and "train_label" name columns, not splits.
    if len(splits) > 1 and any(map(split_named, splits)):
        return Layout("json", keys=splits)
    if "columns" in document and "data" in document:  # pandas' orient="split".
        if not {"columns", "data"} <= set(lists) or not all(isinstance(row, list | dict) for row in document["data"]):
            raise WhywordError('Its "data" must be a list of rows, and its "columns" a list of their names.')
        return Layout("json", keys=("data",))
    record_lists = tuple(key for key in lists if document[key] and isinstance(document[key][0], dict))
    if len(record_lists) > 1:
        raise WhywordError(f"It holds several lists of records ({quoted_list(record_lists)}). Save each in a file.")
    if record_lists and "text" not in document:
        return Layout("json", keys=record_lists)
    if len(lists) == len(document):
        if len(set(map(len, document.values()))) > 1:
            raise WhywordError(f"Its lists ({quoted_list(lists)}) differ in length, so they are not columns.")
        return Layout("json columns")
    if all(isinstance(value, dict) for value in document.values()):
        # By default pandas writes columns that are keyed by row number. Other objects are records, keyed by an id.
        return Layout("json columns" if all(map(str.isdecimal, next(iter(document.values())))) else "json")
    return None


def by_key(entries: list[Any] | dict[str, Any]) -> dict[Any, Any]:
    """An object as it is, or the items of a list by their index."""
    return dict(enumerate(entries)) if isinstance(entries, list) else entries


def names_of_lists(document: Any) -> list[str]:
    """The column names of rows that are lists, as in pandas' orient="split". Empty if they only number the columns."""
    names = document.get("columns") if isinstance(document, dict) and "data" in document else None
    return list(map(str, names)) if isinstance(names, list) and names != list(range(len(names))) else []


def _find_records(document: Any, layout: Layout | None) -> _Records:
    if layout is None:
        yield RawRow(original=document)
    elif layout.kind == "json columns":
        columns = {name: by_key(column) for name, column in document.items()}
        for key in next(iter(columns.values()), ()):
            yield RawRow(original={name: column.get(key) for name, column in columns.items()})
    else:
        names = names_of_lists(document)
        for split, group in ({key: document[key] for key in layout.keys} or {"": document}).items():
            for value in by_key(group).values():
                record = dict(zip(names, value, strict=False)) if names and isinstance(value, list) else value
                yield RawRow(split=split if len(layout.keys) > 1 else None, original=record)


def _to_raw_table(read_records: Callable[[], _Records], layout: Layout | None, context: ReadContext) -> RawTable:
    """Make a column of each key. The records are read twice, because a key may first appear in the last one."""
    keys: dict[str, None] = {}
    questions: dict[str, None] = {}
    all_are_lists = True
    for record in read_records():
        keys.update(dict.fromkeys(_to_fields(record.original, context)))
        all_are_lists &= isinstance(record.original, list)
        if isinstance(record.original, dict):
            questions.update(dict.fromkeys(answers_by_question(record.original)))
    key_by_name = {key: key for key in keys}
    label_question = choose_label_question(questions, context)
    if label_question is not None:
        del key_by_name[label_question]
        key_by_name["label"] = label_question

    def rows() -> Iterator[RawRow]:
        for number, record in enumerate(read_records()):
            fields = _to_fields(record.original, context)
            cells = [fields.get(key, UNLABELLED if key in questions else None) for key in key_by_name.values()]
            yield record._replace(cells=cells, record=number)

    # The cells of lists are numbered from 1, and have no names.
    names = ["" if all_are_lists and name.isdecimal() else name for name in key_by_name]
    return RawTable(rows(), names, layout)


def _to_fields(record: object, context: ReadContext) -> dict[str, object]:
    if isinstance(record, dict):
        return to_plain_record(record, context)
    if isinstance(record, list):
        return {str(number): cell for number, cell in enumerate(record, start=1)}
    return {"text": record}
