"""Removal orders: reading them off scores, and searching for the one that lowers an output fastest."""

from collections.abc import Callable, Sequence

import numpy as np

from whyword.arrays import Floats, Ints, Masks

# The output to lower, as a logit, for each mask. Logits still tell units apart where probabilities saturate.
Objective = Callable[[Masks], Floats]
# Turns those logits into the outputs whose sum along the order counts.
Link = Callable[[Floats], Floats]

_LARGEST_LOGIT = 1e12


def ranking(scores: Floats) -> Ints:
    """Units from the highest score to the lowest. Ties rank by position."""
    return np.argsort(-scores, kind="stable")


def without_first(order: Ints, counts: Sequence[int] | Ints) -> Masks:
    """For each count, the mask that lacks that many units from the start of the order."""
    return np.argsort(order) >= np.asarray(counts, dtype=np.int64)[:, None]


def all_masks(size: int) -> Masks:
    """Every subset. Row i keeps the units whose bits are set in i."""
    return np.asarray((np.arange(2**size)[:, None] >> np.arange(size)) & 1, dtype=bool)


def adjacent_groups(size: int, count: int) -> Ints:
    """Each unit's group, for at most `count` groups of neighbours."""
    return np.arange(size) * max(min(count, size), 1) // size


def best_order(objective: Objective, link: Link, size: int, budget: int, steps: int) -> Ints:
    """The best order found with `budget` masks. On a long text, only the first `steps` are searched."""

    def finite(keep: Masks) -> Floats:
        return objective(keep).clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)

    if size < budget.bit_length():
        return _exact(link(finite(all_masks(size))), size)
    if _triangle(size) < budget:
        return _beam(finite, link, size, budget - 1)
    return _lazy_greedy(finite, size, budget - 1, min(steps, size))


def _triangle(size: int) -> int:
    return size * (size + 1) // 2


def _exact(outputs: Floats, size: int) -> Ints:
    """The cheapest way down from a subset is through the cheapest subset with one unit less."""
    total = outputs.tolist()
    next_unit = [0] * len(total)
    for kept in range(1, len(total)):
        rest, next_unit[kept] = min((total[kept ^ 1 << unit], unit) for unit in range(size) if kept >> unit & 1)
        total[kept] += rest
    order = []
    kept = len(total) - 1
    while kept:
        order.append(next_unit[kept])
        kept ^= 1 << order[-1]
    return np.array(order, dtype=np.int64)


def _beam(objective: Objective, link: Link, size: int, budget: int) -> Ints:
    """Beam search (Zhou and Shah, 2023), at each step as wide as the budget left allows."""
    orders = np.empty((1, 0), np.int64)
    keep = np.ones((1, size), bool)
    totals = np.zeros(1)
    for left in range(size, 0, -1):
        parents, units = keep.nonzero()
        keep = keep[parents]
        keep[np.arange(len(keep)), units] = False
        totals = totals[parents] + link(objective(keep))
        cheapest_first = np.argsort(totals, kind="stable")
        # Two orders that removed the same units have the same future: the cheaper one stays.
        _, distinct = np.unique(keep[cheapest_first], axis=0, return_index=True)
        budget -= len(distinct)
        chosen = cheapest_first[np.sort(distinct)][: budget // max(_triangle(left - 1), 1) or 1]
        orders = np.column_stack([orders[parents[chosen]], units[chosen]])
        keep, totals = keep[chosen], totals[chosen]
    return np.asarray(orders[0])


def _lazy_greedy(objective: Objective, size: int, budget: int, steps: int) -> Ints:
    """Score every unit once, then at each step score again only those that last gained most."""
    keep = np.ones(size, bool)
    current = objective(keep[None])[0]
    groups = adjacent_groups(size, budget * 2 // 3)
    gains = (current - objective(groups != np.arange(groups[-1] + 1)[:, None]))[groups]
    budget -= groups[-1] + 1
    order: list[int] = []
    for step in range(steps):
        known = step == 0 and groups[-1] + 1 == size
        count = 1 if known else min(-(-budget // (steps - step)), size - step)
        if count <= 0:
            break
        candidates = ranking(np.where(keep, gains, -np.inf))[:count]
        gains[candidates] = current - objective(keep & (np.arange(size) != candidates[:, None]))
        budget -= 0 if known else count
        order.append(int(candidates[gains[candidates].argmax()]))
        keep[order[-1]] = False
        current -= gains[order[-1]]
    return np.array([*order, *(unit for unit in ranking(gains) if keep[unit])], dtype=np.int64)
