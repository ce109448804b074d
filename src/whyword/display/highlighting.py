"""Laying an explanation's units over its text."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

UNSEEN = -1


class Piece(NamedTuple):
    """A stretch of the text: a unit's number, UNSEEN, or None for what lies between units."""

    text: str
    unit: int | None


def pieces(explanation: Mapping[str, Any]) -> list[list[Piece]]:
    """For each segment, the stretches that together are exactly its text."""
    text = explanation["text"]
    marked = [(*span, unit) for unit, spans in enumerate(explanation["spans"]) for span in spans]
    marked += [(*span, UNSEEN) for span in explanation["unseen"]]
    return [
        list(_cut(part, sorted((start, end, unit) for start, end, at, unit in marked if at == segment)))
        for segment, part in enumerate([text] if isinstance(text, str) else text)
    ]


def _cut(text: str, marks: list[tuple[int, int, int]]) -> Iterator[Piece]:
    reached = 0
    for start, end, unit in marks:
        if start > reached:
            yield Piece(text[reached:start], None)
        if end > reached:
            yield Piece(text[max(start, reached) : end], unit)
            reached = end
    if reached < len(text):
        yield Piece(text[reached:], None)
