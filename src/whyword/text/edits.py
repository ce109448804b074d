"""Changes to a text, each at a known place."""

from collections.abc import Iterable
from typing import NamedTuple

from whyword.text.units import Text, from_segments, segments


class Edit(NamedTuple):
    """The characters `start:end`, which are `old`, become `new`. In a pair, `segment` says of which text."""

    start: int
    end: int
    old: str
    new: str
    segment: int = 0


def applied(text: Text, edits: Iterable[Edit]) -> Text:
    """The edits' places are those in `text`, and do not overlap."""
    parts = list(segments(text))
    for edit in sorted(edits, reverse=True):
        part = parts[edit.segment]
        parts[edit.segment] = part[: edit.start] + edit.new + part[edit.end :]
    return from_segments(parts)
