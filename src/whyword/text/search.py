"""Searching texts: for a phrase, and for the texts that share the most telling words with another."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import regex

from whyword.text.units import UNSPACED, Span, Text, segments, split_words

# An emoji counts as a word, and so does each character of a script without spaces.
_LETTERS = rf"[\w--{UNSPACED.pattern}]+"
_WORD = regex.compile(rf"(?V1){_LETTERS}(?:['’]{_LETTERS})*|{UNSPACED.pattern}|\p{{So}}")


def phrase_pattern(phrase: str) -> "regex.Pattern[str]":
    """Compile the regular expression that matches the phrase, also inside longer words."""
    return regex.compile(r"\s+".join(map(regex.escape, phrase.split())), regex.IGNORECASE | regex.FULLCASE)


def find_whole_words(text: Text, phrase: str) -> list[Span]:
    """Find every place where the phrase begins and ends with a whole word or sign."""
    pattern = phrase_pattern(phrase)
    spans = []
    for segment, part in enumerate(segments(text)):
        if matches := [match.span() for match in pattern.finditer(part, overlapped=True)]:
            boundaries = {position for word in split_words(part) for position in word}
            spans += [Span(start, end, segment) for start, end in matches if {start, end} <= boundaries]
    return spans


class Neighbour(NamedTuple):
    """A text's place among the indexed ones, its cosine, and the words in common, the rarest first."""

    place: int
    similarity: float
    shared: list[str]


class WordIndex:
    """The TF-IDF vectors of some texts."""

    def __init__(self, texts: Sequence[Text]) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        self._texts = texts
        self._vectorizer = TfidfVectorizer(analyzer=_words, sublinear_tf=True, dtype=np.float32)
        # The last row keeps the vocabulary from being empty, which scikit-learn refuses.
        self._vectors = self._vectorizer.fit_transform([*texts, "_"])[:-1].tocsc()

    def count(self, word: str) -> int:
        """How many of the texts hold a word that `nearest` has named."""
        return int(self._vectors[:, self._vectorizer.vocabulary_[word]].nnz)

    def nearest(self, text: Text, count: int, sharing: Iterable[str] | None = None) -> list[Neighbour]:
        """The texts that are most like this one, of those that have a word in common with it.

        With `sharing`, only those words are in common. The texts that hold most of them then come first, and a rarer
        word counts for more.
        """
        vocabulary = self._vectorizer.vocabulary_
        wanted = {word for word in _words(text if sharing is None else " ".join(sharing)) if word in vocabulary}
        columns = sorted(vocabulary[word] for word in wanted)
        overlaps = (self._vectors[:, columns] > 0) @ self._vectorizer.idf_[columns]
        similarities = (self._vectors @ self._vectorizer.transform([text]).T).toarray().ravel()
        order = np.lexsort([-similarities] if sharing is None else [-similarities, -overlaps])
        neighbours = []
        for place in order[overlaps[order] > 0][:count].tolist():
            shared = sorted(wanted.intersection(_words(self._texts[place])), key=lambda word: (self.count(word), word))
            neighbours.append(Neighbour(place, float(similarities[place]), shared))
        return neighbours


def _words(text: Text) -> list[str]:
    words: list[str] = _WORD.findall(" ".join(segments(text)).casefold())
    return words
