"""Paired comparisons that hold however skewed the differences are.

Two methods often differ a little on most texts and a lot on a few. A sample can lack those few, and then no test that
trusts the sample alone holds. So each bound adds one imagined text with the worst possible difference, and weighs all
texts at random, as the Bayesian bootstrap does (Gaffke, 2005; Learned-Miller and Thomas, 2019). For values of 0 or 1
this is Clopper and Pearson's interval.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, permutations

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from whyword.arrays import Floats
from whyword.evaluation.results.statistics import Estimate, estimate_mean

# A difference below this is rounding, however regular.
NEGLIGIBLE = 1e-9
# The search for the sample size that would decide a tie stops here.
MAX_SAMPLE_SIZE = 100_000
# That search grows the sample by this factor, since the verdict gives only a rough number.
_SAMPLE_GROWTH = 1.2
# Each tail of a 95% interval, before the correction for the number of pairs.
_ONE_SIDED_ALPHA = 0.025
# Keeps the search for the saddlepoint just inside the poles of its equation.
_POLE_MARGIN = 1e-12
# Nearer to 0 than this, the saddlepoint formula tends to 0 / 0, and the probability is about a half.
_SMALLEST_ROOT = 1e-4


def probability_of_mean_below(values: Floats, threshold: float) -> float:
    """How often the values, weighed at random, average less than the threshold.

    It is a saddlepoint approximation, in Barndorff-Nielsen's form.
    """
    centred = values - threshold
    if centred.max() <= 0:
        return 1.0
    if centred.min() >= 0:
        return 0.0

    def tilted_values(tilt: float) -> Floats:
        return centred / (1 - tilt * centred)

    lowest_tilt = (1 - _POLE_MARGIN) / centred.min()
    highest_tilt = (1 - _POLE_MARGIN) / centred.max()
    saddlepoint = brentq(lambda tilt: tilted_values(tilt).sum(), lowest_tilt, highest_tilt)
    deviance = max(2 * np.log1p(-saddlepoint * centred).sum(), 0)
    signed_root = math.copysign(math.sqrt(deviance), saddlepoint)
    if abs(signed_root) < _SMALLEST_ROOT:
        return 0.5
    standardised_saddlepoint = saddlepoint * math.sqrt((tilted_values(saddlepoint) ** 2).sum())
    return float(ndtr(signed_root + math.log(standardised_saddlepoint / signed_root) / signed_root))


class PairedTests:
    """Tests of every pair of methods, from each method's value on each distinct text.

    Two methods differ by at most `reach` on any text. Bonferroni's correction makes all comparisons hold together,
    95 times in 100.
    """

    def __init__(self, values: Mapping[str, Floats], reach: float, lower_is_better: bool = False) -> None:
        self.pairs = list(combinations(values, 2))
        self.means = {method: estimate_mean(values[method]) for method in values}
        self._values = values
        self._max_difference = reach
        self._sign = -1 if lower_is_better else 1
        self._alpha = _ONE_SIDED_ALPHA / max(len(self.pairs), 1)
        self._wins = {pair for pair in permutations(values, 2) if self._is_significant(self._advantages(*pair))}

    def beats(self, first: str, second: str) -> bool:
        """Whether the first is better by the strict test, which allows for one text with the worst difference."""
        return (first, second) in self._wins

    def seems_ahead(self, first: str, second: str) -> bool:
        """Whether the first is better by Student's test, which trusts that no text differs more than these do."""
        interval = estimate_mean(self._advantages(first, second), confidence=1 - 2 * self._alpha)
        return interval.low > NEGLIGIBLE

    def is_ahead(self, first: str, second: str) -> bool:
        """Whether the first is better by either test."""
        return self.beats(first, second) or self.seems_ahead(first, second)

    def rank(self, methods: Sequence[str]) -> list[str]:
        """The methods by their means, the best first."""
        return sorted(methods, key=lambda method: -self._sign * self.means[method].mean)

    def leaders(self, methods: Sequence[str]) -> list[str]:
        """Those of the methods that none of them beats, the best first."""
        return [method for method in self.rank(methods) if not any(self.beats(rival, method) for rival in methods)]

    def difference(self, first: str, second: str) -> Estimate:
        """The mean of the first's values minus the second's, with the strict test's interval."""
        differences = self._values[first] - self._values[second]
        if len(differences) < 2:
            return estimate_mean(differences)
        return Estimate(float(differences.mean()), self._lower_bound(differences), -self._lower_bound(-differences))

    def texts_to_decide(self, first: str, second: str) -> int | None:
        """About how many texts like these would show that the first is better, or None if no likely number would."""
        advantages = self._advantages(first, second)
        size = len(advantages)
        while advantages.mean() > NEGLIGIBLE and size <= MAX_SAMPLE_SIZE:
            size = math.ceil(size * _SAMPLE_GROWTH)
            # Evenly spaced quantiles make a larger sample of the same shape.
            levels = (np.arange(size) + 0.5) / size
            if self._is_significant(np.quantile(advantages, levels, method="inverted_cdf")):
                return _round_to_two_digits(size)
        return None

    def _advantages(self, first: str, second: str) -> Floats:
        """The difference on each text, signed so that it is above 0 where the first is better."""
        return self._sign * (self._values[first] - self._values[second])

    def _add_worst_case(self, differences: Floats) -> Floats:
        return np.append(differences, -self._max_difference)

    def _is_significant(self, advantages: Floats) -> bool:
        if len(advantages) < 2:
            return False
        p_value = probability_of_mean_below(self._add_worst_case(advantages), NEGLIGIBLE)
        return p_value < self._alpha

    def _lower_bound(self, differences: Floats) -> float:
        """The lower confidence bound of the mean difference."""
        values = self._add_worst_case(differences)
        if np.ptp(values) < NEGLIGIBLE:
            return -self._max_difference
        bound = brentq(lambda mean: probability_of_mean_below(values, mean) - self._alpha, values.min(), values.max())
        return float(bound)


def _round_to_two_digits(count: int) -> int:
    return int(float(f"{count:.2g}"))
