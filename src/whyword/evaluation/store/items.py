"""The rows of a run: each text with its label and rationale."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from whyword.errors import WhywordError
from whyword.evaluation.store.records import text_key
from whyword.text.units import Text, from_segments, segments

# Enough of a text to recognise it in a message.
_QUOTED_CHARACTERS = 40


class Item(NamedTuple):
    """One row of a run, which is one line of texts.jsonl."""

    # A digest of the text. Rows with the same text share it, and so share their records.
    key: str
    text: Text
    # The columns of the true classes.
    label: Sequence[int] | None = None
    rationale: Sequence[Sequence[int]] | None = None

    def to_line(self) -> str:
        return json.dumps(self._asdict()) + "\n"

    @classmethod
    def from_line(cls, line: bytes) -> "Item":
        item = cls(**json.loads(line))
        # JSON has turned a pair of texts into a list.
        item = item._replace(text=from_segments(segments(item.text)))
        if item.key != text_key(item.text):
            raise ValueError(f"the text with key {item.key} was changed")
        return item


def quote_text(text: Text) -> str:
    """The start of a text in quotes, for a message."""
    return repr(str(text)[:_QUOTED_CHARACTERS])


def merge_items(old_items: Sequence[Item], new_items: Sequence[Item]) -> list[Item]:
    """The old rows, then the new ones that they lack. A row may gain a label or a rationale, but not change one."""
    items = list(old_items)
    unmatched_rows: dict[str, deque[int]] = defaultdict(deque)
    for row, item in enumerate(old_items):
        unmatched_rows[item.key].append(row)

    for item in new_items:
        candidates = unmatched_rows.get(item.key)
        if not candidates:
            items.append(item)
            continue
        # A repeated text can carry different labels, in any order.
        matching_row = next((row for row in candidates if not _conflicting_field(items[row], item)), None)
        if matching_row is None:
            field = _conflicting_field(items[candidates[0]], item)
            raise WhywordError(
                f"The run holds another {field} for the text {quote_text(item.text)}. Choose another folder."
            )
        candidates.remove(matching_row)
        filled_fields: dict[str, Any] = {name: value for name, value in item._asdict().items() if value is not None}
        items[matching_row] = items[matching_row]._replace(**filled_fields)
    return items


def _conflicting_field(old: Item, new: Item) -> str | None:
    """The first field that both rows have, with different values."""
    for name in ("label", "rationale"):
        old_value, new_value = getattr(old, name), getattr(new, name)
        if old_value is None or new_value is None:
            continue
        # Compared as JSON, since a stored tuple comes back as a list.
        if json.dumps(old_value) != json.dumps(new_value):
            return name
    return None
