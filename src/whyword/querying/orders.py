"""What to remove: orders from scores, the order that lowers an output fastest, and minimal sets with an effect."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from whyword.arrays import Floats, Ints, Masks

# The output to lower, as a logit, for each mask. Logits still tell units apart where probabilities saturate.
Objective = Callable[[Masks], Floats]
# Turns those logits into the outputs whose sum along the order counts.
Link = Callable[[Floats], Floats]

# A probability of exactly 0 or 1 has an infinite logit, and the difference of two such is undefined.
_LARGEST_LOGIT = 1e12

Member = TypeVar("Member")


def ranking(scores: Floats) -> Ints:
    """Units from the highest score to the lowest. Ties rank by position."""
    return np.argsort(-scores, kind="stable")


def without_first(order: Ints, counts: Sequence[int] | Ints) -> Masks:
    """For each count, the mask that lacks that many units from the start of the order."""
    ranks = np.argsort(order)
    return ranks >= np.asarray(counts, dtype=np.int64)[:, None]


def all_masks(size: int) -> Masks:
    """Every subset. Row i keeps the units whose bits are set in i."""
    subsets = np.arange(2**size)[:, None]
    bits = (subsets >> np.arange(size)) & 1
    return np.asarray(bits, dtype=bool)


def adjacent_groups(size: int, count: int) -> Ints:
    """Each unit's group, for at most `count` groups of neighbours."""
    group_count = max(min(count, size), 1)
    return np.arange(size) * group_count // size


def best_order(objective: Objective, link: Link, size: int, budget: int, steps: int) -> Ints:
    """The order of removal with the lowest sum of outputs that `budget` masks can find.

    The search is exact, by beam or greedy, as the budget allows. The greedy one searches only the first `steps`.
    """

    def finite_objective(keep: Masks) -> Floats:
        return objective(keep).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)

    if 2**size <= budget:
        outputs = link(finite_objective(all_masks(size)))
        return _exact_search(outputs, size)
    # The whole text takes one query.
    search_budget = budget - 1
    if narrowest_beam_cost(size) <= search_budget:
        return _beam_search(finite_objective, link, size, search_budget)
    return _lazy_greedy_search(finite_objective, size, search_budget, min(steps, size))


def narrowest_beam_cost(size: int) -> int:
    """The masks that a beam of width 1 needs: at every step, one for each unit left."""
    return size * (size + 1) // 2


def _exact_search(outputs: Floats, size: int) -> Ints:
    """Dynamic programming over subsets, which are bit sets that index `outputs`, as in `all_masks`.

    The cheapest way from a subset down to nothing is through the cheapest subset with one unit less.
    """
    path_costs = outputs.tolist()
    bits = [1 << unit for unit in range(size)]
    for subset in range(1, len(path_costs)):
        path_costs[subset] += min(path_costs[subset ^ bit] for bit in bits if subset & bit)

    order = []
    subset = len(path_costs) - 1
    while subset:
        _, unit = min((path_costs[subset ^ bit], unit) for unit, bit in enumerate(bits) if subset & bit)
        order.append(unit)
        subset ^= bits[unit]
    return np.array(order, dtype=np.int64)


def _beam_search(objective: Objective, link: Link, size: int, budget: int) -> Ints:
    """Beam search (Zhou and Shah, 2023), at each step as wide as the budget left allows."""
    # A row for each entry of the beam: the units removed so far, the mask that is left, and the sum of its outputs.
    orders = np.empty((1, 0), np.int64)
    keep = np.ones((1, size), bool)
    costs = np.zeros(1)
    for units_left in range(size, 0, -1):
        # Extend each entry by each unit that it still has.
        parents, units = keep.nonzero()
        keep = keep[parents]
        keep[np.arange(len(keep)), units] = False
        costs = costs[parents] + link(objective(keep))

        # Two orders that removed the same units have the same future: the cheaper one stays.
        cheapest_first = np.argsort(costs, kind="stable")
        _, first_occurrences = np.unique(keep[cheapest_first], axis=0, return_index=True)
        distinct = cheapest_first[np.sort(first_occurrences)]
        budget -= len(distinct)

        cost_per_entry = max(narrowest_beam_cost(units_left - 1), 1)
        width = budget // cost_per_entry or 1
        chosen = distinct[:width]
        orders = np.column_stack([orders[parents[chosen]], units[chosen]])
        keep, costs = keep[chosen], costs[chosen]
    return np.asarray(orders[0])


def _lazy_greedy_search(objective: Objective, size: int, budget: int, steps: int) -> Ints:
    """Measure every unit's drop once, then at each step measure again only those whose drop was largest."""
    keep = np.ones(size, bool)
    current_logit = objective(keep[None])[0]

    # The first pass may take two thirds of the budget. If that is not a mask per unit, neighbours go together.
    groups = adjacent_groups(size, budget * 2 // 3)
    group_count = int(groups[-1]) + 1
    without_group = groups != np.arange(group_count)[:, None]
    drops = (current_logit - objective(without_group))[groups]
    budget -= group_count

    order: list[int] = []
    for step in range(steps):
        if step == 0 and group_count == size:
            # The first pass has just measured each unit, so the best is certain and its mask costs nothing.
            candidate_count = 1
        else:
            budget_per_step = math.ceil(budget / (steps - step))
            candidate_count = min(budget_per_step, size - step)
            if candidate_count <= 0:
                break
            budget -= candidate_count
        candidates = ranking(np.where(keep, drops, -np.inf))[:candidate_count]
        without_candidate = keep & (np.arange(size) != candidates[:, None])
        drops[candidates] = current_logit - objective(without_candidate)

        best_unit = int(candidates[drops[candidates].argmax()])
        order.append(best_unit)
        keep[best_unit] = False
        current_logit -= drops[best_unit]
    unsearched = [unit for unit in ranking(drops) if keep[unit]]
    return np.array(order + unsearched, dtype=np.int64)


def prune(members: list[Member], suffices: Callable[[list[Member]], bool | None]) -> tuple[list[Member], bool]:
    """Drop what is not needed: the last members first, and many at once before single ones.

    `suffices` gives None when the budget has ended. The second result is whether it lasted to show that no single
    member can be spared.
    """
    # A window slides from the end of the members to their start, and halves after each sweep.
    window_width = max(len(members) // 2, 1)
    window_end = len(members)
    proven_necessary = 0
    while proven_necessary < len(members):
        window_start = max(window_end - window_width, 0)
        fewer = members[:window_start] + members[window_end:]
        answer = suffices(fewer)
        if answer is None:
            return members, False
        if answer:
            members = fewer
            # Sparing one member can make another spare, so the count starts again.
            proven_necessary = 0
        elif window_width == 1:
            proven_necessary += 1
        window_end = window_start
        if window_end == 0:
            window_width = max(window_width // 2, 1)
            window_end = len(members)
    return members, True
