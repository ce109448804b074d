"""The rows of a run: each text with its label and rationale."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from whyword.errors import WhywordError
from whyword.evaluation.store.records import key_of
from whyword.text.units import Text, from_segments, segments


class Item(NamedTuple):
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
        item = item._replace(text=from_segments(segments(item.text)))
        if item.key != key_of(item.text):
            raise ValueError(f"the text with key {item.key} was changed")
        return item


def merged(earlier: Sequence[Item], given: Sequence[Item]) -> list[Item]:
    """The earlier rows, then the new ones. A row may gain a label or a rationale, but not change one."""
    items = list(earlier)
    places: dict[str, deque[int]] = defaultdict(deque)
    for place, item in enumerate(earlier):
        places[item.key].append(place)
    for item in given:
        waiting = places.get(item.key)
        if not waiting:
            items.append(item)
            continue
        # A repeated text can carry different labels, in any order.
        match = next((place for place in waiting if not _conflict(items[place], item)), None)
        if match is None:
            raise WhywordError(
                f"The run holds another {_conflict(items[waiting[0]], item)} for the text "
                f"{str(item.text)[:40]!r}. Choose another folder."
            )
        waiting.remove(match)
        gained: dict[str, Any] = {name: value for name, value in item._asdict().items() if value is not None}
        items[match] = items[match]._replace(**gained)
    return items


def _conflict(old: Item, new: Item) -> str | None:
    for name in ("label", "rationale"):
        before, now = getattr(old, name), getattr(new, name)
        if before is not None and now is not None and json.dumps(before) != json.dumps(now):
            return name
    return None
