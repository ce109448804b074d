"""How the model's predictions and features differ in the live texts, and which words account for that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from whyword.arrays import Floats, Masks
from whyword.audits.context import AuditContext
from whyword.audits.features.feature import Feature
from whyword.audits.live.comparison import Comparison, Difference
from whyword.patterns.pattern import Pattern
from whyword.patterns.phrases import PhrasePattern, phrase_of
from whyword.patterns.tokens import words_in
from whyword.stats import Estimate, proportion
from whyword.text.edits import apply_edits
from whyword.text.units import Text, segments

# A feature has vanished or spread if it has become this many times as rare or as frequent.
_LEAST_FACTOR = 3
# The audited texts cannot show what the words that spread most do, so those are omitted from a few live texts each.
_OMITTED_WORDS = 40
_OMISSIONS_PER_WORD = 8
_LISTED_WORDS = 15


class WordShift(NamedTuple):
    """A word's `contribution` is the change in its frequency times its mean `effect` on an outcome's probability."""

    word: PhrasePattern
    frequency: Difference
    effect: float

    @property
    def contribution(self) -> float:
        return self.frequency.change * self.effect


class FeatureShift(NamedTuple):
    """`harm` is the change in a feature's frequency times the share of its trials that changed the decision."""

    feature: Feature
    frequency: Difference
    harm: Estimate


class Vocabulary:
    """`holds` has a row for each text, and a column for each of the `words`."""

    def __init__(self, texts: Sequence[Text]) -> None:
        self.texts = texts
        vectorizer = CountVectorizer(analyzer=_words_by_segment, binary=True, dtype=bool)
        self.holds = vectorizer.fit_transform(texts).tocsc()
        self._columns = vectorizer.vocabulary_
        self.words = sorted(self._columns)

    def word(self, column: int) -> PhrasePattern:
        word, segment = self.words[column]
        return phrase_of((word,), segment)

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


def _words_by_segment(text: Text) -> list[tuple[str, int]]:
    return [(word, segment) for segment, part in enumerate(segments(text)) for word in words_in(part)]


def shifted_features(context: AuditContext, comparison: Comparison, vocabulary: Vocabulary) -> list[FeatureShift]:
    """The features in use that have vanished or spread, the weightiest first, and one of each group."""
    # The search prefers patterns that chance made frequent in the audited texts, so every candidate counts as a test.
    test_count = 2 * (len(context.data.index) + len(vocabulary.words))
    shifts: dict[Pattern, FeatureShift] = {}
    for feature in sorted(context.search.used, key=lambda feature: feature.leader is not None):
        has_it = vocabulary.texts_with(feature.pattern)
        frequency = comparison.difference(has_it)
        lower, higher = sorted([frequency.audited, frequency.live])
        if higher >= _LEAST_FACTOR * lower and frequency.is_significant(test_count):
            trials = feature.trials_of("insertion" if frequency.change > 0 else "removal")
            before = context.data.predictions.decided
            flips = sum((trial.decided != before[trial.attempt.text_index]).any() for trial in trials)
            harm = np.multiply(comparison.size_of_change(has_it), proportion(flips, len(trials)))
            shifts.setdefault(feature.group, FeatureShift(feature, frequency, Estimate(*harm.tolist())))
    # Squared, since a slight effect seldom turns a decision, however frequent it is.
    return sorted(shifts.values(), key=lambda shift: -abs(shift.frequency.change) * shift.feature.strength**2)


def words_behind(
    context: AuditContext, comparison: Comparison, vocabulary: Vocabulary, outcome: int, direction: float
) -> list[WordShift]:
    """The words that push an outcome's probability furthest in this direction."""
    changes = vocabulary.frequencies(comparison.is_live) - vocabulary.frequencies(~comparison.is_live)
    effects = np.zeros(len(changes))
    for column in np.flatnonzero(vocabulary.frequencies(~comparison.is_live)).tolist():
        if (known := context.data.index.column(vocabulary.word(column))) is not None:
            effects[column] = context.search.explanations.values[known, outcome]
    for column in np.argsort(-changes)[:_OMITTED_WORDS]:
        if changes[column] > 0 and context.budget.remaining >= _OMISSIONS_PER_WORD:
            effects[column] = _effect_in_live_texts(context, comparison, vocabulary, column)[outcome]
    pushes = np.nan_to_num(direction * changes * effects)
    shifts = []
    for column in np.argsort(-pushes)[:_LISTED_WORDS]:
        word = vocabulary.word(column)
        frequency = comparison.difference(vocabulary.texts_with(word))
        if pushes[column] > 0 and frequency.is_significant(1):
            shifts.append(WordShift(word, frequency, float(effects[column])))
    return shifts


def _effect_in_live_texts(context: AuditContext, comparison: Comparison, vocabulary: Vocabulary, column: int) -> Floats:
    word = vocabulary.word(column)
    places = np.flatnonzero(vocabulary.texts_with(word) & comparison.is_live)[:_OMISSIONS_PER_WORD]
    texts = [vocabulary.texts[place] for place in places]
    without = context.predictor.predict([apply_edits(text, word.removal(text, word.find(text))) for text in texts])
    assert context.live is not None
    losses = context.live.predictions.values[places - len(context.data)] - without.values
    return np.asarray(np.nan_to_num(losses).mean(axis=0))
