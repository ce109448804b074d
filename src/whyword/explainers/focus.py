"""Focus: narrow a long text down to a few words, and score only those."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats, Ints, Masks
from whyword.explainers.contract import Budgeted
from whyword.explainers.fitting import finite_logits, fit_ridge, on_scale
from whyword.querying.orders import adjacent_groups, ranking
from whyword.querying.probe import Probe

# The budget at which docs/choosing.md measures this method.
USUAL_BUDGET = 150
# The pass for the words against the target gets less, since no verdict rests on their order.
_OPPOSING_BUDGET = 100

# The sides of the target, as factors on its logit.
SUPPORTING = 1
OPPOSING = -1

# The shares of the budget for reading stretches alone, reading words alone, and checking the words passed over.
# The ridge fit gets what is left.
_STRETCH_SHARE = 0.27
_WORD_SHARE = 0.32
_CHECK_SHARE = 0.2
# The shortlist's length, as a share of the budget.
_SHORTLIST_SHARE = 0.2
# A round of stretches narrows the text by at most this factor.
_MAX_NARROWING = 8
# The words passed over are first removed in this many parts, and after that in halves.
_FIRST_PARTS = 6

# In the fit, each candidate is removed from this share of the rows.
_REMOVED_SHARE = 0.6
_RIDGE_ALPHA = 2
_FIT_ROUNDS = 2
# A later round is spent on the candidates that may still reach the top: this percentage, but no fewer than this many.
_ACTIVE_PERCENT = 70
_MIN_ACTIVE = 20


@dataclass(frozen=True, kw_only=True)
class Focus(Budgeted):
    """Find the words that support the target in a long text, with few queries and no gradients.

    The model reads stretches of a few words alone, and then the words of the best stretches alone. That tells where the
    evidence lies even when the whole text saturates the model. A word may do nothing alone and yet be needed, so the
    words passed over are then removed in parts. Both kinds of word are removed at random from the whole text,
    and a ridge fit on the logit scores them. All other units score 0. Its default budget is 150, or the run's if that
    is less.
    """

    name: str = "focus"

    def identity(self, budget: int) -> dict[str, Any]:
        return {"budget": self.budget or min(budget, USUAL_BUDGET)}

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        budget = self.budget or min(probe.budget, USUAL_BUDGET)
        effects, logits = focus_on_side(probe, SUPPORTING, budget, budget, rng)
        return on_scale(probe, effects, logits)


@dataclass(frozen=True, kw_only=True)
class TwoSidedFocus(Focus):
    """Focus, and then a shorter pass for the words against the target. `auto` uses it."""

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        budget = min(self.budget_for(probe), USUAL_BUDGET + _OPPOSING_BUDGET)
        first_limit = budget * USUAL_BUDGET // (USUAL_BUDGET + _OPPOSING_BUDGET)
        # The whole text counts toward the first pass, as in `Focus`.
        first_budget = max(first_limit - probe.queries, 0) + 1
        support, logits = focus_on_side(probe, SUPPORTING, first_budget, first_limit, rng)
        opposition, opposite_logits = focus_on_side(probe, OPPOSING, max(budget - probe.queries, 0), budget, rng)
        # Each pass fits only its own side well, and a unit that both claim goes to the larger effect.
        effects = np.where(opposition > np.maximum(support, 0), -opposition, support)
        return on_scale(probe, effects, np.concatenate([logits, -opposite_logits]))


def focus_on_side(probe: Probe, side: int, budget: int, query_limit: int, rng: Generator) -> tuple[Floats, Floats]:
    """Each unit's effect on the logit times `side`, and the values of that product that were fitted.

    The stages take their shares of `budget`, and the fit goes on until the probe has spent `query_limit`.
    """
    shortlist = _shortlist_units(probe, side, budget)
    passed_over = np.setdiff1d(np.arange(len(probe)), shortlist)
    check_limit = probe.queries + int(budget * _CHECK_SHARE)
    necessary = _find_necessary_units(probe, side, passed_over, _FIRST_PARTS, check_limit)
    active = candidates = np.array([*necessary, *shortlist], dtype=np.int64)

    effects = np.zeros(len(probe))
    # The first row is the whole text.
    keep = np.ones((1, len(probe)), bool)
    for rounds_left in range(_FIT_ROUNDS, 0, -1):
        rows = max(query_limit - probe.queries, 0) // rounds_left
        keep = np.vstack([keep, _draw_masks(rows, len(probe), active, rng)])
        logits = side * finite_logits(probe, keep)
        effects[candidates], _ = fit_ridge(keep[:, candidates], logits - logits[0], _RIDGE_ALPHA)
        active_count = max(len(active) * _ACTIVE_PERCENT // 100, _MIN_ACTIVE)
        active = candidates[ranking(effects[candidates])[:active_count]]
    return effects, logits


def _shortlist_units(probe: Probe, side: int, budget: int) -> Ints:
    """The units that lean most to this side, by their logit alone plus that of their stretch alone."""
    shortlist_length = math.ceil(budget * _SHORTLIST_SHARE)
    pool_size = int(budget * _WORD_SHARE)
    pool = np.arange(len(probe))
    if len(pool) <= shortlist_length or not pool_size:
        return pool
    # Rounds of ever shorter stretches narrow the pool down, each by the same factor.
    stretch_logits = np.zeros(len(pool))
    rounds = math.ceil(math.log(len(pool) / pool_size, _MAX_NARROWING))
    stretch_queries = budget * _STRETCH_SHARE
    for rounds_left in range(min(rounds, int(stretch_queries)), 0, -1):
        groups = adjacent_groups(len(pool), int(stretch_queries / rounds))
        stretch_logits = side * _logits_of_groups_alone(probe, pool, groups)[groups]
        next_size = round(pool_size * (len(pool) / pool_size) ** (1 - 1 / rounds_left))
        best = np.sort(ranking(stretch_logits)[:next_size])
        pool, stretch_logits = pool[best], stretch_logits[best]
    pool, stretch_logits = pool[:pool_size], stretch_logits[:pool_size]
    word_logits = side * _logits_of_groups_alone(probe, pool, groups=np.arange(len(pool)))
    return pool[ranking(stretch_logits + word_logits)[:shortlist_length]]


def _find_necessary_units(probe: Probe, side: int, units: Ints, parts: int, query_limit: int) -> list[int]:
    """Find by bisection the units whose removal costs the text at least half of its logit."""
    if not len(units) or probe.queries + parts >= query_limit:
        return []
    groups = adjacent_groups(len(units), parts)
    group_count = groups[-1] + 1
    # A row without each group, and a last row with the whole text.
    keep = np.ones((group_count + 1, len(probe)), bool)
    keep[groups, units] = False
    logits = side * finite_logits(probe, keep)
    logits_without, whole_logit = logits[:-1], logits[-1]
    # Words against the target have lost to the others, so they are held against the largest loss, not the logit.
    at_stake = abs(whole_logit) if side == SUPPORTING else max(whole_logit - logits_without.min(), 0)
    threshold = whole_logit - at_stake / 2

    necessary: list[int] = []
    for group in np.argsort(logits_without, kind="stable"):
        if logits_without[group] < threshold:
            members = units[groups == group]
            is_single = len(members) == 1
            necessary += members.tolist() if is_single else _find_necessary_units(probe, side, members, 2, query_limit)
    return necessary


def _draw_masks(rows: int, size: int, active: Ints, rng: Generator) -> Masks:
    """Masks that remove each active unit equally often, and keep all other units."""
    column = np.arange(rows) >= rows * _REMOVED_SHARE
    columns = np.tile(column[:, None], len(active))
    keep = np.ones((rows, size), bool)
    keep[:, active] = rng.permuted(columns, axis=0)
    return keep


def _logits_of_groups_alone(probe: Probe, units: Ints, groups: Ints) -> Floats:
    """For each group of the units, the logit when nothing else stays."""
    keep = np.zeros((groups[-1] + 1, len(probe)), bool)
    keep[groups, units] = True
    return finite_logits(probe, keep)
