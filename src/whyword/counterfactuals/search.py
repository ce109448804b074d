"""The search for a counterfactual: which stage runs when, and which of their flips are offered."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from whyword.counterfactuals.climbing import MOST_STRAIN, Climb
from whyword.counterfactuals.groups import GroupSearch
from whyword.counterfactuals.trials import Flip, Trials
from whyword.text.units import Span

if TYPE_CHECKING:
    from whyword.models.masked import MaskedModel

# The best edit and its alternatives: few enough to read at a glance.
_EDITS_OFFERED = 4
# Mostly enough to delete all of a few words that stand in for each other, and cheap beside a round of replacements.
_FIRST_QUERIES_FOR_GROUPS = 16


class EditSearch:
    """Tries single edits and deletions of groups in turns, until the decision flips or queries or edits run out."""

    def __init__(self, trials: Trials, editable: Sequence[Span], masked: "MaskedModel | None", seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.climb = Climb(trials, editable, masked, rng)
        self._groups = GroupSearch(trials, editable, rng)
        self._trials = trials

    @property
    def is_exhausted(self) -> bool:
        """Whether more queries would have had no use."""
        return self._groups.is_exhausted and self.climb.is_exhausted

    def run(self) -> None:
        can_climb = self.climb.run(on_plateau=False)
        queries_for_groups = _FIRST_QUERIES_FOR_GROUPS
        # The two take turns, since a replacement may succeed where no deletion can.
        while can_climb and not self._is_done():
            self._delete_groups(queries_for_groups)
            can_climb = not self._is_done() and self.climb.run(on_plateau=True)
            queries_for_groups = self._trials.queries_left // 2
        while not self._trials.flips and self._trials.queries_left and not self.is_exhausted:
            self.climb.try_other_words()
            if not self._trials.flips:
                self._delete_groups(1)

    def offers(self) -> list[Flip]:
        """Pick the best flip and its alternatives, preferring those that edit other places over mere other words."""
        ranked = sorted(self._trials.flips, key=_demerit)
        smallest = [flip for flip in ranked if not any(set(other.edits) < set(flip.edits) for other in ranked)]
        # The best stays, even if a smaller edit that reads badly lies within it.
        offers = ranked[:1]
        others = [flip for flip in smallest if flip.is_minimal and not is_strained(flip)]
        for describe in (_places, _wording):
            for flip in others:
                if len(offers) < _EDITS_OFFERED and describe(flip) not in map(describe, offers):
                    offers.append(flip)
        return offers

    def _is_done(self) -> bool:
        return any(not is_strained(flip) for flip in self._trials.flips)

    def _delete_groups(self, queries: int) -> None:
        if deleted := self._groups.run(queries):
            self.climb.try_one_edit_at(deleted)


def is_strained(flip: Flip) -> bool:
    return flip.strain is not None and flip.strain >= MOST_STRAIN


def _demerit(flip: Flip) -> tuple[bool, int, float]:
    return is_strained(flip), len(flip.edits), MOST_STRAIN if flip.strain is None else flip.strain


def _places(flip: Flip) -> set[tuple[int, int]]:
    """Where the edited words start, without the space that a deletion takes along."""
    return {(edit.segment, edit.end - len(edit.old.lstrip())) for edit in flip.edits}


def _wording(flip: Flip) -> tuple[set[tuple[int, int]], list[str]]:
    return _places(flip), sorted(edit.new.strip() for edit in flip.edits)
