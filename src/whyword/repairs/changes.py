"""The record of a repair: each change as rows of a table, and a tally that stays small however many there are."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Literal, NamedTuple

from whyword.audits.wording import as_one_line
from whyword.text.edits import Edit
from whyword.text.units import Text

Action = Literal["edited", "added", "dropped"]
COLUMNS = ["row", "action", "reason", "old", "new"]
_EXAMPLES_PER_REASON = 3


class Change(NamedTuple):
    """What was done to one row for one reason. The `edits` are of `text`, and an added copy is made by them."""

    row: int
    action: Action
    reason: str
    text: Text
    edits: list[Edit]

    def table_rows(self) -> list[tuple[int, str, str, str, str]]:
        """One for each edit, or for a dropped text."""
        stretches: list[tuple[Text, str]] = [(edit.old, edit.new) for edit in self.edits] or [(self.text, "")]
        return [(self.row, self.action, self.reason, as_one_line(old), as_one_line(new)) for old, new in stretches]


class Tally:
    """By action and reason, how many texts were changed and the first few of them."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[Action, str]] = Counter()
        self.examples: dict[tuple[Action, str], list[Change]] = defaultdict(list)
        self.rows_read = 0
        self.rows_by_action: Counter[Action] = Counter()

    def add_row(self, changes: Iterable[Change]) -> None:
        self.rows_read += 1
        is_edited = False
        for change in changes:
            key = (change.action, change.reason)
            self.counts[key] += 1
            if all(example.row != change.row for example in self.examples[key]):
                self.examples[key] = [*self.examples[key], change][:_EXAMPLES_PER_REASON]
            if change.action == "edited":
                is_edited = True
            else:
                self.rows_by_action[change.action] += 1
        self.rows_by_action["edited"] += is_edited
