"""Spending queries on candidates until it is clear which patterns the model uses, each under its smallest name."""

import math
from collections.abc import Iterable

from whyword.arrays import Masks
from whyword.audits.cues import nesting
from whyword.audits.cues.cue import Cue, TrialKind
from whyword.audits.cues.evidence import EvidenceRule
from whyword.patterns.pattern import Pattern
from whyword.patterns.phrases import PhrasePattern, phrase_of
from whyword.patterns.styles import AllCapitals

# A first look, at the smallest budget. A removal costs twice as much, since cues share the controls of insertions.
FIRST_TRIALS: dict[TrialKind, int] = {"removal": 4, "insertion": 6}
# A cue that has moved the model gets rounds of so many more, until it is shown to be used or has the most trials.
_MORE_TRIALS: dict[TrialKind, int] = {"removal": 6, "insertion": 10}
_THINNED_TEXTS = 8
_MOST_TRIALS = 70
# A part with this share of a wider pattern's effect carries it, and takes its place.
_CARRYING_SHARE = 0.75
# A shape is named with a word that this share of its occurrences hold.
_NAMING_SHARE = 0.9
# A word inside a wider cue is counted as its part, unless it is this many times as strong.
_STRONGER_BY_ITSELF = 1.5


class CueFinder:
    def __init__(self, rule: EvidenceRule, trial_scale: float) -> None:
        self._rule = rule
        self._tester = rule.tester
        self._trial_scale = trial_scale
        self._cues: dict[Pattern, Cue] = {}
        self._named: set[Pattern] = set()
        # Patterns whose effect belongs to a narrower or a wider one.
        self._superseded: set[Pattern] = set()

    @property
    def cues(self) -> list[Cue]:
        """Those that were tested, in the order in which they were taken up."""
        return [cue for cue in self._cues.values() if cue.trials and cue.pattern not in self._superseded]

    @property
    def ever_used(self) -> list[Cue]:
        """Also those whose place a narrower or a wider cue has taken."""
        return [cue for cue in self._cues.values() if cue.is_used]

    def cue_for(self, pattern: Pattern, held_out: Masks) -> Cue:
        if pattern not in self._cues:
            self._cues[pattern] = self._tester.new_cue(pattern, held_out)
        return self._cues[pattern]

    def first_look(self, cue: Cue) -> None:
        if not cue.trials:
            self._add_trials(cue, {kind: round(count * self._trial_scale) for kind, count in FIRST_TRIALS.items()})

    def look_again(self, cue: Cue) -> None:
        self._add_trials(cue, _MORE_TRIALS)

    def look_in_thinned_texts(self, cue: Cue) -> None:
        self._tester.extend_thinned(cue, _THINNED_TEXTS)
        self._rule.assess(cue)

    def has_moved_model(self, cue: Cue) -> bool:
        return bool(self._rule.moved(cue.trials).any())

    def settle(self, cue: Cue) -> None:
        """Test a cue that has moved the model until it is shown to be used, and then find its smallest name."""
        self._confirm(cue)
        if not cue.is_used or cue.pattern in self._named:
            return
        self._named.add(cue.pattern)
        self._tester.cover_common_outcomes(cue)
        self._rule.assess(cue)
        if isinstance(cue.pattern, PhrasePattern):
            self._try_expression_around(cue, cue.pattern)
        if _is_wide(cue):
            self._try_parts(cue)

    def finish(self) -> None:
        """Sort out the used cues that lie inside each other."""
        for cue in self.cues:
            # Its effect may belong to one of its words, which the budget did not reach.
            if cue.is_used and _is_wide(cue) and cue.pattern not in self._named and not cue.is_named_by_user:
                cue.evidence = "unclear"
        used = sorted((cue for cue in self.cues if cue.is_used), key=_widest_first)
        for cue in used:
            if self._is_chance_meeting(cue) or self._only_spoils_a_word(cue, used):
                self._superseded.add(cue.pattern)
        for place, outer in enumerate(used):
            if _is_wide(outer) and outer.pattern not in self._superseded and outer.part_of is None:
                self._gather_parts(outer, used[place + 1 :])

    def _add_trials(self, cue: Cue, counts: dict[TrialKind, int]) -> None:
        for kind, count in counts.items():
            self._tester.extend(cue, kind, count)
        self._rule.assess(cue)

    def _confirm(self, cue: Cue) -> None:
        self.first_look(cue)
        self._rule.assess(cue)
        limit = len(cue.trials) + _MOST_TRIALS
        while not cue.is_used and self.has_moved_model(cue) and len(cue.trials) < limit:
            count = len(cue.trials)
            if all(trial.attempt.is_thinned for trial in self._rule.moving_trials(cue.trials)):
                self.look_in_thinned_texts(cue)
            else:
                self.look_again(cue)
            if len(cue.trials) == count:
                return

    def _try_expression_around(self, cue: Cue, phrase: PhrasePattern) -> None:
        expression = nesting.set_expression_around(phrase, cue, self._tester.data)
        if expression is not None and expression not in self._cues:
            wider = self.cue_for(expression, cue.held_out)
            self.settle(wider)
            if not wider.is_used:
                self._superseded.add(expression)

    def _try_parts(self, whole: Cue) -> None:
        """Let a word or a shorter phrase take the whole's place if it carries the effect."""
        carriers = []
        for word in nesting.usual_words(whole):
            part = self.cue_for(word, whole.held_out)
            if len(part.holders) < self._tester.data.index.fewest_texts:
                continue
            share = nesting.share_of_effect(part, whole, self._rule)
            if share is None:
                self._named.discard(whole.pattern)
                return
            if abs(share) >= nesting.SLIGHT_SHARE:
                self._confirm_part(part)
            if share >= _CARRYING_SHARE and part.is_used:
                carriers.append(part)
        if whole.is_named_by_user:
            return
        if carriers:
            self._superseded.add(whole.pattern)
            for part in carriers:
                self.settle(part)
        elif isinstance(whole.pattern, PhrasePattern):
            self._trim(whole, whole.pattern)
        else:
            words = [word.label for word in nesting.usual_words(whole, _NAMING_SHARE) if word.label[0].isalnum()]
            whole.usual_word = next(iter(words), None)

    def _confirm_part(self, part: Cue) -> None:
        """A part is known to matter in some texts, so it gets a second look even if the first showed nothing."""
        self.first_look(part)
        if not self.has_moved_model(part):
            self.look_again(part)
        self._confirm(part)

    def _trim(self, whole: Cue, phrase: PhrasePattern) -> None:
        """Drop words from a phrase's ends while what is left carries the whole's effect. One with signs stays whole."""
        smallest = whole
        words = phrase.words
        for trimmed in (slice(1, None), slice(None, -1)):
            while len(words) > 2 and all(word[0].isalnum() for word in words):
                part = self.cue_for(phrase_of(words[trimmed], phrase.segment), whole.held_out)
                if (nesting.share_of_effect(part, whole, self._rule) or 0) < _CARRYING_SHARE:
                    break
                smallest = part
                words = words[trimmed]
        if smallest is not whole:
            self._confirm(smallest)
            self._named.add(smallest.pattern)
            self._superseded.add(whole.pattern if smallest.is_used else smallest.pattern)

    def _is_chance_meeting(self, cue: Cue) -> bool:
        """Whether a phrase is only words that are cues wherever they stand, and that happen to meet."""
        if not isinstance(cue.pattern, PhrasePattern) or not _is_wide(cue) or cue.is_named_by_user:
            return False
        parts = [self._cues[word] for word in nesting.usual_words(cue) if word in self._cues]
        if any(nesting.mostly_stands_in(part, cue, self._tester.data) for part in parts):
            return False
        agreeing = [part for part in parts if part.is_used and part.outcome == cue.outcome]
        independent = [part for part in agreeing if not nesting.only_breaks(part, cue, self._rule)]
        return 2 * sum(part.strength for part in independent) >= cue.strength

    def _only_spoils_a_word(self, shape: Cue, used: list[Cue]) -> bool:
        """Whether a shape or a style matters only by garbling a word that works by itself, as [number] does "#39;"."""
        if isinstance(shape.pattern, PhrasePattern) or shape.is_named_by_user:
            return False
        if shape.pattern.is_written and self._rule.moved(shape.trials_of("insertion")).any():
            return False
        return any(
            isinstance(word.pattern, PhrasePattern)
            and word.strength >= _CARRYING_SHARE * shape.strength
            and self._rule.moved(word.trials_of("insertion")).any()
            and nesting.only_breaks(shape, word, self._rule)
            for word in used
        )

    def _gather_parts(self, outer: Cue, narrower: Iterable[Cue]) -> None:
        for inner in narrower:
            if inner.is_named_by_user or inner.part_of or inner.pattern in self._superseded:
                continue
            is_same_sort = inner.pattern.is_written == outer.pattern.is_written or outer.pattern.from_user
            if not is_same_sort or inner.outcome != outer.outcome:
                continue
            if nesting.only_breaks(inner, outer, self._rule) and not outer.pattern.from_user:
                self._superseded.add(inner.pattern)
            elif (
                outer.pattern.is_written
                and inner.strength <= _STRONGER_BY_ITSELF * outer.strength
                and nesting.mostly_stands_in(inner, outer, self._tester.data)
            ):
                inner.part_of = outer


def _is_wide(cue: Cue) -> bool:
    """Whether other patterns can lie inside it."""
    if isinstance(cue.pattern, PhrasePattern):
        return len(cue.pattern.words) > 1
    return cue.pattern.is_written or isinstance(cue.pattern, AllCapitals)


def _widest_first(cue: Cue) -> tuple[bool, float, float]:
    if isinstance(cue.pattern, PhrasePattern):
        width: float = len(cue.pattern.words)
    else:
        width = math.inf if _is_wide(cue) else 0
    return not cue.pattern.from_user, -width, -cue.strength
