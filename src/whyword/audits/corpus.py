"""The texts of an audit, and all that is known of them before any is changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.patterns.index import Index
from whyword.querying.subject import Answers
from whyword.text.units import Text


@dataclass(frozen=True, eq=False)
class Corpus:
    texts: Sequence[Text]
    # Each text's place among those that the user gave, which may hold blank ones too.
    numbers: Ints
    index: Index
    answers: Answers
    # The sides that each text's label puts it on, if there are labels.
    labels: Masks | None

    @cached_property
    def truth(self) -> Masks:
        """The labels or, without any, the predictions."""
        return self.answers.decided if self.labels is None else self.labels

    @cached_property
    def known(self) -> Masks:
        return np.asarray(self.truth.any(axis=1))

    @cached_property
    def first(self) -> Masks:
        """True where a text stands for the first time. Its repeats are no further evidence."""
        places: dict[Text, int] = {}
        return np.array([places.setdefault(text, row) == row for row, text in enumerate(self.texts)])

    @cached_property
    def association(self) -> Floats:
        """The correlation of each pattern's presence with each side."""
        return self.correlations(self.truth.astype(np.float64), self.known)

    @cached_property
    def strength(self) -> Floats:
        """A model may have learnt a pattern that these labels do not share, so its predictions count too."""
        return np.maximum(self.association, self.correlations(self.answers.decided.astype(np.float64)))

    @cached_property
    def purity(self) -> Floats:
        """How surely a pattern's texts are on each side, from the side's usual share (0) to all of them (1)."""
        return np.maximum(self._purity(self.truth), self._purity(self.answers.decided))

    def _purity(self, on: Masks) -> Floats:
        known = np.asarray(on.any(axis=1))
        counts, hits = (self.index.holds.T @ known)[:, None], self.index.holds.T @ on
        # The lower end of Wilson's interval, so that a few texts count for little.
        least = (hits + 2 - 2 * np.sqrt(hits * (1 - hits / np.maximum(counts, 1)) + 1)) / (counts + 4)
        usual = on[known].mean(axis=0)
        return np.asarray(np.maximum(least - usual, 0) / np.maximum(1 - usual, 1e-9))

    def correlations(self, values: Floats, among: Masks | None = None) -> Floats:
        """Of each pattern's presence with each column of the values, with shape (patterns, columns)."""
        among = np.ones(len(values), bool) if among is None else among
        centred = (values - values[among].mean(axis=0)) * among[:, None]
        counts = self.index.holds.T @ among
        spreads = np.outer(np.sqrt(counts * (1 - counts / among.sum())), np.linalg.norm(centred, axis=0))
        products = self.index.holds.T @ centred
        return np.asarray(np.divide(products, spreads, out=np.zeros_like(spreads), where=spreads > 1e-9))

    def wrong(self, answers: Answers) -> Masks:
        return np.asarray(self.known & (answers.decided != self.truth).any(axis=1))
