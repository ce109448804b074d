"""Means with their intervals, in which a text that is repeated weighs more, but is one observation."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from whyword.arrays import Floats


class Estimate(NamedTuple):
    """A mean and its confidence interval."""

    mean: float
    low: float
    high: float


def clip_interval(estimate: Estimate, bounds: tuple[float, float], values: Floats) -> Estimate:
    """The estimate with its interval cut at the metric's bounds, or at those of its values that lie beyond them."""
    ends = np.append(values, bounds)
    low, high = np.clip([estimate.low, estimate.high], ends.min(), ends.max())
    return Estimate(estimate.mean, float(low), float(high))


def estimate_mean(values: Floats, weights: Floats | None = None, confidence: float = 0.95) -> Estimate:
    """The mean over distinct texts, with Student's t interval. That is undefined for one text."""
    count = len(values)
    mean = float(np.average(values, weights=weights)) if count else math.nan
    if count < 2:
        return Estimate(mean, math.nan, math.nan)
    sample_size = count if weights is None else _effective_sample_size(weights)
    standard_error = values.std(ddof=1) / math.sqrt(sample_size)
    # Not stats.t.interval, which gives NaN where all values are equal.
    half_width = float(standard_error * stats.t.ppf((1 + confidence) / 2, count - 1))
    return Estimate(mean, mean - half_width, mean + half_width)


def estimate_share(values: Floats, weights: Floats) -> Estimate:
    """The mean of 0s and 1s, with Wilson's interval. That stays open when all texts agree, where Student's closes."""
    if not len(values):
        return estimate_mean(values)
    mean = float(np.average(values, weights=weights))
    trials = round(_effective_sample_size(weights))
    successes = round(mean * trials)
    low, high = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    # The counts were rounded, which could leave the mean outside the interval.
    return Estimate(mean, min(float(low), mean), max(float(high), mean))


def _effective_sample_size(weights: Floats) -> float:
    """How many texts of equal weight would give as steady a mean (Kish's formula)."""
    return float(weights.sum() ** 2 / (weights**2).sum())
