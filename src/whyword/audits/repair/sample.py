"""The training texts from which a repair is planned. A file may be larger than memory, so they are a sample."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from whyword.audits.statistics import FALSE_ALARM_RATE, excess_p_values
from whyword.patterns.pattern import Pattern
from whyword.patterns.phrases import PhrasePattern
from whyword.patterns.tokens import part_of, words_in
from whyword.text.units import Text, is_blank, segments

# Enough to find a mark that stands in one text of a thousand.
_MOST_TEXTS = 10_000
# Long texts make a smaller sample, so that planning takes seconds.
_MOST_CHARACTERS = 15_000_000
# A pattern goes with a label if that label's texts hold it this many times as often as the others.
_LEAST_RATIO = 1.5


class TrainingRow(NamedTuple):
    """`row` counts from 0, in the user's list or file."""

    row: int
    text: Text
    label: str | None


class Sample:
    """Rows drawn at random, without the blank ones. `total` counts all that they were drawn from."""

    def __init__(self, rows: Iterable[TrainingRow], rng: np.random.Generator) -> None:
        self.total = 0
        # Each row draws a number, and the lowest is the first to go.
        heap: list[tuple[float, TrainingRow]] = []
        characters = 0
        for row in rows:
            self.total += 1
            if not is_blank(row.text):
                heapq.heappush(heap, (rng.random(), row))
                characters += _length(row.text)
            while len(heap) > _MOST_TEXTS or characters > _MOST_CHARACTERS:
                characters -= _length(heapq.heappop(heap)[1].text)
        self.rows = [row for _, row in sorted(heap)]

    def holders(self, pattern: Pattern) -> list[TrainingRow]:
        if not isinstance(pattern, PhrasePattern):
            return [row for row in self.rows if pattern.is_in(row.text)]
        spelling = self._spell(pattern.words)
        return [row for row, spelt in zip(self.rows, self._spelt[pattern.segment], strict=True) if spelling in spelt]

    def count(self, words: Sequence[str], segment: int) -> int:
        """How many texts hold these words in a row."""
        spelling = self._spell(words)
        return sum(spelling in spelt for spelt in self._spelt[segment])

    def count_all(self, phrases: Iterable[tuple[str, ...]], segment: int) -> Counter[tuple[str, ...]]:
        """The same for many phrases of one or two words, in one pass."""
        wanted = set(phrases)
        counts: Counter[tuple[str, ...]] = Counter()
        for spelt in self._spelt[segment]:
            words = spelt.split()
            counts.update(wanted.intersection(chain(zip(words), pairwise(words))))
        return counts

    def word_lists(self, words: Sequence[str], segment: int) -> list[list[str]]:
        """The words of each text that holds these in a row."""
        spelling = self._spell(words)
        return [spelt.split() for spelt in self._spelt[segment] if spelling in spelt]

    @cached_property
    def vocabulary(self) -> set[str]:
        return {word for texts in self._spelt for spelt in texts for word in spelt.split()}

    @cached_property
    def label_counts(self) -> Counter[str]:
        return Counter(row.label for row in self.rows if row.label is not None)

    def goes_with_a_label(self, holders: Sequence[TrainingRow]) -> bool:
        """Whether the texts of some label are among the `holders` clearly more often than the others."""
        hits = Counter(row.label for row in holders if row.label is not None)
        labelled = self.label_counts.total()
        for label, count in hits.items():
            size = self.label_counts[label]
            rate_elsewhere = (hits.total() - count) / max(labelled - size, 1)
            (p_value,) = excess_p_values(count, hits.total(), size, labelled)
            if count / size >= _LEAST_RATIO * rate_elsewhere and p_value < FALSE_ALARM_RATE:
                return True
        return False

    @cached_property
    def _spelt(self) -> list[list[str]]:
        """For each text of a pair, every row's words with one space around each, which is quick to search."""
        return [[self._spell(words_in(part_of(row.text, segment))) for row in self.rows] for segment in range(2)]

    @staticmethod
    def _spell(words: Sequence[str]) -> str:
        return f" {' '.join(words)} "


def _length(text: Text) -> int:
    return sum(map(len, segments(text)))
