"""Writing a text again without some of its units."""

from collections.abc import Sequence

import numpy as np

from whyword.arrays import Masks
from whyword.text.units import UNSPACED, Span, Text, Unit, from_segments, segments, trim_span

_FIXED = -1


class Deleter:
    """Characters in no unit stay, except the `unseen` ones past a model's limit."""

    def __init__(self, text: Text, units: Sequence[Unit], unseen: Sequence[Span] = ()) -> None:
        self._text, self._unseen = text, len(unseen)
        owners = [*units, *((span,) for span in unseen)]
        # Arrays and plain numbers, since a tuple for each of many units would set off the garbage collector.
        spans = np.fromiter((n for owner, unit in enumerate(owners) for span in unit for n in (*span, owner)), np.int64)
        starts, ends, places, owned = spans.reshape(-1, 4)[np.argsort(spans[::4], kind="stable")].T
        self._segments = [
            _Segment(part, *(column[places == segment].tolist() for column in (starts, ends, owned)))
            for segment, part in enumerate(segments(text))
        ]

    def __call__(self, keep: Masks) -> list[Text]:
        """One text per mask. With everything kept it is the text itself, unseen part and all."""
        # The last column serves the fixed pieces, whose owner is -1.
        columns = np.hstack([keep, np.zeros((len(keep), self._unseen), bool), np.ones((len(keep), 1), bool)])
        rows = zip(np.asarray(keep.all(axis=1)), *(segment.keeping(columns) for segment in self._segments), strict=True)
        return [self._text if whole else from_segments(parts) for whole, *parts in rows]


class _Segment:
    """A string as the spans, and fixed pieces for what lies between them, so that only white space is left over."""

    def __init__(self, text: str, starts: list[int], ends: list[int], owners: list[int]) -> None:
        pieces: list[int] = []
        reached = 0
        for start, end, owner in zip([*starts, len(text)], [*ends, len(text)], [*owners, _FIXED], strict=True):
            if between := trim_span(text, reached, start):
                pieces += (*between, _FIXED)
            pieces += (start, end, owner)
            reached = end
        self._text, self._starts, self._ends = text, pieces[::3], pieces[1::3]
        self._owners = np.array(pieces[2:-1:3], np.int64)
        self._gaps = [text[end:start] for end, start in zip((0, *self._ends), self._starts, strict=False)]

    def keeping(self, columns: Masks) -> list[str]:
        if not len(self._owners):
            return [self._text] * len(columns)
        texts = []
        for edges in np.diff(columns[:, self._owners], axis=1, prepend=False, append=False):
            # Each pair of bounds is one stretch of kept pieces.
            bounds = edges.nonzero()[0].tolist()
            parts = []
            for at in range(0, len(bounds), 2):
                parts.append(self._bridge(bounds[at - 1], bounds[at]) if at else self._gaps[0])
                parts.append(self._text[self._starts[bounds[at]] : self._ends[bounds[at + 1] - 1]])
            texts.append("".join(parts) + self._gaps[-1] if parts else "")
        return texts

    def _bridge(self, after: int, before: int) -> str:
        left, right = self._gaps[after], self._gaps[before]
        if left or right:
            return left if "\n" in left or not right else right
        text, starts = self._text, self._starts
        return "" if UNSPACED.match(text, starts[after - 1]) or UNSPACED.match(text, starts[before]) else " "
