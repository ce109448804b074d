"""The tests and intervals that the checks share. The tests are exact, since their counts are often small."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from whyword.arrays import Floats

# The significance level: how often a check may report something that is only chance.
FALSE_ALARM_RATE = 0.05


class Share(NamedTuple):
    """A share with its 95% interval."""

    value: float
    low: float
    high: float

    def times(self, factor: float) -> "Share":
        return Share(self.value * factor, self.low * factor, self.high * factor)

    def negated(self) -> "Share":
        return Share(-self.value, -self.high, -self.low)


def proportion(hits: int, trials: int) -> Share:
    """With Wilson's interval."""
    if not trials:
        return Share(0.0, 0.0, 1.0)
    interval = stats.binomtest(int(hits), int(trials)).proportion_ci(method="wilson")
    return Share(float(hits / trials), float(interval.low), float(interval.high))


def sum_of_shares(estimates: Iterable[Share]) -> Share:
    """The sum of independent estimates. Their margins add in squares, each side by itself (Zou and Donner, 2008)."""
    values, lows, highs = np.array([(0.0, 0.0, 0.0), *estimates]).T
    total = float(values.sum())
    return Share(total, total - float(np.linalg.norm(values - lows)), total + float(np.linalg.norm(highs - values)))


def net_loss(spoiled: int, mended: int, trials: int) -> Share:
    """The share of decisions that turned wrong, less the share that turned right."""
    return sum_of_shares([proportion(spoiled, trials), proportion(mended, trials).negated()])


def sign_test_p_values(ups: ArrayLike, downs: ArrayLike) -> Floats:
    """The two-sided p-value of so uneven a count, if up and down are equally likely."""
    fewer = np.minimum(ups, downs)
    return np.asarray(np.minimum(2 * stats.binom.cdf(fewer, np.add(ups, downs), 0.5), 1.0))


def excess_p_values(hits: ArrayLike, sizes: ArrayLike, all_hits: int, all_size: int) -> Floats:
    """For groups drawn from one whole, the p-value of so many hits or more: Fisher's one-sided test."""
    # The test is slow, and many groups share their two counts.
    pairs, places = np.unique(np.column_stack([np.ravel(hits), np.ravel(sizes)]), axis=0, return_inverse=True)
    return np.asarray(stats.hypergeom.sf(pairs[:, 0] - 1, all_size, all_hits, pairs[:, 1]))[places]
