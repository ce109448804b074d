"""`DataFile`: one file's rows as a stream, and the file written again with other texts."""

import gzip
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from whyword.data.context import make_context
from whyword.data.formats import format_from_suffix, read_file, without_gz_suffix
from whyword.data.hub import is_hub_id
from whyword.data.labelling_tools import answers_by_question
from whyword.data.labels import lists_several_classes, without_list
from whyword.data.rewriting import json_records, lines, parquet, xlsx
from whyword.data.rewriting.spans import end_of_spans
from whyword.data.rewriting.writer import Edit, Edits, Writer
from whyword.data.rows import DataRow, RawRow
from whyword.data.splits import is_in_split
from whyword.data.streams import open_bytes
from whyword.errors import WhywordError
from whyword.text.inputs import ColumnLabel, is_empty, looks_like_formula, to_label
from whyword.text.units import Text, check_text, segments

# These name a format too, though the reader does not go by them.
_OTHER_FORMAT_SUFFIXES = (".txt", ".xls", ".xlsm", ".ods", ".zip", ".bz2", ".xz", ".zst")
# For each kind of file, its writer and the file endings that suit it, the usual one first.
_FORMATS: dict[str, tuple[type[Writer], list[str]]] = {
    "csv": (lines.DelimitedWriter, [".csv", ".txt"]),
    "tsv": (lines.DelimitedWriter, [".tsv", ".txt"]),
    "lines": (lines.PlainLinesWriter, [".txt"]),
    "fasttext": (lines.FastTextWriter, [".txt"]),
    "doccano": (lines.DoccanoFastTextWriter, [".txt"]),
    "jsonl": (json_records.JsonLinesWriter, [".jsonl", ".ndjson"]),
    "json": (json_records.JsonDocumentWriter, [".json"]),
    "json columns": (json_records.JsonDocumentWriter, [".json"]),
    "parquet": (parquet.ParquetWriter, [".parquet"]),
    "xlsx": (xlsx.SheetWriter, [".xlsx"]),
}


class SourceRow(NamedTuple):
    """A data row, with the values that `read_data` gives for it."""

    position: int
    line: int | None
    text: Text
    label: str | None
    split: str | None
    data: DataRow

    def is_in(self, split: str | None) -> bool:
        return is_in_split(self.split, split)


class DataFile:
    """A file of texts that can be written again with some texts changed, dropped or added.

    The options are those of `read_data`. Rows stream past, but a JSON document and a workbook are held in memory.
    """

    def __init__(self, source: str | Path, **options: Any) -> None:
        self._context = make_context(**options)
        self.path = _path_of_one_file(source)
        # For each obstacle that `can_hold` met, the positions of the rows, or the texts of new ones.
        self._refusals: dict[str, set[int | Text]] = defaultdict(set)

    @property
    def notes(self) -> list[str]:
        """What the reader assumed, what the new file lacks, and how many rows `can_hold` refused, and why."""
        counts = [f"{sentence}: {len(rows):,}." for sentence, rows in self._refusals.items()]
        return self._context.notes + counts

    def rows(self) -> Iterator[SourceRow]:
        """The data rows in order. Each call reads the file again."""
        for position, row in enumerate(self._read()):
            label = to_label(row.label)
            if label != without_list(label) and not self._is_multilabel:
                label = without_list(label)
            if label in self._context.numeric_labels:
                label = ColumnLabel(label)
                label.column_numbers = self._context.numeric_labels
            yield SourceRow(position, row.raw.line, cast(Text, row.text), label, row.split, row)

    def can_hold(self, row: SourceRow | None, text: Text) -> bool:
        """Whether the row or a copy of it can take this text. None stands for an added row."""
        obstacle = self._obstacle(row, text)
        if obstacle and row:
            self._refusals[f"Rows in which a change was not made, because {obstacle}"].add(row.position)
        elif obstacle:
            self._refusals[f"Rows that were not added, because {obstacle}"].add(text)
        return obstacle is None

    def fitted(self, text: Text) -> Text:
        """The text as an added row can hold it: if need be on one line, or with an apostrophe before a formula."""
        one_line = [" ".join(part.split()) for part in segments(text)]
        for parts in (
            segments(text),
            one_line,
            [f"'{part}" if looks_like_formula(part) else part for part in one_line],
        ):
            candidate = parts[0] if isinstance(text, str) else (parts[0], parts[1])
            if self._obstacle(None, candidate) is None:
                return candidate
        return text

    def check_target(self, out: Path) -> None:
        """Raise if `out` names another format, or if the source cannot be rewritten."""
        _, suffixes = _FORMATS[self._writer.layout.kind]
        suffix = without_gz_suffix(out).suffix.lower()
        names_a_format = format_from_suffix(out) is not None or suffix in _OTHER_FORMAT_SUFFIXES
        if names_a_format and suffix not in (without_gz_suffix(self.path).suffix.lower(), *suffixes):
            raise WhywordError(
                f"{out} ends in {suffix}, but the new file has the format of {self.path}. End it in {suffixes[0]}."
            )

    def rewrite(
        self,
        path: Path,
        versions: Callable[[SourceRow], Sequence[Text]],
        added: Iterable[tuple[Text, str | None]] = (),
        *,
        split: str | None = None,
    ) -> None:
        """Write the file to `path`, which should be a draft: an error may leave it half written.

        `versions` is called once for each data row, in order. No text drops the row, the first keeps or replaces its
        text, and each further one adds a copy of the row. `added` gives the text and the label of new rows, which
        follow the last row of `split` and have no other values. Each new text must be one that `can_hold` allows.
        """
        last_position, added_rows = self._plan_additions(list(added), split)
        digest = hashlib.sha256()

        def edits_by_row() -> Iterator[tuple[RawRow, list[Edit]]]:
            for row in self.rows():
                new_rows = [(row, text, False) for text in versions(row)]
                if row.position == last_position:
                    new_rows += [(template, text, True) for template, text in added_rows]
                for old_row, text, _ in new_rows:
                    digest.update(_fingerprint(text, old_row.data.label))
                yield row.data.raw, [self._edit(old_row, text, is_added) for old_row, text, is_added in new_rows]

        edits = Edits(edits_by_row(), [template.data.raw for template, _ in added_rows])
        writer = self._writer
        with open_bytes(self.path) as source, _open_for_writing(path) as out:
            writer.write(source, out, edits)
        self._check_reads_back(path, digest.digest())

    def _check_reads_back(self, path: Path, expected: bytes) -> None:
        """Raise unless the new file reads as the rows that were written, since its content may mislead detection."""
        digest = hashlib.sha256()
        with suppress(WhywordError):
            for row in read_file(path, replace(self._context, notes=[])):
                digest.update(_fingerprint(row.text, row.label))
            if digest.digest() == expected:
                return
        raise WhywordError(
            f"{path.name} was not written, because the new rows would not read back as they are. Give --format, "
            "--text-column, --label-column and --header or --no-header, or save the data as JSON Lines."
        )

    def _read(self) -> Iterator[DataRow]:
        rows = read_file(self.path, self._context)
        first_row = next(rows, None)
        if first_row is None:
            raise WhywordError(f"{self.path} has no rows of data.")
        yield first_row
        yield from rows

    def _plan_additions(
        self, added: list[tuple[Text, str | None]], split: str | None
    ) -> tuple[int | None, list[tuple[SourceRow, Text]]]:
        """The position that added rows follow, and for each a row that shows how the file writes its label."""
        last_position = None
        labels = {label for _, label in added}
        templates = {}
        for row in self.rows() if added else ():
            if row.is_in(split):
                last_position = row.position
                if row.label in labels:
                    templates[row.label] = row
        for label in labels - templates.keys():
            raise WhywordError(f"Cannot add a row with the label {label!r}: no training row of {self.path} has it.")
        return last_position, [(templates[label], text) for text, label in added]

    def _edit(self, row: SourceRow, text: Text, is_added: bool) -> Edit:
        """Describe the new row that has this text, or raise if the row cannot take it."""
        if obstacle := self._obstacle(None if is_added else row, check_text(text)):
            raise WhywordError(f"Cannot rewrite {self.path}, because {obstacle}.")
        changes = zip(self._writer.schema.roles.texts, segments(row.text), segments(text), strict=True)
        return Edit(row.data.raw, {column: new for column, old, new in changes if is_added or new != old}, is_added)

    def _obstacle(self, row: SourceRow | None, text: Text) -> str | None:
        """Say why the row, or an added row for None, cannot take the text. None means that it can."""
        if row and text == row.text:
            return None
        data = row.data if row else self._first_row
        if row is None and isinstance(data.raw.original, dict) and answers_by_question(data.raw.original):
            return "the file's labels are the answers of annotators"
        columns = self._writer.schema.roles.texts
        if row and any(isinstance(data.raw.cells[column], list) for column in columns):
            return "the text is a list, such as a chat"
        other_cells = [cell for column, cell in enumerate(data.raw.cells) if row and column not in columns]
        if all(map(is_empty, [*segments(text), *other_cells])):
            return "the row would be empty"
        end = end_of_spans(data) if row else 0
        old_texts = segments(row.text) if row else [""] * len(columns)
        for old, new in zip(old_texts, segments(text), strict=True):
            if old[:end] != new[:end]:
                return "character spans in another column, such as a rationale, would no longer be true"
            if new != old and (obstacle := self._writer.obstacle(old, new)):
                return obstacle
        return None

    @cached_property
    def _is_multilabel(self) -> bool:
        return any(lists_several_classes(to_label(row.label)) for row in self._read())

    @cached_property
    def _first_row(self) -> DataRow:
        return next(self._read())

    @cached_property
    def _writer(self) -> Writer:
        schema = self._first_row.schema
        if schema is None or schema.layout is None:
            raise WhywordError(
                f"{self.path} is one text, or has its texts in lists such as chats, so it cannot be rewritten. "
                "Save it as CSV or JSON Lines with a plain column of texts, and name that."
            )
        writer_class, _ = _FORMATS[schema.layout.kind]
        writer = writer_class(schema, schema.layout, self._context)
        with open_bytes(self.path) as source:
            writer.check(source)
        return writer


def _fingerprint(text: object, label: object) -> bytes:
    return ascii((text, to_label(label))).encode()


def _open_for_writing(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        # Without a time stamp, the same data gives the same bytes. Level 9 is much slower for little gain.
        return cast(IO[bytes], gzip.GzipFile(path, "wb", compresslevel=6, mtime=0))
    return path.open("wb")


def _path_of_one_file(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if path.is_file():
        return path
    if str(source) == "-" or path.exists() or is_hub_id(str(source)):
        raise WhywordError(
            f"{source} is not a file. Standard input, a folder or a hub data set cannot be rewritten. "
            "Save the rows in one file, such as CSV or JSON Lines, and name that."
        )
    raise WhywordError(f"There is no such file: {source}.")
