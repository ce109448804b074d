"""Laying an explanation's units, or edits, over a text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from whyword.text.edits import Edit
from whyword.text.units import Text, segments

# Stands in place of a unit's number for text past the model's length limit. browser.js has the same value.
UNSEEN = -1

# A shortened difference shows this many edits of a segment, and this many characters on each side of one.
_MAX_EDITS = 5
_CONTEXT_CHARS = 90
# Of a segment without edits, it shows this many characters.
_OPENING_CHARS = 400


class Piece(NamedTuple):
    """A stretch of the text. `unit` is a unit's number, UNSEEN, or None for what lies between units."""

    text: str
    unit: int | None


def split_by_units(explanation: Mapping[str, Any]) -> list[list[Piece]]:
    """Cut each text of an explanation into pieces. Where two units overlap, the earlier keeps the shared characters."""
    texts = segments(explanation["text"])
    spans_by_unit = [*enumerate(explanation["spans"]), (UNSEEN, explanation["unseen"])]
    pieces: list[list[Piece]] = [[] for _ in texts]
    reached = [0] * len(texts)
    for start, end, segment, unit in sorted((*span, unit) for unit, spans in spans_by_unit for span in spans):
        text, position = texts[segment], reached[segment]
        pieces[segment] += [Piece(text[position:start], None), Piece(text[max(start, position) : end], unit)]
        reached[segment] = max(position, end)
    for text, position, segment_pieces in zip(texts, reached, pieces, strict=True):
        segment_pieces.append(Piece(text[position:], None))
    return [[piece for piece in segment_pieces if piece.text] for segment_pieces in pieces]


def split_by_edits(text: Text, edits: Sequence[Edit], whole: bool) -> list[list[tuple[str, str]]]:
    """Cut each text into "same", "old" and "new" stretches. Unless `whole`, long unchanged ones are shortened."""
    differences = []
    for segment, part in enumerate(segments(text)):
        own_edits = sorted(edit for edit in edits if edit.segment == segment)
        stretches = _stretches(part, own_edits if whole else own_edits[:_MAX_EDITS], whole)
        differences.append([(stretch, kind) for stretch, kind in stretches if stretch])
    return differences


def _stretches(text: str, edits: Sequence[Edit], whole: bool) -> Iterator[tuple[str, str]]:
    def unchanged(stretch: str, head: int, tail: int) -> tuple[str, str]:
        # An ellipsis is worth its place only if it saves as much as the context shows.
        is_short = len(stretch) - head - tail <= _CONTEXT_CHARS
        return stretch if whole or is_short else f"{stretch[:head]} … {stretch[len(stretch) - tail :]}", "same"

    position = 0
    for place, edit in enumerate(edits):
        yield unchanged(text[position : edit.start], head=_CONTEXT_CHARS if place else 0, tail=_CONTEXT_CHARS)
        yield edit.old, "old"
        yield edit.new, "new"
        position = edit.end
    yield unchanged(text[position:], head=_CONTEXT_CHARS if edits else _OPENING_CHARS, tail=0)
