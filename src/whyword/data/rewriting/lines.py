"""Writing the formats whose records are whole lines. A line that does not change is copied."""

import csv
import io
import re
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, cast

from whyword.data.fasttext import DOCCANO_COMMENTS, FASTTEXT_LABEL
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
        """Return the record with the edit made. Neither has a line end."""

    def write(self, source: IO[bytes], out: IO[bytes], edits: Edits) -> None:
        with open_texts(source, out, self.schema.encoding) as (old, new):
            line_end = "\n"
            for lines, edit in edits.match(old, "".join):
                record = lines.rstrip("\r\n")
                line_end = lines[len(record) :] or line_end
                new.write((self.edit(record, edit) if edit else record) + line_end)


class DelimitedWriter(LineWriter):
    def obstacle(self, old: str, new: str) -> str | None:
        if looks_like_formula(new) and not (looks_like_formula(old) and old.lstrip()[:1] == new.lstrip()[:1]):
            return "a spreadsheet would run the new text as a formula"
        has_delimiter = self.layout.dialect["delimiter"] in new
        # Many programs split a row at every tab, even in quotes.
        if has_delimiter and self.layout.kind == "tsv" and self.context.format != "tsv":
            return UNFIT
        opens_quote = new[:1] == self.layout.dialect.get("quotechar", '"')
        if not self.layout.uses_quotes and (opens_quote or has_delimiter or _LINE_BREAK.search(new)):
            return UNFIT
        return super().obstacle(old, new)

    def edit(self, record: str, edit: Edit) -> str:
        dialect, width = self.layout.dialect, len(self.schema.names)
        old_cells = cast(list[str], edit.row.original)
        cells = old_cells + [""] * (width - len(old_cells))
        if edit.is_added:
            cells = [cell if column in self.kept_columns else "" for column, cell in enumerate(cells)]
        if width - 1 in edit.texts:
            cells[width:] = [""] * len(cells[width:])  # They had spilled from the old text.
        cells = [edit.texts.get(column, cell) for column, cell in enumerate(cells)]
        if "quoting" in dialect or (not self.layout.uses_quotes and dialect["delimiter"].join(old_cells) == record):
            return str(dialect["delimiter"]).join(cells)
        all_quoted = _csv_record(cells, **dialect, quoting=csv.QUOTE_ALL, doublequote="escapechar" not in dialect)
        # Without quotes, a cell would lose its first spaces, and an escape might not be recognised.
        if dialect["skipinitialspace"] or "escapechar" in dialect:
            return all_quoted
        # Quotes that the row did not have would turn a missing value into an empty text for many readers.
        had_quotes = _csv_record(old_cells, **dialect, quoting=csv.QUOTE_ALL) == record
        return all_quoted if had_quotes else _csv_record(cells, **dialect)


class PlainLinesWriter(LineWriter):
    def obstacle(self, old: str, new: str) -> str | None:
        return UNFIT if _LINE_BREAK.search(new) else super().obstacle(old, new)

    def edit(self, record: str, edit: Edit) -> str:
        return edit.texts[0]


class FastTextWriter(PlainLinesWriter):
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
