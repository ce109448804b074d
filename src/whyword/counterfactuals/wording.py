"""Which words fit in a word's place, and how much an edit strains the language."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Span, Text, segments, slice_of, split_words

if TYPE_CHECKING:
    from whyword.models.masked import MaskedModel

# The characters on each side that the masked model reads.
_CONTEXT = 120
# In nats: what being of the old word's kind is worth, and the most surprising word that is still proposed.
_FOR_LIKENESS, _MOST_SURPRISING = 12.0, 11.0
# No word is expected better than this, so replacing a rare one earns no credit.
_USUAL_SURPRISE = 5.0
# A deletion leaves no word of its own to be surprised by.
_FOR_DELETING = 2.0


def proposals(
    masked: "MaskedModel", text: Text, edits: Sequence[Edit], spans: Sequence[Span], count: int
) -> list[list[str]]:
    """For each span, the whole words that fit there best, given the other edits."""
    found = []
    gapped = [_around(text, edits, Edit(span.start, span.end, "", "", span.segment)) for span in spans]
    for span, (fits,) in zip(spans, masked.fitting(gapped), strict=True):
        old = slice_of(text, span)
        merit = np.where(fits > -_MOST_SURPRISING, fits + _FOR_LIKENESS * masked.likeness(old), -np.inf)
        best = (masked.words[at] for at in np.argsort(-merit, kind="stable")[: 3 * count] if merit[at] > -np.inf)
        found.append(
            list({word.casefold(): word for word in best if word.casefold() != old.casefold()}.values())[:count]
        )
    return found


def strains(masked: "MaskedModel", text: Text, edits: Sequence[Edit], tried: Sequence[Edit]) -> list[float]:
    """For each edit, how much more its word and the two beside it surprise the masked model than before."""
    asked = []
    for edit in tried:
        before, after = _around(text, edits, edit)
        asked.append([_looks(before, middle, after) for middle in (edit.old, edit.new)])
    distinct = list(dict.fromkeys(look for pair in asked for looks in pair for look in looks if look[1]))
    surprise = dict(zip(distinct, masked.surprises(distinct), strict=True))
    found = []
    for edit, pair in zip(tried, asked, strict=True):
        old, new = (np.array([surprise.get(look, 0) for look in looks]) for looks in pair)
        own = new[0] - min(old[0], _USUAL_SURPRISE) if edit.new else _FOR_DELETING
        found.append(float(max(own, 0) + np.maximum(new[1:] - old[1:], 0).sum()))
    return found


def _around(text: Text, edits: Sequence[Edit], place: Edit) -> tuple[str, str]:
    """The edited text before and after a place."""
    part = segments(apply_edits(text, edits))[place.segment]
    earlier = (own for own in edits if own.segment == place.segment and own.end <= place.start)
    shift = sum(len(own.new) - (own.end - own.start) for own in earlier)
    start, end = place.start + shift, place.end + shift
    return part[max(start - _CONTEXT, 0) : start], part[end : end + _CONTEXT]


def _looks(before: str, middle: str, after: str) -> list[tuple[str, str, str]]:
    """The middle, the word before it and the word after it, each with all that surrounds it."""
    (first, last), (start, end) = [(0, 0), *split_words(before)][-1], [*split_words(after), (0, 0)][0]
    return [
        (before, middle.strip(), after),
        (before[:first], before[first:last], before[last:] + middle + after),
        (before + middle + after[:start], after[start:end], after[end:]),
    ]
