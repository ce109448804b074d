"""Laying an explanation's units, or edits, over a text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from whyword.text.edits import Edit
from whyword.text.units import Text, segments

UNSEEN = -1
# The characters shown on each side of an edit, the most edits shown, and the characters of a text that has none.
_CONTEXT, _MOST_EDITS, _OPENING = 90, 5, 400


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


def differences(text: Text, edits: Sequence[Edit], whole: bool) -> list[list[tuple[str, str]]]:
    """For each segment, stretches of text with what became of them: "same", "old" or "new"."""
    shown = []
    for segment, part in enumerate(segments(text)):
        stretches: list[tuple[str, str]] = []
        reached = 0
        for edit in sorted(own for own in edits if own.segment == segment)[: None if whole else _MOST_EDITS]:
            between = part[reached : edit.start]
            stretches += [(between if whole else _shortened(between, _CONTEXT if stretches else 0, _CONTEXT), "same")]
            stretches += [(edit.old, "old"), (edit.new, "new")]
            reached = edit.end
        rest = part[reached:] if whole else _shortened(part[reached:], _CONTEXT if stretches else _OPENING, 0)
        shown.append([stretch for stretch in (*stretches, (rest, "same")) if stretch[0]])
    return shown


def _shortened(text: str, first: int, last: int) -> str:
    return text if len(text) <= first + last + _CONTEXT else f"{text[:first]} … {text[len(text) - last :]}"
