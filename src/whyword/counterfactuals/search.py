"""The search for a counterfactual: which stage runs when, and which of their flips are offered."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice

import numpy as np

from whyword.counterfactuals.climbing import MOST_STRAIN, Climb, Flip
from whyword.counterfactuals.fluency import Fluency
from whyword.counterfactuals.goal import Goal
from whyword.querying.orders import prune
from whyword.text.edits import deletions
from whyword.text.units import Span

# The best edit and its alternatives: few enough to read at a glance.
_EDITS_OFFERED = 4
# Mostly enough to delete all of a few words that stand in for each other, and cheap beside a round of replacements.
_FIRST_QUERIES_FOR_GROUPS = 16
_SETS_PER_BATCH = 8
# Pruning ends in one of many minimal sets. It starts again until this many tries in a row have found no smaller one.
_PATIENCE = 3
# Up to this many words, every set is tried in the end. The largest budget could not pay for one word more.
_MOST_WORDS_TO_LIST = 16


class EditSearch:
    """Tries single edits and deletions of groups in turns, until the decision flips or queries or edits run out.

    Deleting groups of words works where no single edit moves the model, as with a model that gives only labels.
    """

    def __init__(self, goal: Goal, editable: Sequence[Span], fluency: Fluency | None, seed: int) -> None:
        self._goal = goal
        self._editable = editable
        self._rng = np.random.default_rng(seed)
        self.climb = Climb(goal, editable, fluency, self._rng)
        # Both stages add to this list.
        self._flips = self.climb.flips
        self._groups = _sets_to_delete(editable, goal.budget.remaining, self._rng)
        self._has_groups_left = True

    @property
    def is_exhausted(self) -> bool:
        """Whether more queries would have had no use."""
        return not self._has_groups_left and self.climb.is_exhausted

    def run(self) -> None:
        can_climb = self.climb.run(on_plateau=False)
        queries_for_groups = _FIRST_QUERIES_FOR_GROUPS
        # The two take turns, since a replacement may succeed where no deletion can.
        while can_climb and not self._has_fluent_flip():
            self._delete_groups(queries_for_groups)
            can_climb = not self._has_fluent_flip() and self.climb.run(on_plateau=True)
            queries_for_groups = self._goal.queries_left // 2
        while not self._flips and self._goal.queries_left and not self.is_exhausted:
            self.climb.try_other_words()
            if not self._flips:
                self._delete_groups(1)

    def offers(self) -> list[Flip]:
        """Pick the best flip and its alternatives, preferring those that edit other places over mere other words."""
        ranked = sorted(self._flips, key=_demerit)
        smallest = [flip for flip in ranked if not any(set(other.edits) < set(flip.edits) for other in ranked)]
        # The best stays, even if a smaller edit that reads badly lies within it.
        offers = ranked[:1]
        others = [flip for flip in smallest if flip.is_minimal and not flip.reads_badly]
        for describe in (_places, _wording):
            for flip in others:
                if len(offers) < _EDITS_OFFERED and describe(flip) not in map(describe, offers):
                    offers.append(flip)
        return offers

    def _has_fluent_flip(self) -> bool:
        return any(not flip.reads_badly for flip in self._flips)

    def _delete_groups(self, queries: int) -> None:
        """Spend up to `queries` on finding words whose deletion reaches the goal, and more on shrinking that set."""
        goal = self._goal
        stop_at = max(goal.queries_left - queries, 0)
        while self._has_groups_left and goal.queries_left > stop_at:
            groups = sorted(islice(self._groups, min(_SETS_PER_BATCH, goal.queries_left)), key=len)
            self._has_groups_left = bool(groups)
            reached = goal.try_edits([deletions(goal.text, spans) for spans in groups]).reached
            if reached.any():
                self.climb.try_one_edit_at(self._shrink(groups[int(reached.argmax())]))
                return

    def _shrink(self, flipping: list[Span]) -> list[Span]:
        """Prune a group several times over, and return the smallest set of words whose deletion reaches the goal."""
        best = self._prune(flipping)
        tries_left = _PATIENCE
        while tries_left and len(best) > 1 and self._goal.queries_left:
            # With other words gone too, some of these may stay. The order decides which are put back first.
            widened = best + [span for span in self._editable if span not in best and self._rng.random() < 1 / 2]
            widened = [widened[index] for index in self._rng.permutation(len(widened))]
            pruned = self._prune(widened) if self._deletion_flips(widened) else best
            tries_left = _PATIENCE if len(pruned) < len(best) else tries_left - 1
            best = min(best, pruned, key=len)
        return best

    def _prune(self, spans: list[Span]) -> list[Span]:
        """Put back the words that can stay, and record the deletion of the rest as a flip."""
        spans, is_minimal = prune(spans, self._deletion_flips)
        self._flips.append(Flip(tuple(deletions(self._goal.text, spans)), is_minimal=is_minimal))
        return spans

    def _deletion_flips(self, spans: list[Span]) -> bool | None:
        """Whether deleting these words reaches the goal. None if no query is left to find out."""
        if not self._goal.queries_left:
            return None
        return bool(self._goal.try_edits([deletions(self._goal.text, spans)]).reached[0])


def _sets_to_delete(spans: Sequence[Span], budget: int, rng: np.random.Generator) -> Iterator[list[Span]]:
    """Yield random sets of words of every size and then, if the text is short, every possible set."""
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


def _demerit(flip: Flip) -> tuple[bool, int, float]:
    """The key that sorts flips from the best: fluent ones, then those with few edits, then the smoothest."""
    return flip.reads_badly, len(flip.edits), MOST_STRAIN if flip.strain is None else flip.strain


def _places(flip: Flip) -> set[tuple[int, int]]:
    """Where the edited words start, without the space that a deletion takes along."""
    return {(edit.segment, edit.end - len(edit.old.lstrip())) for edit in flip.edits}


def _wording(flip: Flip) -> tuple[set[tuple[int, int]], list[str]]:
    return _places(flip), sorted(edit.new.strip() for edit in flip.edits)
