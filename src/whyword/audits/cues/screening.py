"""Choosing the patterns that are worth a test, without a query.

A pattern that is chosen for the model's answers on some texts would seem to matter in those texts by that choice
alone. So the texts are split in two, each half chooses patterns, and a pattern is removed only from the other half.
"""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats, Masks
from whyword.audits.data import AuditData
from whyword.patterns.index import PatternIndex
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values

# A phrase is chosen only if its texts differ from those of its parts by this many standard errors.
_DISTINCT_ERRORS = 3
# Past the first few, the patterns in whose texts the model errs are chance.
_SURPRISES = 8
# Of two patterns in the same texts, this makes the shorter come first.
_PREFERENCE_FOR_SHORT = 1e-6
# Imagined texts of the usual outcomes, added to a pattern's, so that a few texts count for little.
_PRIOR_TEXTS = 6
# A word that merely comes more often in one class gives nothing away: this share of its texts must have one label,
# and its association must be this share of the strongest one.
_GIVEAWAY_PURITY = 0.85
_GIVEAWAY_STRENGTH = 0.25
# Below this, what is left of a vector's length is rounding.
_ROUNDING = 1e-6


class Candidate(NamedTuple):
    """A pattern's column in the index, and the texts that had no part in choosing it."""

    column: int
    held_out: Masks


def screen(data: AuditData, count: int, rng: np.random.Generator) -> list[Candidate]:
    """The user's patterns, and then in turns the best of each ranking, up to `count` from each."""
    index = data.index
    everywhere = np.ones(len(data), bool)
    shapes = np.argsort(-data.association[: len(index.shapes)].max(axis=1), kind="stable").tolist()
    from_user = [Candidate(column, everywhere) for column in shapes if index.shapes[column].from_user]
    rankings = [[Candidate(column, everywhere) for column in shapes]]
    in_first_half = rng.permutation(len(data)) % 2 == 0
    for half in (in_first_half, ~in_first_half):
        for columns in _rankings(data, half & data.is_first, count):
            rankings.append([Candidate(column, ~half) for column in columns])

    candidates: dict[int, Candidate] = {}
    for turn in (from_user, *zip_longest(*rankings)):
        for candidate in filter(None, turn):
            candidates.setdefault(candidate.column, candidate)
    return list(candidates.values())


def giveaway_columns(data: AuditData) -> list[int]:
    """The patterns that give the label away beyond chance, given how many there are. The clearest come first."""
    if data.labels is None:
        return []
    index = data.index
    counted = data.counts_in_tests
    holder_counts = index.holds.T @ counted
    hits = index.holds.T @ (data.truth & counted[:, None])
    outcomes = data.association.argmax(axis=1)
    association = data.association.max(axis=1)
    is_pure = hits[np.arange(len(index)), outcomes] >= _GIVEAWAY_PURITY * holder_counts
    is_clear = is_pure & (association >= _GIVEAWAY_STRENGTH * association.max(initial=0))
    p_values = np.ones(len(index))
    for outcome in np.unique(outcomes[is_clear]):
        columns = np.flatnonzero(is_clear & (outcomes == outcome))
        total = int(data.truth[counted, outcome].sum())
        p_values[columns] = excess_p_values(hits[columns, outcome], holder_counts[columns], total, int(counted.sum()))
    is_real = p_values * len(index) * len(data.outcomes.names) < SIGNIFICANCE_LEVEL / 2
    return _best(index, association * is_real, len(index))


def _rankings(data: AuditData, among: Masks, count: int) -> Iterator[list[int]]:
    """What best predicts the model's logits, and what goes most, and most surely, with the labels."""
    if among.sum() < 2:
        return
    index = data.index
    logits = data.predictions.logits
    truth = data.truth.astype(np.float64)
    labelled = among & data.has_truth
    is_eligible = (index.phrase_lengths == 1) | _is_distinct_phrase(index, logits, among)
    yield forward_selection(index, logits, among, is_eligible, count)
    if data.earlier is not None:
        yield forward_selection(index, data.predictions.values - data.earlier.values, among, is_eligible, count)
    if labelled.sum() < 2:
        return
    is_eligible |= _is_distinct_phrase(index, truth, labelled)
    yield _best(index, data.correlations(truth, labelled).max(axis=1) * is_eligible, count)
    purity = _purity(index, data.truth, labelled)
    yield _best(index, purity.max(axis=1) * is_eligible, count)
    if data.labels is not None and not data.outcomes.regression:
        # A cue that overrules what its texts say is often only half learnt: pure in the labels, yet the model errs.
        surprise = data.correlations(truth - data.predictions.values, labelled)
        yield _best(index, (surprise * purity.clip(0) ** 2).max(axis=1) * is_eligible, _SURPRISES)


def _best(index: PatternIndex, merit: Floats, count: int) -> list[int]:
    order = np.argsort(-merit * (1 - _PREFERENCE_FOR_SHORT * index.phrase_lengths), kind="stable")[:count]
    return [int(column) for column in order if merit[column] > 0]


def _purity(index: PatternIndex, truth: Masks, among: Masks) -> Floats:
    """How surely a pattern's texts have each outcome, from that outcome's usual share (0) to all of them (1)."""
    usual = truth[among].mean(axis=0)
    holder_counts = (index.holds.T @ among)[:, None]
    shares = (index.holds.T @ (truth & among[:, None]) + _PRIOR_TEXTS * usual) / (holder_counts + _PRIOR_TEXTS)
    return np.asarray((shares - usual) / np.maximum(1 - usual, _ROUNDING))


def _is_distinct_phrase(index: PatternIndex, values: Floats, among: Masks) -> Masks:
    """Whether a phrase's texts have other values than those of both the shorter patterns in it."""
    holder_counts = np.maximum(index.holds.T @ among, 1)[:, None]
    means = index.holds.T @ (values * among[:, None]) / holder_counts
    standard_errors = np.maximum(values[among].std(axis=0), _ROUNDING) / np.sqrt(holder_counts)
    is_distinct = index.phrase_lengths > 1
    for parents in index.parent_columns().T:
        is_distinct &= (abs(means - means[parents]) / standard_errors).max(axis=1) > _DISTINCT_ERRORS
    return is_distinct


def forward_selection(index: PatternIndex, values: Floats, among: Masks, is_eligible: Masks, count: int) -> list[int]:
    """Each next pattern best predicts what those before it leave of the values.

    A rare cue that overrules its texts comes early here, though thousands of words have a stronger association.
    """
    columns = np.flatnonzero(is_eligible)
    holds = index.holds[:, columns][np.flatnonzero(among)]
    text_count = holds.shape[0]
    centred = values[among] - values[among].mean(axis=0)
    products = holds.T @ centred
    holder_counts: Floats = np.asarray(holds.sum(axis=0))
    # Each pattern's squared length, outside what the chosen ones span. At first they span only the constant.
    free_lengths = holder_counts * (1 - holder_counts / text_count)
    basis = np.full((text_count, 1), text_count**-0.5)
    preference = 1 - _PREFERENCE_FOR_SHORT * index.phrase_lengths[columns]

    chosen: list[int] = []
    while len(chosen) < min(count, len(columns)):
        is_free = free_lengths > _ROUNDING
        gains = is_free * abs(products).max(axis=1) ** 2 / np.maximum(free_lengths, _ROUNDING)
        best = int((gains * preference).argmax())
        if gains[best] <= _ROUNDING * (centred**2).mean():
            break
        chosen.append(int(columns[best]))
        direction = holds[:, [best]].toarray()[:, 0]
        direction -= basis @ (direction @ basis)
        direction /= np.linalg.norm(direction)
        basis = np.column_stack([basis, direction])
        projections = np.asarray(holds.T @ direction)
        products -= np.outer(projections, direction @ centred)
        free_lengths -= projections**2
    return chosen
