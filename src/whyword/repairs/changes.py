"""The record of a repair: each change as a row of a table, and a tally that stays small however many there are."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from whyword.audits.wording import as_one_line
from whyword.text.units import Text

Origin = Literal["kept", "edited", "copy", "live", "model-labelled", "model-written"]
# The origin of the text that a change makes, or that it makes none.
Kind = Origin | Literal["dropped"]
COLUMNS = ["row", "action", "reason", "old", "new", "origin", "label"]
# Of each kind, the page holds the largest changes up to this many characters, so that a browser can still open it.
_MOST_CHARACTERS = 10_000_000
_CHARACTERS_PER_CHANGE = 100


class TrainingRow(NamedTuple):
    """`row` counts from 0, in the user's list or file, and `line` from 1."""

    row: int
    text: Text
    label: str | None
    line: int | None = None


class Addition(NamedTuple):
    text: Text
    label: str | None
    origin: Origin
    reason: str


class Change(NamedTuple):
    """From the text of `source` to the `new` one, either of which may be empty. `size` counts changed characters."""

    source: TrainingRow
    origin: Origin | None
    reason: str
    new: Text
    size: int

    @property
    def kind(self) -> Kind:
        return self.origin or "dropped"

    def cells(self) -> list[object]:
        action = self.kind if self.kind in ("edited", "dropped") else "added"
        old, new = as_one_line(self.source.text), as_one_line(self.new)
        return [self.source.row, action, self.reason, old, new, self.origin, self.source.label]


class Tally:
    """By kind, how many texts were changed for each reason, and the largest changes."""

    def __init__(self, rows_read: int) -> None:
        self.rows_read = rows_read
        self.reasons: dict[Kind, Counter[str]] = defaultdict(Counter)
        self._heaps: dict[Kind, list[tuple[int, int, Change]]] = defaultdict(list)
        self._characters: Counter[Kind] = Counter()
        self._count = 0

    def add(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self._count += 1
            self.reasons[change.kind][change.reason] += 1
            heap = self._heaps[change.kind]
            heapq.heappush(heap, (change.size, -self._count, change))
            self._characters[change.kind] += _characters_in(change)
            while self._characters[change.kind] > _MOST_CHARACTERS:
                self._characters[change.kind] -= _characters_in(heapq.heappop(heap)[-1])

    def count(self, *kinds: Kind) -> int:
        return sum(self.reasons[kind].total() for kind in kinds)

    def largest(self, *kinds: Kind) -> list[Change]:
        entries = [entry for kind in kinds for entry in self._heaps[kind]]
        return [change for *_, change in sorted(entries, reverse=True)]


def _characters_in(change: Change) -> int:
    return len(as_one_line(change.source.text)) + len(as_one_line(change.new)) + _CHARACTERS_PER_CHANGE
