"""Changes to a text, each at a known place."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from whyword.text.units import UNSPACED, Span, Text, from_segments, segments


class Edit(NamedTuple):
    """The characters `start:end`, which are `old`, become `new`. In a pair, `segment` says of which text."""

    start: int
    end: int
    old: str
    new: str
    segment: int = 0


def apply_edits(text: Text, edits: Iterable[Edit]) -> Text:
    """The edits' places are those in `text`, and do not overlap."""
    parts = list(segments(text))
    for edit in sorted(edits, reverse=True):
        part = parts[edit.segment]
        parts[edit.segment] = part[: edit.start] + edit.new + part[edit.end :]
    return from_segments(parts)


def replacement_edit(text: Text, span: Span, words: Sequence[str]) -> Edit:
    """Words in place of a span. They take its capitals, and do not fuse with their neighbours."""
    part = segments(text)[span.segment]
    old = part[span.start : span.end]
    new = words[0]
    for word in words[1:]:
        new += _gap(new, word) + word
    if old.isupper() and len(old) > 1:
        new = new.upper()
    elif old[:1].isupper() and (old != "I" or not span.start):
        new = new[:1].upper() + new[1:]
    before, after = part[max(span.start - 1, 0) : span.start], part[span.end : span.end + 1]
    return Edit(span.start, span.end, old, _gap(before, new) + new + _gap(new, after), span.segment)


def deletion_edit(text: Text, span: Span) -> Edit:
    """The span goes, with one space beside it."""
    part, start, end = segments(text)[span.segment], span.start, span.end
    if part[start - 1 : start] == " " and not part[end : end + 1].isalnum():
        start -= 1
    elif part[end : end + 1] == " " and not part[start - 1 : start].isalnum():
        end += 1
    return Edit(start, end, part[start:end], "", span.segment)


def _gap(left: str, right: str) -> str:
    touching = left[-1:] + right[:1]
    return " " if len(touching) == 2 and touching.isalnum() and not UNSPACED.search(touching) else ""
