import heapq
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from whyword.arrays import Floats, Masks
from whyword.display.palette import SERIES, MethodStyle
from whyword.explainers.contract import Budgeted
from whyword.explainers.tree import Node, build_tree
from whyword.querying.probe import Probe

# Nodes split in one round: enough to fill a batch, and few enough that the largest changes lead.
_ROUND = 16


class _Open(NamedTuple):
    """A node in a context, with the outputs when the node is absent and present."""

    node: Node
    context: Masks
    absent: float
    present: float
    weight: float

    @property
    def change(self) -> float:
        return self.weight * (self.present - self.absent)


@dataclass(frozen=True, kw_only=True)
class Shap(Budgeted):
    """Owen values over a tree of adjacent units, as in shap's Partition explainer.

    The scores sum to the output on the text minus that on nothing. When the budget ends, an open node
    shares its change equally.
    """

    budget: int | None = None
    name: str = "shap"
    help = "Owen values over a tree of neighbouring words; nothing is random"
    look = MethodStyle(SERIES[0], "o")

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        splits = build_tree(probe.text, probe.spans, breaks=probe.rules > 1)
        scores = np.zeros(len(probe))
        queue: list[tuple[float, int, _Open]] = []
        arrival = count()

        def settle(item: _Open) -> None:
            start, end = item.node
            scores[start:end] += item.change / (end - start)

        def add(item: _Open) -> None:
            if item.node in splits:
                heapq.heappush(queue, (-abs(item.change), next(arrival), item))
            else:
                settle(item)

        nothing = np.zeros(len(probe), bool)
        add(_Open((0, len(probe)), nothing, probe(nothing)[0], probe.whole, 1.0))
        splits_left = ((self.budget or probe.budget) - 2) // 2
        # If the whole tree fits the budget, the order is of no account.
        round_size = splits_left if _cost(splits) <= splits_left else _ROUND
        while queue and splits_left:
            items = [heapq.heappop(queue)[-1] for _ in range(min(round_size, splits_left, len(queue)))]
            splits_left -= len(items)
            halves = [((start, splits[start, end]), (splits[start, end], end)) for (start, end), *_ in items]
            keep = np.array(
                [[_with(item.context, half) for half in pair] for item, pair in zip(items, halves, strict=True)]
            )
            outputs = probe(keep.reshape(-1, len(probe))).reshape(-1, 2)
            for item, pair, masks, alone in zip(items, halves, keep, outputs, strict=True):
                for own, sibling in ((0, 1), (1, 0)):
                    add(_Open(pair[own], item.context, item.absent, alone[own], item.weight / 2))
                    add(_Open(pair[own], masks[sibling], alone[sibling], item.present, item.weight / 2))
        for *_, item in queue:
            settle(item)
        return scores


def _with(context: Masks, node: Node) -> Masks:
    keep = context.copy()
    keep[slice(*node)] = True
    return keep


def _cost(splits: dict[Node, int]) -> int:
    """How many splits the exact values take: each child is split in two contexts. Children come first."""
    costs: dict[Node, int] = {}
    for (start, end), cut in splits.items():
        costs[start, end] = 1 + 2 * (costs.get((start, cut), 0) + costs.get((cut, end), 0))
    return max(costs.values(), default=0)
