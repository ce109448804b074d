"""Partition SHAP: Owen values over a tree of adjacent units."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

import numpy as np
import regex
from numpy.random import Generator

from whyword.arrays import Floats, Masks
from whyword.explainers.contract import Budgeted
from whyword.querying.probe import Probe
from whyword.text.units import Span, Text, Unit, from_segments, segments, slice_of, without_breaks

# Nodes split in one round: enough to fill a batch, and few enough that the largest changes lead.
_SPLITS_PER_ROUND = 16

# The units start:end.
Node = tuple[int, int]

# A mark that no letter or digit follows before the next unit.
_SENTENCE_END = regex.compile(r"[.!?…。！？؟।\n][^\p{L}\p{N}]*$")
_COMMA = regex.compile(r"[,;:，、；،][^\p{L}\p{N}]*$")
# How many characters before a unit are searched for such a mark.
_LOOK_BACK = 12

# Punctuation and conjunctions join a phrase as if it were this many units larger. shap's tree does likewise.
_PUNCTUATION_PENALTY = 1
_CONJUNCTION_PENALTY = 2
_CONJUNCTIONS = {"and", "but", "or"}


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

    def __call__(self, probe: Probe, rng: Generator) -> Floats:
        cuts = build_tree(probe.text, probe.spans)
        scores = np.zeros(len(probe))
        # The open nodes, the largest change first. Ties go by arrival, so that the heap never compares two nodes.
        heap: list[tuple[float, int, _OpenNode]] = []
        arrivals = count()

        def add(open_node: _OpenNode) -> None:
            if open_node.node in cuts:
                heapq.heappush(heap, (-abs(open_node.change), next(arrivals), open_node))
            else:
                scores[slice(*open_node.node)] += open_node.change

        nothing = np.zeros(len(probe), bool)
        add(_OpenNode((0, len(probe)), nothing, output_without=probe(nothing)[0], output_with=probe.whole, weight=1))
        # The whole text and the empty text cost two queries, and so does each split.
        splits_left = (self.budget_for(probe) - 2) // 2
        # If the whole tree fits the budget, the order is of no account.
        round_size = splits_left if _count_exact_splits(cuts) <= splits_left else _SPLITS_PER_ROUND
        while heap and splits_left:
            parents = [heapq.heappop(heap)[-1] for _ in range(min(round_size, splits_left, len(heap)))]
            splits_left -= len(parents)
            for child in _split_nodes(probe, parents, cuts):
                add(child)
        for _, _, open_node in heap:
            start, end = open_node.node
            scores[start:end] += open_node.change / (end - start)
        return scores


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


def _split_nodes(probe: Probe, parents: list[_OpenNode], cuts: dict[Node, int]) -> Iterator[_OpenNode]:
    """Yield each parent's children twice at half its weight: with the sibling absent, and with it present."""
    # For each parent, its context with the left child added, and with the right one.
    masks = np.array([[parent.context, parent.context] for parent in parents])
    for parent, (left_mask, right_mask) in zip(parents, masks, strict=True):
        start, end = parent.node
        left_mask[start : cuts[start, end]] = right_mask[cuts[start, end] : end] = True
    # All parents in one call, which fills the batches.
    outputs = probe(masks.reshape(-1, len(probe))).reshape(-1, 2)

    for parent, (left_mask, right_mask), (left_output, right_output) in zip(parents, masks, outputs, strict=True):
        start, end = parent.node
        left, right = (start, cuts[start, end]), (cuts[start, end], end)
        weight = parent.weight / 2
        yield _OpenNode(left, parent.context, parent.output_without, left_output, weight)
        yield _OpenNode(left, right_mask, right_output, parent.output_with, weight)
        yield _OpenNode(right, parent.context, parent.output_without, right_output, weight)
        yield _OpenNode(right, left_mask, left_output, parent.output_with, weight)


def _count_exact_splits(cuts: dict[Node, int]) -> int:
    """How many splits the exact values take: each child is split in two contexts."""
    splits: dict[Node, int] = {}
    # The tree lists children before their parents.
    for (start, end), cut in cuts.items():
        splits[start, end] = 1 + 2 * (splits.get((start, cut), 0) + splits.get((cut, end), 0))
    return max(splits.values(), default=0)


def build_tree(text: Text, units: Sequence[Unit]) -> dict[Node, int]:
    """Return each node with the unit at which it splits in two, children before parents.

    Small neighbours merge first, and clauses and sentences last. Cut i lies before unit i. `<br />` ends a sentence.
    """
    words = [slice_of(text, unit[0]).lower() for unit in units]
    text = from_segments([without_breaks(segment) for segment in segments(text)])
    all_cuts = range(1, len(units))
    boundaries = {cut: _boundary_between(text, units[cut - 1][0], units[cut][0]) for cut in all_cuts}
    penalties = {cut: _size_penalty(words[cut - 1], words[cut]) for cut in all_cuts}
    # Where the node before each cut starts, and where the node after it ends. At first, each unit is a node.
    left_start = {cut: cut - 1 for cut in all_cuts}
    right_end = {cut: cut + 1 for cut in all_cuts}

    def merge_priority(cut: int) -> tuple[tuple[bool, ...], int, int]:
        merged_size = right_end[cut] - left_start[cut]
        return boundaries[cut], merged_size + penalties[cut], cut

    heap = [merge_priority(cut) for cut in all_cuts]
    heapq.heapify(heap)
    cuts = {}
    while heap:
        priority = heapq.heappop(heap)
        _, _, cut = priority
        if priority != merge_priority(cut):
            # A node beside this cut has grown since the cut was queued.
            heapq.heappush(heap, merge_priority(cut))
            continue
        start, end = left_start[cut], right_end[cut]
        cuts[start, end] = cut
        right_end[start] = end
        left_start[end] = start
    return cuts


def _size_penalty(left_word: str, right_word: str) -> int:
    """Return how many units to add to the size of a merge, so that punctuation and conjunctions join late."""
    is_punctuation = not right_word[0].isalnum()
    has_conjunction = left_word in _CONJUNCTIONS or right_word in _CONJUNCTIONS
    return _PUNCTUATION_PENALTY * is_punctuation + _CONJUNCTION_PENALTY * has_conjunction


def _boundary_between(text: Text, left: Span, right: Span) -> tuple[bool, ...]:
    """Whether a text of a pair ends between two units, or else a sentence, or else a clause. It sorts by strength."""
    if left.segment != right.segment:
        return True, False, False
    preceding = segments(text)[right.segment][max(left.start, right.start - _LOOK_BACK) : right.start]
    ends_sentence = bool(_SENTENCE_END.search(preceding))
    return False, ends_sentence, not ends_sentence and bool(_COMMA.search(preceding))
