import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit
from sklearn.linear_model import Ridge

from whyword.arrays import Floats, Ints, Masks
from whyword.display.palette import MethodStyle
from whyword.explainers.contract import Budgeted
from whyword.querying.orders import adjacent_groups, ranking
from whyword.querying.probe import Probe

USUAL_BUDGET = 150
# Shares of the budget: the stretches read alone, the words read alone, and the words that get a score.
_STRETCHES, _WORDS, _CANDIDATES = 0.27, 0.32, 0.2
# A round of stretches narrows the text by at most this factor.
_NARROWING = 8
# The words passed over are checked in so many parts, within this share of the budget.
_PARTS, _CHECKS = 6, 0.2
_REMOVED_SHARE = 0.6
_LARGEST_LOGIT = 40


@dataclass(frozen=True, kw_only=True)
class Focus(Budgeted):
    """Find the words that support the target in a long text, with few queries and no gradients.

    The model reads stretches of a few words alone, and then the words of the best stretches alone. That tells where the
    evidence lies even when the whole text saturates the model. A word may do nothing alone and yet be needed, so the
    words passed over are then removed in parts. The words found either way are removed at random from the whole text,
    and a ridge fit on the logit scores them. All other units score 0. Without a budget of its own it takes 150, or the
    run's if that is less.
    """

    budget: int | None = None
    name: str = "focus"
    help = "from stretches down to words, in 150 queries; for long texts and any model"
    look = MethodStyle("#3d3dcc", ">")

    def identity(self, budget: int) -> dict[str, Any]:
        return {"budget": self.budget or min(budget, USUAL_BUDGET)}

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        budget = self.budget or min(probe.budget, USUAL_BUDGET)
        telling = _candidates(probe, budget)
        passed_over = np.setdiff1d(np.arange(len(probe)), telling)
        needed = _needed(probe, passed_over, _PARTS, last_query=probe.queries + int(budget * _CHECKS))
        candidates = active = np.array([*needed, *telling], dtype=np.int64)
        keep = np.ones((1, len(probe)), bool)
        for rounds_left in (2, 1):
            rows = max(budget - probe.queries, 0) // rounds_left
            new = np.ones((rows, len(probe)), bool)
            kept = np.arange(rows) >= rows * _REMOVED_SHARE
            new[:, active] = rng.permuted(np.tile(kept[:, None], len(active)), axis=0)
            keep = np.vstack([keep, new])
            logits = _logits(probe, keep)
            effects = Ridge(alpha=2).fit(keep[:, candidates].astype(np.float64), logits - logits[0]).coef_
            # The second round is spent on those that may still reach the top.
            active = candidates[ranking(effects)[: max(len(active) * 7 // 10, 20)]]
        scores = np.zeros(len(probe))
        scores[candidates] = effects
        return scores if probe.scale == "logit" else scores * np.ptp(expit(logits)) / (np.ptp(logits) or 1)


def _candidates(probe: Probe, budget: int) -> Ints:
    pool, most, words = np.arange(len(probe)), math.ceil(budget * _CANDIDATES), int(budget * _WORDS)
    if len(pool) <= most or not words:
        return pool
    around = np.zeros(len(pool))
    rounds = math.ceil(math.log(len(pool) / words, _NARROWING)) if len(pool) > words else 0
    for rounds_left in range(min(rounds, int(budget * _STRETCHES)), 0, -1):
        groups = adjacent_groups(len(pool), int(budget * _STRETCHES / rounds))
        around = _alone(probe, pool, groups)[groups]
        best = np.sort(ranking(around)[: round(words * (len(pool) / words) ** (1 - 1 / rounds_left))])
        pool, around = pool[best], around[best]
    pool, around = pool[:words], around[:words]
    return pool[ranking(around + _alone(probe, pool, np.arange(len(pool))))[:most]]


def _needed(probe: Probe, units: Ints, parts: int, last_query: int) -> Iterator[int]:
    """The units without which the whole text loses half of its logit, found by halving."""
    if not len(units) or probe.queries + parts >= last_query:
        return
    groups = adjacent_groups(len(units), parts)
    keep = np.ones((groups[-1] + 2, len(probe)), bool)
    keep[groups, units] = False
    *without, whole = _logits(probe, keep)
    for group in np.argsort(without, kind="stable"):
        if without[group] < whole - abs(whole) / 2:
            own = units[groups == group]
            yield from own if len(own) == 1 else _needed(probe, own, 2, last_query)


def _alone(probe: Probe, units: Ints, groups: Ints) -> Floats:
    keep = np.zeros((groups[-1] + 1, len(probe)), bool)
    keep[groups, units] = True
    return _logits(probe, keep)


def _logits(probe: Probe, keep: Masks) -> Floats:
    logits = probe.logits(keep)
    return logits if probe.regression else logits.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)
