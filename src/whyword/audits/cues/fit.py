"""Checking on the data that a second opinion can tell a class at all."""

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


def check_fit(opinion: Opinion, outcome: int, data: AuditData, order: Ints) -> Fit:
    """On texts whose label the model agrees with, since a noisy label says little of the opinion."""
    order = order[(data.has_truth & ~data.is_wrong)[order]]
    fit = _measure_fit(opinion, outcome, data, order, FIRST_TEXTS_PER_SIDE)
    return fit if fit.auc >= _CLEAR_FIT else _measure_fit(opinion, outcome, data, order, TEXTS_PER_SIDE)


def _measure_fit(opinion: Opinion, outcome: int, data: AuditData, order: Ints, count: int) -> Fit:
    has_outcome = data.truth[order, outcome]
    sides = []
    for indices in (order[has_outcome], order[~has_outcome]):
        excerpts = [excerpt(data.texts[index]) for index in indices[:count]]
        leanings = opinion.leanings(excerpts, outcome)
        sides.append(leanings[np.isfinite(leanings)])
    inside, outside = sides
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
