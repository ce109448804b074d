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
from whyword.evaluation.results.statistics import Estimate, estimate

# A difference below this is rounding, however regular.
NEGLIGIBLE = 1e-9


def chance_below(values: Floats, mean: float) -> float:
    """How often the values, weighed at random, average less than `mean`. It is a saddlepoint approximation."""
    gaps = values - mean
    if gaps.min() >= 0 or gaps.max() <= 0:
        return float(gaps.max() <= 0)
    edges = (1 - 1e-12) / gaps.min(), (1 - 1e-12) / gaps.max()
    tilt = brentq(lambda tilt: (gaps / (1 - tilt * gaps)).sum(), *edges)
    root = math.copysign(math.sqrt(max(2 * np.log1p(-tilt * gaps).sum(), 0)), tilt)
    if abs(root) < 1e-4:
        return 0.5
    spread = tilt * math.sqrt(((gaps / (1 - tilt * gaps)) ** 2).sum())
    return float(ndtr(root + math.log(spread / root) / root))


class PairedTests:
    """Each method's figure on each distinct text. Two methods differ by at most `reach` on any text.

    Bonferroni's correction makes all comparisons hold together, 95 times in 100.
    """

    def __init__(self, figures: Mapping[str, Floats], reach: float, lower_is_better: bool = False) -> None:
        self.pairs = list(combinations(figures, 2))
        self.means = {name: estimate(values) for name, values in figures.items()}
        self._figures, self._reach = figures, reach
        self._sign = -1 if lower_is_better else 1
        self._risk = 0.025 / max(len(self.pairs), 1)
        self._wins = {pair for pair in permutations(figures, 2) if self._is_above_zero(self._gaps(*pair))}

    def beats(self, first: str, second: str) -> bool:
        return (first, second) in self._wins

    def ranked(self, names: Sequence[str]) -> list[str]:
        return sorted(names, key=lambda name: -self._sign * self.means[name].mean)

    def leaders(self, names: Sequence[str]) -> list[str]:
        return [name for name in self.ranked(names) if not any(self.beats(other, name) for other in names)]

    def difference(self, first: str, second: str) -> Estimate:
        gaps = self._figures[first] - self._figures[second]
        if len(gaps) < 2:
            return estimate(gaps)
        return Estimate(float(gaps.mean()), self._lowest(gaps), -self._lowest(-gaps))

    def seems_ahead(self, first: str, second: str) -> bool:
        """Whether the lead would be real if no text could differ more than these do."""
        return estimate(self._gaps(first, second), confidence=1 - 2 * self._risk).low > NEGLIGIBLE

    def is_ahead(self, first: str, second: str) -> bool:
        return self.beats(first, second) or self.seems_ahead(first, second)

    def texts_to_decide(self, first: str, second: str, most: int = 100_000) -> int | None:
        """About how many texts like these would show that the first is better."""
        gaps = self._gaps(first, second)
        count = len(gaps)
        while gaps.mean() > NEGLIGIBLE and count <= most:
            count = math.ceil(count * 1.2)
            if self._is_above_zero(np.quantile(gaps, (np.arange(count) + 0.5) / count, method="inverted_cdf")):
                return int(float(f"{count:.2g}"))
        return None

    def _gaps(self, first: str, second: str) -> Floats:
        """Above 0 where the first is better."""
        return self._sign * (self._figures[first] - self._figures[second])

    def _is_above_zero(self, gaps: Floats) -> bool:
        return len(gaps) > 1 and chance_below(np.append(gaps, -self._reach), NEGLIGIBLE) < self._risk

    def _lowest(self, gaps: Floats) -> float:
        values = np.append(gaps, -self._reach)
        if np.ptp(values) < NEGLIGIBLE:
            return -self._reach
        return float(brentq(lambda mean: chance_below(values, mean) - self._risk, values.min(), values.max()))
