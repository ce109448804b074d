"""Writing JSON Lines, and putting new texts into one JSON record."""

import json
from collections.abc import Sequence

from whyword.data.context import DataFormat
from whyword.data.labelling_tools import path_to_column
from whyword.data.rewriting.json_source import JsonPath, set_value
from whyword.data.rewriting.text_files import LineWriter, TextWriter
from whyword.data.rewriting.writer import NewCells, can_encode
from whyword.data.rows import DataRow
from whyword.errors import WhywordError


class JsonWriter(TextWriter):
    """What JSON Lines and JSON documents share."""

    def storable(self, text: str) -> str | None:
        return text  # JSON has an escape for every character.

    def set_texts(self, record: str, new_cells: NewCells, row_names: Sequence[str] = ()) -> str:
        """The record's source with the new cells. `row_names` name the entries of a record that is a list."""
        for column, text in new_cells.items():
            path = self._path_in_record(json.loads(record), self.schema.names[column], row_names)
            record = self.set_text(record, path, text)
        return record

    def set_text(self, source: str, path: JsonPath, text: str) -> str:
        # A source of only ASCII may be so on purpose.
        needs_escapes = source.isascii() or not can_encode(text, self.encoding)
        return set_value(source, path, json.dumps(text, ensure_ascii=needs_escapes))

    def _path_in_record(self, record: object, name: str, row_names: Sequence[str]) -> JsonPath:
        if isinstance(record, dict):
            return path_to_column(record, name, self.context)
        if not isinstance(record, list):
            return []
        # pandas numbers columns without names from 0, whereas the reader numbers them from 1.
        are_numbers = list(row_names) == [str(number) for number in range(len(row_names))]
        if are_numbers and name.isdecimal():
            return [int(name) - 1]
        if name in row_names:
            return [row_names.index(name)]
        raise WhywordError(
            f"Cannot write a text to column {name!r} of the list {str(record)[:60]}. "
            "Save the data as JSON Lines, with an object for each row."
        )


class JsonLinesWriter(JsonWriter, LineWriter):
    format: DataFormat = "jsonl"
    suffixes = (".jsonl", ".ndjson")

    def edit_record(self, record: str, row: DataRow, new_cells: NewCells) -> str:
        return self.set_texts(record, new_cells)
