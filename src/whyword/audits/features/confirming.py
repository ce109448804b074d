"""Confirming by edits which candidates the model uses, with each query going where it is likeliest to settle one.

If a feature does no more than nonsense in its place would, the difference between the two is as likely to be negative
as positive. Betting against that symmetry gives an e-value, which stays valid however often it is looked at. The e-BH
procedure (Wang and Ramdas, 2022) then holds the false discovery rate at 5%. It counts every pattern of the texts as
tested, so choosing the candidates from the same answers cannot make noise look like an effect.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice

import numpy as np

from whyword.arrays import Floats
from whyword.audits.data import AuditData
from whyword.audits.features.feature import Attempt, Feature, Trial, TrialKind, TrialPlanner, run_trials
from whyword.patterns.pattern import Pattern
from whyword.querying.predictor import Predictor
from whyword.stats import e_value_threshold, symmetry_e_values

# A first look. Insertions share their controls, so they cost least. Each later look doubles the trials.
_FIRST_LOOK: dict[TrialKind, int] = {"insertion": 4, "removal": 2, "thinned insertion": 1, "thinned removal": 1}
# A feature that matters in one text of 25 escapes 256 trials once in 30,000 times. With under 32, the data is too
# small to rule one out.
_FEWEST_TRIALS, _TRIALS_TO_RULE_OUT = 32, 256
# The user's patterns and those that give the label away come this many times before the best candidate.
_URGENT_PRIORITY = 30
# An effect is negligible below this share of what a typical word adds to a logit. A model that is sure of everything
# has huge logits, so the cap keeps an effect that multiplies the odds by 1.3 from being negligible.
_NEGLIGIBLE_SHARE, _NEGLIGIBLE_CAP = 0.1, 0.25
# Below this, two logits differ only by rounding.
_ROUNDING = 1e-6


def _negligible_effect(data: AuditData) -> float:
    """The effect too small to count. A text's words add up like random steps, so one adds the spread over √length."""
    typical = data.predictions.logits.std(axis=0).max() / np.sqrt(max(np.median(data.index.lengths), 1))
    return float(np.clip(_NEGLIGIBLE_SHARE * typical, _ROUNDING, _NEGLIGIBLE_CAP))


class _Test:
    """The trials of one pattern so far, and the evidence in them."""

    def __init__(self, pattern: Pattern, prior: float, planner: TrialPlanner, negligible: float) -> None:
        self.pattern = pattern
        self.prior = prior
        self.trials: list[Trial] = []
        self.e_value = 1.0
        self.is_exhausted = False
        self._planner = planner
        self._negligible = negligible
        self._planned = 0
        # A kind of trial gets more turns for each time that it has moved the model.
        self._turns = Counter(_FIRST_LOOK)

    @cached_property
    def _untested(self) -> Feature:
        return self._planner.new_feature(self.pattern)

    @cached_property
    def _untried(self) -> dict[TrialKind, Iterator[Attempt]]:
        return {kind: self._planner.attempts(self._untested, kind) for kind in _FIRST_LOOK}

    @property
    def priority(self) -> float:
        return self.prior * self.e_value / (1 + self._planned / sum(_FIRST_LOOK.values())) ** 2

    def next_look(self) -> list[Attempt]:
        size = max(self._planned, sum(_FIRST_LOOK.values()))
        attempts: list[Attempt] = []
        for kind, untried in self._untried.items():
            attempts += islice(untried, round(size * self._turns[kind] / self._turns.total()))
        for untried in self._untried.values():
            attempts += islice(untried, max(size - len(attempts), 0))
        self._planned += size
        is_hopeless = self._planned >= _TRIALS_TO_RULE_OUT and self.e_value <= 1
        self.is_exhausted = len(attempts) < size or is_hopeless
        return attempts

    def add(self, trials: Sequence[Trial]) -> None:
        """Two bets share the stake: that it pushes one outcome up, and that it moves the model more than nonsense does.

        The second finds a word such as "not", which pushes both ways.
        """
        self.trials += trials
        self._turns.update(trial.attempt.kind for trial in trials if abs(trial.effect).max() > self._negligible)
        versus_plain = np.array([trial.versus_plain for trial in self.trials])
        versus_control = np.array([trial.versus_control for trial in self.trials])
        bets = [self._bet(np.minimum(versus_plain, versus_control)).mean()]
        if self.pattern.is_written:
            sizes = abs(versus_plain).max(axis=1) - abs(versus_plain - versus_control).max(axis=1)
            has_control = [trial.attempt.change.control is not None for trial in self.trials]
            bets.append(self._bet((sizes * has_control)[:, None])[0])
        self.e_value = float(np.mean(bets))

    def _bet(self, differences: Floats) -> Floats:
        return symmetry_e_values(np.where(abs(differences) > self._negligible, differences / self._negligible, 0))

    def as_feature(self, is_used: bool, may_rule_out: bool) -> Feature:
        feature = replace(self._untested, trials=tuple(self.trials))
        if is_used:
            outcome = int(np.sum([trial.effect for trial in self.trials], axis=0).argmax())
            return replace(feature, evidence="yes", outcome=outcome)
        is_complete = self.is_exhausted and len(self.trials) >= _FEWEST_TRIALS
        is_idle = all(abs(trial.versus_plain).max() <= self._negligible for trial in self.trials)
        return replace(feature, evidence="no" if may_rule_out and is_complete and is_idle else "unclear")


def confirm(
    urgent: Iterable[Pattern],
    ranked: Iterable[Pattern],
    relatives_of: Callable[[Feature], Iterable[Pattern]],
    planner: TrialPlanner,
    predictor: Predictor,
) -> list[Feature]:
    """Test patterns until the querier's budget ends. Once a feature is confirmed, its relatives are tested too."""
    data = planner.data
    negligible = _negligible_effect(data)
    tests = {pattern: _Test(pattern, _URGENT_PRIORITY, planner, negligible) for pattern in urgent}
    for place, pattern in enumerate(ranked, start=1):
        tests.setdefault(pattern, _Test(pattern, 1 / place, planner, negligible))

    used: set[Pattern] = set()
    while open_tests := [test for test in tests.values() if test.pattern not in used and not test.is_exhausted]:
        open_tests.sort(key=lambda test: -test.priority)
        chosen = [test for test in open_tests if 2 * test.priority >= open_tests[0].priority]
        # So few go in one batch that the budget also pays for their later trials.
        batch_size = max(predictor.querier.budget.remaining // (8 * sum(_FIRST_LOOK.values())), 1)
        is_affordable = _look_at(chosen[:batch_size], data, predictor)

        threshold = e_value_threshold([test.e_value for test in tests.values()], max(len(data.index), len(tests)))
        for test in [test for test in open_tests if test.e_value >= threshold]:
            used.add(test.pattern)
            for relative in relatives_of(test.as_feature(is_used=True, may_rule_out=False)):
                relative_test = tests.setdefault(relative, _Test(relative, 0, planner, negligible))
                relative_test.prior = max(relative_test.prior, test.prior)
        if not is_affordable:
            break

    # A label hides every effect that does not flip it.
    may_rule_out = not predictor.querier.gives_only_labels()
    return [test.as_feature(test.pattern in used, may_rule_out) for test in tests.values() if test.trials]


def _look_at(tests: Sequence[_Test], data: AuditData, predictor: Predictor) -> bool:
    """Give each its next trials, in one batch. Return whether any budget is left."""
    looks = {test.pattern: test.next_look() for test in tests}
    trials: dict[Pattern, list[Trial]] = {pattern: [] for pattern in looks}
    for trial in run_trials([attempt for look in looks.values() for attempt in look], data, predictor):
        trials[trial.attempt.pattern].append(trial)
    is_affordable = predictor.querier.budget.remaining >= 3
    for test in tests:
        if trials[test.pattern]:
            test.add(trials[test.pattern])
        # One whose last look was cut short has not had its chance to move the model.
        test.is_exhausted &= is_affordable
    return is_affordable
