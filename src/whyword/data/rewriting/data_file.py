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

from whyword.data.columns import ReadContext
from whyword.data.formats import format_from_suffix, read_file, without_gz_suffix
from whyword.data.reader import lists_several_classes
from whyword.data.rewriting import parquet, text_files, xlsx
from whyword.data.rewriting.edits import Edit, Edits
from whyword.data.rewriting.obstacles import find_obstacle
from whyword.data.rows import Row, Table, is_in_split
from whyword.data.streams import open_bytes
from whyword.errors import WhywordError
from whyword.text.inputs import ColumnLabel, runs_as_formula, to_label, unwrap_single_label
from whyword.text.units import Text, check_text, from_segments, segments

_SECOND_SUFFIX = {".csv": ".txt", ".tsv": ".txt", ".jsonl": ".ndjson"}
# These name a format too, though the reader does not go by them.
_OTHER_FORMAT_SUFFIXES = (".txt", ".xls", ".xlsm", ".ods", ".zip", ".bz2", ".xz", ".zst")


class SourceRow(NamedTuple):
    """A data row, with the values that `read_data` gives for it."""

    position: int
    line: int | None
    text: Text
    label: str | None
    split: str | None
    data: Row

    def is_in(self, split: str | None) -> bool:
        return is_in_split(self.split, split)


class DataFile:
    """A file of texts that can be written again with some texts changed, dropped or added.

    The options are those of `ReadContext`. Rows stream past, but a JSON document and a workbook are held in memory.
    """

    def __init__(self, source: str | Path, **options: Any) -> None:
        self._context = ReadContext(**options)
        self.path = Path(source).expanduser()
        if not self.path.is_file():
            raise WhywordError(
                f"There is no such file: {source}. Standard input, a folder or a hub data set cannot be rewritten, "
                "so save the rows of those in one file, such as CSV or JSON Lines."
            )
        # For each obstacle that `can_hold` met, the positions of the rows, or the texts of new ones.
        self._refusals: dict[str, set[int | Text]] = defaultdict(set)

    @property
    def notes(self) -> list[str]:
        """What the reader assumed, what the new file lacks, and how many rows `can_hold` refused, and why."""
        return self._context.notes + [f"{sentence}: {len(rows):,}." for sentence, rows in self._refusals.items()]

    def rows(self) -> Iterator[SourceRow]:
        """The data rows in order. Each call reads the file again."""
        position = None
        for position, row in enumerate(read_file(self.path, self._context)):
            label = to_label(row.label)
            if (single := unwrap_single_label(label) or label) != label and not self._is_multilabel:
                label = single
            if label in self._context.numeric_labels:
                label = ColumnLabel(label)
                label.column_numbers = self._context.numeric_labels
            yield SourceRow(position, row.line, cast(Text, row.text), label, row.split, row)
        if position is None:
            raise WhywordError(f"{self.path} has no rows of data.")

    def can_hold(self, row: SourceRow | None, text: Text) -> bool:
        """Whether the row or a copy of it can take this text. None stands for an added row."""
        if obstacle := self._obstacle(row, text):
            outcome = "in which a change was not made" if row else "that were not added"
            self._refusals[f"Rows {outcome}, because {obstacle}"].add(row.position if row else text)
        return obstacle is None

    def fitted(self, text: Text) -> Text:
        """The text as an added row can hold it: if need be on one line, or with an apostrophe before a formula."""
        one_line = [" ".join(part.split()) for part in segments(text)]
        escaped = [f"'{part}" if runs_as_formula(part) else part for part in one_line]
        forms = (text, from_segments(one_line), from_segments(escaped))
        return next((form for form in forms if self._obstacle(None, form) is None), text)

    def check_target(self, out: Path) -> None:
        """Raise if `out` names another format, or if the source cannot be rewritten."""
        layout, suffix = str(self._table.layout), without_gz_suffix(out).suffix.lower()
        usual = ".txt" if layout in ("lines", "fasttext", "doccano") else f".{layout.removesuffix(' columns')}"
        fitting = (usual, _SECOND_SUFFIX.get(usual), without_gz_suffix(self.path).suffix.lower())
        if suffix not in fitting and (format_from_suffix(out) or suffix in _OTHER_FORMAT_SUFFIXES):
            raise WhywordError(f"{out} gets the format of {self.path}, not {suffix}. End it in {usual}.")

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
        added = list(added)
        # The last row with a label shows how the file writes that label.
        templates = {row.label: row for row in self.rows() if row.is_in(split)} if added else {}
        for label in {label for _, label in added} - templates.keys():
            raise WhywordError(f"Cannot add a row with the label {label!r}: no training row of {self.path} has it.")
        last_position = max((row.position for row in templates.values()), default=None)
        digest = hashlib.sha256()

        def edit(row: SourceRow, text: Text, *, is_added: bool) -> Edit:
            if obstacle := self._obstacle(None if is_added else row, check_text(text)):
                raise WhywordError(f"Cannot rewrite {self.path}, because {obstacle}.")
            digest.update(_fingerprint(text, row.data.label))
            changes = zip(self._table.roles.texts, segments(row.text), segments(text), strict=True)
            return Edit(row.data, {column: new for column, old, new in changes if is_added or new != old}, is_added)

        def edits_by_row() -> Iterator[tuple[Row, list[Edit]]]:
            for row in self.rows():
                edits = [edit(row, text, is_added=False) for text in versions(row)]
                if row.position == last_position:
                    edits += [edit(templates[label], text, is_added=True) for text, label in added]
                yield row.data, edits

        edits = Edits(self._table, edits_by_row(), {templates[label].data.place for _, label in added})
        write = {"parquet": parquet.write, "xlsx": xlsx.write}.get(str(self._table.layout), text_files.write)
        with open_bytes(self.path) as source, _open_for_writing(path) as out:
            write(source, out, edits)
        if self._table.layout == "xlsx":
            self._context.note(xlsx.PLAIN_VALUES)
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

    def _obstacle(self, row: SourceRow | None, text: Text) -> str | None:
        if row and text == row.text:
            return None
        return find_obstacle(self._table, row.data if row else None, text)

    @cached_property
    def _is_multilabel(self) -> bool:
        return any(lists_several_classes(to_label(row.label)) for row in read_file(self.path, self._context))

    @cached_property
    def _table(self) -> Table:
        table = next(self.rows()).data.table
        if table is None or table.layout is None:
            raise WhywordError(
                f"{self.path} is one text, or has its texts in lists such as chats, so it cannot be rewritten. "
                "Save it as CSV or JSON Lines with a plain column of texts, and name that."
            )
        if table.layout == "xlsx":
            with open_bytes(self.path) as source:
                xlsx.check_formulas(source)
        return table


def _fingerprint(text: object, label: object) -> bytes:
    return ascii((text, to_label(label))).encode()


def _open_for_writing(path: Path) -> IO[bytes]:
    if path.suffix.lower() == ".gz":
        # Without a time stamp, the same data gives the same bytes. Level 9 is much slower for little gain.
        return cast(IO[bytes], gzip.GzipFile(path, "wb", compresslevel=6, mtime=0))
    return path.open("wb")
