"""The two stages of reading: a file's raw cells, and the rows of texts and labels that are made of them."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from whyword.data.columns import ColumnRoles
from whyword.text.units import Text

Cells = Sequence[object]
# The label of a text that its source marks as not labelled. It is missing, as an empty cell is, but never means that
# no class applies.
UNLABELLED = float("nan")


class Layout(NamedTuple):
    """How a file holds its table, which a writer must know to write the same kind of file."""

    kind: Literal["csv", "tsv", "lines", "fasttext", "doccano", "jsonl", "json", "json columns", "parquet", "xlsx"]
    dialect: Mapping[str, Any] = {}  # The options with which the csv module reads a delimited file.
    uses_quotes: bool = False  # Whether a new cell of a delimited file may be put in quotes.
    keys: tuple[str, ...] = ()  # The sheet, or the keys of a JSON object, under which the records lie.


class RawRow(NamedTuple):
    """One record of a file: its cells, and where it stands."""

    cells: Cells = ()
    line: int | None = None  # Where the record starts in its file, from 1. None in a format without lines.
    line_count: int = 1  # More only where a quoted cell holds line breaks.
    record: int | None = None  # Its place among a file's records, from 0, in a format without lines.
    split: str | None = None  # Where the file's layout gives it, and not a column.
    original: object = None  # The record as it was parsed, where `cells` may not show all of it.


class RawTable(NamedTuple):
    """The cells of a source as its format holds them, before any column has a role."""

    rows: Iterator[RawRow]
    names: list[str] | None = None  # None where the header, if there is one, is among the rows.
    layout: Layout | None = None  # None for a source that cannot be written back.
    encoding: str | None = None  # Only a text file has one.


class TableSchema(NamedTuple):
    """What was worked out about a table as a whole."""

    names: list[str]  # "" for a column that has none.
    roles: ColumnRoles
    extra_columns: Mapping[str, int]  # The index of each column without a role, by name.
    layout: Layout | None
    encoding: str | None


class DataRow(NamedTuple):
    """A row before sampling. Only the rows drawn have their file opened and their cells converted."""

    text: Text | Path
    label: object = UNLABELLED
    rationale: object = None
    split: str | None = None
    source_has_labels: bool = False  # Even if this row has none.
    raw: RawRow = RawRow()
    schema: TableSchema | None = None  # None for a text that is a whole file of a folder.
