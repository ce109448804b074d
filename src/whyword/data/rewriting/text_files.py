"""Copying a text file with its encoding and line ends, and with some of its records changed."""

import codecs
import io
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO

from whyword.data.rewriting.writer import NewCells, RowEdit, Writer
from whyword.data.rows import DataRow
from whyword.data.streams import peek, rewind

_BYTE_ORDER_MARK = "\ufeff"
_LONGEST_MARK_BYTES = 4
# These codecs write a mark of their choice. The plain ones let the file's mark, or its lack, be copied.
_PLAIN_CODECS = {
    "utf-8-sig": ["utf-8"],
    "utf-16": ["utf-16-le", "utf-16-be"],
    "utf-32": ["utf-32-le", "utf-32-be"],
}


class TextWriter(Writer):
    @property
    def encoding(self) -> str:
        assert self.schema.encoding is not None
        return self.schema.encoding

    @contextmanager
    def open_texts(self, source: IO[bytes], out: IO[bytes]) -> Iterator[tuple[IO[str], IO[str]]]:
        """Both files as text in the source's encoding, past the byte-order mark, which is copied."""
        codec = _plain_codec(self.encoding, peek(source, _LONGEST_MARK_BYTES))
        with (
            io.TextIOWrapper(source, encoding=codec, newline="") as source_text,
            io.TextIOWrapper(out, encoding=codec, newline="") as out_text,
        ):
            if source_text.read(1) == _BYTE_ORDER_MARK:
                out_text.write(_BYTE_ORDER_MARK)
            yield rewind(source_text), out_text


class LineWriter(TextWriter):
    """For formats in which a record is one or more whole lines."""

    @abstractmethod
    def edit_record(self, record: str, row: DataRow, new_cells: NewCells) -> str:
        """The record, which comes without its line end, with the new cells in it."""

    def write(self, source: IO[bytes], out: IO[bytes], edits: Iterator[RowEdit]) -> None:
        with self.open_texts(source, out) as (lines, out_text):
            # The last line may have no end, but needs one before a copy.
            _, usual_end = _split_line_end(lines.readline())
            rewind(lines)
            next_line = 1
            for row, versions in edits:
                assert row.line is not None
                out_text.writelines(islice(lines, row.line - next_line))
                record, end = _split_line_end("".join(islice(lines, row.line_count)))
                next_line = row.line + row.line_count
                records = [self.edit_record(record, row, cells) if cells else record for cells in versions]
                if records:
                    separator = end or usual_end or "\n"
                    out_text.write(separator.join(records) + end)
            out_text.writelines(lines)


def _split_line_end(record: str) -> tuple[str, str]:
    content = record.removesuffix("\n").removesuffix("\r")
    return content, record[len(content) :]


def _plain_codec(encoding: str, first_bytes: bytes) -> str:
    candidates = _PLAIN_CODECS.get(codecs.lookup(encoding).name)
    if candidates is None:
        return encoding
    for codec in candidates:
        if first_bytes.startswith(_BYTE_ORDER_MARK.encode(codec)):
            return codec
    return candidates[0]
