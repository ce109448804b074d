"""A greedy search: edit where it helps most until the class changes, and then undo the edits that are not needed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from whyword.counterfactuals.fluency import Fluency
from whyword.counterfactuals.goal import Goal, rank_words
from whyword.explainers.gates import GATE_POINTS, LONG_TEXT_POINTS
from whyword.models.contract import Capability
from whyword.text.edits import Edit, deletions, replacement_edit
from whyword.text.units import Span, Text, lone_word, overlap, slice_of

# A round narrows its candidates as each step costs more: proposing is free, a lone word is a cheap query,
# a word in the text is a full one, and scoring fluency takes six passes of the masked model.
_PLACES_PER_ROUND = 3
# Queries on a text this short are cheap, so a round without a smooth flip tries as many places again.
_SHORT_TEXT_WORDS = 40
# The strain, in nats, at which an edit no longer reads as language. Under half of it, an edit is smooth.
MOST_STRAIN = 9.0
# Between edits that do not flip, one nat of strain weighs as much as this gain in the logit.
_STRAIN_COST = 0.15
# These shares of the budget leave the rest for trying edits in the text.
_SHARE_FOR_LONE_WORDS = 0.6
_SHARE_FOR_RANKING = 0.3
# Queries are set aside to try undoing each edit so many times. More would end a long climb with most queries left.
_UNDOING_PASSES = 2
_OTHER_WORDS_PER_BATCH = 16


class _Effort(NamedTuple):
    """What a round spends. `words_tried` in the text are counted for each place.

    One that `is_lazy` keeps the first ranking of the places, and tries only the best word again at an old place.
    """

    is_lazy: bool
    words_tried: int
    places_deleted: int
    edits_scored_for_fluency: int


_FULL_EFFORT = _Effort(False, words_tried=7, places_deleted=_PLACES_PER_ROUND, edits_scored_for_fluency=6)
# A transformer's query on a long text costs as much as dozens of lone words. docs/quality.md says what this gives up.
_LIGHT_EFFORT = _Effort(True, words_tried=2, places_deleted=1, edits_scored_for_fluency=2)
_LONG_TEXT_WORDS = 60


class Flip(NamedTuple):
    """Edits that reach the goal. `strain` is how much less fluent they make the text, or None if not measured."""

    edits: tuple[Edit, ...]
    strain: float | None = None
    # Whether the budget lasted to show that no edit can be spared.
    is_minimal: bool = True

    @property
    def reads_badly(self) -> bool:
        return self.strain is not None and self.strain >= MOST_STRAIN


class _Candidate(NamedTuple):
    """One more edit, and how near the goal and how fluent the text is with it."""

    edit: Edit
    nearness: float
    reached: bool
    strain: float = 0.0


class Climb:
    """Adds one edit in each round. `edits` is the nearest try so far, and `flips` are the tries that reach the goal."""

    def __init__(self, goal: Goal, editable: Sequence[Span], fluency: Fluency | None, rng: np.random.Generator) -> None:
        self.edits: list[Edit] = []
        self.flips: list[Flip] = []
        self.word_queries = 0
        # Whether every word that the masked model proposes has been tried in the text.
        self.is_exhausted = fluency is None
        self._goal = goal
        self._text = goal.text
        self._editable = editable
        self._fluency = fluency
        self._rng = rng
        is_costly = len(editable) > _LONG_TEXT_WORDS and goal.predictor.model.has(Capability.GATES)
        self._effort = self._usual_effort = _LIGHT_EFFORT if is_costly else _FULL_EFFORT
        self._gate_points = LONG_TEXT_POINTS if is_costly else GATE_POINTS
        self._nearness = float(goal.progress([goal.text]).nearness[0])
        self._ranked_words: list[Span] | None = None
        self._is_on_plateau = False
        self._fruitless: set[Span] = set()
        self._other_words = self._all_replacements()
        # By word and segment, how near the goal that word comes as a text by itself.
        self._nearness_alone: dict[tuple[str, int], float] = {}
        self._replacements_at: dict[Span, list[Edit]] = {}
        # What each edit added to the nearness when it was last tried.
        self._gains: dict[Edit, float] = defaultdict(float)

    @property
    def _queries_left(self) -> int:
        """The queries that remain once enough are set aside to try undoing every edit."""
        count = len(self.edits)
        return self._goal.queries_left - min(count * (count + 3) // 2, _UNDOING_PASSES * (count + 1))

    def run(self, on_plateau: bool) -> bool:
        """Climb to the goal, or until a round finds nothing that helps. Return whether there is more to climb.

        On a plateau no word was seen to matter, so the places are picked blindly. `on_plateau` allows that.
        """
        while self._queries_left > 0:
            places = [span for span in self._editable_words() if span not in self._fruitless]
            if not places:
                break
            if self._is_on_plateau and not on_plateau:
                return True
            tried_places = places[:_PLACES_PER_ROUND]
            candidates = self._candidates(tried_places)
            if len(places) <= _SHORT_TEXT_WORDS and not any(map(_is_smooth_flip, candidates)):
                tried_places = places[: 2 * _PLACES_PER_ROUND]
                candidates += self._candidates(tried_places[_PLACES_PER_ROUND:])
            best = _best_of(candidates)
            self._record_flips(candidates)
            if best is None:
                if self._effort is _LIGHT_EFFORT:
                    # Before a place is given up, it gets all that a short text would.
                    self._effort = _FULL_EFFORT
                    continue
                self._fruitless.update(tried_places)
                if not candidates:
                    return True
            elif best.reached:
                break
            else:
                self.edits.append(best.edit)
                self._nearness = best.nearness
                self._effort = self._usual_effort
        return False

    def try_one_edit_at(self, places: Sequence[Span]) -> None:
        """Try single edits among words whose deletion reaches the goal, since one replacement may read better."""
        if self._fluency is None:
            return
        self.edits = []
        candidates = self._candidates([span for span in places if _is_word(self._text, span)][:_PLACES_PER_ROUND])
        self._record_flips(candidates)

    def try_other_words(self) -> None:
        """Try a few more proposals in the text. A word that does nothing alone may yet work there."""
        if self.is_exhausted:
            return
        edits = list(islice(self._other_words, min(_OTHER_WORDS_PER_BATCH, self._goal.queries_left)))
        self.is_exhausted = not edits
        self._record_flips(self._try_edits(edits))

    def _editable_words(self) -> list[Span]:
        """The words not yet edited, the most hindering first. Only gates are cheap enough to rank them again."""
        ranks_again = not self._effort.is_lazy and self._goal.predictor.model.has(Capability.GATES)
        if self._ranked_words is None or ranks_again:
            allowed = min(int(self._goal.budget.limit * _SHARE_FOR_RANKING), self._queries_left // 2)
            spans, self._is_on_plateau = rank_words(self._goal, self.edits, allowed, self._rng, self._gate_points)
            editable = set(self._editable)
            ranked = [span for span in spans if span in editable]
            # Deleting punctuation is mostly a trick on the model, so a sign is edited only if it outranks every word.
            leading_signs = ranked[:1] if ranked and not _is_word(self._text, ranked[0]) else []
            self._ranked_words = [*leading_signs, *(span for span in ranked if _is_word(self._text, span))]
        return [span for span in self._ranked_words if self._is_unedited(span)]

    def _is_unedited(self, place: Span) -> bool:
        return not any(overlap(place, Span(edit.start, edit.end, edit.segment)) for edit in self.edits)

    def _candidates(self, places: Sequence[Span]) -> list[_Candidate]:
        """The best edits at these places that bring the text nearer."""
        if not places or self._queries_left <= 0:
            return []
        # Lazy greedy search (Minoux, 1978): what was best at a place in an earlier round mostly still is.
        known = self._replacements_at if self._effort.is_lazy else {}
        edits = [max(known[span], key=self._gains.__getitem__) for span in places if known.get(span)]
        new_words = [span for span in places if not known.get(span) and _is_word(self._text, span)]
        if not edits:
            edits = [deletions(self._text, [span], self.edits)[0] for span in places[: self._effort.places_deleted]]
        edits += self._replacements(new_words)
        return self._try_edits(edits[: max(self._queries_left, 0)])

    def _try_edits(self, edits: Sequence[Edit]) -> list[_Candidate]:
        """Try each edit on top of those made so far, and measure the fluency of the few that help most."""
        progress = self._goal.try_edits([[*self.edits, edit] for edit in edits])
        self._gains.update(zip(edits, progress.nearness - self._nearness, strict=True))
        tried = map(_Candidate, edits, progress.nearness, progress.reached)
        helpful = [candidate for candidate in tried if candidate.reached or candidate.nearness > self._nearness]
        helpful.sort(key=lambda candidate: (not candidate.reached, -candidate.nearness))
        # A flip ends the search, so its wording deserves a wider choice.
        can_flip = any(candidate.reached for candidate in helpful)
        count = self._effort.edits_scored_for_fluency
        helpful = helpful[: 2 * count if can_flip else count]
        # The flips come first, or else the edit that gains most. Strain only costs, so they often rule out the rest.
        lead_count = max(sum(candidate.reached for candidate in helpful), 1)
        leading = self._with_strains(helpful[:lead_count])
        best = _best_of(leading)
        rivals = helpful[lead_count:]
        if best is not None:
            rivals = [rival for rival in rivals if not best.reached and rival.nearness > _merit(best)]
        return leading + self._with_strains(rivals)

    def _with_strains(self, candidates: list[_Candidate]) -> list[_Candidate]:
        if self._fluency is None:
            return candidates
        edits = [candidate.edit for candidate in candidates]
        strains = self._fluency.strains(self.edits, edits)
        return [candidate._replace(strain=strain) for candidate, strain in zip(candidates, strains, strict=True)]

    def _replacements(self, places: Sequence[Span]) -> list[Edit]:
        """The edits that put the masked model's most promising words into these places."""
        if self._fluency is None:
            return []
        proposals = self._fluency.propose_words(self.edits, places)
        for span, words in zip(places, proposals, strict=True):
            promising = self._most_promising(words, span.segment)
            self._replacements_at[span] = [replacement_edit(self._text, span, [word]) for word in promising]
        return [edit for span in places for edit in self._replacements_at[span]]

    def _all_replacements(self) -> Iterator[Edit]:
        """Yield every replacement that the masked model proposes. This is read only after the climb has ended."""
        if self._fluency is None:
            return
        words = [span for span in self._ranked_words or self._editable if _is_word(self._text, span)]
        places = [span for span in words if self._is_unedited(span)]
        for start in range(0, len(places), _PLACES_PER_ROUND):
            batch = places[start : start + _PLACES_PER_ROUND]
            proposals = self._fluency.propose_words(self.edits, batch)
            for turn in zip_longest(*proposals):
                for span, word in zip(batch, turn, strict=True):
                    if word:
                        yield replacement_edit(self._text, span, [word])

    def _most_promising(self, words: Sequence[str], segment: int) -> list[str]:
        """Pick the words to try, by what the model says to each alone, which costs far less than a whole text."""
        allowed = min(int(self._goal.budget.limit * _SHARE_FOR_LONE_WORDS) - self.word_queries, self._queries_left // 2)
        new_words = [word for word in words if (word, segment) not in self._nearness_alone][: max(allowed, 0)]
        spent_before = self._goal.budget.spent
        progress = self._goal.progress([lone_word(word, segment, self._text) for word in new_words])
        self.word_queries += self._goal.budget.spent - spent_before
        for word, nearness in zip(new_words, progress.nearness, strict=True):
            self._nearness_alone[word, segment] = nearness
        ranked = sorted(words, key=lambda word: -self._nearness_alone.get((word, segment), -np.inf))
        return ranked[: self._effort.words_tried]

    def _record_flips(self, candidates: Sequence[_Candidate]) -> None:
        """Record the candidates that reach the goal. Only the best is pruned, so the others cost no further query."""
        best = _best_of(candidates)
        # Without a best flip, all read badly. They are kept for a search that finds nothing better.
        is_minimal = not self.edits
        if best is not None and best.reached:
            edits, is_minimal = self._undo_needless_edits([*self.edits, best.edit])
            self.flips.append(Flip(tuple(edits), best.strain, is_minimal))
            # With an earlier edit undone, the other flips are not known to hold.
            if len(edits) <= len(self.edits):
                return
        self.flips += [Flip((*self.edits, flip.edit), flip.strain, is_minimal) for flip in candidates if flip.reached]

    def _undo_needless_edits(self, edits: list[Edit]) -> tuple[list[Edit], bool]:
        """Return the edits that the flip needs, and whether the budget lasted to test them all."""
        while len(edits) > 1:
            with_one_less = [[edit for edit in edits if edit != undone] for undone in edits]
            nearness, reached = self._goal.try_edits(with_one_less)
            if not reached.any():
                return edits, bool(self._goal.queries_left or np.isfinite(nearness).all())
            edits = with_one_less[int(np.where(reached, nearness, -np.inf).argmax())]
        return edits, True


def _is_word(text: Text, span: Span) -> bool:
    return slice_of(text, span)[:1].isalnum()


def _is_smooth_flip(candidate: _Candidate) -> bool:
    return candidate.reached and candidate.strain < MOST_STRAIN / 2


def _best_of(candidates: Sequence[_Candidate]) -> _Candidate | None:
    """Pick the most fluent flip or, if there is none, the fluent edit that gains most."""
    fluent = [candidate for candidate in candidates if candidate.strain < MOST_STRAIN]
    flips = [candidate for candidate in fluent if candidate.reached]
    if flips:
        return min(flips, key=lambda candidate: candidate.strain)
    return max(fluent, key=_merit, default=None)


def _merit(candidate: _Candidate) -> float:
    return candidate.nearness - _STRAIN_COST * candidate.strain
