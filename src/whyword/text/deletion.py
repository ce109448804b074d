"""Writing a text again without some of its units."""

from collections.abc import Sequence

import numpy as np

from whyword.arrays import Masks
from whyword.text.units import UNSPACED, Span, Text, Unit, from_segments, segments, trim

_FIXED = -1


def delete(text: Text, units: Sequence[Unit], keep: Masks, unseen: Sequence[Span] = ()) -> list[Text]:
    """One text per mask. Characters in no unit stay, except the `unseen` ones past a model's limit.

    With everything kept the result is the text itself, unseen part and all.
    """
    owners = [*units, *((span,) for span in unseen)]
    # The last column serves the fixed pieces, whose owner is -1.
    columns = np.hstack([keep, np.zeros((len(keep), len(unseen)), bool), np.ones((len(keep), 1), bool)])
    shortened = []
    for segment, part in enumerate(segments(text)):
        spans = sorted(
            (span.start, span.end, owner)
            for owner, unit in enumerate(owners)
            for span in unit
            if span.segment == segment
        )
        shortened.append(_delete_from(part, _tile(part, spans), columns))
    whole = np.asarray(keep.all(axis=1))
    return [text if whole[row] else from_segments(parts) for row, parts in enumerate(zip(*shortened, strict=True))]


def _tile(text: str, spans: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    """The spans, and fixed pieces for what lies between them, so that only white space is left over."""
    pieces = []
    reached = 0
    for start, end, owner in [*spans, (len(text), len(text), _FIXED)]:
        if between := trim(text, reached, start):
            pieces.append((*between, _FIXED))
        pieces.append((start, end, owner))
        reached = end
    return pieces[:-1]


def _delete_from(text: str, pieces: list[tuple[int, int, int]], columns: Masks) -> list[str]:
    if not pieces:
        return [text] * len(columns)
    starts, ends, owners = zip(*pieces, strict=True)
    gaps = [text[end:start] for end, start in zip((0, *ends), (*starts, len(text)), strict=True)]

    def bridge(after: int, before: int) -> str:
        left, right = gaps[after], gaps[before]
        if left or right:
            return left if "\n" in left or not right else right
        unspaced = UNSPACED.match(text, starts[after - 1]) or UNSPACED.match(text, starts[before])
        return "" if unspaced else " "

    texts = []
    for edges in np.diff(columns[:, owners], axis=1, prepend=False, append=False):
        # Each pair of bounds is one stretch of kept pieces.
        bounds = edges.nonzero()[0].tolist()
        parts = []
        for at in range(0, len(bounds), 2):
            parts.append(bridge(bounds[at - 1], bounds[at]) if at else gaps[0])
            parts.append(text[starts[bounds[at]] : ends[bounds[at + 1] - 1]])
        texts.append("".join(parts) + gaps[-1] if parts else "")
    return texts
