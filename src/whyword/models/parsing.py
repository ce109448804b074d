"""One text as one model sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from whyword.arrays import Floats, Ints
from whyword.errors import TextError
from whyword.text.deletion import Deleter
from whyword.text.units import Span, Splitter, Text, Unit, group_spans, segments, slice_of, split_spans, trim_span

MAX_UNITS = 20_000

# One input of the model: a text, or an array of token ids.
Row = Any


@dataclass(frozen=True)
class Tokens:
    """A model's ordinary input. A special token has no span."""

    ids: Sequence[int]
    types: Sequence[int]
    spans: Sequence[Span | None]
    unseen: Sequence[Span] = ()


@dataclass(frozen=True)
class ParsedText:
    text: Text
    units: list[Unit]
    # Parts past the model's length limit.
    unseen: Sequence[Span] = ()
    # For a model with tokens: its ids over its segment ids, and each token's unit, or -1.
    row: Ints = field(default_factory=lambda: np.empty((2, 0), np.int64))
    owners: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    # Whether deleting a unit drops its ids, rather than reading the shortened text anew.
    drops_ids: bool = False

    def __post_init__(self) -> None:
        if len(self.units) > MAX_UNITS:
            raise TextError(
                f"A text has {len(self.units):,} units; the limit is {MAX_UNITS:,}. "
                'Use units="sentences" (--units sentences), or split the text.'
            )

    @property
    def words(self) -> list[str]:
        return [slice_of(self.text, unit[0]) for unit in self.units]

    @cached_property
    def deleter(self) -> Deleter:
        return Deleter(self.text, self.units, self.unseen)

    def by_unit(self, by_token: Floats) -> Floats:
        """Sums with shape (rows, units), from values with shape (rows, at least the tokens)."""
        owned = np.flatnonzero(self.owners >= 0)
        return np.array([np.bincount(self.owners[owned], row[owned], len(self.units)) for row in by_token])

    def by_token(self, by_unit: NDArray[Any], others: float) -> NDArray[Any]:
        """Each unit's value on its tokens. The added column serves the tokens of no unit, whose owner is -1."""
        return np.hstack([by_unit, np.full((len(by_unit), 1), others, by_unit.dtype)])[:, self.owners]


def read_tokens(text: Text, tokens: Tokens, units: str | Splitter, breaks: bool) -> ParsedText:
    """Keep the units that hold a token, and join those that share one."""
    trimmed = [_trimmed(text, span) for span in tokens.spans]
    spans = _graphemes(text) if units == "tokens" else split_spans(text, units, breaks)
    starts = np.array([_place(span.segment, span.start) for span in spans])
    ends = np.array([_place(span.segment, span.end) for span in spans])

    seen: list[Span] = []
    seen_at = np.full(len(trimmed), -1)
    reached = -1
    for position, token in enumerate(trimmed):
        if token is None:
            continue
        first = int(ends.searchsorted(_place(token.segment, token.start), side="right"))
        last = int(starts.searchsorted(_place(token.segment, token.end))) - 1
        if first > last:
            continue
        if first > reached:
            seen.append(spans[first])
        reached = max(reached, last)
        seen[-1] = seen[-1]._replace(end=spans[reached].end)
        seen_at[position] = len(seen) - 1

    seen = [_clipped(span, tokens.unseen) for span in seen]
    grouped = group_spans(text, seen, units)
    unit_of = {span: index for index, unit in enumerate(grouped) for span in unit}
    owners = np.array([*(unit_of[span] for span in seen), -1])[seen_at]
    row = np.array([tokens.ids, tokens.types], dtype=np.int64)
    return ParsedText(text, grouped, tokens.unseen, row, owners, drops_ids=units == "tokens")


def read_visible(text: Text, unseen: Sequence[Span], units: str | Splitter, breaks: bool) -> ParsedText:
    """For a model that reads strings: every unit that is not cut off."""
    spans = [_clipped(span, unseen) for span in split_spans(text, units, breaks)]
    visible = [span for span in spans if span.start < span.end]
    return ParsedText(text, group_spans(text, visible, units), unseen)


def _place(segment: int, position: int) -> int:
    """Positions in both texts of a pair on one line."""
    return (segment << 32) + position


def _trimmed(text: Text, span: Span | None) -> Span | None:
    if span and (inner := trim_span(segments(text)[span.segment], span.start, span.end)):
        return Span(*inner, span.segment)
    return None


def _graphemes(text: Text) -> list[Span]:
    return [
        Span(*match.span(), segment)
        for segment, part in enumerate(segments(text))
        for match in regex.finditer(r"(?!\s)\X", part)
    ]


def _clipped(span: Span, unseen: Sequence[Span]) -> Span:
    for cut in unseen:
        if cut.segment == span.segment:
            first, last = (cut.end, span.end) if cut.start == 0 else (span.start, cut.start)
            span = Span(max(span.start, first), min(span.end, last), span.segment)
    return span
