"""The binary tree of adjacent units over which SHAP computes Owen values."""

import heapq
from collections.abc import Sequence
from itertools import pairwise

import regex

from whyword.text.units import Text, Unit, from_segments, segments, slice_of, without_breaks

Node = tuple[int, int]

# A mark that no letter or digit follows before the next unit.
_SENTENCE_END = regex.compile(r"[.!?…。！？؟।\n][^\p{L}\p{N}]*$")
_COMMA = regex.compile(r"[,;:，、；،][^\p{L}\p{N}]*$")
_LOOK_BACK = 12
_CONJUNCTIONS = {"and", "but", "or"}


def build_tree(text: Text, units: Sequence[Unit], breaks: bool = True) -> dict[Node, int]:
    """Where each node (start, end) splits. Small neighbours merge first, and clauses and sentences last."""
    spaced = from_segments([without_breaks(part) for part in segments(text)]) if breaks else text
    strength = [0, *(_break_between(spaced, left, right) for left, right in pairwise(units))]
    words = [slice_of(text, unit[0]).lower() for unit in units]
    delay = [0, *(_delay(left, right) for left, right in pairwise(words))]
    # The node that ends at a cut begins at start[cut], and the one that begins there ends at end[cut].
    start = list(range(-1, len(units)))
    end = list(range(1, len(units) + 2))
    cuts = [(strength[cut], 2 + delay[cut], cut) for cut in range(1, len(units))]
    heapq.heapify(cuts)
    splits = {}
    while cuts:
        _, size, cut = heapq.heappop(cuts)
        first, last = start[cut], end[cut]
        if size == last - first + delay[cut]:
            splits[first, last] = cut
            end[first], start[last] = last, first
        else:
            heapq.heappush(cuts, (strength[cut], last - first + delay[cut], cut))
    return splits


def _delay(left: str, right: str) -> int:
    """Punctuation and conjunctions join a phrase as if it were this much larger. shap's tree does likewise."""
    return (not right[0].isalnum()) + 2 * bool(_CONJUNCTIONS & {left, right})


def _break_between(text: Text, left: Unit, right: Unit) -> int:
    if left[0].segment != right[0].segment:
        return 3
    start = right[0].start
    before = segments(text)[right[0].segment][max(left[0].start, start - _LOOK_BACK) : start]
    return 2 if _SENTENCE_END.search(before) else 1 if _COMMA.search(before) else 0
