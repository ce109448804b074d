"""Changes to a text, each at a known place, made so that the words that stay do not run together.

`deletions` gives edits, for a text that people will read or keep. `Deleter` writes the thousands of versions that an
explainer asks about. It also keeps punctuation apart from words, since each sign is a unit with a score of its own.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import regex

from whyword.arrays import Masks
from whyword.text.units import UNSPACED, Span, Text, Unit, from_segments, segments, trim_span

_WORDS_JOINED_BY_A_SIGN = regex.compile(r"\w[^\w\s]\w")
# The mask column of the characters in no unit. As an index it is the last one, which is always True.
_ALWAYS_KEPT = -1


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


def deletions(text: Text, spans: Iterable[Span], earlier: Sequence[Edit] = ()) -> list[Edit]:
    """Make an edit for each span, in reading order, that deletes it together with one space that is then spare.

    The edits can be applied along with the `earlier` ones, which have replaced or deleted other parts of the text.
    """
    edits: list[Edit] = []
    in_order = sorted(spans, key=lambda span: (span.segment, span.start))
    for segment, own_spans in groupby(in_order, key=lambda span: span.segment):
        own_earlier = [edit for edit in earlier if edit.segment == segment]
        edits += _deletions_in_string(segments(text)[segment], own_spans, own_earlier)
    return edits


def _deletions_in_string(part: str, spans: Iterable[Span], earlier: Sequence[Edit]) -> Iterator[Edit]:
    # What stands at each position once the earlier edits are made.
    draft = list(part)
    for edit in earlier:
        draft[edit.start : edit.end] = [edit.new] + [""] * (edit.end - edit.start - 1)
    edited = {position for edit in earlier for position in range(edit.start, edit.end)}

    def is_free_space(position: int) -> bool:
        return reached <= position < len(part) and part[position] == " " and position not in edited

    before, reached = "", 0
    for span in spans:
        start, end = max(span.start, reached), max(span.end, reached)
        before = (before + "".join(draft[reached:start]))[-2:]
        after = next((draft[position] for position in range(end, len(part)) if draft[position]), "")[:1]
        old, new = part[start:end], ""
        is_piece_of_word = old.isalnum() and would_fuse(part[start - 1 : start], old)
        if old.isspace():
            new = " " if before and after else ""
        elif is_free_space(start - 1) and not after.isalnum() and not _would_join(part, start - 1, end):
            start, before = start - 1, before[:-1]
        elif is_free_space(end) and not before[-1:].isalnum() and not _would_join(part, start, end + 1):
            end += 1
        elif would_fuse(before, after) and not is_piece_of_word:
            new = " "
        yield Edit(start, end, part[start:end], new, span.segment)
        before, reached = before + new, end


def _would_join(part: str, start: int, end: int) -> bool:
    """Whether only a sign would be left between two words, as if "like Amazon.com" became "like.com"."""
    seam = part[max(start - 2, 0) : start] + part[end : end + 2]
    return bool(_WORDS_JOINED_BY_A_SIGN.search(seam)) and not UNSPACED.search(seam)


class Deleter:
    """Turns masks over a text's units into texts.

    Characters in no unit stay, except the `unseen` ones past a model's limit.
    """

    def __init__(self, text: Text, units: Sequence[Unit], unseen: Sequence[Span] = ()) -> None:
        self._text = text
        self._unseen_count = len(unseen)
        # Each unseen span is one more unit, which no mask keeps.
        all_units = list(units) + [(span,) for span in unseen]
        # Arrays and plain numbers, since a tuple for each of many units would set off the garbage collector.
        numbers = (number for column, unit in enumerate(all_units) for span in unit for number in (*span, column))
        spans = np.fromiter(numbers, np.int64).reshape(-1, 4)
        spans = spans[np.argsort(spans[:, 0], kind="stable")]
        self._segments = []
        for segment, part in enumerate(segments(text)):
            starts, ends, _, columns = spans[spans[:, 2] == segment].T.tolist()
            self._segments.append(_SegmentDeleter(part, starts, ends, columns))

    def __call__(self, keep: Masks) -> list[Text]:
        """One text per mask. With everything kept it is the text itself, unseen part and all."""
        unseen_columns = np.zeros((len(keep), self._unseen_count), bool)
        always_kept_column = np.ones((len(keep), 1), bool)
        masks = np.hstack([keep, unseen_columns, always_kept_column])
        versions = zip(*(segment.apply(masks) for segment in self._segments), strict=True)
        is_whole = np.asarray(keep.all(axis=1))
        return [self._text if whole else from_segments(parts) for whole, parts in zip(is_whole, versions, strict=True)]


class _SegmentDeleter:
    """One string, cut into pieces with only white space between them: its spans, and what lies outside any span."""

    def __init__(self, text: str, starts: list[int], ends: list[int], columns: list[int]) -> None:
        self._text = text
        self._starts: list[int] = []
        self._ends: list[int] = []
        piece_columns = []
        previous_end = 0
        # An empty piece closes the string, so that what follows the last span needs no special case.
        for start, end, column in zip([*starts, len(text)], [*ends, len(text)], [*columns, _ALWAYS_KEPT], strict=True):
            if between := trim_span(text, previous_end, start):
                self._starts.append(between[0])
                self._ends.append(between[1])
                piece_columns.append(_ALWAYS_KEPT)
            self._starts.append(start)
            self._ends.append(end)
            piece_columns.append(column)
            previous_end = end
        self._mask_columns = np.array(piece_columns[:-1], np.int64)
        # The white space before each piece. The last is that at the end of the string.
        self._gaps = [text[end:start] for end, start in zip([0, *self._ends], self._starts, strict=False)]

    def apply(self, masks: Masks) -> list[str]:
        """The string under each mask."""
        if len(self._mask_columns) == 0:
            return [self._text] * len(masks)
        kept_pieces = masks[:, self._mask_columns]
        changes = np.diff(kept_pieces, axis=1, prepend=False, append=False)
        return [self._join_runs(row.nonzero()[0].tolist()) for row in changes]

    def _join_runs(self, bounds: list[int]) -> str:
        """Join runs of kept pieces. `bounds` holds each run's first piece, then the piece after its last."""
        if not bounds:
            return ""
        parts = [self._gaps[0]]
        for index in range(0, len(bounds), 2):
            first, stop = bounds[index], bounds[index + 1]
            if index > 0:
                parts.append(self._separator(bounds[index - 1], first))
            parts.append(self._text[self._starts[first] : self._ends[stop - 1]])
        parts.append(self._gaps[-1])
        return "".join(parts)

    def _separator(self, first_deleted: int, next_kept: int) -> str:
        """The white space in place of deleted pieces. It keeps a line break, and lets no two words fuse."""
        left_gap, right_gap = self._gaps[first_deleted], self._gaps[next_kept]
        if "\n" in left_gap:
            return left_gap
        if left_gap or right_gap:
            return right_gap or left_gap
        left_start, right_start = self._starts[first_deleted - 1], self._starts[next_kept]
        return "" if UNSPACED.match(self._text, left_start) or UNSPACED.match(self._text, right_start) else " "
