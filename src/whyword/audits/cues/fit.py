"""Checking on the data that a second opinion can tell a class at all."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from whyword.arrays import Ints
from whyword.audits.cues.opinions import Opinion
from whyword.audits.data import AuditData
from whyword.text.units import Span, Text, from_segments, segments

# The opinion is checked on texts of a class and as many others, and must order this share of their pairs rightly.
# By chance it would pass about once in 300 times. One that is clearly fit on the first few texts needs no more.
LEAST_FIT = 0.68
TEXTS_PER_SIDE = 40
FIRST_TEXTS_PER_SIDE = 12
_CLEAR_FIT = 0.88
# Checking each of dozens of classes would take minutes.
_OUTCOMES_CHECKED = 8
# Long texts would make the check slow, so it reads this much from their middle, past any header.
_EXCERPT_CHARACTERS = 360


class Fit(NamedTuple):
    """How well an opinion tells one outcome's texts from others: its AUC, and its mean leaning on each side."""

    auc: float
    inside: float = 0.0
    outside: float = 0.0

    @property
    def gap(self) -> float:
        return self.inside - self.outside


def check_fits(opinion: Opinion, outcomes: Sequence[int], data: AuditData, order: Ints) -> dict[int, Fit]:
    """For the commonest of these outcomes."""
    commonest = sorted(outcomes, key=lambda outcome: -data.truth[:, outcome].sum())[:_OUTCOMES_CHECKED]
    return {outcome: _check_fit(opinion, outcome, data, order) for outcome in sorted(commonest)}


def spread_to(outcomes: Sequence[int], fits: Mapping[int, Fit]) -> dict[int, Fit]:
    """An outcome that was not checked is taken to fit as the median one does."""
    by_auc = sorted(fits.values())
    return {outcome: fits.get(outcome, by_auc[(len(by_auc) - 1) // 2]) for outcome in outcomes}


def _check_fit(opinion: Opinion, outcome: int, data: AuditData, order: Ints) -> Fit:
    """On texts whose label the model agrees with, since a noisy label says little of the opinion."""
    order = order[(data.has_truth & ~data.is_wrong)[order]]
    fit = _measure_fit(opinion, outcome, data, order, FIRST_TEXTS_PER_SIDE)
    return fit if fit.auc >= _CLEAR_FIT else _measure_fit(opinion, outcome, data, order, TEXTS_PER_SIDE)


def _measure_fit(opinion: Opinion, outcome: int, data: AuditData, order: Ints, count: int) -> Fit:
    has_outcome = data.truth[order, outcome]
    sample = np.concatenate([order[has_outcome][:count], order[~has_outcome][:count]])
    leanings = opinion.leanings([excerpt(data.texts[index]) for index in sample], outcome)
    is_inside = data.truth[sample, outcome]
    inside = leanings[is_inside & np.isfinite(leanings)]
    outside = leanings[~is_inside & np.isfinite(leanings)]
    if min(len(inside), len(outside)) < FIRST_TEXTS_PER_SIDE // 2:
        return Fit(0.5)
    auc = stats.mannwhitneyu(inside, outside).statistic / (len(inside) * len(outside))
    return Fit(float(auc), float(inside.mean()), float(outside.mean()))


def excerpt(text: Text, around: Span | None = None) -> Text:
    parts = []
    for segment, part in enumerate(segments(text)):
        middle = around.start if around and around.segment == segment else len(part) // 2
        start = max(min(middle - _EXCERPT_CHARACTERS // 2, len(part) - _EXCERPT_CHARACTERS), 0)
        parts.append(part[start : start + _EXCERPT_CHARACTERS])
    return from_segments(parts)
