"""The words, and the parts of speech, that a run's explanations rank highest over all its texts."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from whyword.evaluation.store.items import Item
from whyword.evaluation.store.records import Entry
from whyword.querying.orders import ranking
from whyword.text import parts_of_speech
from whyword.text.units import segments

# How many units count as an explanation's top, for parts of speech and for the overlap between methods.
TOP_UNITS = 5
# The page and the exports give this many words for a target, and draw them for this many targets.
WORDS_PER_TARGET = 12
MAX_TARGETS = 12


class _Group(NamedTuple):
    """One method's explanations of one target."""

    method: str
    target: int


class WordShares:
    """For each method and target, each word's share of a text's absolute scores, with its sign.

    Shares let every text weigh the same, however sure the model was of it.
    """

    def __init__(self, methods: Sequence[str]) -> None:
        self._methods = methods
        self._text_counts: Counter[_Group] = Counter()
        self._share_sums: dict[_Group, dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._texts_with_word: dict[_Group, Counter[str]] = defaultdict(Counter)

    @property
    def is_empty(self) -> bool:
        return not self._text_counts

    def add(self, item: Item, entry: Entry) -> None:
        """Count one text's explanations."""
        if entry.text_record is None or not entry.scores:
            return
        text_segments = segments(item.text)
        first_spans = [unit[0] for unit in entry.units()]
        words = [text_segments[segment][start:end].lower() for start, end, segment in first_spans]
        distinct_words = set(words)
        for method in entry.scores.keys() & self._methods:
            group = _Group(method, entry.text_record.target)
            self._text_counts[group] += 1
            self._texts_with_word[group].update(distinct_words)
            scores = entry.scores[method]
            shares = scores / (abs(scores).sum() or 1)
            share_sums = self._share_sums[group]
            for word, share in zip(words, shares.tolist(), strict=True):
                share_sums[word] += share

    def count_texts(self, method: str, target: int) -> int:
        return self._text_counts[_Group(method, target)]

    def targets(self, method: str) -> list[int]:
        """The targets that the method explained, the most frequent first."""
        return [group.target for group, _ in self._text_counts.most_common() if group.method == method]

    def top_words(self, method: str, target: int, count: int = WORDS_PER_TARGET) -> pd.DataFrame:
        """The words that support the target most. A text without the word adds 0 to its mean share."""
        group = _Group(method, target)
        share_sums = self._share_sums[group]
        strongest = heapq.nlargest(count, share_sums, key=lambda word: share_sums[word])
        rows = [
            (word, share_sums[word] / self._text_counts[group], self._texts_with_word[group][word])
            for word in strongest
            if share_sums[word] > 0
        ]
        return pd.DataFrame(rows, columns=["Word", "Mean share", "Texts"], dtype=object)


def part_of_speech_mix(sample: Sequence[tuple[Item, Entry]], methods: Sequence[str]) -> pd.DataFrame:
    """The mix of each method's top supporting units, and that of all units to compare it with."""
    top_counts: dict[str, Counter[str]] = {method: Counter() for method in methods}
    all_counts: Counter[str] = Counter()
    for item, entry in sample:
        tags = _tag_units(item, entry)
        all_counts.update(tags)
        for method in entry.scores.keys() & methods:
            scores = entry.scores[method]
            top_units = ranking(scores)[:TOP_UNITS]
            top_counts[method].update(tags[unit] for unit in top_units if scores[unit] > 0)
    return parts_of_speech.share_table(top_counts | {"(all units)": all_counts}, "Method")


def _tag_units(item: Item, entry: Entry) -> list[str]:
    """Each unit's part of speech: that of the word in which it starts."""
    tag_by_position = {
        (segment, position): word.part
        for segment, words in enumerate(parts_of_speech.tag(segments(item.text)))
        for word in words
        for position in range(word.start, word.end)
    }
    return [tag_by_position.get((unit[0].segment, unit[0].start), "other") for unit in entry.units()]
