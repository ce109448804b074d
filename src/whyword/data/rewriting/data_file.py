"""`DataFile`: one file's rows as a stream, and the file written again with other texts."""

import gzip
import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple, cast

from whyword.data import layouts
from whyword.data.context import DataFormat, make_context
from whyword.data.formats import format_from_suffix, read_file, without_gz_suffix
from whyword.data.hub import is_hub_id
from whyword.data.labelling_tools import answers_by_question
from whyword.data.labels import lists_several_classes, without_list
from whyword.data.rewriting import json_records, lines
from whyword.data.rewriting.read_back import check_reads_back, fingerprint
from whyword.data.rewriting.spans import end_of_spans
from whyword.data.rewriting.writer import Edit, Edits, Writer
from whyword.data.rows import DataRow
from whyword.data.streams import open_bytes
from whyword.errors import WhywordError
from whyword.text.inputs import is_empty, to_label
from whyword.text.units import Text, check_text, segments

_SAVE_AS_ONE_FILE = "Save the rows in one file, such as CSV or JSON Lines, and name that."
# These name a format too, though the reader does not go by them.
_OTHER_FORMAT_SUFFIXES = (".txt", ".xls", ".xlsm", ".ods", ".zip", ".bz2", ".xz", ".zst")


class SourceRow(NamedTuple):
    """A data row, with the values that `read_data` gives for it."""

    position: int
    line: int | None
    text: Text
    label: str | None
    split: str | None
    data: DataRow

    def is_in(self, split: str | None) -> bool:
        return split is None or (self.split or "").casefold() == split.strip().casefold()


class DataFile:
    """A file of texts that can be written again with some texts changed, dropped or added.

    The options are those of `read_data`. Rows stream past, but a JSON document and a workbook are held in memory.
    """

    def __init__(
        self,
        source: str | Path,
        *,
        text_column: str | int | None = None,
        pair_column: str | int | None = None,
        label_column: str | int | Sequence[str] | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        format: DataFormat | None = None,
        header: bool | None = None,
    ) -> None:
        self._context = make_context(
            text_column=text_column,
            pair_column=pair_column,
            label_column=label_column,
            rationale_column=None,
            encoding=encoding,
            delimiter=delimiter,
            format=format,
            header=header,
        )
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
            yield SourceRow(position, row.line, cast(Text, row.text), label, row.split, row)

    def can_hold(self, row: SourceRow | None, text: Text) -> bool:
        """Whether the row or a copy of it can take this text. None stands for an added row."""
        obstacle = self._obstacle(row, text)
        if obstacle and row:
            self._refusals[f"Rows in which a change was not made, because {obstacle}"].add(row.position)
        elif obstacle:
            self._refusals[f"Rows that were not added, because {obstacle}"].add(text)
        return obstacle is None

    def check_target(self, out: Path) -> None:
        """Raise if `out` names another format, or if the source cannot be rewritten."""
        suffixes = self._writer.suffixes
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

        def edits_by_row() -> Iterator[tuple[DataRow, list[Edit]]]:
            for row in self.rows():
                new_rows = [(row, text, False) for text in versions(row)]
                if row.position == last_position:
                    new_rows += [(template, text, True) for template, text in added_rows]
                for old_row, text, _ in new_rows:
                    digest.update(fingerprint(text, old_row.data.label))
                yield row.data, [self._edit(old_row, text, is_added) for old_row, text, is_added in new_rows]

        edits = Edits(edits_by_row(), [template.data for template, _ in added_rows])
        writer = self._writer
        with open_bytes(self.path) as source, _open_for_writing(path) as out:
            writer.write(source, out, edits)
        check_reads_back(path, digest.digest(), writer)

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
        if obstacle := self._obstacle(None if is_added else row, check_text(text)):
            raise WhywordError(f"Cannot rewrite {self.path}, because {obstacle}.")
        changes = zip(self._text_columns, segments(row.text), segments(text), strict=True)
        return Edit(row.data, {column: new for column, old, new in changes if is_added or new != old}, is_added)

    def _obstacle(self, row: SourceRow | None, text: Text) -> str | None:
        if row and text == row.text:
            return None
        data = row.data if row else self._first_row
        if row is None and isinstance(data.original, dict) and answers_by_question(data.original):
            return "the file's labels are the answers of annotators"
        if row and any(isinstance(data.cells[column], list) for column in self._text_columns):
            return "the text is a list, such as a chat"
        other_cells = [cell for column, cell in enumerate(data.cells) if row and column not in self._text_columns]
        if all(map(is_empty, [*segments(text), *other_cells])):
            return "the row would be empty"
        end = end_of_spans(data) if row else 0
        old_texts = segments(row.text) if row else [""] * len(self._text_columns)
        for old, new in zip(old_texts, segments(text), strict=True):
            if old[:end] != new[:end]:
                return "character spans in another column, such as a rationale, would no longer be true"
            if new != old and (obstacle := self._writer.obstacle(old, new)):
                return obstacle
        return None

    @cached_property
    def _text_columns(self) -> list[int]:
        roles = self._writer.schema.roles
        return [roles.text] if roles.pair is None else [roles.text, roles.pair]

    @cached_property
    def _is_multilabel(self) -> bool:
        return any(lists_several_classes(to_label(row.label)) for row in self._read())

    @cached_property
    def _first_row(self) -> DataRow:
        return next(self._read())

    @cached_property
    def _writer(self) -> Writer:
        # These load large libraries.
        from whyword.data.rewriting.parquet import ParquetWriter
        from whyword.data.rewriting.xlsx import SheetWriter

        writers: dict[type, type[Writer]] = {
            layouts.Delimited: lines.DelimitedWriter,
            layouts.Lines: lines.PlainLinesWriter,
            layouts.FastText: lines.FastTextWriter,
            layouts.DoccanoFastText: lines.DoccanoFastTextWriter,
            layouts.JsonLines: json_records.JsonLinesWriter,
            layouts.JsonRecords: json_records.JsonDocumentWriter,
            layouts.JsonSplits: json_records.JsonDocumentWriter,
            layouts.JsonColumns: json_records.JsonDocumentWriter,
            layouts.Parquet: ParquetWriter,
            layouts.Sheet: SheetWriter,
        }
        schema = self._first_row.schema
        if schema is None or schema.layout is None:
            raise WhywordError(
                f"{self.path} is one text, or has its texts in lists such as chats, so it cannot be rewritten. "
                "Save it as CSV or JSON Lines with a plain column of texts, and name that."
            )
        writer = writers[type(schema.layout)](schema, self._context)
        with open_bytes(self.path) as source:
            writer.check(source)
        return writer


def _open_for_writing(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        # Without a time stamp, the same data gives the same bytes. Level 9 is much slower for little gain.
        return cast(IO[bytes], gzip.GzipFile(path, "wb", compresslevel=6, mtime=0))
    return path.open("wb")


def _path_of_one_file(source: str | Path) -> Path:
    path = Path(source).expanduser()
    if str(source) == "-":
        kind = "Standard input"
    elif path.is_file():
        return path
    elif path.is_dir():
        kind = f"The folder {source}"
    elif path.exists():
        kind = f"The stream {source}"
    elif isinstance(source, str) and is_hub_id(source):
        raise WhywordError(f"There is no file {source}, and a hub data set cannot be rewritten. {_SAVE_AS_ONE_FILE}")
    else:
        raise WhywordError(f"There is no such file: {source}.")
    raise WhywordError(f"{kind} cannot be rewritten. {_SAVE_AS_ONE_FILE}")
