"""Means and paired comparisons. A text that stands in the data twice weighs twice, but is one observation."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import stats

from whyword.arrays import Floats

# A difference below this is rounding, however regular.
NEGLIGIBLE = 1e-9


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def estimate(values: Floats, weights: Floats, confidence: float = 0.95) -> Estimate:
    """Student's t interval, with the variance clustered by text. It is undefined for one text."""
    count = len(values)
    mean = float(np.average(values, weights=weights)) if count else math.nan
    if count < 2:
        return Estimate(mean, math.nan, math.nan)
    error = math.sqrt(count / (count - 1) * np.sum((weights * (values - mean)) ** 2)) / weights.sum()
    half = float(error * stats.t.ppf((1 + confidence) / 2, count - 1))
    return Estimate(mean, mean - half, mean + half)


def estimate_share(values: Floats, weights: Floats) -> Estimate:
    """For values of 0 or 1. Wilson's interval stays open when all texts agree, where Student's closes."""
    if not len(values):
        return estimate(values, weights)
    mean = float(np.average(values, weights=weights))
    low, high = stats.binomtest(round(mean * len(values)), len(values)).proportion_ci(method="wilson")
    return Estimate(mean, min(float(low), mean), max(float(high), mean))


class Contest:
    """Paired comparisons of all methods, with Bonferroni's correction so that all intervals hold together."""

    def __init__(self, areas: Mapping[str, Floats], weights: Floats) -> None:
        pairs = list(combinations(areas, 2))
        confidence = 1 - 0.05 / max(len(pairs), 1)
        self.means = {name: estimate(values, weights) for name, values in areas.items()}
        self.differences = {(a, b): estimate(areas[a] - areas[b], weights, confidence) for a, b in pairs}

    def beats(self, first: str, second: str) -> bool:
        if (first, second) in self.differences:
            return self.differences[first, second].low > NEGLIGIBLE
        return first != second and self.differences[second, first].high < -NEGLIGIBLE

    def ranked(self, names: Sequence[str]) -> list[str]:
        return sorted(names, key=lambda name: -self.means[name].mean)

    def leaders(self, names: Sequence[str]) -> list[str]:
        return [name for name in self.ranked(names) if not any(self.beats(other, name) for other in names)]
