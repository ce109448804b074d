"""Writing the formats that are text. A line that does not change is copied, and a JSON number keeps every digit."""

import csv
import io
import re
from functools import reduce
from itertools import count
from typing import IO, Any, cast

import simplejson

from whyword.data.delimited import DOCCANO_COMMENTS
from whyword.data.json_records import by_key, transposed
from whyword.data.labelling_tools import is_from_prodigy, key_of_fields
from whyword.data.rewriting.edits import Edit, Edits
from whyword.data.rewriting.obstacles import can_encode
from whyword.data.streams import rewind
from whyword.errors import WhywordError

_INDENT = re.compile(r"\n([ \t]+)\S")
# Together they give the label of a record from Prodigy.
_PRODIGY_KEYS = ("answer", "accept", "options", "label")


def write(source: IO[bytes], out: IO[bytes], edits: Edits) -> None:
    encoding = edits.table.encoding
    with io.TextIOWrapper(source, encoding, newline="") as old, io.TextIOWrapper(out, encoding, newline="") as new:
        if old.read(1) == "\ufeff":
            new.write("\ufeff")
        if edits.table.layout in ("json", "json columns"):
            text = rewind(old).read()
            new.write(_dump(_edited_document(_load(text), edits), text, encoding) + "\n")
            return
        line_end = "\n"
        for lines, edit in edits.match(rewind(old), "".join):
            record = lines.rstrip("\r\n")
            line_end = lines[len(record) :] or line_end
            new.write((_edited_line(record, edit, edits) if edit else record) + line_end)


def _edited_line(record: str, edit: Edit, edits: Edits) -> str:
    layout = edits.table.layout
    if layout in ("csv", "tsv"):
        return _edited_cells(record, edit, edits)
    if layout == "jsonl":
        return _dump(_edited_record(_load(record), edit, edits), record, edits.table.encoding)
    if layout == "lines":
        return edit.texts[0]
    labels = [f"__label__{label}" for label in cast(list[str], edit.row.cells[1] or [])]
    if layout == "fasttext":
        return " ".join([*labels, edit.texts[0]])
    comments = None if edit.is_added else DOCCANO_COMMENTS.search(",".join(next(csv.reader([record]))))
    return _csv_record([f"{' '.join(labels)} {edit.texts[0]}{comments[0] if comments else ' '}"])


def _edited_cells(record: str, edit: Edit, edits: Edits) -> str:
    dialect, width = edits.table.dialect, len(edits.table.names)
    old_cells = cast(list[str], edit.row.original)
    cells = old_cells + [""] * (width - len(old_cells))
    if edit.is_added:
        cells = [cell if column in edits.kept_columns else "" for column, cell in enumerate(cells)]
    if width - 1 in edit.texts:
        cells[width:] = [""] * len(cells[width:])  # They had spilled from the old text.
    cells = [edit.texts.get(column, cell) for column, cell in enumerate(cells)]
    if "quoting" in dialect or (not edits.table.uses_quotes and dialect["delimiter"].join(old_cells) == record):
        return str(dialect["delimiter"]).join(cells)
    # Without quotes, a cell would lose its first spaces, and an escape might not be recognised. But quotes that the row
    # did not have would turn a missing value into an empty text for many readers.
    needs_quotes = dialect["skipinitialspace"] or "escapechar" in dialect
    if needs_quotes or _csv_record(old_cells, **dialect, quoting=csv.QUOTE_ALL) == record:
        return _csv_record(cells, **dialect, quoting=csv.QUOTE_ALL, doublequote="escapechar" not in dialect)
    return _csv_record(cells, **dialect)


def _csv_record(cells: list[str], **dialect: Any) -> str:
    record = io.StringIO()
    csv.writer(record, **dialect).writerow(cells)
    return record.getvalue().removesuffix("\r\n")


def _load(source: str) -> Any:
    return simplejson.loads(source, use_decimal=True, allow_nan=True)


def _dump(value: object, source: str, encoding: str) -> str:
    """JSON text that is indented and escaped as `source` is."""
    options: dict[str, Any] = {"allow_nan": True, "indent": (indent := _INDENT.search(source)) and indent[1]}
    unescaped: str = simplejson.dumps(value, ensure_ascii=False, **options)
    return simplejson.dumps(value, **options) if source.isascii() or not can_encode(unescaped, encoding) else unescaped


def _edited_document(document: Any, edits: Edits) -> Any:
    if edits.table.layout == "json":
        groups = [document[key] for key in edits.table.keys] or [document]
        index = document.get("index") if edits.table.keys == ("data",) else None
        has_index = isinstance(index, list) and len(index) == len(groups[0])
        old_keys = _refill(groups, edits)
        if has_index:
            document["index"] = [None if key is None else document["index"][key] for key in old_keys]
        return document
    records = transposed(document)
    if any(by_key(column).keys() != records.keys() for column in document.values()):
        raise WhywordError("Cannot rewrite JSON columns that list different rows. Save them as JSON Lines or CSV.")
    _refill([records], edits)
    columns = {name: {key: record[name] for key, record in records.items()} for name in document}
    return {
        name: list(cells.values()) if isinstance(document[name], list) else cells for name, cells in columns.items()
    }


def _refill(groups: list[Any], edits: Edits) -> list[Any]:
    """Refill each list of records, or object of records by id. Return each record's old key, or None if it is added."""
    entries = [(group, key, record) for group in groups for key, record in by_key(group).items()]
    taken_keys = {key for _, key, _ in entries}
    free_keys = (key for key in map(str, count(len(entries))) if key not in taken_keys)
    old_keys = []
    for group in groups:
        group.clear()
    for (group, key, record), edit in edits.match(entries):
        old_keys.append(None if edit and edit.is_added else key)
        record = _edited_record(record, edit, edits) if edit else record
        if isinstance(group, dict):
            group[next(free_keys) if old_keys[-1] is None or key in group else key] = record
        else:
            group.append(record)
    return old_keys


def _edited_record(record: Any, edit: Edit, edits: Edits) -> Any:
    """Return a copy of the JSON record with the edit made."""
    values: dict[Any, object] = {_path_to(column, record, edits): text for column, text in edit.texts.items()}
    if edit.is_added and isinstance(record, list | dict):
        paths = [_path_to(column, record, edits) for column in edits.kept_columns]
        if isinstance(record, dict) and is_from_prodigy(record):
            paths += [(key,) for key in _PRODIGY_KEYS if key in record]
        values = {path: reduce(_get, path, record) for path in paths} | values
        record = [None] * len(record) if isinstance(record, list) else dict.fromkeys(record)
    for path, value in values.items():
        record = _with_value(record, path, value)
    return record


def _path_to(column: int, record: object, edits: Edits) -> tuple[str | int, ...]:
    """The keys that lead to a column's value in a record, or to where it would be."""
    if not isinstance(record, dict):
        return (column,) if isinstance(record, list) else ()
    name, key = edits.table.names[column], key_of_fields(record)
    if key and name in record[key]:
        return key, name
    if name in record:
        return (name,)
    return (key, name) if key and "." not in name else tuple(name.split("."))


def _get(container: Any, key: str | int) -> Any:
    return by_key(container).get(key) if isinstance(container, list | dict) else None


def _with_value(container: Any, path: tuple[str | int, ...], value: object) -> object:
    """A copy with the value at the path. What is missing on the way there is added."""
    if not path:
        return value
    key = path[0]
    inner = _with_value(_get(container, key), path[1:], value)
    if isinstance(key, int):
        return [*container[:key], *[None] * (key - len(container)), inner, *container[key + 1 :]]
    if isinstance(container, list):
        raise WhywordError("Cannot write a text or a label that lies in a list. Save it as a column of its own.")
    return (container if isinstance(container, dict) else {}) | {key: inner}
