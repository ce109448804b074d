"""Deleting words, one or many, so that the edits do not overlap and the words that stay do not fuse."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations

import numpy as np

from whyword.text.edits import Edit, deletion_edit
from whyword.text.units import UNSPACED, Span, Text, segments

# Up to this many words, every set is tried in the end. The largest budget could not pay for one word more.
_MOST_WORDS_TO_LIST = 16


def with_deletions(text: Text, edits: Sequence[Edit], spans: Iterable[Span]) -> list[Edit]:
    """The edits, followed by a deletion for each span."""
    result = list(edits)
    by_start = {(edit.segment, edit.start): edit for edit in edits}
    by_end = {(edit.segment, edit.end): edit for edit in edits}
    edited_characters = {(edit.segment, index) for edit in edits for index in range(edit.start, edit.end)}
    for span in sorted(spans):
        part = segments(text)[span.segment]
        usual = deletion_edit(text, span)
        start, end = usual.start, usual.end
        if {(span.segment, start), (span.segment, end - 1)} & edited_characters:
            # Another edit has taken the space on one side, so the one after the word goes, if it is free.
            has_free_space = part[span.end : span.end + 1] == " " and (span.segment, span.end) not in edited_characters
            start, end = span.start, span.end + has_free_space
        deletion = Edit(start, end, part[start:end], "", span.segment)
        # Only what touches the next word can leave it fused with the one before.
        after = _character_after(part, deletion, by_start)
        if after.isalnum() and _would_fuse(_character_before(part, deletion, by_end), after):
            deletion = deletion._replace(new=" ")
        result.append(deletion)
        by_start[span.segment, start] = by_end[span.segment, end] = deletion
        edited_characters.update((span.segment, index) for index in range(start, end))
    return result


def sets_to_delete(spans: Sequence[Span], budget: int, rng: np.random.Generator) -> Iterator[list[Span]]:
    """Random sets of every size and then, of a short text, all sets."""
    if not spans:
        return
    is_short = len(spans) <= _MOST_WORDS_TO_LIST
    # Twice the budget, since a repeated set costs nothing.
    for _ in range(min(2 * budget, 2 ** len(spans)) if is_short else 2 * budget):
        size = rng.integers(1, len(spans), endpoint=True)
        yield [spans[index] for index in rng.permutation(len(spans))[:size]]
    if is_short:
        for count in range(1, len(spans) + 1):
            yield from map(list, combinations(spans, count))


def _character_before(part: str, deletion: Edit, by_end: dict[tuple[int, int], Edit]) -> str:
    position = deletion.start
    while neighbour := by_end.get((deletion.segment, position)):
        if neighbour.new:
            return neighbour.new[-1]
        position = neighbour.start
    return part[max(position - 1, 0) : position]


def _character_after(part: str, deletion: Edit, by_start: dict[tuple[int, int], Edit]) -> str:
    position = deletion.end
    while neighbour := by_start.get((deletion.segment, position)):
        if neighbour.new:
            return neighbour.new[0]
        position = neighbour.end
    return part[position : position + 1]


def _would_fuse(before: str, after: str) -> bool:
    return before.isalnum() and after.isalnum() and not UNSPACED.search(before + after)
