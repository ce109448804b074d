"""Changes to a text, each at a known place."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from whyword.text.units import UNSPACED, Span, Text, from_segments, segments


class Edit(NamedTuple):
    """One change to a text: the characters `start:end`, which are `old`, become `new`.

    Attributes
    ----------
    start, end : int
        Character positions in the original text.
    old : str
        What stood there. Empty for an insertion.
    new : str
        What takes its place. Empty for a deletion.
    segment : int
        Which text of a pair is changed, 0 or 1. It is 0 for a single text.
    """

    start: int
    end: int
    old: str
    new: str
    segment: int = 0


def apply_edits(text: Text, edits: Iterable[Edit]) -> Text:
    """Return the edited text. The edits have positions in the original text, and must not overlap."""
    parts = segments(text)
    pieces: list[list[str]] = [[] for _ in parts]
    reached = [0] * len(parts)
    for start, end, _, new, segment in sorted(edits):
        pieces[segment] += (parts[segment][reached[segment] : start], new)
        reached[segment] = end
    return from_segments(["".join(done) + part[end:] for done, part, end in zip(pieces, parts, reached, strict=True)])


def replacement_edit(text: Text, span: Span, words: Sequence[str]) -> Edit:
    """Make the edit that replaces a span by words, which take its capitals and stay apart from their neighbours."""
    part = segments(text)[span.segment]
    old = part[span.start : span.end]
    new = words[0]
    for word in words[1:]:
        new += _space_between(new, word) + word
    if old.isupper() and len(old) > 1:
        new = new.upper()
    # "I" has a capital wherever it stands, which the word in its place should not inherit.
    elif old[:1].isupper() and (old != "I" or span.start == 0):
        new = new[:1].upper() + new[1:]
    new = _space_between(part[: span.start], new) + new + _space_between(new, part[span.end :])
    return Edit(span.start, span.end, old, new, span.segment)


def would_fuse(left: str, right: str) -> bool:
    """Whether the end of `left` and the start of `right` would read as one word, in a script that has spaces."""
    touching = left[-1:] + right[:1]
    return len(touching) == 2 and touching.isalnum() and not UNSPACED.search(touching)


def _space_between(left: str, right: str) -> str:
    return " " if would_fuse(left, right) else ""
