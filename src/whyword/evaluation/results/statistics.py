"""Means with their intervals. A text that stands in the data twice weighs twice, but is one observation."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from whyword.arrays import Floats


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def estimate(values: Floats, weights: Floats | None = None, confidence: float = 0.95) -> Estimate:
    """Student's t interval over distinct texts. It is undefined for one text."""
    mean = float(np.average(values, weights=weights)) if len(values) else math.nan
    if len(values) < 2:
        return Estimate(mean, math.nan, math.nan)
    error = values.std(ddof=1) / math.sqrt(len(values) if weights is None else _worth(weights))
    half = float(error * stats.t.ppf((1 + confidence) / 2, len(values) - 1))
    return Estimate(mean, mean - half, mean + half)


def estimate_share(values: Floats, weights: Floats) -> Estimate:
    """For values of 0 or 1. Wilson's interval stays open when all texts agree, where Student's closes."""
    if not len(values):
        return estimate(values)
    mean, count = float(np.average(values, weights=weights)), round(_worth(weights))
    low, high = stats.binomtest(round(mean * count), count).proportion_ci(method="wilson")
    return Estimate(mean, min(float(low), mean), max(float(high), mean))


def _worth(weights: Floats) -> float:
    """How many texts of equal weight would give as steady a mean (Kish's effective size)."""
    return float(weights.sum() ** 2 / (weights**2).sum())
