"""Finding exact and near copies of some texts among very many others."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

import regex

from whyword.text.units import UNSPACED, Text, segments

# A run of this many words seldom stands in two unrelated texts, and mostly survives a change of one word in twenty.
_SHINGLE_WORDS = 3
# Only so many characters from the middle of each of the many texts are read, unless they suggest a copy.
_EXCERPT_CHARACTERS = 300
# The few texts are indexed over a wider middle, since a copy's middle may have shifted by this share of its length.
_SHIFT_SHARE = 0.15
# A shingle in more of the few texts than this is boilerplate, and suggests nothing.
_MOST_TEXTS_PER_SHINGLE = 10
# A copy shares this much of its words, and of its pairs of words. With fewer words, only an exact copy counts.
_LEAST_SHARED_WORDS = 0.85
_LEAST_SHARED_PAIRS = 0.7
_FEWEST_WORDS = 8
_WORD = regex.compile(rf"(?V1)[\w--{UNSPACED.pattern}]+|{UNSPACED.pattern}")


class Copy(NamedTuple):
    """The place of a text's closest copy. It `is_exact` if it differs only in case and white space."""

    place: int
    similarity: float
    is_exact: bool


def normal_form(text: Text) -> str:
    """The text without differences of case and white space. A line break parts the two texts of a pair."""
    return "\n".join(" ".join(part.casefold().split()) for part in segments(text))


class CopyFinder:
    """An index of some texts, in which the copies of one other text after another are looked up."""

    def __init__(self, texts: Iterable[Text]) -> None:
        self.indices_by_form: dict[str, list[int]] = defaultdict(list)
        for index, text in enumerate(texts):
            self.indices_by_form[normal_form(text)].append(index)
        self._by_shingle: dict[int, list[str]] = defaultdict(list)
        for form in self.indices_by_form:
            words = _middle_words(form, 2 * _EXCERPT_CHARACTERS + int(_SHIFT_SHARE * len(form)))
            for shingle in set(zip(*(words[shift:] for shift in range(_SHINGLE_WORDS)), strict=False)):
                self._by_shingle[hash(shingle)].append(form)

    def is_copy(self, text: Text) -> bool:
        """Whether it is an exact or near copy of any indexed text."""
        form = normal_form(text)
        return form in self.indices_by_form or any(_similarity(other, form) for other in self.suggestions(form))

    def suggestions(self, form: str, matched: Container[str] = ()) -> list[str]:
        """The indexed texts that share enough runs of words with this one to be worth comparing in full."""
        words = _middle_words(form, _EXCERPT_CHARACTERS)
        shingles = zip(*(words[shift::_SHINGLE_WORDS] for shift in range(_SHINGLE_WORDS)), strict=False)
        hits = [self._by_shingle.get(hash(shingle), ()) for shingle in shingles]
        if 2 * sum(map(bool, hits)) < len(hits):
            return []
        rare = [forms for forms in hits if len(forms) <= _MOST_TEXTS_PER_SHINGLE]
        common = [forms for forms in hits if len(forms) > _MOST_TEXTS_PER_SHINGLE]
        votes = Counter(suggested for forms in rare for suggested in forms)
        suggestions = [suggested for suggested, count in votes.items() if 2 * count >= len(rare)]
        if common and len(common) >= 2 * len(rare):
            # It is mostly a template, so it may be a copy of any text from that template.
            unmatched = (suggested for suggested in min(common, key=len) if suggested not in matched)
            suggestions += islice(unmatched, _MOST_TEXTS_PER_SHINGLE)
        return suggestions


def find_copies(texts: Sequence[Text], others: Iterable[Text]) -> dict[int, Copy]:
    """Map the index of each text that has a copy among `others` to the closest one. `others` may be a stream."""
    finder = CopyFinder(texts)
    copies: dict[str, Copy] = {}
    for place, other in enumerate(map(normal_form, others)):
        if other in finder.indices_by_form and not (other in copies and copies[other].is_exact):
            copies[other] = Copy(place, 1.0, is_exact=True)
        for form in finder.suggestions(other, copies):
            best = copies[form].similarity if form in copies else 0
            if best < 1 and (similarity := _similarity(form, other)) > best:
                copies[form] = Copy(place, similarity, is_exact=False)
    return {index: copy for form, copy in copies.items() for index in finder.indices_by_form[form]}


def _middle_words(form: str, characters: int) -> list[str]:
    start = max(len(form) - characters, 0) // 2
    words: list[str] = _WORD.findall(form[start : start + characters])
    # The words at a cut may be halves.
    return words[1:-1] if start else words


def _similarity(first: str, second: str) -> float:
    """The share of words that two texts have in common, or 0 if that is too little. A pair has its lower share."""
    if first.count("\n") != second.count("\n"):
        return 0.0
    least = 1.0
    for parts in zip(first.split("\n"), second.split("\n"), strict=True):
        words, other_words = map(_WORD.findall, parts)
        if words != other_words:
            least = min(least, _dice(words, other_words))
            is_close = _dice(list(pairwise(words)), list(pairwise(other_words))) >= _LEAST_SHARED_PAIRS
            if least < _LEAST_SHARED_WORDS or not is_close or len(words) < _FEWEST_WORDS:
                return 0.0
    return least


def _dice(first: Sequence[object], second: Sequence[object]) -> float:
    return 2 * (Counter(first) & Counter(second)).total() / max(len(first) + len(second), 1)
