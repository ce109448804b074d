"""The words that a run's explanations rank highest over all its texts."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from whyword.evaluation.store.folder import StoredRun
from whyword.text.units import segments

WORDS_PER_TARGET = 12


def top_words(stored: StoredRun, methods: Sequence[str]) -> pd.DataFrame:
    """For each method and target class, the words that support the target most, and how many texts have them.

    A word counts by its share of a text's absolute scores, so that every text weighs the same, however sure the model
    was of it. A text without the word adds 0 to its mean share.
    """
    # Each of these is by a method's name and a target's column.
    text_counts: Counter[tuple[str, int]] = Counter()
    texts_with_word: dict[tuple[str, int], Counter[str]] = defaultdict(Counter)
    share_sums: dict[tuple[str, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for item, entry in stored.rows():
        if entry.text_record is None or not entry.scores:
            continue
        text_segments = segments(item.text)
        words = [text_segments[segment][start:end].lower() for (start, end, segment), *_ in entry.units()]
        for method in entry.scores.keys() & methods:
            group = (method, entry.text_record.target)
            text_counts[group] += 1
            texts_with_word[group].update(set(words))
            shares = entry.scores[method] / (abs(entry.scores[method]).sum() or 1)
            for word, share in zip(words, shares.tolist(), strict=True):
                share_sums[group][word] += share

    classes = stored.manifest.model.classes
    rows = [
        (method, classes[target], word, total / text_counts[method, target], texts_with_word[method, target][word])
        for method, target in sorted(text_counts, key=lambda group: (methods.index(group[0]), group[1]))
        for word, total in Counter(share_sums[method, target]).most_common(WORDS_PER_TARGET)
        if total > 0
    ]
    return pd.DataFrame(rows, columns=["Method", "Target", "Word", "Mean share", "Texts"], dtype=object)
