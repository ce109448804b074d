"""One text as one model sees it: the units to explain, and the tokens that belong to each."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from whyword.arrays import Floats, Ints
from whyword.errors import TextError
from whyword.text.edits import Deleter
from whyword.text.units import Span, Splitter, Text, Unit, group_spans, segments, slice_of, split_spans, trim_span

# A text with more units is refused, with advice on how to get fewer.
MAX_UNITS = 20_000
# The owner of a token that belongs to no unit, such as a special token. As an index, it picks the last entry.
NO_UNIT = -1

# One input of the model: a text, or an array of token ids.
Row = Any


@dataclass(frozen=True)
class Tokens:
    """A tokenized text, as the model ordinarily gets it."""

    ids: Sequence[int]
    # Segment ids, which transformers calls token_type_ids.
    types: Sequence[int]
    # Each token's characters in the text. A special token has None.
    spans: Sequence[Span | None]
    # Parts of the text past the model's length limit.
    unseen: Sequence[Span] = ()

    @property
    def row(self) -> Ints:
        return np.array([self.ids, self.types], np.int64)


@dataclass(frozen=True)
class ParsedText:
    """A text cut into the units that one model can see."""

    text: Text
    units: list[Unit]
    # Parts of the text past the model's length limit.
    unseen: Sequence[Span] = ()
    # For a model with tokens: its token ids over its segment ids, with shape (2, tokens).
    row: Ints = field(default_factory=lambda: np.empty((2, 0), np.int64))
    # For a model with tokens: the index of each token's unit, or NO_UNIT.
    token_units: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    # Whether deleting a unit drops its ids, rather than tokenizing the shortened text anew.
    drops_ids: bool = False

    def __post_init__(self) -> None:
        if len(self.units) > MAX_UNITS:
            raise TextError(
                f"A text has {len(self.units):,} units; the limit is {MAX_UNITS:,}. "
                'Use units="sentences" (--units sentences), or split the text.'
            )

    @property
    def words(self) -> list[str]:
        """The text of each unit, as it first occurs."""
        return [slice_of(self.text, unit[0]) for unit in self.units]

    @cached_property
    def deleter(self) -> Deleter:
        return Deleter(self.text, self.units, self.unseen)

    def sum_by_unit(self, token_values: Floats) -> Floats:
        """Sum the values of each unit's tokens: from shape (rows, at least the tokens) to (rows, units)."""
        positions = np.flatnonzero(self.token_units != NO_UNIT)
        units = self.token_units[positions]
        return np.array([np.bincount(units, values[positions], len(self.units)) for values in token_values])

    def spread_to_tokens(self, unit_values: NDArray[Any], fill_value: float) -> NDArray[Any]:
        """Copy each unit's value to its tokens. Tokens of no unit get `fill_value`."""
        no_unit_column = np.full((len(unit_values), 1), fill_value, unit_values.dtype)
        return np.hstack([unit_values, no_unit_column])[:, self.token_units]

    def with_tokens_of(self, other: "ParsedText", offsets: Mapping[int, int]) -> "ParsedText":
        """These units over the tokens of `other`, whose segments start at these `offsets` of this text's, or at 0.

        Each of its units counts for the one here in which it starts. A segment that this text lacks counts for none.
        """
        unit_at = np.full((2, max(map(len, segments(self.text) + segments(other.text)))), NO_UNIT)
        for index, unit in enumerate(self.units):
            for start, end, segment in unit:
                unit_at[segment, start:end] = index
        owners = [unit_at[segment, start + offsets.get(segment, 0)] for (start, _, segment), *_ in other.units]
        return replace(self, row=other.row, token_units=np.array([*owners, NO_UNIT])[other.token_units])


def parse_with_tokens(text: Text, tokens: Tokens, units: str | Splitter) -> ParsedText:
    """Split a text into units for a model with tokens. Units without a token go, and those that share one join."""
    # Units that are tokens grow from graphemes, so that none holds only part of a character.
    candidates = _split_graphemes(text) if units == "tokens" else split_spans(text, units)
    spans, span_of_token = _align_spans(text, candidates, tokens.spans)
    spans = [_clip_to_visible(span, tokens.unseen) for span in spans]

    grouped = group_spans(text, spans, units)
    unit_of_span = {span: index for index, unit in enumerate(grouped) for span in unit}
    token_units = np.array([*(unit_of_span[span] for span in spans), NO_UNIT])[span_of_token]
    return ParsedText(text, grouped, tokens.unseen, tokens.row, token_units, drops_ids=units == "tokens")


def parse_visible(text: Text, unseen: Sequence[Span], units: str | Splitter) -> ParsedText:
    """Split a text into units for a model that reads strings, leaving out what lies past its length limit."""
    spans = [_clip_to_visible(span, unseen) for span in split_spans(text, units)]
    visible = [span for span in spans if span.start < span.end]
    return ParsedText(text, group_spans(text, visible, units), unseen)


def _align_spans(text: Text, candidates: Sequence[Span], tokens: Sequence[Span | None]) -> tuple[list[Span], Ints]:
    """Keep the candidates that a token overlaps, and merge those that one token overlaps.

    Returns the resulting spans, and for each token the index of its span, or NO_UNIT.
    """
    starts = [(span.segment, span.start) for span in candidates]
    ends = [(span.segment, span.end) for span in candidates]
    merged: list[Span] = []
    span_of_token = np.full(len(tokens), NO_UNIT)
    last_covered = -1
    for position, token in enumerate(tokens):
        # A token's outer white space belongs to no unit.
        if token is None or not (trimmed := trim_span(segments(text)[token.segment], token.start, token.end)):
            continue
        # The first and the last candidate that this token overlaps.
        first = bisect_right(ends, (token.segment, trimmed[0]))
        last = bisect_left(starts, (token.segment, trimmed[1])) - 1
        if first > last:
            continue
        if first > last_covered:
            merged.append(candidates[first])
        last_covered = max(last_covered, last)
        merged[-1] = merged[-1]._replace(end=candidates[last_covered].end)
        span_of_token[position] = len(merged) - 1
    return merged, span_of_token


def _split_graphemes(text: Text) -> list[Span]:
    """A span for each character as a reader sees it, except white space."""
    parts = enumerate(segments(text))
    return [Span(*match.span(), segment) for segment, part in parts for match in regex.finditer(r"(?!\s)\X", part)]


def _clip_to_visible(span: Span, unseen: Sequence[Span]) -> Span:
    """The part of the span that is not cut off. If there is none, its start is not before its end."""
    for cut in unseen:
        if cut.segment == span.segment and cut.start == 0:
            # The text was truncated on the left.
            span = span._replace(start=max(span.start, cut.end))
        elif cut.segment == span.segment:
            span = span._replace(end=min(span.end, cut.start))
    return span
