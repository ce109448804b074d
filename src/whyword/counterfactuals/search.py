"""The search for a counterfactual: edit where it helps most, until the class changes, and undo what is not needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from whyword.counterfactuals import wording
from whyword.counterfactuals.goal import Goal
from whyword.counterfactuals.places import before, hindrance
from whyword.models.contract import Capability
from whyword.text.edits import Edit, apply_edits, deletion_edit, replacement_edit
from whyword.text.units import Span, Text, from_segments, segments, slice_of

if TYPE_CHECKING:
    from whyword.models.masked import MaskedModel

# In each round: the places tried, the words proposed for each, those asked in the text, and those judged for fluency.
_PLACES, _PROPOSED, _ASKED, _JUDGED = 3, 40, 7, 6
# Up to this many words, a round without a smooth flip tries as many places again.
_SHORT = 40
# In nats: the strain of an edit that is no longer fluent, and what one nat costs against one of the logit.
_STRAINED, _STRAIN_COST = 9.0, 0.15
_SHARE_FOR_WORDS, _SHARE_FOR_RANKING = 0.6, 0.3


class Try(NamedTuple):
    edit: Edit
    nearness: float
    reached: bool
    strain: float


class EditSearch:
    """Without a masked model, it only deletes."""

    def __init__(self, goal: Goal, text: Text, masked: "MaskedModel | None", budget: int, seed: int) -> None:
        self._goal, self._text, self._masked, self._budget = goal, text, masked, budget
        self._rng = np.random.default_rng(seed)
        self._started, self._ranking = goal.subject.queries, 0
        self._leanings: dict[tuple[str, int], float] = {}
        self._order: list[Span] = []
        self.word_queries = 0
        self.edits: list[Edit] = []

    @property
    def queries(self) -> int:
        """Of whole texts, with the first."""
        return 1 + self._goal.subject.queries - self._started + self._ranking - self.word_queries

    @property
    def _room(self) -> int:
        """What is left, after setting aside enough to undo every edit and to confirm the result."""
        count = len(self.edits) + 1
        return self._budget - self.queries - self.word_queries - count * (count + 1) // 2

    def run(self) -> bool:
        (nearness,), (reached,) = self._goal.nearness([self._text])
        spent: set[Span] = set()
        while not reached and self._room > 0 and (places := self._places(spent)):
            tries = self._tries(places[:_PLACES], nearness)
            if len(places) <= _SHORT and not any(own.reached and own.strain < _STRAINED / 2 for own in tries):
                tries += self._tries(places[_PLACES : 2 * _PLACES], nearness)
            fluent = [own for own in tries if own.strain < _STRAINED]
            if flipping := [own for own in fluent if own.reached]:
                best = min(flipping, key=lambda own: own.strain)
            elif fluent:
                best = max(fluent, key=lambda own: own.nearness - _STRAIN_COST * own.strain)
            else:
                spent.update(places[: _PLACES * (2 if len(places) <= _SHORT else 1)])
                continue
            self.edits.append(best.edit)
            nearness, reached = best.nearness, best.reached
        if reached:
            self._undo_the_needless()
        return bool(reached)

    def _places(self, spent: set[Span]) -> list[Span]:
        """The words not yet edited, the most hindering first. Only gates are cheap enough to look again."""
        if not self._order or self._goal.subject.model.has(Capability.GATES):
            share = min(int(self._budget * _SHARE_FOR_RANKING), self._room // 2)
            scores, queries = hindrance(self._goal, apply_edits(self._text, self.edits), share, self._rng)
            self._ranking += queries
            moved = (before(span, self.edits) for span in sorted(scores, key=lambda span: -scores[span]))
            self._order = [span for span in moved if span and slice_of(self._text, span)[:1].isalnum()]
        return [span for span in self._order if span not in spent and self._is_free(span)]

    def _is_free(self, place: Span | Edit) -> bool:
        others = (edit for edit in self.edits if edit.segment == place.segment)
        return not any(edit.start < place.end and place.start < edit.end for edit in others)

    def _tries(self, places: Sequence[Span], nearness: float) -> list[Try]:
        """The best edits at these places that bring the text nearer."""
        text, masked = self._text, self._masked
        if not places or self._room <= 0:
            return []
        bare = [Edit(span.start, span.end, slice_of(text, span), "", span.segment) for span in places]
        spaced = [deletion_edit(text, span) for span in places]
        edits = [own if self._is_free(own) else other for own, other in zip(spaced, bare, strict=True)]
        # A text without words is no answer.
        edits = edits if len(self._order) > 1 or any(edit.new for edit in self.edits) else []
        if masked:
            for span, words in zip(places, wording.proposals(masked, text, self.edits, places, _PROPOSED), strict=True):
                edits += [replacement_edit(text, span, [word]) for word in self._leaning_most(words, span.segment)]
        edits = edits[: max(self._room, 0)]
        found = zip(
            edits, *self._goal.nearness([apply_edits(text, [*self.edits, edit]) for edit in edits]), strict=True
        )
        better = sorted((own for own in found if own[1] > nearness or own[2]), key=lambda own: (not own[2], -own[1]))
        better = better[: _JUDGED * (2 if better and better[0][2] else 1)]
        chosen = [edit for edit, *_ in better]
        strains = wording.strains(masked, text, self.edits, chosen) if masked else [0.0] * len(chosen)
        return [Try(*own, strain) for own, strain in zip(better, strains, strict=True)]

    def _leaning_most(self, words: Sequence[str], segment: int) -> list[str]:
        """By what the model says to each word alone, which costs far less than a whole text."""
        allowed = min(int(self._budget * _SHARE_FOR_WORDS) - self.word_queries, self._room // 2)
        new = [word for word in words if (word, segment) not in self._leanings][: max(allowed, 0)]
        parts = range(len(segments(self._text)))
        alone = [from_segments([word if part == segment else "" for part in parts]) for word in new]
        spent = self._goal.subject.queries
        self._leanings |= zip(((word, segment) for word in new), self._goal.nearness(alone)[0], strict=True)
        self.word_queries += self._goal.subject.queries - spent
        return sorted(words, key=lambda word: -self._leanings.get((word, segment), -np.inf))[:_ASKED]

    def _undo_the_needless(self) -> None:
        while len(self.edits) > 1:
            fewer = [[other for other in self.edits if other != edit] for edit in self.edits]
            nearness, reached = self._goal.nearness([apply_edits(self._text, edits) for edits in fewer])
            if not reached.any():
                return
            self.edits = fewer[int(np.where(reached, nearness, -np.inf).argmax())]
