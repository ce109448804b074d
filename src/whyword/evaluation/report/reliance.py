"""The words that a run's explanations rely on, over all its texts."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from whyword.evaluation.store.items import Item
from whyword.evaluation.store.records import Entry
from whyword.querying.orders import ranking
from whyword.text import parts_of_speech
from whyword.text.units import segments

TOP_UNITS = 5


class Reliance:
    """For each method and target, each word's share of a text's absolute scores, with its sign.

    Shares let every text weigh the same, however sure the model was of it.
    """

    def __init__(self, methods: Sequence[str]) -> None:
        self.methods = methods
        self.texts: Counter[tuple[str, int]] = Counter()
        self._shares: dict[tuple[str, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
        self._holding: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)

    def add(self, item: Item, entry: Entry) -> None:
        if entry.head is None or not entry.scores:
            return
        parts = segments(item.text)
        words = [parts[at][start:end].lower() for (start, end, at), *_ in entry.units()]
        distinct = set(words)
        for method in entry.scores.keys() & self.methods:
            group, scores = (method, entry.head.target), entry.scores[method]
            self.texts[group] += 1
            self._holding[group].update(distinct)
            shares = self._shares[group]
            for word, share in zip(words, (scores / (abs(scores).sum() or 1)).tolist(), strict=True):
                shares[word] += share

    def targets(self, method: str) -> list[int]:
        """The most frequent first."""
        return [target for (own, target), _ in self.texts.most_common() if own == method]

    def top(self, method: str, target: int, count: int) -> pd.DataFrame:
        """The words that support the target most. A text without the word adds 0 to its mean share."""
        group = method, target
        best = heapq.nlargest(count, self._shares[group].items(), key=lambda pair: pair[1])
        rows = [(word, total / self.texts[group], self._holding[group][word]) for word, total in best if total > 0]
        return pd.DataFrame(rows, columns=["Word", "Mean share", "Texts"], dtype=object)


def part_of_speech_mix(sample: Sequence[tuple[Item, Entry]], methods: Sequence[str]) -> pd.DataFrame:
    """The mix of each method's top supporting units, and that of all units to compare it with."""
    counts: dict[str, Counter[str]] = {method: Counter() for method in methods}
    everything: Counter[str] = Counter()
    for item, entry in sample:
        part_at = {
            (segment, position): word.part
            for segment, words in enumerate(parts_of_speech.tag(segments(item.text)))
            for word in words
            for position in range(word.start, word.end)
        }
        parts = [part_at.get((unit[0].segment, unit[0].start), "other") for unit in entry.units()]
        everything.update(parts)
        for method in entry.scores.keys() & methods:
            scores = entry.scores[method]
            counts[method].update(parts[unit] for unit in ranking(scores)[:TOP_UNITS] if scores[unit] > 0)
    return parts_of_speech.shares(counts | {"(all units)": everything}, "Method")
