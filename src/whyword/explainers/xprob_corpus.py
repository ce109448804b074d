"""Xprob's corpus, as words that can be moved: the nearest neighbours of a text, and the likeliest place for a word."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.models.contract import digest
from whyword.text.edits import would_fuse
from whyword.text.units import UNSPACED, split_words, without_breaks

# How many counts a word's frequency is worth, in the probability that it follows another.
_SMOOTHING = 5.0
# Stands before a text's first word and after its last.
_TEXT_EDGE = ""
# Runs store this many characters of the digest, so it must not change.
_DIGEST_LENGTH = 16
_CLAUSE_MARKS = ".,;:!?"


class Word(NamedTuple):
    """A piece that is moved whole, such as "#ad". Its `parts` are the units that get scores, here "#" and "ad"."""

    gap: str
    parts: tuple[str, ...]

    @property
    def spelling(self) -> str:
        return "".join(self.parts)


Words = tuple[Word, ...]


def to_words(text: str) -> Words:
    """Units that touch stay together, but for the marks that end a clause and in scripts without spaces."""
    spans = split_words(without_breaks(text))
    words: list[Word] = []
    previous_end = 0
    for index, (start, end) in enumerate(spans):
        unit = text[start:end]
        gap = text[previous_end:start]
        previous_end = end
        touches_next = index + 1 < len(spans) and spans[index + 1][0] == end
        ends_clause = not unit.strip(_CLAUSE_MARKS) and not touches_next
        if not words:
            # The first word may be moved behind another.
            words.append(Word("" if UNSPACED.match(unit) else " ", (unit,)))
        elif gap or ends_clause or UNSPACED.search(words[-1].parts[-1] + unit):
            words.append(Word(gap, (unit,)))
        else:
            words[-1] = Word(words[-1].gap, (*words[-1].parts, unit))
    return tuple(words)


def to_text(words: Words) -> str:
    pieces = [""]
    for word in words:
        pieces += [word.gap or (" " if would_fuse(pieces[-1], word.spelling) else ""), word.spelling]
    return "".join(pieces).strip()


def lowercase(words: Words) -> list[str]:
    return [word.spelling.lower() for word in words]


def lowercase_parts(words: Words) -> list[str]:
    return [part.lower() for word in words for part in word.parts]


class Corpus:
    """Texts with their TF-IDF vectors and a bigram model. Both ignore case."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.digest = digest(list(texts))[:_DIGEST_LENGTH]
        distinct_texts = dict.fromkeys(to_words(text) for text in texts)
        self._texts = [words for words in distinct_texts if words]
        if len(self._texts) < 2:
            raise WhywordError(f"xprob needs a corpus of texts like yours, but got {len(self._texts)} different ones.")
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._tfidf = TfidfVectorizer(analyzer=lowercase_parts)
        self._vectors = self._tfidf.fit_transform(self._texts)

        bigrams = [bigram for words in self._texts for bigram in pairwise(_with_edges(words))]
        self._bigram_counts = Counter(bigrams)
        self._word_counts = Counter(word for word, _ in bigrams)
        self._total_words = self._word_counts.total()

    def nearest(self, words: Words, count: int) -> list[Words]:
        """The corpus's `count` texts that are most like this one, the nearest first."""
        similarities = (self._vectors @ self._tfidf.transform([words]).T).toarray()[:, 0]
        return [self._texts[index] for index in np.argsort(-similarities, kind="stable")[:count]]

    def similarities(self, words: Words, texts: Sequence[Words]) -> Floats:
        """Each text's cosine similarity with `words`."""
        cosines = self._tfidf.transform(texts) @ self._tfidf.transform([words]).T
        return np.asarray(cosines.toarray()[:, 0])

    def place_word(self, parent: Words, word: Word, goal: Words) -> Words:
        """The likeliest text that has the word inserted into the parent, or in place of one that the goal lacks."""
        goal_words = set(lowercase(goal))
        new_word = word.spelling.lower()
        padded = _with_edges(parent)
        # A slot is the words start:end that the new word replaces.
        insertions = [(index, index) for index in range(len(parent) + 1)]
        replacements = [(index, index + 1) for index, old in enumerate(lowercase(parent)) if old not in goal_words]

        def likelihood_gain(slot: tuple[int, int]) -> float:
            # The slot with a word on each side. Indices in `padded` are one higher than in `parent`.
            before = padded[slot[0] : slot[1] + 2]
            after = (before[0], new_word, before[-1])
            return self._log_likelihood(after) - self._log_likelihood(before)

        start, end = max(insertions + replacements, key=likelihood_gain)
        return (*parent[:start], word, *parent[end:])

    def _log_likelihood(self, words: Sequence[str]) -> float:
        return sum(log(self._bigram_probability(previous, word)) for previous, word in pairwise(words))

    def _bigram_probability(self, previous: str, word: str) -> float:
        pseudo_count = _SMOOTHING * (self._word_counts[word] + 1) / self._total_words
        return (self._bigram_counts[previous, word] + pseudo_count) / (self._word_counts[previous] + _SMOOTHING)


def _with_edges(words: Words) -> tuple[str, ...]:
    return (_TEXT_EDGE, *lowercase(words), _TEXT_EDGE)
