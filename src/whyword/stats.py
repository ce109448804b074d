"""Confidence intervals and significance tests. Those of counts are exact, since counts are often small."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from whyword.arrays import Floats

# How often a test may report a difference where there is none.
SIGNIFICANCE_LEVEL = 0.05
# Stakes and slopes: for values that are never negative, that mostly are positive, and that are large among noise.
_BETS = ((1, 4), (0.7, 1), (1, 1 / 12), (1, 1 / 144))


class Estimate(NamedTuple):
    """A share or a mean, with its confidence interval."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    def minus(self, amount: float) -> "Estimate":
        return Estimate(self.value - amount, self.low - amount, self.high - amount)

    def negated(self) -> "Estimate":
        return Estimate(-self.value, -self.high, -self.low)


def proportion(hits: int, trials: int) -> Estimate:
    """The share of trials that were hits, with Wilson's confidence interval."""
    if not trials:
        return Estimate(0.0, 0.0, 1.0)
    interval = stats.binomtest(int(hits), int(trials)).proportion_ci(method="wilson")
    return Estimate(float(hits / trials), float(interval.low), float(interval.high))


def sum_of_shares(estimates: Iterable[Estimate]) -> Estimate:
    """The sum of independent estimates. Their margins add in squares, each side by itself (Zou and Donner, 2008)."""
    values, lows, highs = np.array([(0.0, 0.0, 0.0), *estimates]).T
    total = float(values.sum())
    return Estimate(total, total - float(np.linalg.norm(values - lows)), total + float(np.linalg.norm(highs - values)))


def net_loss(regressed: int, fixed: int, trials: int) -> Estimate:
    """The share of decisions that turned wrong, less the share that turned right."""
    return sum_of_shares([proportion(regressed, trials), proportion(fixed, trials).negated()])


def sign_test_p_values(ups: ArrayLike, downs: ArrayLike) -> Floats:
    """The two-sided p-value of so uneven a count, if up and down are equally likely."""
    fewer = np.minimum(ups, downs)
    return np.asarray(np.minimum(2 * stats.binom.cdf(fewer, np.add(ups, downs), 0.5), 1.0))


def mean_excess_p_value(values: Floats, margin: float) -> float:
    """The one-sided p-value of a mean above the margin, with the variance that the null hypothesis gives.

    For paired decisions and no margin, this is McNemar's test with its continuity correction.
    """
    excess = values - margin
    return float(special.ndtr((abs(values).max() - excess.sum()) / (np.linalg.norm(excess) or 1)))


def paired_change(differences: Floats, weights: ArrayLike) -> Estimate:
    """The mean of paired differences in a share, with the interval of Bonett and Price (2012).

    That adds one gain and one loss, so it stays open when no pair differs.
    """
    mean = float(np.average(differences, weights=np.asarray(weights)))
    spread = np.linalg.norm([*np.multiply(weights, differences - mean), 1, -1]) / (np.sum(weights) + 2)
    half_width = float(special.ndtri(1 - SIGNIFICANCE_LEVEL / 2) * spread)
    low, high = np.clip([mean - half_width, mean + half_width], differences.min(initial=-1), differences.max(initial=1))
    return Estimate(mean, float(low), float(high))


def excess_p_values(hits: ArrayLike, sizes: ArrayLike, all_hits: int, all_size: int) -> Floats:
    """For groups drawn from one whole, the p-value of so many hits or more: Fisher's one-sided test."""
    # The test is slow, and many groups share their two counts.
    pairs, places = np.unique(np.column_stack([np.ravel(hits), np.ravel(sizes)]), axis=0, return_inverse=True)
    return np.asarray(stats.hypergeom.sf(pairs[:, 0] - 1, all_size, all_hits, pairs[:, 1]))[places]


def clip_interval(estimate: Estimate, bounds: tuple[float, float], values: Floats) -> Estimate:
    """The estimate with its interval cut at the metric's bounds, or at those of its values that lie beyond them."""
    ends = np.append(values, bounds)
    low, high = np.clip([estimate.low, estimate.high], ends.min(), ends.max())
    return Estimate(estimate.value, float(low), float(high))


def estimate_mean(values: Floats, weights: Floats | None = None, confidence: float = 0.95) -> Estimate:
    """The mean of the values, with Student's t interval, which is NaN for fewer than two values.

    A text that is repeated has a greater weight, but counts as one observation.
    """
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
    _, low, high = proportion(round(mean * trials), trials)
    # The counts were rounded, which could leave the mean outside the interval.
    return Estimate(mean, min(low, mean), max(high, mean))


def _effective_sample_size(weights: Floats) -> float:
    """How many texts of equal weight would give as steady a mean (Kish's formula)."""
    return float(weights.sum() ** 2 / (weights**2).sum())


def symmetry_e_values(differences: Floats) -> Floats:
    """For each column, the evidence that its values are not symmetric about 0, but lean above it.

    A bet multiplies its capital by 1 + stake × tanh(slope × value), which is fair under symmetry. So the capital is an
    e-value (Ramdas and others, 2023), and so is the mean of several bets. A value of 1 is the least that matters.
    """
    capitals = [np.prod(1 + stake * np.tanh(slope * differences), axis=0) for stake, slope in _BETS]
    return np.asarray(np.mean(capitals, axis=0))


def e_value_threshold(e_values: ArrayLike, hypothesis_count: int) -> float:
    """The least e-value that is a discovery by the e-BH procedure. Hypotheses without an e-value count as 0."""
    descending = np.sort(e_values)[::-1]
    thresholds = hypothesis_count / (SIGNIFICANCE_LEVEL * np.arange(1, len(descending) + 1))
    return float(thresholds[descending >= thresholds].min(initial=np.inf))
