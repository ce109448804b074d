"""Faithfulness by deletion: what the target loses when an explanation's top units go."""

import math
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from whyword.arrays import Floats
from whyword.metrics.catalogue import Figure

AREA_STEPS = 20
_PERCENTS = (1, 5, 10, 20, 50)
_LOG_OF_ZERO = math.log(1e-12)

# The target's logit (or a regression's value) by the number of units removed. It holds 0, the whole text.
Curve = dict[int, float]
# "top" removes the highest scores first and "bottom" the lowest. "kept" counts the top units that alone stay.
# "second" is "top" under the run's second removal, and "area_mask" and its like are that under a judge.
Curves = dict[str, Curve]


def area_counts(size: int) -> range:
    return range(1, min(size, AREA_STEPS) + 1)


def percent_counts(size: int) -> list[int]:
    return [-(-size * percent // 100) for percent in _PERCENTS]


def qualifying(scores: Floats) -> dict[str, tuple[str, int]]:
    """For each evidence group, its curve and how many units belong to it."""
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
        self._whole = self.output("top", 0)

    def output(self, curve: str, count: int) -> float:
        logit = self._curves[curve][count]
        return logit if self._regression else math.exp(_log_probability(logit))

    def mean_drop(self, curve: str, counts: Sequence[int]) -> float:
        return self._whole - fmean([self.output(curve, count) for count in counts])

    def area(self, curve: str = "top") -> float:
        return self.mean_drop(curve, area_counts(len(self._scores)))

    def naopc(self, worst: float, best: float) -> float:
        drop = self.mean_drop("top", range(1, len(self._scores) + 1))
        return (drop - worst) / (best - worst) if best - worst > 1e-12 else math.nan

    def figures(self, ks: Sequence[int], has_magnitudes: bool) -> dict[Figure, float]:
        """Every figure whose outputs were measured. Without magnitudes, relative AOPC is undefined."""
        percents = percent_counts(len(self._scores))
        figures: dict[Figure, float] = {
            ("area", None, None): self.area(),
            ("comprehensiveness", None, None): self.mean_drop("top", percents),
            ("sufficiency", None, None): self.mean_drop("kept", percents),
        }
        ascending = abs(np.sort(self._scores))
        sizes = {"bottom": ascending, "top": ascending[::-1]}
        total = float(ascending.sum()) if has_magnitudes else 0.0
        whole = self._curves["top"][0]
        for evidence, (curve, available) in qualifying(self._scores).items():
            removed = [0.0, *sizes[curve][: max(ks)].cumsum().tolist()]
            for k in ks:
                count = min(k, available)
                if count not in self._curves[curve]:
                    continue
                figures["aopc", evidence, k] = drop = self._whole - self.output(curve, count)
                figures["raopc", evidence, k] = drop * removed[count] / total if total else math.nan
                if not self._regression:
                    logit = self._curves[curve][count]
                    figures["log_odds", evidence, k] = _clipped_log(logit) - _clipped_log(whole)
                    figures["clipped", evidence, k] = float(-math.inf in (logit, whole))
        return figures


def _log_probability(logit: float) -> float:
    return min(logit, 0) - math.log1p(math.exp(-abs(logit)))


def _clipped_log(logit: float) -> float:
    return _LOG_OF_ZERO if logit == -math.inf else _log_probability(logit)
