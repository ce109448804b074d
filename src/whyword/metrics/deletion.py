"""Faithfulness by deletion: how far the output falls when an explanation's top units are removed."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from whyword.arrays import Floats
from whyword.metrics.catalogue import Figure

# The area is the mean drop over the first so many removals.
AREA_STEPS = 20
# The shares of a text at which ERASER measures comprehensiveness and sufficiency.
_ERASER_PERCENTS = (1, 5, 10, 20, 50)
# A probability of exactly 0 is read as 1e-12, so that log-odds stay finite.
_LOG_OF_ZERO = math.log(1e-12)
# Where the best and the worst order differ by no more than this, normalised AOPC is undefined.
_MIN_NAOPC_RANGE = 1e-12

# The target's logit (or a regression's value) by the number of units removed. It holds 0, the whole text.
Curve = dict[int, float]
# "top" removes the highest scores first and "bottom" the lowest. "kept" counts the top units that alone stay.
# "second" is "top" under the run's second removal, and "area_mask" and its like are that under a judge.
Curves = dict[str, Curve]


def area_counts(size: int) -> range:
    """The numbers of removed units over which the area is taken, for a text of `size` units."""
    return range(1, min(size, AREA_STEPS) + 1)


def percent_counts(size: int) -> list[int]:
    """The numbers of units that make up ERASER's percentages of the text, rounded up."""
    return [math.ceil(size * percent / 100) for percent in _ERASER_PERCENTS]


def evidence_groups(scores: Floats) -> dict[str, tuple[str, int]]:
    """For each kind of evidence, the curve that removes it first, and how many units are of that kind."""
    return {
        "all": ("top", len(scores)),
        "positive": ("top", int(np.count_nonzero(scores > 0))),
        "negative": ("bottom", int(np.count_nonzero(scores < 0))),
    }


class DeletionCurves:
    """The deletion metrics of one explanation."""

    def __init__(self, scores: Floats, curves: Curves, regression: bool) -> None:
        self._scores = scores
        self._curves = curves
        self._regression = regression
        self._whole_output = self.output("top", 0)

    def output(self, curve: str, count: int) -> float:
        """The target's probability (or a regression's value) at this count of units along the curve."""
        logit = self._curves[curve][count]
        return logit if self._regression else math.exp(_log_probability(logit))

    def mean_drop(self, curve: str, counts: Sequence[int]) -> float:
        return self._whole_output - fmean([self.output(curve, count) for count in counts])

    def area(self, curve: str) -> float:
        return self.mean_drop(curve, area_counts(len(self._scores)))

    def naopc(self, worst: float, best: float) -> float:
        """Normalised AOPC: the mean drop over all removals, scaled between those of the worst and the best order."""
        drop = self.mean_drop("top", range(1, len(self._scores) + 1))
        drop_range = best - worst
        return (drop - worst) / drop_range if drop_range > _MIN_NAOPC_RANGE else math.nan

    def figures_at_k(self, ks: Sequence[int], has_magnitudes: bool) -> dict[Figure, float]:
        """Every figure at K whose outputs were measured. Without magnitudes, relative AOPC is undefined."""
        # The absolute scores, in the order in which each curve removes their units.
        lowest_first = abs(np.sort(self._scores))
        magnitudes = {"bottom": lowest_first, "top": lowest_first[::-1]}
        total_magnitude = float(lowest_first.sum()) if has_magnitudes else 0.0
        whole_logit = self._curves["top"][0]
        whole_log = _finite_log_probability(whole_logit)

        figures: dict[Figure, float] = {}
        for evidence, (curve, group_size) in evidence_groups(self._scores).items():
            # By the number of units removed, from 0.
            removed_magnitude = [0.0, *magnitudes[curve][: max(ks)].cumsum().tolist()]
            for k in ks:
                count = min(k, group_size)
                if count not in self._curves[curve]:
                    continue
                drop = self._whole_output - self.output(curve, count)
                relative_drop = drop * removed_magnitude[count] / total_magnitude if total_magnitude else math.nan
                figures["aopc", evidence, k] = drop
                figures["raopc", evidence, k] = relative_drop
                if not self._regression:
                    logit = self._curves[curve][count]
                    figures["log_odds", evidence, k] = _finite_log_probability(logit) - whole_log
                    figures["clipped", evidence, k] = float(-math.inf in (logit, whole_logit))
        return figures


def _log_probability(logit: float) -> float:
    """The log of the sigmoid, in a form that cannot overflow."""
    return min(logit, 0) - math.log1p(math.exp(-abs(logit)))


def _finite_log_probability(logit: float) -> float:
    return _LOG_OF_ZERO if logit == -math.inf else _log_probability(logit)
