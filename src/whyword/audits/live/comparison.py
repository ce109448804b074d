"""Whether something is as frequent in the live texts as in the audited ones.

A repeated text is no further evidence, so the tests count one occurrence of each text, drawn at random from both sides
together. Keeping one on each side would not do: the larger side would then have more than its share of rare texts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from whyword.arrays import Floats, Masks
from whyword.patterns.index import PhrasePattern, phrase_of
from whyword.patterns.pattern import Pattern, words_in
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, estimate_share, excess_p_values, sum_of_shares
from whyword.text.copies import normal_form
from whyword.text.units import Text, segments

# The predictions, the features and the novel texts share one significance level (Bonferroni).
_LEVEL = SIGNIFICANCE_LEVEL / 3


class Difference(NamedTuple):
    """The shares of all audited and all live texts that have something, and the p-values of a rise and of a fall."""

    audited: float
    live: float
    p_rise: float
    p_fall: float

    @property
    def change(self) -> float:
        return self.live - self.audited

    def is_significant(self, test_count: int) -> bool:
        """Whether the share rose or fell significantly, allowing for so many one-sided tests of its kind."""
        return bool(self.change) and (self.p_rise if self.change > 0 else self.p_fall) * test_count <= _LEVEL


class Comparison:
    """The audited texts and then the live ones. Every mask has a value for each of them.

    `holds` has a row for each text, and a column for each of the `words`.
    """

    def __init__(self, audited: Sequence[Text], live: Sequence[Text], rng: np.random.Generator) -> None:
        self.texts = [*audited, *live]
        self.is_live = np.arange(len(self.texts)) >= len(audited)
        self.forms = pd.Series(map(normal_form, self.texts), dtype=object)
        self.is_counted = ~self.forms.sample(frac=1, random_state=rng).duplicated().sort_index().to_numpy()
        vectorizer = CountVectorizer(analyzer=_words_by_segment, binary=True, dtype=bool)
        self.holds = vectorizer.fit_transform(self.texts).tocsc()
        self._columns = vectorizer.vocabulary_
        self.words = [phrase_of((word,), segment) for word, segment in sorted(self._columns)]

    def frequencies(self, among: Masks) -> Floats:
        return np.asarray(self.holds.T @ among.astype(np.float64) / among.sum())

    def texts_with(self, pattern: Pattern) -> Masks:
        is_possible = np.ones(len(self.texts), bool)
        if isinstance(pattern, PhrasePattern):
            columns = [self._columns.get((word, pattern.segment)) for word in pattern.words]
            if None not in columns:
                is_possible = self.holds[:, columns].toarray().all(axis=1)
                if len(columns) == 1:
                    return np.asarray(is_possible)
        candidates = zip(is_possible, self.texts, strict=True)
        return np.array([possible and pattern.is_in(text) for possible, text in candidates])

    def difference(self, has_it: Masks, among: Masks | bool = True) -> Difference:
        sides = [~self.is_live & among, self.is_live & among]
        sizes = [int((side & self.is_counted).sum()) for side in sides]
        hits = [int((side & self.is_counted & has_it).sum()) for side in sides]
        p_fall, p_rise = excess_p_values(hits, sizes, sum(hits), sum(sizes)).tolist()
        return Difference(float(has_it[sides[0]].mean()), float(has_it[sides[1]].mean()), p_rise, p_fall)

    def size_of_change(self, has_it: Masks, among: Masks | bool = True) -> Estimate:
        """How far its share moved, either way, with an interval that repeats do not narrow."""
        lower, higher = sorted(self._share(has_it, side & among) for side in (~self.is_live, self.is_live))
        value, low, high = sum_of_shares([higher, lower.negated()])
        return Estimate(value, max(low, 0.0), high)

    def _share(self, has_it: Masks, side: Masks) -> Estimate:
        by_text = pd.Series(has_it[side]).groupby(pd.factorize(self.forms[side])[0])
        return estimate_share(by_text.mean().to_numpy(), np.asarray(by_text.size(), np.float64))


def _words_by_segment(text: Text) -> list[tuple[str, int]]:
    return [(word, segment) for segment, part in enumerate(segments(text)) for word in words_in(part)]
