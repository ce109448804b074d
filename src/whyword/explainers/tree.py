"""The binary tree of adjacent units over which SHAP computes Owen values."""

import heapq
from collections.abc import Sequence

import regex

from whyword.text.units import Span, Text, Unit, from_segments, segments, slice_of, without_breaks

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
