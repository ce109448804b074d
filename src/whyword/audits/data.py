"""The texts of an audit, and all that is known of them before any is changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.patterns.index import PatternIndex, PhrasePattern, phrase_of
from whyword.patterns.pattern import Pattern
from whyword.querying.outcomes import Outcomes
from whyword.querying.predictor import Predictions
from whyword.stats import Estimate, proportion
from whyword.text.edits import Edit
from whyword.text.language import is_english
from whyword.text.units import Text, segments


class Confusion(NamedTuple):
    """The texts that are labelled with one outcome and predicted as another, the surest first."""

    label: int
    predicted: int
    indices: Ints


@dataclass(frozen=True, eq=False, kw_only=True)
class AuditData:
    """Blank texts, and those on which the model fails, are not among them. A text's place here is its index."""

    whole_texts: Sequence[Text]
    # As far as the model sees them. Checks search and edit these, so that no edit pulls an unseen tail into view.
    texts: Sequence[Text]
    # Each text's place among those that the user gave, and its row in the user's file.
    given_places: Ints
    file_rows: Ints
    index: PatternIndex
    outcomes: Outcomes
    predictions: Predictions
    # The outcomes that each text's label gives it, if there are labels.
    labels: Masks | None
    # The predictions of the model that this one is held against, if there is one.
    earlier: Predictions | None

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def truth(self) -> Masks:
        """The labels or, without any, the predictions."""
        return self.predictions.decided if self.labels is None else self.labels

    @cached_property
    def has_truth(self) -> Masks:
        return np.asarray(self.truth.any(axis=1))

    def label_of(self, index: int) -> str | None:
        """A text's label as the audit words it, if it has one."""
        is_labelled = self.labels is not None and self.has_truth[index]
        return self.outcomes.describe(self.truth[index]) if is_labelled else None

    def mask_of(self, indices: Ints | list[int]) -> Masks:
        return np.isin(np.arange(len(self)), indices)

    @cached_property
    def is_first(self) -> Masks:
        """True for one copy of each text: the first that has a label. Its repeats are no further evidence."""
        first_places: dict[Text, int] = {}
        for index in np.argsort(~self.has_truth, kind="stable").tolist():
            first_places.setdefault(self.texts[index], index)
        return self.mask_of(list(first_places.values()))

    @property
    def accuracy(self) -> Estimate:
        return proportion((self.has_truth & ~self.is_wrong).sum(), self.has_truth.sum())

    @property
    def distinct_accuracy(self) -> float:
        """The accuracy with each repeated text counted once, as the edits count it."""
        return float(1 - self.is_wrong[self.counts_in_tests].mean())

    @cached_property
    def counts_in_tests(self) -> Masks:
        return self.has_truth & self.is_first

    @cached_property
    def is_english(self) -> bool:
        return is_english(self.texts)

    @cached_property
    def has_pairs(self) -> bool:
        return any(not isinstance(text, str) for text in self.texts)

    @cached_property
    def is_cut(self) -> Masks:
        return np.array([text != whole for text, whole in zip(self.texts, self.whole_texts, strict=True)])

    def as_asked(self, index: int, text: Text) -> Text:
        """The whole text, whose answer is known already, if `text` is just what the model sees of it."""
        return self.whole_texts[index] if text == self.texts[index] else text

    def as_edits_of_whole(self, index: int, edits: Sequence[Edit]) -> list[Edit]:
        """Edits of the visible text, moved past any beginning that the model does not see."""
        parts = zip(segments(self.whole_texts[index]), segments(self.texts[index]), strict=True)
        shifts = [max(whole.find(visible), 0) for whole, visible in parts]
        return [
            edit._replace(start=edit.start + shifts[edit.segment], end=edit.end + shifts[edit.segment])
            for edit in edits
        ]

    @cached_property
    def is_wrong(self) -> Masks:
        return self.mistakes_of(self.predictions)

    def mistakes_of(self, predictions: Predictions, indices: Ints | slice = slice(None)) -> Masks:
        """Which of these predictions, made for the texts at `indices` or for edits of them, are wrong."""
        differs = (predictions.decided != self.truth[indices]).any(axis=1)
        return np.asarray(differs & self.has_truth[indices] & ~predictions.failed)

    @cached_property
    def confusions(self) -> list[Confusion]:
        """The kinds of mistake, the most frequent first."""
        decided = self.predictions.decided
        confusions = []
        for label, predicted in np.argwhere(self.truth.T @ decided & self.outcomes.rivals).tolist():
            indices = np.flatnonzero(self.truth[:, label] & decided[:, predicted])
            surest_first = np.argsort(-self.predictions.logits[indices, predicted], kind="stable")
            confusions.append(Confusion(label, predicted, indices[surest_first]))
        return sorted(confusions, key=lambda confusion: -len(confusion.indices))

    @cached_property
    def association(self) -> Floats:
        """The correlation of each pattern's presence with each outcome of the truth."""
        return self.correlations(self.truth.astype(np.float64), self.has_truth)

    def association_of(self, rows: Ints) -> Floats:
        """Return the correlation of each true outcome with a pattern that stands in the texts at `rows`."""
        presence = self.mask_of(rows)[self.has_truth].astype(np.float64)
        truth = self.truth[self.has_truth]
        covariances = (presence - presence.mean()) @ truth / len(presence)
        spreads = presence.std() * truth.std(axis=0)
        return np.asarray(np.divide(covariances, spreads, out=np.zeros_like(spreads), where=spreads > 0))

    def rows_with(self, pattern: Pattern) -> Ints:
        """The texts that hold a pattern, whether the index lists it or not."""
        column = self.index.column(pattern)
        if column is not None:
            return self.index.rows(column)
        possible = np.arange(len(self))
        if isinstance(pattern, PhrasePattern):
            for word in pattern.words:
                if (word_column := self.index.column(phrase_of((word,), pattern.segment))) is not None:
                    possible = np.intersect1d(possible, self.index.rows(word_column))
        return np.array([index for index in possible.tolist() if pattern.is_in(self.texts[index])], np.int64)

    def correlations(self, values: Floats, among: Masks) -> Floats:
        """Correlate each pattern's presence with each column of the values. The shape is (patterns, columns)."""
        centred = (values - values[among].sum(axis=0) / max(among.sum(), 1)) * among[:, None]
        text_counts = self.index.holds.T @ among
        presence_spreads = np.sqrt(text_counts * (1 - text_counts / max(among.sum(), 1)))
        spreads = np.outer(presence_spreads, np.linalg.norm(centred, axis=0))
        products = self.index.holds.T @ centred
        return np.asarray(np.divide(products, spreads, out=np.zeros_like(spreads), where=spreads > 1e-9))
