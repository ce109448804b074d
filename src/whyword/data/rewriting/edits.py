"""What the writer of each format is given: the edits, which it matches to the records of the old file."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from operator import itemgetter
from typing import NamedTuple, TypeVar

from whyword.data.rows import Row, Table

Record = TypeVar("Record")


class Edit(NamedTuple):
    """How to make a row of the new file from a row of the old one."""

    row: Row
    texts: Mapping[int, str]  # Those that change, by column.
    is_added: bool  # Such a row takes only the `kept_columns` from the old one.


class Edits(NamedTuple):
    table: Table
    by_row: Iterable[tuple[Row, list[Edit]]]  # Each data row in order, and what is written in its place.
    templates: set[int]  # The places of the rows that added ones are made from.

    @property
    def kept_columns(self) -> set[int]:
        """The columns of the label and the split."""
        roles = self.table.roles
        return {column for column in (roles.label, roles.split, *roles.classes.values()) if column is not None}

    def match(
        self, records: Iterable[Record], join: Callable[[list[Record]], Record] = itemgetter(0)
    ) -> Iterator[tuple[Record, Edit | None]]:
        """Yield, for each new record, the old one and its edit, if any. `join` makes one record of several lines."""
        records = iter(records)
        templates = {}
        next_place = 0
        for row, edits in self.by_row:
            # Titles, headers and empty records are no data rows, and stay.
            yield from ((other, None) for other in islice(records, row.place - next_place))
            record = join(list(islice(records, row.line_count)))
            next_place = row.place + row.line_count
            if row.place in self.templates:
                templates[row.place] = record
            for edit in edits:
                yield templates[edit.row.place] if edit.is_added else record, edit if edit.texts else None
        yield from ((other, None) for other in records)
