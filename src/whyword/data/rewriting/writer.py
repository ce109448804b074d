"""What the writer of each format is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, NamedTuple

from whyword.data.context import DataFormat, ReadContext
from whyword.data.rows import DataRow, TableSchema

# The new texts of one written row, by the index of their column. Empty for a row that stays as it is.
NewCells = Mapping[int, str]
# The versions of a record that is written once, as it is.
UNTOUCHED: list[NewCells] = [{}]


class RowEdit(NamedTuple):
    row: DataRow
    versions: list[NewCells]  # One for each row that is written in its place.


@dataclass(frozen=True)
class Writer(ABC):
    schema: TableSchema
    context: ReadContext

    @property
    @abstractmethod
    def format(self) -> DataFormat:
        """The value of --format that reads such a file."""

    @property
    @abstractmethod
    def suffixes(self) -> tuple[str, ...]:
        """The file endings that name the format, the usual one first."""

    @abstractmethod
    def storable(self, text: str) -> str | None:
        """The nearest text that a cell can hold, or None if none is near."""

    @abstractmethod
    def write(self, source: IO[bytes], out: IO[bytes], edits: Iterator[RowEdit]) -> None:
        """Write the source with the edits, of which there is one for each data row, in order."""


def can_encode(text: str, encoding: str) -> bool:
    try:
        text.encode(encoding)
    except UnicodeError:
        return False
    return True
