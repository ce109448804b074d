"""Laying an explanation's units, or edits, over a text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from whyword.text.edits import Edit
from whyword.text.units import Text, segments

# Stands in place of a unit's number for text past the model's length limit. browser.js has the same value.
UNSEEN = -1

# A shortened difference shows this many edits of a segment, and this many characters on each side of one.
_MAX_EDITS = 5
_CONTEXT_CHARS = 90
# Of a segment without edits, it shows this many characters.
_OPENING_CHARS = 400
# An ellipsis is worth its place only if it saves more characters than this.
_MIN_OMITTED_CHARS = 90


class Piece(NamedTuple):
    """A stretch of the text. `unit` is a unit's number, UNSEEN, or None for what lies between units."""

    text: str
    unit: int | None


class DiffPiece(NamedTuple):
    """A stretch of an edited text: unchanged, taken out or put in."""

    text: str
    kind: Literal["same", "old", "new"]


class _Mark(NamedTuple):
    """The characters `start:end` of a segment belong to `unit`."""

    start: int
    end: int
    unit: int


def split_by_units(explanation: Mapping[str, Any]) -> list[list[Piece]]:
    """Cut each text of an explanation into pieces that each belong to one unit or to none."""
    text_segments = segments(explanation["text"])
    marks: list[list[_Mark]] = [[] for _ in text_segments]
    for unit, spans in enumerate(explanation["spans"]):
        for start, end, segment in spans:
            marks[segment].append(_Mark(start, end, unit))
    for start, end, segment in explanation["unseen"]:
        marks[segment].append(_Mark(start, end, UNSEEN))
    return [list(_split_at_marks(part, marks[segment])) for segment, part in enumerate(text_segments)]


def _split_at_marks(text: str, marks: Sequence[_Mark]) -> Iterator[Piece]:
    """Cut the text at the marks. Where two overlap, the earlier one keeps the shared characters."""
    position = 0
    for start, end, unit in sorted(marks):
        if start > position:
            yield Piece(text[position:start], None)
        if end > position:
            yield Piece(text[max(start, position) : end], unit)
            position = end
    if position < len(text):
        yield Piece(text[position:], None)


def split_by_edits(text: Text, edits: Sequence[Edit], whole: bool) -> list[list[DiffPiece]]:
    """Cut each text into unchanged, deleted and inserted pieces. Unless `whole`, long unchanged ones are shortened."""
    diffs = []
    for segment, part in enumerate(segments(text)):
        segment_edits = sorted(edit for edit in edits if edit.segment == segment)
        diffs.append(_diff_segment(part, segment_edits, whole))
    return diffs


def _diff_segment(text: str, edits: Sequence[Edit], whole: bool) -> list[DiffPiece]:
    if not whole:
        edits = edits[:_MAX_EDITS]
    diff: list[DiffPiece] = []
    position = 0
    for edit in edits:
        unchanged = text[position : edit.start]
        if not whole:
            follows_edit = bool(diff)
            unchanged = _elide(unchanged, head=_CONTEXT_CHARS if follows_edit else 0, tail=_CONTEXT_CHARS)
        diff += [DiffPiece(unchanged, "same"), DiffPiece(edit.old, "old"), DiffPiece(edit.new, "new")]
        position = edit.end
    rest = text[position:]
    if not whole:
        rest = _elide(rest, head=_CONTEXT_CHARS if edits else _OPENING_CHARS, tail=0)
    diff.append(DiffPiece(rest, "same"))
    return [piece for piece in diff if piece.text]


def _elide(text: str, *, head: int, tail: int) -> str:
    """The first `head` and the last `tail` characters, with an ellipsis between them."""
    if len(text) - head - tail <= _MIN_OMITTED_CHARS:
        return text
    return f"{text[:head]} … {text[len(text) - tail :]}"
