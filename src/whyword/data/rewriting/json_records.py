"""Writing JSON Lines, and JSON documents, which are held in memory. Numbers pass as decimals, and keep every digit."""

import re
from collections.abc import Sequence
from functools import reduce
from itertools import count
from typing import IO, Any

import simplejson

from whyword.data.json_records import by_key, names_of_lists
from whyword.data.labelling_tools import is_from_labelling_tool, path_to_column
from whyword.data.rewriting.lines import LineWriter, open_texts
from whyword.data.rewriting.writer import Edit, Edits, Writer
from whyword.errors import WhywordError

_INDENT = re.compile(r"\n([ \t]+)\S")
# Together they give the label of a record from Prodigy.
_PRODIGY_KEYS = ("answer", "accept", "options", "label")


class _JsonWriter(Writer):
    def obstacle(self, old: str, new: str) -> str | None:
        return None  # JSON has an escape for every character.

    def dump(self, value: object, source: str) -> str:
        options: dict[str, Any] = {"allow_nan": True, "indent": (indent := _INDENT.search(source)) and indent[1]}
        unescaped: str = simplejson.dumps(value, ensure_ascii=False, **options)
        return simplejson.dumps(value, **options) if source.isascii() or not self.can_encode(unescaped) else unescaped

    def edited(self, record: Any, edit: Edit | None, names: Sequence[str] = ()) -> Any:
        """Return a copy of the record with the edit made. `names` are the columns of a record that is a list."""
        if edit is None:
            return record
        values = {self._path(record, column, names): text for column, text in edit.texts.items()}
        if edit.is_added:
            paths = [self._path(record, column, names) for column in self.kept_columns]
            if isinstance(record, dict) and is_from_labelling_tool(record):
                paths += [(key,) for key in _PRODIGY_KEYS if key in record]
            values = {path: reduce(_get, path, record) for path in paths} | values
            record = [None] * len(record) if isinstance(record, list) else record
            record = dict.fromkeys(record) if isinstance(record, dict) else record
        for path, value in values.items():
            record = _with_value(record, path, value)
        return record

    def _path(self, record: object, column: int, names: Sequence[str]) -> tuple[str | int, ...]:
        name = self.schema.names[column]
        if isinstance(record, dict):
            return tuple(path_to_column(record, name, self.context))
        if not isinstance(record, list):
            return ()
        if not name or name in names:
            return (names.index(name) if name else column,)
        raise WhywordError(f"Cannot write to the column {name!r} of a list. Save each row as an object in JSON Lines.")


class JsonLinesWriter(_JsonWriter, LineWriter):
    def edit(self, record: str, edit: Edit) -> str:
        return self.dump(self.edited(_load(record), edit), record)


class JsonDocumentWriter(_JsonWriter):
    def write(self, source: IO[bytes], out: IO[bytes], edits: Edits) -> None:
        with open_texts(source, out, self.schema.encoding) as (old, new):
            text = old.read()
            document = _load(text)
            if self.layout.kind == "json columns":
                document = self._edited_columns(document, edits)
            else:
                groups = [document[key] for key in self.layout.keys] or [document]
                index = document.get("index") if self.layout.keys == ("data",) else None
                has_index = isinstance(index, list) and len(index) == len(groups[0])
                self._edit_records(groups, edits, index if has_index else None, names_of_lists(document))
            new.write(self.dump(document, text) + "\n")

    def _edit_records(self, groups: list[Any], edits: Edits, index: Any = None, names: Sequence[str] = ()) -> None:
        """Refill each list of records, or object of records by id, and the index that has an entry for each."""
        entries = [(group, key, record) for group in groups for key, record in by_key(group).items()]
        taken_keys = {key for _, key, _ in entries}
        free_keys = (key for key in map(str, count(len(entries))) if key not in taken_keys)
        new_index = []
        for group in groups:
            group.clear()
        for (group, key, record), edit in edits.match(entries):
            is_added = edit is not None and edit.is_added
            if isinstance(group, dict):
                group[next(free_keys) if is_added or key in group else key] = self.edited(record, edit, names)
            else:
                group.append(self.edited(record, edit, names))
            new_index.append(index[key] if index and not is_added else None)
        if index:
            index[:] = new_index

    def _edited_columns(self, document: dict[str, Any], edits: Edits) -> dict[str, Any]:
        columns = {name: by_key(column) for name, column in document.items()}
        first_column = next(iter(document.values()))
        keys = by_key(first_column).keys()
        if any(column.keys() != keys for column in columns.values()):
            raise WhywordError("Cannot rewrite JSON columns that list different rows. Save them as JSON Lines or CSV.")
        records = {key: {name: column[key] for name, column in columns.items()} for key in keys}
        if isinstance(first_column, dict):
            self._edit_records([records], edits)
            return {name: {key: record[name] for key, record in records.items()} for name in columns}
        rows = list(records.values())
        self._edit_records([rows], edits)
        return {name: [row[name] for row in rows] for name in columns}


def _load(source: str) -> Any:
    return simplejson.loads(source, use_decimal=True, allow_nan=True)


def _get(container: Any, key: str | int) -> Any:
    return by_key(container).get(key) if isinstance(container, list | dict) else None


def _with_value(container: Any, path: Sequence[str | int], value: object) -> object:
    """A copy with the value at the path. What is missing on the way there is added."""
    if not path:
        return value
    key = path[0]
    inner = _with_value(_get(container, key), path[1:], value)
    if isinstance(key, str) and isinstance(container, list):
        raise WhywordError("Cannot write a text or a label that lies in a list. Save it as a column of its own.")
    if isinstance(key, str):
        return (container if isinstance(container, dict) else {}) | {key: inner}
    return [*container[:key], *[None] * (key - len(container)), inner, *container[key + 1 :]]
