"""Writing a JSON document, which is held in memory. Its indentation and its untouched values are copied."""

import json
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import IO

from whyword.data.context import DataFormat
from whyword.data.layouts import JsonRecords, JsonSplits
from whyword.data.rewriting.json_records import JsonWriter
from whyword.data.rewriting.json_source import list_members, set_value
from whyword.data.rewriting.writer import UNTOUCHED, NewCells, RowEdit
from whyword.errors import WhywordError

# By record number. A record that is no data row, such as an empty one, has no entry here, and stays.
Versions = dict[int | None, list[NewCells]]


class _DocumentWriter(JsonWriter):
    format: DataFormat = "json"
    suffixes = (".json",)

    @abstractmethod
    def edit_document(self, document: str, versions: Versions) -> str: ...

    def write(self, source: IO[bytes], out: IO[bytes], edits: Iterator[RowEdit]) -> None:
        versions = {edit.row.record: edit.versions for edit in edits}
        with self.open_texts(source, out) as (source_text, out_text):
            out_text.write(self.edit_document(source_text.read(), versions))


@dataclass(frozen=True)
class JsonRecordsWriter(_DocumentWriter):
    layout: JsonRecords

    def edit_document(self, document: str, versions: Versions) -> str:
        edit_record = partial(self.set_texts, row_names=self.layout.row_names)
        if self.layout.key is None:
            return _edit_entries(document, versions, edit_record)
        parts = _values_by_key(document)
        records = _edit_entries(parts[self.layout.key], versions, edit_record)
        document = set_value(document, [self.layout.key], records)
        if self.layout.index_key is not None:
            index = _edit_entries(parts[self.layout.index_key], versions, lambda entry, _: entry)
            document = set_value(document, [self.layout.index_key], index)
        return document


@dataclass(frozen=True)
class JsonSplitsWriter(_DocumentWriter):
    layout: JsonSplits

    def edit_document(self, document: str, versions: Versions) -> str:
        parts = _values_by_key(document)
        first_record = 0
        for key in self.layout.keys:
            record_count = len(list_members(parts[key]))
            if record_count:
                records = _edit_entries(parts[key], versions, self.set_texts, first_record)
                document = set_value(document, [key], records)
            first_record += record_count
        return document


class JsonColumnsWriter(_DocumentWriter):
    def edit_document(self, document: str, versions: Versions) -> str:
        columns = _values_by_key(document)
        row_keys = {tuple(_values_by_key(column)) for column in columns.values()}
        if len(row_keys) > 1:
            raise WhywordError(
                "Cannot write back JSON columns that list different rows. Save the data as JSON Lines or CSV."
            )
        for name, column in columns.items():
            new_column = _edit_entries(column, versions, partial(self._edit_cell, name))
            document = set_value(document, [name], new_column)
        return document

    def _edit_cell(self, key: str | int, cell: str, new_cells: NewCells) -> str:
        for column, text in new_cells.items():
            name = self.schema.names[column]
            first_key, *inner_path = name.split(".")
            if name == key:
                cell = self.set_text(cell, [], text)
            elif first_key == key:
                cell = self.set_text(cell, inner_path, text)
        return cell


def _values_by_key(source: str) -> dict[str | int, str]:
    return {member.key: source[member.value_start : member.end] for member in list_members(source)}


def _edit_entries(source: str, versions: Versions, edit: Callable[[str, NewCells], str], first_record: int = 0) -> str:
    """A list or an object that has an entry for each record, with an entry for each version instead."""
    members = list_members(source)
    taken_keys = {member.key for member in members}
    # The entries of an object need different keys, so a copy gets a number that is free.
    free_keys = (key for key in map(str, count(len(members))) if key not in taken_keys)
    entries = []
    for record, member in enumerate(members, start=first_record):
        key = source[member.start : member.value_start]
        value = source[member.value_start : member.end]
        for version, new_cells in enumerate(versions.get(record, UNTOUCHED)):
            if key and version > 0:
                key = json.dumps(next(free_keys)) + ": "
            entries.append(key + edit(value, new_cells))
    separator = source[members[0].end : members[1].start] if len(members) > 1 else ", "
    return source[: members[0].start] + separator.join(entries) + source[members[-1].end :]
