"""What the writer of each format is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import IO, NamedTuple, TypeVar

from whyword.data.context import ReadContext
from whyword.data.rows import Layout, RawRow, TableSchema

Record = TypeVar("Record")
UNFIT = "the file's format or encoding cannot hold the new text"


class Edit(NamedTuple):
    """How to make a row of the new file from a row of the old one."""

    row: RawRow
    texts: Mapping[int, str]  # Those that change, by column.
    is_added: bool = False  # Such a row takes only its label and its split from the old one.


class Edits(NamedTuple):
    by_row: Iterable[tuple[RawRow, list[Edit]]]  # Each data row in order, and what is written in its place.
    templates: list[RawRow]  # The rows that added ones are made from.

    def match(
        self, records: Iterable[Record], join: Callable[[list[Record]], Record] = itemgetter(0)
    ) -> Iterator[tuple[Record, Edit | None]]:
        """Yield, for each new record, the old one and its edit, if any. `join` makes one record of several lines."""
        records = iter(records)
        template_places = set(map(_place, self.templates))
        templates = {}
        next_place = 0
        for row, edits in self.by_row:
            # Titles, headers and empty records are no data rows, and stay.
            yield from ((other, None) for other in islice(records, _place(row) - next_place))
            record = join(list(islice(records, row.line_count)))
            next_place = _place(row) + row.line_count
            if _place(row) in template_places:
                templates[_place(row)] = record
            for edit in edits:
                yield templates[_place(edit.row)] if edit.is_added else record, edit if edit.texts else None
        yield from ((other, None) for other in records)


def _place(row: RawRow) -> int:
    return row.line - 1 if row.line else row.record or 0


@dataclass(frozen=True)
class Writer(ABC):
    """Writes one kind of file again."""

    schema: TableSchema
    layout: Layout
    context: ReadContext

    @abstractmethod
    def write(self, source: IO[bytes], out: IO[bytes], edits: Edits) -> None:
        """Write the source's records to `out`, with the edits made."""

    def check(self, source: IO[bytes]) -> None:  # noqa: B027
        """Raise if rewriting the source would lose a value."""

    def obstacle(self, old: str, new: str) -> str | None:
        """Why a cell cannot take the new text, if it cannot."""
        return None if self.can_encode(new) else UNFIT

    def can_encode(self, text: str) -> bool:
        try:
            text.encode(self.schema.encoding or "utf-8")
        except UnicodeError:
            return False
        return True

    @property
    def kept_columns(self) -> set[int]:
        """The columns whose values an added row takes from its template: the label and the split."""
        roles = self.schema.roles
        return {column for column in (roles.label, roles.split, *roles.classes.values()) if column is not None}
