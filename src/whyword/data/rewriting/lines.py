"""Writing files of one text a line, plain or with fastText's labels."""

import re

from whyword.data.context import DataFormat
from whyword.data.fasttext import DOCCANO_COMMENTS, FASTTEXT_LABEL
from whyword.data.rewriting.text_files import LineWriter
from whyword.data.rewriting.writer import NewCells, can_encode
from whyword.data.rows import DataRow

_LINE_BREAK = re.compile(r"\r\n?|\n")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_LEADING_LABELS = re.compile(r"\s*(__label__\S+\s*)*")


def on_one_line(text: str) -> str:
    return _LINE_BREAK.sub(" ", text)


class PlainLinesWriter(LineWriter):
    format: DataFormat = "lines"
    suffixes = (".txt",)

    def storable(self, text: str) -> str | None:
        return on_one_line(text) if can_encode(text, self.encoding) else None

    def edit_record(self, record: str, row: DataRow, new_cells: NewCells) -> str:
        return new_cells[0]


class FastTextWriter(LineWriter):
    format: DataFormat = "fasttext"
    suffixes = (".txt",)

    def storable(self, text: str) -> str | None:
        if FASTTEXT_LABEL.search(text) or not can_encode(text, self.encoding):
            return None
        return on_one_line(text).strip()

    def edit_record(self, record: str, row: DataRow, new_cells: NewCells) -> str:
        """The labels before the old text stay before the new one, and any others follow it."""
        leading = _LEADING_LABELS.match(record)
        assert leading is not None
        before = leading[0]
        if before and not before[-1].isspace():
            before += " "
        later_labels = FASTTEXT_LABEL.findall(record, leading.end())
        after = "".join(f" __label__{label}" for label in later_labels)
        return before + new_cells[0] + after


class DoccanoFastTextWriter(FastTextWriter):
    def storable(self, text: str) -> str | None:
        stored = super().storable(text)
        return None if DOCCANO_COMMENTS.search(f" {stored}") else stored

    def edit_record(self, record: str, row: DataRow, new_cells: NewCells) -> str:
        """The labels, the new text and the old comments, in quotes where CSV needs them."""
        if record.startswith('"'):
            record = record[1:-1].replace('""', '"')
        comments = DOCCANO_COMMENTS.search(record)
        labels = " ".join(f"__label__{label}" for label in FASTTEXT_LABEL.findall(DOCCANO_COMMENTS.sub("", record)))
        edited = f"{labels} {new_cells[0]}{comments[0] if comments else ' '}"
        if _NEEDS_QUOTES.search(edited):
            return '"' + edited.replace('"', '""') + '"'
        return edited
