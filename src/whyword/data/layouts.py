"""How a file holds its table: what the reader learnt, and a writer needs to write the same kind of file."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Delimited:
    delimiter: str
    quote: str  # Empty where quotes are part of the texts.
    escape: str  # Empty where a quote is doubled instead.
    skips_spaces: bool  # A space follows each delimiter, and is no part of the cell.
    may_have_bare_quotes: bool  # Only the file's content tells whether quotes enclose cells.
    has_quoted_cells: bool  # In the lines that the dialect was detected from.

    @property
    def uses_quotes(self) -> bool:
        """Whoever reads a file of tabs that has no quoted cell may well take quotes for text."""
        return bool(self.quote) and (self.has_quoted_cells or not self.may_have_bare_quotes)


@dataclass(frozen=True)
class Lines:
    """One text a line."""


@dataclass(frozen=True)
class FastText:
    """One text a line, among words that start with __label__."""


@dataclass(frozen=True)
class DoccanoFastText:
    """Labels, a text and comments, as the one cell of a CSV row."""


@dataclass(frozen=True)
class JsonLines:
    """One JSON record a line."""


@dataclass(frozen=True)
class JsonRecords:
    """A JSON document with a list of records, or an object of records by id."""

    key: str | None = None  # Of the records in the document. None if they are the document.
    row_names: tuple[str, ...] = ()  # The column names, if they stand apart from rows that are lists.
    index_key: str | None = None  # Of a list that has an entry for each record, as pandas' index does.


@dataclass(frozen=True)
class JsonSplits:
    """A JSON object with a list of records for each split."""

    keys: tuple[str, ...]


@dataclass(frozen=True)
class JsonColumns:
    """A JSON object of columns, each a list or an object by row number."""


@dataclass(frozen=True)
class Parquet:
    """A Parquet file, which describes itself."""


@dataclass(frozen=True)
class Sheet:
    title: str


Layout = (
    Delimited
    | Lines
    | FastText
    | DoccanoFastText
    | JsonLines
    | JsonRecords
    | JsonSplits
    | JsonColumns
    | Parquet
    | Sheet
)
