"""Paired comparisons that hold however skewed the differences are, and however often a growing run is looked at.

Two methods often differ a little on most texts and a lot on a few, which a sample can lack. And people add texts until
the verdict settles. Student's test survives neither, so this is a test by betting (Waudby-Smith and Ramdas, 2024).

A gambler starts with 1, and on each text stakes a share of the wealth on the first method. The worst possible
difference loses the whole stake. If that method is no better, the game is at best fair, and by Ville's inequality the
wealth ever reaches 1 / alpha with a probability of at most alpha. The wealth is split among fixed shares, so the order
of the texts does not matter.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, permutations

import numpy as np
from scipy.optimize import brentq

from whyword.arrays import Floats
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, clip_interval, estimate_mean

# A difference below this is rounding, however regular.
NEGLIGIBLE = 1e-9
# The search for the sample size that would decide a tie stops here.
MAX_SAMPLE_SIZE = 100_000
# That search grows the sample by this factor, since the verdict gives only a rough number.
_SAMPLE_GROWTH = 1.1
# The shares staked, from all down to 1/128, which suits the faintest lead that MAX_SAMPLE_SIZE texts can show.
_STAKES = np.geomspace(1, 1 / 128, 15)
# Most leads are steady beside the worst possible difference, and staking all shows those soonest. So that share
# starts with about half of the wealth, and the k-th with 1 / (k (k + 1)).
_STAKE_WEIGHTS = np.array([1 / (k * (k + 1)) for k in range(1, len(_STAKES) + 1)])
_LOG_STARTING_WEALTH = np.log(_STAKE_WEIGHTS / _STAKE_WEIGHTS.sum())


class PairedTests:
    """Tests of every pair of methods, from each method's value on each distinct text.

    Two methods differ by at most `reach` on any text. Bonferroni's correction makes all comparisons hold together,
    95 times in 100, over all the sizes that a run grows through. The intervals of the means stay within `bounds`.
    """

    def __init__(
        self,
        values: Mapping[str, Floats],
        reach: float,
        lower_is_better: bool = False,
        bounds: tuple[float, float] = (-math.inf, math.inf),
    ) -> None:
        self.pairs = list(combinations(values, 2))
        self.means = {method: clip_interval(estimate_mean(values[method]), bounds, values[method]) for method in values}
        self._values = values
        self._max_difference = reach
        self._sign = -1 if lower_is_better else 1
        # Each tail of each pair gets an equal share of the significance level.
        self._alpha = SIGNIFICANCE_LEVEL / 2 / max(len(self.pairs), 1)
        self._wins = {pair for pair in permutations(values, 2) if self._is_significant(self._advantages(*pair))}

    def beats(self, first: str, second: str) -> bool:
        """Whether the first is better by the strict test, on which every claim of a verdict rests."""
        return (first, second) in self._wins

    def seems_ahead(self, first: str, second: str) -> bool:
        """Whether the first is better by Student's test. That is only a hint, which orders methods that are tied."""
        interval = estimate_mean(self._advantages(first, second), confidence=1 - 2 * self._alpha)
        return interval.low > NEGLIGIBLE

    def rank(self, methods: Sequence[str]) -> list[str]:
        """The methods by their means, the best first."""
        return sorted(methods, key=lambda method: -self._sign * self.means[method].value)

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
        if advantages.mean() <= NEGLIGIBLE:
            return None
        growth = self._growth_per_text(advantages, NEGLIGIBLE)
        size = len(advantages)
        while size <= MAX_SAMPLE_SIZE:
            size = math.ceil(size * _SAMPLE_GROWTH)
            if self._surplus(growth, size) > 0:
                return int(float(f"{size:.2g}"))
        return None

    def _advantages(self, first: str, second: str) -> Floats:
        """The difference on each text, signed so that it is above 0 where the first is better."""
        return self._sign * (self._values[first] - self._values[second])

    def _growth_per_text(self, differences: Floats, null_mean: float) -> Floats:
        """For each stake, the mean logarithm of what a text multiplies the wealth by, at odds fair for `null_mean`."""
        above_worst = np.maximum(differences + self._max_difference, 0)
        payouts = above_worst / (null_mean + self._max_difference)
        factors = 1 + np.outer(_STAKES, payouts - 1)
        # Who stakes all can lose all.
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(factors).mean(axis=1))

    def _surplus(self, growth: Floats, text_count: int) -> float:
        """The logarithm of the wealth over 1 / alpha. Above 0, the null mean is rejected."""
        log_wealth = np.logaddexp.reduce(_LOG_STARTING_WEALTH + text_count * growth)
        return float(log_wealth + math.log(self._alpha))

    def _is_significant(self, advantages: Floats) -> bool:
        if len(advantages) < 2:
            return False
        return self._surplus(self._growth_per_text(advantages, NEGLIGIBLE), len(advantages)) > 0

    def _lower_bound(self, differences: Floats) -> float:
        """The lowest mean difference that the test does not reject."""

        def surplus_at(null_mean: float) -> float:
            return self._surplus(self._growth_per_text(differences, null_mean), len(differences))

        lowest = NEGLIGIBLE - self._max_difference
        if surplus_at(lowest) <= 0:
            return -self._max_difference
        return float(brentq(surplus_at, lowest, differences.mean()))
