"""The search for a counterfactual: edit where it helps most, until the class changes, and undo what is not needed."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from whyword.counterfactuals.fluency import measure_strains, propose_words
from whyword.counterfactuals.goal import Goal
from whyword.counterfactuals.ranking import rank_words, span_before_edits
from whyword.models.contract import Capability
from whyword.text.edits import Edit, apply_edits, deletion_edit, replacement_edit
from whyword.text.units import Span, Text, from_segments, segments, slice_of

if TYPE_CHECKING:
    from whyword.models.masked import MaskedModel

# A round narrows its candidates as each step gets dearer: proposing is free, a lone word is a cheap query,
# a word in the text is a full one, and scoring fluency takes six passes of the masked model.
_PLACES_PER_ROUND = 3
_WORDS_PROPOSED = 40
_WORDS_TRIED_IN_TEXT = 7
_EDITS_SCORED_FOR_FLUENCY = 6
# Queries on a text this short are cheap, so a round without a smooth flip tries as many places again.
_SHORT_TEXT_WORDS = 40
# The strain, in nats, at which an edit no longer reads as language. Under half of it, an edit is smooth.
_MOST_STRAIN = 9.0
# Between edits that do not flip, one nat of strain weighs as much as this gain in the logit.
_STRAIN_COST = 0.15
# These shares of the budget leave the rest for trying edits in the text.
_SHARE_FOR_LONE_WORDS = 0.6
_SHARE_FOR_RANKING = 0.3


class _Candidate(NamedTuple):
    edit: Edit
    nearness: float
    reached: bool
    strain: float = 0.0


class EditSearch:
    """Spends the budget of the goal's querier. Without a masked model, it only deletes."""

    def __init__(self, goal: Goal, text: Text, masked: "MaskedModel | None", seed: int) -> None:
        self.edits: list[Edit] = []
        self.word_queries = 0
        self._goal = goal
        self._text = text
        self._masked = masked
        self._budget = goal.predictor.querier.budget
        self._rng = np.random.default_rng(seed)
        self._ranked_words: list[Span] = []
        # By word and segment, how near the goal that word comes as a text by itself.
        self._nearness_alone: dict[tuple[str, int], float] = {}

    @property
    def _queries_left(self) -> int:
        """After setting aside enough to try undoing every edit, and to confirm the result."""
        count = len(self.edits) + 1
        return self._budget.remaining - count * (count + 1) // 2

    def run(self) -> None:
        (nearness,), (reached,) = self._goal.progress([self._text])
        exhausted: set[Span] = set()
        while not reached and self._queries_left > 0:
            places = [span for span in self._editable_words() if span not in exhausted]
            if not places:
                break
            is_short = len(places) <= _SHORT_TEXT_WORDS
            candidates = self._candidates(places[:_PLACES_PER_ROUND], nearness)
            if is_short and not any(map(_is_smooth_flip, candidates)):
                candidates += self._candidates(places[_PLACES_PER_ROUND : 2 * _PLACES_PER_ROUND], nearness)
            best = _best_of(candidates)
            if best is None:
                exhausted.update(places[: 2 * _PLACES_PER_ROUND if is_short else _PLACES_PER_ROUND])
                continue
            self.edits.append(best.edit)
            nearness, reached = best.nearness, best.reached
        if reached:
            self._undo_needless_edits()

    def _editable_words(self) -> list[Span]:
        """The words not yet edited, the most hindering first. Only gates are cheap enough to rank them again."""
        if not self._ranked_words or self._goal.predictor.model.has(Capability.GATES):
            allowed = min(int(self._budget.limit * _SHARE_FOR_RANKING), self._queries_left // 2)
            ranked = rank_words(self._goal, apply_edits(self._text, self.edits), allowed, self._rng)
            spans = [span_before_edits(span, self.edits) for span in ranked]
            self._ranked_words = [span for span in spans if span and slice_of(self._text, span)[:1].isalnum()]
        return [span for span in self._ranked_words if self._is_unedited(span)]

    def _is_unedited(self, place: Span | Edit) -> bool:
        edits = [edit for edit in self.edits if edit.segment == place.segment]
        return not any(edit.start < place.end and place.start < edit.end for edit in edits)

    def _candidates(self, places: Sequence[Span], nearness: float) -> list[_Candidate]:
        """The best edits at these places that bring the text nearer."""
        if not places or self._queries_left <= 0:
            return []
        edits = [*self._deletions(places), *self._replacements(places)]
        edits = edits[: max(self._queries_left, 0)]
        progress = self._goal.progress([apply_edits(self._text, [*self.edits, edit]) for edit in edits])
        tried = map(_Candidate, edits, progress.nearness, progress.reached)
        helpful = [candidate for candidate in tried if candidate.reached or candidate.nearness > nearness]
        helpful.sort(key=lambda candidate: (not candidate.reached, -candidate.nearness))
        # A flip ends the search, so its wording deserves a wider choice.
        can_flip = any(candidate.reached for candidate in helpful)
        helpful = helpful[: 2 * _EDITS_SCORED_FOR_FLUENCY if can_flip else _EDITS_SCORED_FOR_FLUENCY]
        if self._masked is None:
            return helpful
        strains = measure_strains(self._masked, self._text, self.edits, [candidate.edit for candidate in helpful])
        return [candidate._replace(strain=strain) for candidate, strain in zip(helpful, strains, strict=True)]

    def _deletions(self, places: Sequence[Span]) -> list[Edit]:
        # A text without words is no answer.
        if len(self._ranked_words) <= 1 and not any(edit.new for edit in self.edits):
            return []
        deletions = []
        for span in places:
            deletion = deletion_edit(self._text, span)
            if not self._is_unedited(deletion):
                # An earlier edit has taken the space beside the word.
                deletion = Edit(span.start, span.end, slice_of(self._text, span), "", span.segment)
            deletions.append(deletion)
        return deletions

    def _replacements(self, places: Sequence[Span]) -> list[Edit]:
        if self._masked is None:
            return []
        proposals = propose_words(self._masked, self._text, self.edits, places, _WORDS_PROPOSED)
        return [
            replacement_edit(self._text, span, [word])
            for span, words in zip(places, proposals, strict=True)
            for word in self._most_promising(words, span.segment)
        ]

    def _most_promising(self, words: Sequence[str], segment: int) -> list[str]:
        """By what the model says to each word alone, which costs far less than a whole text."""
        allowed = min(int(self._budget.limit * _SHARE_FOR_LONE_WORDS) - self.word_queries, self._queries_left // 2)
        new_words = [word for word in words if (word, segment) not in self._nearness_alone][: max(allowed, 0)]
        spent_before = self._budget.spent
        progress = self._goal.progress([self._lone_word(word, segment) for word in new_words])
        self.word_queries += self._budget.spent - spent_before
        for word, nearness in zip(new_words, progress.nearness, strict=True):
            self._nearness_alone[word, segment] = nearness
        ranked = sorted(words, key=lambda word: -self._nearness_alone.get((word, segment), -np.inf))
        return ranked[:_WORDS_TRIED_IN_TEXT]

    def _lone_word(self, word: str, segment: int) -> Text:
        parts = [""] * len(segments(self._text))
        parts[segment] = word
        return from_segments(parts)

    def _undo_needless_edits(self) -> None:
        while len(self.edits) > 1:
            with_one_less = [[edit for edit in self.edits if edit != undone] for undone in self.edits]
            nearness, reached = self._goal.progress([apply_edits(self._text, edits) for edits in with_one_less])
            if not reached.any():
                return
            self.edits = with_one_less[int(np.where(reached, nearness, -np.inf).argmax())]


def _is_smooth_flip(candidate: _Candidate) -> bool:
    return candidate.reached and candidate.strain < _MOST_STRAIN / 2


def _best_of(candidates: Sequence[_Candidate]) -> _Candidate | None:
    """The most fluent flip or, without any, the fluent edit that gains most."""
    fluent = [candidate for candidate in candidates if candidate.strain < _MOST_STRAIN]
    flips = [candidate for candidate in fluent if candidate.reached]
    if flips:
        return min(flips, key=lambda candidate: candidate.strain)
    return max(fluent, key=lambda candidate: candidate.nearness - _STRAIN_COST * candidate.strain, default=None)
