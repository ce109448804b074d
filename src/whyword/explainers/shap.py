"""Partition SHAP: Owen values over a tree of adjacent units."""

import heapq
from collections.abc import Iterator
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
_SPLITS_PER_ROUND = 16


@dataclass(frozen=True, kw_only=True)
class Shap(Budgeted):
    """Owen values over a tree of adjacent units, as in shap's Partition explainer.

    The scores sum to the output on the text minus that on nothing. When the budget ends, an open node
    shares its change equally.

    Parameters
    ----------
    budget : int, optional
        The most model queries to spend on a text. By default, the budget of `explain` or `evaluate`.
    name : str, default "shap"
        What results call this method. Its random numbers, if it draws any, depend on the name.

    Examples
    --------
    >>> import whyword
    >>> def model(texts):
    ...     return [0.9 if "great" in text else 0.2 for text in texts]
    >>> whyword.explain(model, "a great film", method=whyword.Shap(budget=100)).scores.round(2).tolist()
    [0.0, 0.7, 0.0]
    """

    name: str = "shap"
    help = "Owen values over a tree of neighbouring words; nothing is random"
    style = MethodStyle(SERIES[0], "o")

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        cuts = build_tree(probe.text, probe.spans)
        nothing = np.zeros(len(probe), bool)
        root = _OpenNode(
            (0, len(probe)), nothing, output_without=probe(nothing)[0], output_with=probe.whole, weight=1.0
        )
        frontier = _Frontier(cuts, len(probe))
        frontier.add(root)

        # The whole text and the empty text cost two queries, and so does each split.
        budget = self.budget_for(probe)
        splits_left = (budget - 2) // 2
        # If the whole tree fits the budget, the order is of no account.
        round_size = splits_left if _count_exact_splits(cuts) <= splits_left else _SPLITS_PER_ROUND
        while frontier and splits_left:
            parents = frontier.pop_largest(min(round_size, splits_left))
            splits_left -= len(parents)
            for child in _split_nodes(probe, parents, cuts):
                frontier.add(child)
        return frontier.finish()


class _OpenNode(NamedTuple):
    """A node of the tree whose change in output has yet to be shared among its units."""

    node: Node
    # The units outside the node that are present.
    context: Masks
    output_without: float
    output_with: float
    weight: float

    @property
    def change(self) -> float:
        return self.weight * (self.output_with - self.output_without)


class _Frontier:
    """The open nodes, the largest change first, and the scores that the others have left to their units."""

    def __init__(self, cuts: dict[Node, int], size: int) -> None:
        self._cuts = cuts
        self._scores = np.zeros(size)
        self._heap: list[tuple[float, int, _OpenNode]] = []
        # Breaks ties by arrival, so that the heap never compares two nodes.
        self._arrivals = count()

    def __len__(self) -> int:
        return len(self._heap)

    def add(self, open_node: _OpenNode) -> None:
        """Queue a node that can be split. A single unit gets its change at once."""
        if open_node.node in self._cuts:
            heapq.heappush(self._heap, (-abs(open_node.change), next(self._arrivals), open_node))
        else:
            self._share_equally(open_node)

    def pop_largest(self, limit: int) -> list[_OpenNode]:
        entries = [heapq.heappop(self._heap) for _ in range(min(limit, len(self._heap)))]
        return [open_node for _, _, open_node in entries]

    def finish(self) -> Floats:
        """Share out the changes of the nodes that are still open, and return the scores."""
        for _, _, open_node in self._heap:
            self._share_equally(open_node)
        return self._scores

    def _share_equally(self, open_node: _OpenNode) -> None:
        start, end = open_node.node
        self._scores[start:end] += open_node.change / (end - start)


def _split_nodes(probe: Probe, parents: list[_OpenNode], cuts: dict[Node, int]) -> Iterator[_OpenNode]:
    """Yield each parent's children twice at half its weight: with the sibling absent, and with it present."""
    children = [_children_of(parent.node, cuts) for parent in parents]
    masks = []
    for parent, (left, right) in zip(parents, children, strict=True):
        masks += [_add_node(parent.context, left), _add_node(parent.context, right)]
    # All parents in one call, which fills the batches.
    outputs = probe(np.array(masks))

    for index, (parent, (left, right)) in enumerate(zip(parents, children, strict=True)):
        left_mask, right_mask = masks[2 * index], masks[2 * index + 1]
        left_output, right_output = outputs[2 * index], outputs[2 * index + 1]
        weight = parent.weight / 2
        yield _OpenNode(left, parent.context, parent.output_without, left_output, weight)
        yield _OpenNode(left, right_mask, right_output, parent.output_with, weight)
        yield _OpenNode(right, parent.context, parent.output_without, right_output, weight)
        yield _OpenNode(right, left_mask, left_output, parent.output_with, weight)


def _children_of(node: Node, cuts: dict[Node, int]) -> tuple[Node, Node]:
    start, end = node
    return (start, cuts[node]), (cuts[node], end)


def _add_node(context: Masks, node: Node) -> Masks:
    """A copy of the mask in which the node's units are present too."""
    start, end = node
    keep = context.copy()
    keep[start:end] = True
    return keep


def _count_exact_splits(cuts: dict[Node, int]) -> int:
    """How many splits the exact values take: each child is split in two contexts."""
    splits: dict[Node, int] = {}
    # The tree lists children before their parents.
    for node in cuts:
        left, right = _children_of(node, cuts)
        splits[node] = 1 + 2 * (splits.get(left, 0) + splits.get(right, 0))
    return max(splits.values(), default=0)
