"""Xprob's corpus, which finds the nearest neighbours of a text and the likeliest place for a word."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from math import log
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats
from whyword.errors import WhywordError
from whyword.explainers.xprob_words import Word, Words, lowercase, lowercase_parts, to_words
from whyword.models.contract import digest

# How many counts a word's frequency is worth, in the probability that it follows another.
_SMOOTHING = 5.0
# Stands before a text's first word and after its last.
_TEXT_EDGE = ""
# Runs store this many characters of the digest, so it must not change.
_DIGEST_LENGTH = 16


class _Slot(NamedTuple):
    """The words `start:end` that a new word replaces. An empty slot is an insertion."""

    start: int
    end: int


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

        self._bigram_counts: Counter[tuple[str, str]] = Counter()
        for words in self._texts:
            self._bigram_counts.update(pairwise(_with_edges(words)))
        self._word_counts: Counter[str] = Counter()
        for (word, _), count in self._bigram_counts.items():
            self._word_counts[word] += count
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
        insertions = [_Slot(index, index) for index in range(len(parent) + 1)]
        replacements = [_Slot(index, index + 1) for index, old in enumerate(lowercase(parent)) if old not in goal_words]

        def likelihood_gain(slot: _Slot) -> float:
            # The slot with a word on each side. Indices in `padded` are one higher than in `parent`.
            before = padded[slot.start : slot.end + 2]
            after = (before[0], new_word, before[-1])
            return self._log_likelihood(after) - self._log_likelihood(before)

        best = max(insertions + replacements, key=likelihood_gain)
        return (*parent[: best.start], word, *parent[best.end :])

    def _log_likelihood(self, words: Sequence[str]) -> float:
        return sum(log(self._bigram_probability(previous, word)) for previous, word in pairwise(words))

    def _bigram_probability(self, previous: str, word: str) -> float:
        pseudo_count = _SMOOTHING * (self._word_counts[word] + 1) / self._total_words
        return (self._bigram_counts[previous, word] + pseudo_count) / (self._word_counts[previous] + _SMOOTHING)


def _with_edges(words: Words) -> tuple[str, ...]:
    return (_TEXT_EDGE, *lowercase(words), _TEXT_EDGE)
