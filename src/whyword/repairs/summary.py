"""The record of a repair: what became of each text, and a summary that stays small however many there are."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Literal, NamedTuple

import pandas as pd

from whyword.audits.wording import as_one_line
from whyword.display.blocks import Block, Bullets, Paragraph, Table
from whyword.display.document import templates_with
from whyword.display.wording import plural, series
from whyword.text.units import Text

Kind = Literal["kept", "edited", "dropped", "copy", "live", "model-labelled", "model-written"]
COLUMNS = ["row", "action", "reason", "old", "new", "origin", "label"]
# Of each kind, the page holds the largest changes up to this many characters, so that a browser can still open it.
_MOST_CHARACTERS = 10_000_000
_CHARACTERS_PER_CHANGE = 100
_HEADINGS: dict[Kind, str] = {
    "edited": "Texts edited",
    "dropped": "Texts dropped",
    "live": "Live rows added",
    "model-labelled": "Model-labelled rows added",
    "model-written": "Model-written rows added",
    "copy": "Copies added",
}
_PRIVACY = (
    "The repaired data, and the table and the page of its changes, now hold production texts. Check that you may "
    "train on them, and do not commit or share them unless the logs themselves may be shared."
)
_NEXT_STEP = (
    "Train on the result as you always do, and then run whyword check on the new model, to see what it has gained."
)


class TrainingRow(NamedTuple):
    """`row` counts from 0, in the user's list or file, and `line` from 1. An added row has -1, and no text."""

    row: int
    text: Text
    label: str | None
    line: int | None = None


class Change(NamedTuple):
    """From the text of `source` to the `new` one, either of which may be empty. `size` counts changed characters."""

    source: TrainingRow
    kind: Kind
    new: Text
    reason: str = ""
    size: int = 0

    def cells(self) -> list[object]:
        action = self.kind if self.kind in ("edited", "dropped") else "added"
        old, new = as_one_line(self.source.text), as_one_line(self.new)
        origin = None if self.kind == "dropped" else self.kind
        return [self.source.row, action, self.reason, old, new, origin, self.source.label]


class Summary:
    """By kind, how many rows were changed for each reason, and the largest changes."""

    def __init__(self, rows_read: int) -> None:
        self.notes: list[str] = []
        self._rows_read = rows_read
        self._reasons: dict[Kind, Counter[str]] = defaultdict(Counter)
        # Only these are added many times each.
        self._live_texts: dict[Kind, set[Text]] = {"live": set(), "model-labelled": set()}
        self._heaps: dict[Kind, list[tuple[int, int, Change]]] = defaultdict(list)
        self._characters: Counter[Kind] = Counter()
        self._total = 0

    def add(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self._total += 1
            self._reasons[change.kind][change.reason] += 1
            if change.kind in self._live_texts:
                self._live_texts[change.kind].add(change.new)
            heap = self._heaps[change.kind]
            heapq.heappush(heap, (change.size, -self._total, change))
            self._characters[change.kind] += _characters_in(change)
            while self._characters[change.kind] > _MOST_CHARACTERS:
                self._characters[change.kind] -= _characters_in(heapq.heappop(heap)[-1])

    def count(self, kind: Kind) -> int:
        return self._reasons[kind].total()

    @property
    def headline(self) -> str:
        texts = plural(self._rows_read, "training text")
        done = [f"{kind} {self.count(kind):,}" for kind in ("edited", "dropped") if self.count(kind)]
        if added := self._total - self.count("edited") - self.count("dropped"):
            done.append(f"added {plural(added, 'row')}")
        if not done:
            return f"None of the {texts} was changed, and none was added."
        return f"The repair read {texts}, and {series(done)}. It changed no label."

    @property
    def warnings(self) -> list[str]:
        return [_PRIVACY] if any(self._live_texts.values()) else []

    def __str__(self) -> str:
        counts = [f"{heading}: {reasons}." for heading, _, reasons in self._counts()]
        warnings = [f"Warning: {warning}" for warning in self.warnings]
        return "\n".join([self.headline, *counts, *self.notes, *warnings, *([_NEXT_STEP] if counts else [])])

    def to_html(self, subtitle: str = "") -> str:
        largest = [change for *_, change in sorted(chain(*self._heaps.values()), reverse=True)]
        page = templates_with("whyword.repairs").get_template("repair.html")
        return page.render(
            title="Repair of the training data",
            subtitle=subtitle,
            blocks=self.blocks(),
            kinds={kind: heading for kind, heading in _HEADINGS.items() if self.count(kind)},
            entries=[_page_entry(change, times) for change, times in Counter(largest).items()],
            left_out=self._total - len(largest),
        )

    def blocks(self) -> list[Block]:
        opening = [Paragraph(self.headline, tone="lead"), *(Paragraph(one, tone="warning") for one in self.warnings)]
        if not self._total:
            return [*opening, Bullets(self.notes)]
        table = Table(pd.DataFrame(self._counts(), columns=["Change", "Rows", "Why"]))
        return [*opening, table, Bullets(self.notes), Paragraph(_NEXT_STEP)]

    def _counts(self) -> list[tuple[str, int, str]]:
        """For each kind of change that was made: its heading, its number of rows, and their reasons."""
        counts = []
        for kind in filter(self.count, _HEADINGS):
            texts = f"{plural(len(self._live_texts[kind]), 'text')} in " if kind in self._live_texts else ""
            reasons = [f"{why} ({texts}{plural(rows, 'row')})" for why, rows in self._reasons[kind].most_common()]
            counts.append((_HEADINGS[kind], self.count(kind), series(reasons)))
        return counts


def _characters_in(change: Change) -> int:
    return len(as_one_line(change.source.text)) + len(as_one_line(change.new)) + _CHARACTERS_PER_CHANGE


def _page_entry(change: Change, times: int) -> list[object]:
    """In the order in which repair.js reads it."""
    row, old, label, line = change.source
    place = f"Line {line:,}" if line else f"Row {row:,}" if row >= 0 else ""
    return [change.kind, change.reason, place, label, as_one_line(old), as_one_line(change.new), times]
