"""Explaining the audited texts once, and from that choosing the patterns that are worth a test.

A network with gates explains a whole text in one forward and one backward pass. Any other model is explained by
omission, at one query for each word of each text, so there the words are sampled.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from itertools import compress
from typing import NamedTuple

import numpy as np
from scipy.special import expit
from scipy.stats import rankdata

from whyword.arrays import Floats, Ints
from whyword.audits.data import AuditData
from whyword.models.contract import Capability
from whyword.patterns.index import PhrasePattern, phrase_of
from whyword.patterns.pattern import Pattern, word_spans, words_in
from whyword.querying.predictor import QUERIES_PER_GRADIENT, Predictor
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values
from whyword.text.edits import apply_edits
from whyword.text.units import segments

# Of the omissions, this share goes to the words of the mistakes.
_SHARE_FOR_MISTAKES = 0.3
_DECIDING_WORDS = 3
# At 0, words would rank by their mean effect, and at 1 by their total.
_WEIGHT_OF_FREQUENCY = 0.7
# The explanations name this many candidates for each one that another ranking names.
_TURNS_FOR_EXPLANATIONS = 4
# A word that merely comes more often in one class gives nothing away. This share of its texts must have one label.
_GIVEAWAY_PURITY = 0.85


class WordEffect(NamedTuple):
    """What a word adds to each outcome's logit and probability in the text at `text_index`."""

    text_index: int
    word: PhrasePattern
    logits: Floats
    values: Floats


@dataclass(frozen=True)
class Explanations:
    """By column of the pattern index: in how many texts a word was explained, and its mean effects there."""

    method: str
    text_count: int
    counts: Ints
    logits: Floats
    values: Floats
    # The mean of its largest effect on any logit, either way, scaled up in long texts, where a word weighs less.
    sizes: Floats
    # By the index of a mistake, the words that pushed it most toward the wrong outcome.
    deciding_words: dict[int, list[WordEffect]]


def explain_texts(data: AuditData, predictor: Predictor, order: Ints) -> Explanations:
    """Explain as many texts as the budget allows, in the random `order`, and average the effects by word."""
    # By the index of each mistake, an outcome that the model wrongly decided for.
    wrong_outcomes = {index: one.predicted for one in reversed(data.confusions) for index in one.indices.tolist()}
    mistakes = [index for index in order.tolist() if index in wrong_outcomes]
    budget = predictor.querier.budget
    if predictor.model.has(Capability.BATCHED_GATES):
        others = [index for index in order.tolist() if index not in wrong_outcomes]
        sample = [*mistakes, *others][: budget.remaining // QUERIES_PER_GRADIENT]
        effects = list(_explain_by_gates(data, predictor, sample, wrong_outcomes))
        means = _average_by_word("gates", effects, data)
        return replace(means, deciding_words=_deciding_words(effects, wrong_outcomes))

    for_mistakes = int(budget.remaining * _SHARE_FOR_MISTAKES) if mistakes else 0
    sampled = _sample_words(data, order, budget.remaining - for_mistakes)
    means = _average_by_word("omission", _explain_by_omission(data, predictor, sampled), data)
    # Omissions that were sampled already cost nothing now.
    likeliest = _likeliest_words(data, means, {index: wrong_outcomes[index] for index in mistakes}, budget.remaining)
    effects = _explain_by_omission(data, predictor, likeliest)
    return replace(means, deciding_words=_deciding_words(effects, wrong_outcomes))


def _explain_by_gates(
    data: AuditData, predictor: Predictor, sample: Sequence[int], wrong_outcomes: dict[int, int]
) -> Iterator[WordEffect]:
    """Explain each text by its gates, for the wrong outcome of a mistake, and otherwise for the likeliest class."""
    logits = data.predictions.logits
    class_count = len(data.outcomes.classes)
    targets = [wrong_outcomes.get(index, int(logits[index, :class_count].argmax())) for index in sample]
    token_effects = predictor.token_effects([data.texts[index] for index in sample], targets)
    for index, target, tokens in zip(sample, targets, token_effects, strict=True):
        places = [word_spans(part) for part in segments(data.texts[index])]
        starts = [[start for start, _, _ in part] for part in places]
        sums: dict[tuple[str, int], float] = defaultdict(float)
        for span, effect in tokens:
            # By its last character, since a token may begin with the space before its word.
            place = bisect_right(starts[span.segment], span.end - 1) - 1
            if place >= 0:
                sums[places[span.segment][place][2], span.segment] += effect

        # What speaks for one of two outcomes speaks as much against the other.
        rivals = data.outcomes.rivals[target]
        direction = np.eye(len(rivals))[target] - rivals * (rivals.sum() == 1)
        effects = np.outer(list(sums.values()), direction)
        gains = expit(logits[index]) - expit(logits[index] - effects)
        if data.outcomes.regression:
            gains = np.full_like(gains, np.nan)
        for (word, segment), effect, gain in zip(sums, effects, gains, strict=True):
            yield WordEffect(index, phrase_of((word,), segment), effect, gain)


def _sample_words(data: AuditData, order: Ints, count: int) -> list[tuple[int, PhrasePattern]]:
    """Choose `count` pairs of a text and a word to omit. The words take turns, and a frequent one gets more."""
    columns = np.flatnonzero(data.index.phrase_lengths == 1)
    holds = data.index.holds[:, columns][order].tocsc()
    holds.sort_indices()
    text_counts = np.diff(holds.indptr)
    words = np.repeat(np.arange(len(columns)), text_counts)
    turns = 1 + np.arange(len(words)) - holds.indptr[words]
    chosen = np.argsort(turns / np.log1p(text_counts[words]), kind="stable")[:count]
    pairs = zip(order[holds.indices[chosen]].tolist(), columns[words[chosen]].tolist(), strict=True)
    return [(index, data.index.word(column)) for index, column in pairs]


def _likeliest_words(
    data: AuditData, so_far: Explanations, wrong_outcomes: dict[int, int], count: int
) -> list[tuple[int, PhrasePattern]]:
    """The words of each mistake, in turns, starting with those that push toward its wrong outcome in other texts."""
    ranked = []
    for index, outcome in wrong_outcomes.items():
        pushes = {}
        for segment, part in enumerate(segments(data.texts[index])):
            for spelling in words_in(part):
                word = phrase_of((spelling,), segment)
                column = data.index.column(word)
                pushes[word] = 0.0 if column is None else so_far.logits[column, outcome]
        words = sorted(pushes, key=pushes.__getitem__, reverse=True)[:count]
        ranked += [(turn, index, word) for turn, word in enumerate(words)]
    ranked.sort(key=lambda entry: entry[0])
    return [(index, word) for _, index, word in ranked[:count]]


def _explain_by_omission(
    data: AuditData, predictor: Predictor, pairs: Sequence[tuple[int, PhrasePattern]]
) -> list[WordEffect]:
    indices = np.array([index for index, _ in pairs], int)
    texts = [data.texts[index] for index in indices]
    without = predictor.predict(
        [apply_edits(text, word.removal(text, word.find(text))) for text, (_, word) in zip(texts, pairs, strict=True)]
    )
    logits = data.predictions.logits[indices] - without.logits
    values = data.predictions.values[indices] - without.values
    effects = [WordEffect(index, word, logits[place], values[place]) for place, (index, word) in enumerate(pairs)]
    return list(compress(effects, ~without.failed))


def _average_by_word(method: str, sampled: Sequence[WordEffect], data: AuditData) -> Explanations:
    counts = np.zeros(len(data.index), np.int64)
    sizes = np.zeros(len(data.index))
    logits, values = np.zeros((2, len(data.index), len(data.outcomes.names)))
    for effect in sampled:
        if (column := data.index.column(effect.word)) is not None:
            counts[column] += 1
            sizes[column] += abs(effect.logits).max() * np.sqrt(data.index.lengths[effect.text_index])
            logits[column] += effect.logits
            values[column] += effect.values
    divisors = np.maximum(counts, 1)
    text_count = len({effect.text_index for effect in sampled})
    means = (logits / divisors[:, None], values / divisors[:, None], sizes / divisors)
    return Explanations(method, text_count, counts, *means, deciding_words={})


def _deciding_words(effects: Iterable[WordEffect], wrong_outcomes: dict[int, int]) -> dict[int, list[WordEffect]]:
    """By the index of each mistake, the few words that push it most, without those that are slight beside the first."""

    def push(effect: WordEffect) -> float:
        return float(effect.logits[wrong_outcomes[effect.text_index]])

    pushing: dict[int, list[WordEffect]] = defaultdict(list)
    for effect in effects:
        if effect.text_index in wrong_outcomes and push(effect) > 0:
            pushing[effect.text_index].append(effect)
    strongest = {index: nlargest(_DECIDING_WORDS, its, key=push) for index, its in pushing.items()}
    return {
        index: [one for one in its if _DECIDING_WORDS * push(one) >= push(its[0])] for index, its in strongest.items()
    }


def rank_patterns(data: AuditData, explanations: Explanations) -> list[int]:
    """Rank the patterns by how likely the model is to use them, and return their columns in the index.

    Explanations miss a word that another stands in for, and say nothing of phrases and shapes. So patterns are also
    ranked by their correlation with the model's logits.
    """
    index = data.index
    correlations = _correlations(data, data.predictions.logits)
    others = [correlations, (index.phrase_lengths == 0) * (1 + correlations)]
    if data.earlier is not None:
        others.append(_correlations(data, data.predictions.values - data.earlier.values))
    ranks = _ranks(explanations.sizes * index.text_counts**_WEIGHT_OF_FREQUENCY)
    for merit in others:
        ranks = np.minimum(ranks, _TURNS_FOR_EXPLANATIONS * _ranks(merit))
    return [int(column) for column in np.argsort(ranks, kind="stable") if np.isfinite(ranks[column])]


def find_giveaways(data: AuditData) -> list[Pattern]:
    """Return the words and shapes that significantly predict the label, the strongest first."""
    if data.labels is None:
        return []
    index, counted = data.index, data.counts_in_tests
    text_counts = index.holds.T @ counted
    outcomes = data.association.argmax(axis=1)
    hits = (index.holds.T @ (data.truth & counted[:, None]))[np.arange(len(index)), outcomes]
    is_pure = (hits >= _GIVEAWAY_PURITY * text_counts) & (index.phrase_lengths <= 1)
    p_values = np.ones(len(index))
    for outcome in np.unique(outcomes[is_pure]):
        columns = np.flatnonzero(is_pure & (outcomes == outcome))
        total = int(data.truth[counted, outcome].sum())
        p_values[columns] = excess_p_values(hits[columns], text_counts[columns], total, int(counted.sum()))
    significant = np.flatnonzero(p_values * len(index) * len(data.outcomes.names) < SIGNIFICANCE_LEVEL)
    clearest = significant[np.argsort(-data.association[significant].max(axis=1), kind="stable")]
    return [index.pattern(column) for column in clearest.tolist()]


def _correlations(data: AuditData, values: Floats) -> Floats:
    """Each pattern's strongest correlation with the values, or 0 for a phrase that says less than a part of it."""
    correlations = abs(data.correlations(values, data.is_first)).max(axis=1)
    return np.asarray(correlations * (correlations >= correlations[data.index.parent_columns()].max(axis=1)))


def _ranks(merit: Floats) -> Floats:
    """Rank the patterns by merit, from 1 for the best. A pattern with a merit of 0 gets infinity."""
    return np.where(merit > 0, rankdata(-merit, method="ordinal"), np.inf)
