"""The course of the tests on cues: screen, find those in use, judge their sense, and measure their harm."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from whyword.audits.cues.cue import Cue, Harm
from whyword.audits.cues.evidence import EvidenceRule
from whyword.audits.cues.finder import CueFinder
from whyword.audits.cues.harm import HarmMeter
from whyword.audits.cues.nesting import mostly_stands_in
from whyword.audits.cues.ruling_out import try_to_rule_out
from whyword.audits.cues.screening import giveaway_columns, screen
from whyword.audits.cues.sense import SenseReport, judge_sense
from whyword.audits.cues.trials import CueTester
from whyword.audits.data import AuditData
from whyword.audits.request import AuditRequest
from whyword.display.progress import name_stage
from whyword.patterns.pattern import Pattern
from whyword.querying.predictor import Predictor
from whyword.stats import proportion

# Each stage stops when this share of the budget is spent, so that a model with many cues leaves enough for harm.
_NOISE_UNTIL = 0.04
_FIRST_LOOKS_UNTIL = 0.36
_SETTLING_UNTIL = 0.6
_RULING_OUT_UNTIL = 0.65
# Fewer texts say nothing of the noise, and more add nothing.
_NOISE_TEXTS = (15, 120)
# What a first look costs on a model that every word moves, and the budget from which first looks grow.
_QUERIES_PER_FIRST_LOOK = 15
_BUDGET_FOR_SMALL_LOOKS = 4000
# The best-ranked candidates that showed nothing get a second look, since a cue may matter in few texts.
_SECOND_LOOKS = 12
# Only the clearest patterns that give the label away are tested ahead of their turn.
_GIVEAWAYS_TESTED = 6
# Harm is measured roughly for every cue in use, and then closely for those that may lead the findings.
_ROUGH_HARM_QUERIES = (10, 40)
_CLOSE_HARM_QUERIES = (80, 400)
# Nearly every word moves a real model a little. A cue is a problem by itself if it was seen to turn a decision, or if
# it multiplies the odds by e, which other texts may not withstand.
_STRONG_EFFECT = 1.0


class CueStudy:
    """After `run`: the `cues` that were tested, the patterns left `untested`, and how `sense` was judged."""

    def __init__(self, request: AuditRequest, data: AuditData, predictor: Predictor, rng: np.random.Generator) -> None:
        self._request = request
        self._data = data
        self._budget = predictor.querier.budget
        self._total = self._budget.remaining
        self._spent_before = self._budget.spent

        trial_scale = math.sqrt(max(self._total / _BUDGET_FOR_SMALL_LOOKS, 1))
        first_looks = math.ceil(self._total * _FIRST_LOOKS_UNTIL / (_QUERIES_PER_FIRST_LOOK * trial_scale))
        self._candidates = screen(data, first_looks, rng)
        self.tester = CueTester(data, predictor, rng)
        # Parts and set expressions are tested too, and a model that few words move leaves room for more candidates.
        self.rule = EvidenceRule(self.tester, cue_count=2 * first_looks)
        self._finder = CueFinder(self.rule, trial_scale)
        self.giveaways: list[Cue] = []
        self.cues: list[Cue] = []
        self.leaks: list[Cue] = []
        self.untested: list[Pattern] = []
        self.untested_from_user: list[Cue] = []
        self.unmatched_judgements: list[str] = []
        self.sense = SenseReport()

    def run(self) -> None:
        self.tester.measure_noise(int(np.clip(self._total * _NOISE_UNTIL, *_NOISE_TEXTS)))
        urgent = self._urgent_cues()
        self._take_first_looks(urgent)
        by_strength = sorted(self._finder.cues, key=lambda cue: -cue.strength)
        self._until(_SETTLING_UNTIL, [*urgent, *by_strength], self._finder.settle)
        self._look_into_quiet_cues(urgent)
        self._finder.finish()
        self.cues = self._finder.cues
        self.leaks = self._unused_giveaways()
        self.untested_from_user = [cue for cue in urgent if cue.is_named_by_user and not cue.trials]
        name_stage("Asking the second opinion which cues make sense")
        self.sense = judge_sense(self.cues, self._data, self._request, self.tester.order)
        name_stage("Testing the model")
        self._measure_harm()

    @property
    def used(self) -> list[Cue]:
        return [cue for cue in self.cues if cue.is_used]

    @property
    def shortcuts(self) -> list[Cue]:
        """The doubtful cues that matter enough to be reported as problems, the most harmful first."""
        return [cue for cue in self.doubtful if _matters(cue)]

    @property
    def doubtful(self) -> list[Cue]:
        """The cues that are suspect or that nobody has judged, but for those that a wider one stands for."""
        doubtful = [cue for cue in self.used if cue.is_doubtful]
        leading = [cue for cue in doubtful if cue.part_of not in doubtful or cue.judgement == "rejected"]
        return sorted(leading, key=_by_harm)

    def _has_spent(self, share: float) -> bool:
        return self._budget.spent - self._spent_before >= share * self._total

    def _until(self, share: float, cues: Iterable[Cue], work: Callable[[Cue], None]) -> None:
        for cue in cues:
            if self._has_spent(share):
                return
            work(cue)

    def _urgent_cues(self) -> list[Cue]:
        """The patterns that the user gave or judged, and those that give the label away."""
        index = self._data.index
        everywhere = np.ones(len(self._data), bool)
        urgent = [self._finder.cue_for(shape, everywhere) for shape in index.shapes if shape.from_user]
        judgements = self._request.judgements
        for name in (*judgements.reject, *judgements.accept):
            cue = self._finder.cue_for(index.pattern_named(name), everywhere)
            cue.judgement = "rejected" if name in judgements.reject else "accepted"
            if not len(cue.holders):
                self.unmatched_judgements.append(name)
            elif cue.judgement == "rejected":
                urgent.append(cue)
        columns = [column for column in giveaway_columns(self._data) if index.phrase_lengths[column] <= 1]
        # Words first, since a word that marks a class also makes its texts longer.
        columns = sorted(columns[:_GIVEAWAYS_TESTED], key=lambda column: not index.pattern(column).is_written)
        self.giveaways = [self._finder.cue_for(index.pattern(column), everywhere) for column in columns]
        return [*urgent, *self.giveaways]

    def _take_first_looks(self, urgent: list[Cue]) -> None:
        self._until(_SETTLING_UNTIL, urgent, self._finder.first_look)
        for candidate in self._candidates:
            pattern = self._data.index.pattern(candidate.column)
            if self._has_spent(_FIRST_LOOKS_UNTIL) or len(self._finder.cues) >= self.rule.cue_count:
                self.untested.append(pattern)
            else:
                self._finder.first_look(self._finder.cue_for(pattern, candidate.held_out))

    def _look_into_quiet_cues(self, urgent: list[Cue]) -> None:
        """Spend what harm does not need on the cues that have shown no effect yet."""
        used_count = sum(cue.is_used for cue in self._finder.cues)
        for_harm = (used_count + 1) * _CLOSE_HARM_QUERIES[1] / 2
        until = max(_RULING_OUT_UNTIL, 1 - for_harm / max(self._total, 1))
        quiet = [cue for cue in dict.fromkeys([*urgent, *self._finder.cues]) if not self._finder.has_moved_model(cue)]

        # A leak's sentence says whether the model ignores it, so the clearest is ruled out before all else.
        self._until(until, [cue for cue in urgent if cue in quiet][:1], self._rule_out)
        self._until(until, [cue for cue in quiet if cue.evidence == "unclear"][:_SECOND_LOOKS], self._look_again)
        self._until(until, quiet, self._rule_out)

    def _look_again(self, cue: Cue) -> None:
        self._finder.look_again(cue)
        if not self._finder.has_moved_model(cue):
            self._finder.look_in_thinned_texts(cue)
        self._finder.settle(cue)

    def _rule_out(self, cue: Cue) -> None:
        if cue.evidence == "unclear" and not self._finder.has_moved_model(cue):
            try_to_rule_out(cue, self.rule)
            self._finder.settle(cue)

    def _unused_giveaways(self) -> list[Cue]:
        """A piece of a cue that the model uses is no leak, and neither is a piece of another leak."""
        covering = self._finder.ever_used
        leaks: list[Cue] = []
        for cue in self.giveaways:
            if cue.is_used or not cue.trials or cue.judgement == "accepted":
                continue
            wider = [other for other in (*covering, *leaks) if other.pattern.is_written]
            if not any(mostly_stands_in(cue, other, self._data) for other in wider):
                leaks.append(cue)
        return leaks

    def _measure_harm(self) -> None:
        meter = HarmMeter(self.tester)
        for cue in self.cues:
            if cue.evidence == "no":
                cue.harm = Harm(
                    proportion(0, len(cue.trials)), len(cue.trials), [], np.zeros(len(self._data.outcomes.names))
                )
        rough = int(np.clip(self._budget.remaining / 3 / max(len(self.used), 1), *_ROUGH_HARM_QUERIES))
        expected = {cue: meter.expected(cue) for cue in self.used}
        # Doubtful cues first, in case the budget ends.
        for cue in sorted(self.used, key=lambda cue: (not cue.is_doubtful, -expected[cue])):
            cue.harm = meter.measure(cue, min(rough, self._budget.remaining))
        # A cue that luck has put high is measured closely too, and so falls back.
        contenders = self.doubtful or self.used
        contenders.sort(key=lambda cue: -max(expected[cue], cue.harm_value))
        contenders = contenders[: max(self._budget.remaining // _CLOSE_HARM_QUERIES[0], 1)]
        for place, cue in enumerate(contenders):
            more = min(self._budget.remaining // (len(contenders) - place), _CLOSE_HARM_QUERIES[1])
            cue.harm = meter.measure(cue, more + (cue.harm.texts_tried if cue.harm else 0))


def _matters(cue: Cue) -> bool:
    return cue.is_named_by_user or bool(cue.harm and cue.harm.spoiled) or cue.strength >= _STRONG_EFFECT


def _by_harm(cue: Cue) -> tuple[float, float]:
    return -cue.harm_value, -cue.strength
