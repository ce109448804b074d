"""`DataFile`: one file's rows as a stream, and the file written again with other texts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from whyword.data import layouts
from whyword.data.context import DataFormat, make_context
from whyword.data.formats import read_file
from whyword.data.hub import is_hub_id
from whyword.data.labels import lists_several_classes, without_list
from whyword.data.rewriting.delimited import DelimitedWriter
from whyword.data.rewriting.json_documents import JsonColumnsWriter, JsonRecordsWriter, JsonSplitsWriter
from whyword.data.rewriting.json_records import JsonLinesWriter
from whyword.data.rewriting.lines import DoccanoFastTextWriter, FastTextWriter, PlainLinesWriter
from whyword.data.rewriting.parquet import ParquetWriter
from whyword.data.rewriting.read_back import RowsDigest, check_reads_back
from whyword.data.rewriting.target import check_place, check_suffix, draft_of, open_for_writing
from whyword.data.rewriting.writer import NewCells, RowEdit, Writer
from whyword.data.rewriting.xlsx import SheetWriter
from whyword.data.rows import DataRow
from whyword.data.streams import open_bytes
from whyword.errors import WhywordError
from whyword.text.inputs import is_empty, to_label
from whyword.text.units import Text, check_text, from_segments, segments

_SAVE_AS_ONE_FILE = "Save the rows in one file, such as CSV or JSON Lines, and name that."


class SourceRow(NamedTuple):
    """A data row, with the values that `read_data` gives for it."""

    position: int
    line: int | None
    text: Text
    label: str | None
    split: str | None


class DataFile:
    """A file of texts that can be written again with some texts changed, dropped or added.

    The options are those of `read_data`. Rows stream past, but a JSON document and an xlsx file are held in memory.

    Attributes
    ----------
    notes : list of str
        What the reader assumed, and what `rewrite` could not write as asked. A pass over the rows fills it.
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
        self.notes = self._context.notes

    def rows(self) -> Iterator[SourceRow]:
        """The data rows in order. Each call reads the file again."""
        for position, row in enumerate(self._read()):
            yield self._to_source_row(position, row)

    def storable(self, text: Text) -> Text | None:
        """A new text as `rewrite` would write it, or None if the file can hold nothing near it."""
        stored_segments = []
        for segment in segments(text):
            stored = self._writer.storable(segment)
            if stored is None:
                return None
            stored_segments.append(stored)
        # A row without any content is no row to the reader.
        if all(map(is_empty, stored_segments)) and self._has_row_of_only_text:
            return None
        return from_segments(stored_segments)

    def check_target(self, out: Path) -> None:
        """Raise if `out` is the input or a folder, if it names another format, or if the input cannot be rewritten."""
        out = out.expanduser()
        check_place(self.path, out)
        check_suffix(self.path, out, self._writer.suffixes)

    def rewrite(self, out: Path, versions: Callable[[SourceRow], Sequence[Text]]) -> None:
        """Write the file to `out`, with a row for each text that `versions` returns. It replaces any file there.

        `versions` is called once for each data row, in order. No text drops the row, the first keeps or replaces its
        text, and each further one adds a copy of the row. A text other than the row's is written as `storable` gives
        it. Where that is None, the row keeps its text, or the copy is left out.
        """
        self.check_target(out)
        written = RowsDigest()
        compromises: Counter[str] = Counter()

        def edits() -> Iterator[RowEdit]:
            for position, row in enumerate(self._read()):
                source_row = self._to_source_row(position, row)
                texts = self._texts_to_write(source_row.text, versions(source_row), compromises)
                for text in texts:
                    written.add(text, row)
                yield RowEdit(row, [self._new_cells(source_row.text, text) for text in texts])

        with draft_of(out.expanduser()) as draft:
            with open_bytes(self.path) as source, open_for_writing(draft) as file:
                self._writer.write(source, file, edits())
            check_reads_back(draft, written, self._writer)
        for compromise, count in compromises.items():
            self._context.note(f"{compromise}: {count:,}.")

    def _read(self) -> Iterator[DataRow]:
        rows = read_file(self.path, self._context)
        first_row = next(rows, None)
        if first_row is None:
            raise WhywordError(f"{self.path} has no rows of data.")
        yield first_row
        yield from rows

    def _to_source_row(self, position: int, row: DataRow) -> SourceRow:
        label = to_label(row.label)
        if label != without_list(label) and not self._is_multilabel:
            label = without_list(label)
        assert not isinstance(row.text, Path)
        return SourceRow(position, row.line, row.text, label, row.split)

    def _texts_to_write(self, old_text: Text, new_texts: Sequence[Text], compromises: Counter[str]) -> list[Text]:
        texts = []
        for version, text in enumerate(map(check_text, new_texts)):
            stored = text if text == old_text else self.storable(text)
            if stored is None and version == 0:
                compromises["Rows that keep their text, because the file cannot hold the new one"] += 1
                texts.append(old_text)
            elif stored is None:
                compromises["Copies left out, because the file cannot hold their text"] += 1
            else:
                texts.append(stored)
                if stored != text:
                    compromises["Texts whose line breaks, delimiters or spaces were changed to fit the format"] += 1
        return texts

    def _new_cells(self, old_text: Text, text: Text) -> NewCells:
        if text == old_text:
            return {}
        changes = zip(self._text_columns, segments(old_text), segments(text), strict=True)
        return {column: new for column, old, new in changes if new != old}

    @property
    def _text_columns(self) -> list[int]:
        roles = self._writer.schema.roles
        return [roles.text] if roles.pair is None else [roles.text, roles.pair]

    @cached_property
    def _is_multilabel(self) -> bool:
        return any(lists_several_classes(to_label(row.label)) for row in self._read())

    @cached_property
    def _has_row_of_only_text(self) -> bool:
        text_columns = self._text_columns
        for row in self._read():
            other_cells = (cell for column, cell in enumerate(row.cells) if column not in text_columns)
            if all(map(is_empty, other_cells)):
                return True
        return False

    @cached_property
    def _writer(self) -> Writer:
        schema = next(self._read()).schema
        assert schema is not None
        match schema.layout:
            case layouts.Delimited():
                return DelimitedWriter(schema, self._context, schema.layout)
            case layouts.Lines():
                return PlainLinesWriter(schema, self._context)
            case layouts.FastText():
                return FastTextWriter(schema, self._context)
            case layouts.DoccanoFastText():
                return DoccanoFastTextWriter(schema, self._context)
            case layouts.JsonSplits():
                return JsonSplitsWriter(schema, self._context, schema.layout)
            case layouts.JsonLines():
                return JsonLinesWriter(schema, self._context)
            case layouts.JsonRecords():
                return JsonRecordsWriter(schema, self._context, schema.layout)
            case layouts.JsonColumns():
                return JsonColumnsWriter(schema, self._context)
            case layouts.Parquet():
                return ParquetWriter(schema, self._context)
            case layouts.Sheet():
                return SheetWriter(schema, self._context, schema.layout)
            case None:
                raise WhywordError(
                    f"{self.path} is one text, or has its texts in lists such as chats, so it cannot be rewritten. "
                    "Save it as CSV or JSON Lines with a plain column of texts, and name that."
                )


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
