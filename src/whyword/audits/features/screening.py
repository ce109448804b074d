"""Choosing the patterns that are worth a test, from the explanations and the predictions. It takes no query."""

import numpy as np
from scipy.stats import rankdata

from whyword.arrays import Floats
from whyword.audits.data import AuditData
from whyword.audits.features.explaining import Explanations
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values

# At 0, words would rank by their mean effect, and at 1 by their total.
_WEIGHT_OF_FREQUENCY = 0.7
# The explanations name this many candidates for each one that another ranking names.
_TURNS_FOR_EXPLANATIONS = 4
# A word that merely comes more often in one class gives nothing away. This share of its texts must have one label.
_GIVEAWAY_PURITY = 0.85
_MOST_GIVEAWAYS = 6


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
    places = _places(explanations.sizes * index.text_counts**_WEIGHT_OF_FREQUENCY)
    for merit in others:
        places = np.minimum(places, _TURNS_FOR_EXPLANATIONS * _places(merit))
    return [int(column) for column in np.argsort(places, kind="stable") if np.isfinite(places[column])]


def find_giveaways(data: AuditData, most: int = _MOST_GIVEAWAYS) -> list[int]:
    """Return the columns of the words and shapes that significantly predict the label, the strongest first."""
    if data.labels is None:
        return []
    index = data.index
    counted = data.counts_in_tests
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
    return [int(column) for column in clearest[:most]]


def _correlations(data: AuditData, values: Floats) -> Floats:
    """Each pattern's strongest correlation with the values, or 0 for a phrase that says less than a part of it."""
    correlations = abs(data.correlations(values, data.is_first)).max(axis=1)
    return np.asarray(correlations * (correlations >= correlations[data.index.parent_columns()].max(axis=1)))


def _places(merit: Floats) -> Floats:
    """Rank the patterns by merit, from 1 for the best. A pattern with a merit of 0 gets infinity."""
    return np.where(merit > 0, rankdata(-merit, method="ordinal"), np.inf)
