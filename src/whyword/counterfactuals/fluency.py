"""The masked model's part in a search: proposing words that fit a gap, and measuring how fluent an edit is.

An edit's *strain* is the surprisal, in nats, that it adds to the text.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from whyword.text.edits import Edit, apply_edits
from whyword.text.units import UNSPACED, Span, Text, segments, slice_of, split_spans, split_words

if TYPE_CHECKING:
    from whyword.models.masked import MaskedModel

_WORDS_PROPOSED = 40
# The masked model reads this much on each side: about ten words, whatever the text's length.
_CONTEXT_CHARACTERS = 60
# What being of the old word's kind is worth against fitting the gap. Without it, "the" and "this" fill most gaps.
_LIKENESS_WEIGHT = 12.0
# A word more surprising than this does not fit, however like the old one it is.
_MOST_SURPRISE = 11.0
# No word is expected better than this, so replacing a rare one earns no credit.
_USUAL_SURPRISE = 5.0
# A deletion leaves no word to be surprised by, so it counts as a mild surprise.
_DELETION_SURPRISE = 2.0
# A cased vocabulary spells a word in up to three ways.
_SPELLINGS = 3
# An English vocabulary holds about 90% of an English text's words, and up to 60% of a German or French one's.
_LEAST_SHARE_KNOWN = 0.65
# Fewer unknown words may be names or typing errors.
_FEWEST_UNKNOWN = 3
# In scripts without spaces a word is one character, and English BERT has the commonest 600. Writing takes thousands.
_FEWEST_UNSPACED_WORDS = 1000


class _WordInContext(NamedTuple):
    before: str
    word: str
    after: str


class Fluency:
    """What the masked model says about edits of one text, each on top of the `edits` that were made before."""

    def __init__(self, masked: "MaskedModel", text: Text) -> None:
        self._masked = masked
        self._text = text
        self._surprisals: dict[_WordInContext, float] = {}

    def propose_words(self, edits: Sequence[Edit], spans: Sequence[Span]) -> list[list[str]]:
        """For each span, the whole words that fit there best."""
        contexts = [self._context(edits, span) for span in spans]
        proposals = []
        for span, (log_probabilities,) in zip(spans, self._masked.word_log_probs(contexts), strict=True):
            old_word = slice_of(self._text, span)
            merit = log_probabilities + _LIKENESS_WEIGHT * self._masked.similarities(old_word)
            merit = np.where(log_probabilities > -_MOST_SURPRISE, merit, -np.inf)
            best = np.argsort(-merit, kind="stable")[: _SPELLINGS * _WORDS_PROPOSED]
            words = [self._masked.words[index] for index in best if merit[index] > -np.inf]
            distinct = {word.casefold(): word for word in words if word.casefold() != old_word.casefold()}
            proposals.append(list(distinct.values())[:_WORDS_PROPOSED])
        return proposals

    def strains(self, edits: Sequence[Edit], candidates: Sequence[Edit]) -> list[float]:
        """For each candidate, how much more its word and the two beside it surprise the masked model than before."""
        old_and_new = []
        for edit in candidates:
            before, after = self._context(edits, edit)
            old_and_new.append([_with_neighbours(before, middle, after) for middle in (edit.old, edit.new)])
        places = dict.fromkeys(place for old, new in old_and_new for place in (*old, *new))
        to_score = [place for place in places if place.word and place not in self._surprisals]
        self._surprisals.update(zip(to_score, self._masked.surprisals(to_score), strict=True))

        strains = []
        for edit, versions in zip(candidates, old_and_new, strict=True):
            old, new = np.array([[self._surprisals.get(place, 0) for place in version] for version in versions])
            on_the_word = new[0] - min(old[0], _USUAL_SURPRISE) if edit.new else _DELETION_SURPRISE
            on_the_neighbours = np.maximum(new[1:] - old[1:], 0).sum()
            strains.append(float(max(on_the_word, 0) + on_the_neighbours))
        return strains

    def _context(self, edits: Sequence[Edit], place: Span | Edit) -> tuple[str, str]:
        """The edited text before and after a place."""
        part = segments(apply_edits(self._text, edits))[place.segment]
        earlier_edits = [edit for edit in edits if edit.segment == place.segment and edit.end <= place.start]
        shift = sum(len(edit.new) - (edit.end - edit.start) for edit in earlier_edits)
        start, end = place.start + shift, place.end + shift
        return part[max(start - _CONTEXT_CHARACTERS, 0) : start], part[end : end + _CONTEXT_CHARACTERS]


def _with_neighbours(before: str, middle: str, after: str) -> list[_WordInContext]:
    """The middle, the word before it and the word after it, each with all that surrounds it."""
    left_start, left_end = (split_words(before) or [(0, 0)])[-1]
    right_start, right_end = (split_words(after) or [(0, 0)])[0]
    return [
        _WordInContext(before, middle.strip(), after),
        _WordInContext(before[:left_start], before[left_start:left_end], before[left_end:] + middle + after),
        _WordInContext(before + middle + after[:right_start], after[right_start:right_end], after[right_end:]),
    ]


def knows_language(vocabulary: Sequence[str], text: Text) -> bool:
    """Tell whether the masked model's vocabulary of whole words holds enough of the text's words."""
    units = [slice_of(text, span).casefold() for span in split_spans(text, "words")]
    unspaced = [unit for unit in units if UNSPACED.match(unit)]
    # A vocabulary leaves out single letters and contractions, whatever its language.
    spaced = [unit for unit in units if len(unit) > 1 and unit[0].isalpha() and not {"'", "’"} & set(unit)]
    if len(unspaced) > len(spaced):
        return sum(bool(UNSPACED.match(word)) for word in vocabulary) >= _FEWEST_UNSPACED_WORDS
    known = {word.casefold() for word in vocabulary}
    unknown_count = sum(word not in known for word in spaced)
    return unknown_count < _FEWEST_UNKNOWN or 1 - unknown_count / len(spaced) >= _LEAST_SHARE_KNOWN
