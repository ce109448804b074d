"""Writing the formats whose records are whole lines. A line that does not change is copied."""

import csv
import io
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from whyword.data.context import DataFormat
from whyword.data.fasttext import DOCCANO_COMMENTS, FASTTEXT_LABEL
from whyword.data.layouts import Delimited
from whyword.data.rewriting.writer import UNFIT, Edit, Edits, Writer
from whyword.data.streams import rewind
from whyword.text.inputs import looks_like_formula

_LINE_BREAK = re.compile(r"[\r\n]")


@contextmanager
def open_texts(source: IO[bytes], out: IO[bytes], encoding: str | None) -> Iterator[tuple[IO[str], IO[str]]]:
    """Both files as text, past the byte-order mark, which is copied."""
    with io.TextIOWrapper(source, encoding, newline="") as old, io.TextIOWrapper(out, encoding, newline="") as new:
        if old.read(1) == "\ufeff":
            new.write("\ufeff")
        yield rewind(old), new


class LineWriter(Writer):
    @abstractmethod
    def edit(self, record: str, edit: Edit) -> str:
        """The new record. Neither it nor the old one has a line end."""

    def write(self, source: IO[bytes], out: IO[bytes], edits: Edits) -> None:
        with open_texts(source, out, self.schema.encoding) as (old, new):
            line_end = "\n"
            for lines, edit in edits.match(old, "".join):
                record = lines.rstrip("\r\n")
                line_end = lines[len(record) :] or line_end
                new.write((self.edit(record, edit) if edit else record) + line_end)


class DelimitedWriter(LineWriter):
    @property
    def suffixes(self) -> tuple[str, ...]:
        return (".tsv", ".txt") if self.layout.delimiter == "\t" else (".csv", ".txt")

    @property
    def layout(self) -> Delimited:
        return cast(Delimited, self.schema.layout)

    @property
    def format(self) -> DataFormat:
        if not self.layout.quote:
            return "unquoted"
        return "tsv" if self.layout.delimiter == "\t" else "csv"

    def obstacle(self, old: str, new: str) -> str | None:
        layout = self.layout
        if looks_like_formula(new) and not (looks_like_formula(old) and old.lstrip()[:1] == new.lstrip()[:1]):
            return "a spreadsheet would run the new text as a formula"
        if layout.may_have_bare_quotes and layout.delimiter in new:
            return UNFIT
        opens_quote = layout.quote and new.startswith(layout.quote)
        if not layout.uses_quotes and (opens_quote or layout.delimiter in new or _LINE_BREAK.search(new)):
            return UNFIT
        return super().obstacle(old, new)

    def edit(self, record: str, edit: Edit) -> str:
        layout = self.layout
        cells = list(cast(list[str], edit.row.original))
        is_bare = not layout.quote or (not layout.uses_quotes and layout.delimiter.join(cells) == record)
        width = len(self.schema.names)
        cells += [""] * (width - len(cells))
        if edit.is_added:
            cells = [cell if column in self.kept_columns else "" for column, cell in enumerate(cells)]
        if width - 1 in edit.texts:
            cells[width:] = [""] * len(cells[width:])  # They had spilled from the old text.
        cells = [edit.texts.get(column, cell) for column, cell in enumerate(cells)]
        if is_bare:
            return (layout.delimiter + " " * layout.skips_spaces).join(cells)
        # Without quotes, a cell would lose its first spaces, and an escape might not be recognised.
        needs_quotes = bool(layout.skips_spaces or layout.escape)
        # Quotes that the row did not have would turn a missing value into an empty text for many readers.
        had_quotes = self._record(cast(list[str], edit.row.original), quotes_all=True) == record
        return self._record(cells, quotes_all=needs_quotes or had_quotes)

    def _record(self, cells: list[str], *, quotes_all: bool) -> str:
        layout = self.layout
        return _csv_record(
            cells,
            delimiter=layout.delimiter,
            quotechar=layout.quote,
            escapechar=layout.escape or None,
            doublequote=not layout.escape,
            quoting=csv.QUOTE_ALL if quotes_all else csv.QUOTE_MINIMAL,
        )


class PlainLinesWriter(LineWriter):
    format: DataFormat = "lines"
    suffixes = (".txt",)

    def obstacle(self, old: str, new: str) -> str | None:
        return UNFIT if _LINE_BREAK.search(new) else super().obstacle(old, new)

    def edit(self, record: str, edit: Edit) -> str:
        return edit.texts[0]


class FastTextWriter(PlainLinesWriter):
    format: DataFormat = "fasttext"

    def obstacle(self, old: str, new: str) -> str | None:
        return UNFIT if FASTTEXT_LABEL.search(new) or new != new.strip() else super().obstacle(old, new)

    def edit(self, record: str, edit: Edit) -> str:
        labels = cast(list[str], edit.row.cells[1] or [])
        return " ".join([*(f"__label__{label}" for label in labels), edit.texts[0]])


class DoccanoFastTextWriter(FastTextWriter):
    def obstacle(self, old: str, new: str) -> str | None:
        # In quotes, a record may have line breaks.
        return UNFIT if DOCCANO_COMMENTS.search(f" {new}") else super().obstacle(old, _LINE_BREAK.sub(" ", new))

    def edit(self, record: str, edit: Edit) -> str:
        comments = DOCCANO_COMMENTS.search(",".join(next(csv.reader([record]))))
        start = "" if edit.row.cells[1] else " "
        end = comments[0] if comments and not edit.is_added else " "
        return _csv_record([start + super().edit(record, edit) + end])


def _csv_record(cells: list[str], **dialect: Any) -> str:
    record = io.StringIO()
    csv.writer(record, **dialect).writerow(cells)
    return record.getvalue().removesuffix("\r\n")
