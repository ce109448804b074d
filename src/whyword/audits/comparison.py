"""The one rule by which a model is worse than another, for `check` and `audit --against` alike.

Each test pairs the two models' scores on its cases. The null hypothesis is that the mean loss is at most the test's
margin. docs/audit-methods.md gives the reasons.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from whyword.arrays import Floats, Ints
from whyword.audits.cases import LABELLED, Case, CaseTest
from whyword.audits.wording import percent
from whyword.display.wording import plural, series
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, mean_excess_p_value, paired_change

TOLERANCE = 0.01
# The labelled and the live texts have the narrowest margin, and so share most of the significance level.
_LEVEL_OF_WHOLES = 0.8 * SIGNIFICANCE_LEVEL
# What is added to the tolerance. Models of equal worth trade one class or edit against another, and differ most in how
# far they follow a word that may be a legitimate one.
_ADDED_MARGIN = defaultdict(lambda: 0.04, {"labelled": 0.0, "live": 0.0, "unjudged cues": 0.14})
# Any other model gains on a slice that was picked for one model's mistakes. The last two have no sure right answer.
_NEVER_BETTER = ("picked slice", "required", "unjudged cues", "term")
# An edit is judged by the significance test alone.
_NEVER_COLLAPSE = ("shortcuts", "stress", "unjudged cues")
# Retraining alone often takes fewer right answers from a small class.
_LEAST_COLLAPSE = 5
# A sentence's score falls from 1 to 0 as it gets this far from where it lies with most other terms, in units of a
# typical text's distance from the boundary. Retraining alone moves a term by up to half a unit.
_TERM_GAPS = (0.5, 1.5)
# Taken alone, the test shows a loss. Among so many tests, and with its margin, that is not enough to fail.
_LOWER = "passed, but lower"
# The verdicts of tests that could not have failed, and why.
NOT_COUNTED = {
    "too few cases": "the baseline gets too few of their cases right",
    "not judged": "their features may be legitimate, until you reject them",
    "to review": "the model leans more on their features, which may be legitimate. Accept or reject each",
}


@dataclass(frozen=True, eq=False)
class Comparison:
    """One test's `cases`, with the new model's answers, and a score on each for three models.

    The `reference` is the last baseline that differed significantly, so that small losses cannot add up.
    """

    test: CaseTest
    cases: Sequence[Case]
    old: Floats
    new: Floats
    reference: Floats
    margin: float
    floor: float = 0.0
    level: float = _LEVEL_OF_WHOLES
    # Whether the new model is significantly better on a known shortcut.
    gave_up_shortcut: bool = False
    # Each case's loss in its confidence in the right class, once both models have the same temperature.
    soft_losses: Floats | None = None

    @cached_property
    def counts(self) -> Ints:
        return np.array([case.count for case in self.cases])

    @cached_property
    def before(self) -> float:
        return np.nan if self.test.type == "required" else float(np.average(self.old, weights=self.counts))

    @cached_property
    def after(self) -> float:
        return float(np.average(self.new, weights=self.counts))

    @cached_property
    def change(self) -> Estimate:
        """After less before."""
        if self.test.type == "required":
            return Estimate(np.nan, np.nan, np.nan)
        return paired_change(self.new - self.old, self.counts)

    @property
    def is_whole(self) -> bool:
        """Whether it tests all labelled or all live texts, and not a part."""
        return self.test.type in ("labelled", "live")

    @property
    def is_under_floor(self) -> bool:
        return bool(self.floor) and self.after < self.floor - 1e-9

    @property
    def failure(self) -> str:
        """Why the test failed, if it did."""
        if self.is_under_floor:
            return f"under its floor of {percent(self.floor)}"
        return "" if self._is_excused else self._loss

    @property
    def _is_excused(self) -> bool:
        """Only the user can say whether it is wrong to follow such a feature.

        One that the baselines follow too may be legitimate. And a model without its shortcut has to lean on others.
        """
        is_followed = max(self.old.mean(), self.reference.mean()) < 0.5
        return self.test.type == "unjudged cues" and bool(is_followed or self.gave_up_shortcut)

    @cached_property
    def _loss(self) -> str:
        if self._has_collapsed(self.old, self.new):
            return "treated unequally" if self.test.type == "term" else "lost most of its right answers"
        if self._is_worse(self.old, self.new, self.soft_losses):
            return "worse"
        if self._has_collapsed(self.reference, self.new) or self._is_worse(self.reference, self.new):
            return f"worse than the {percent(np.average(self.reference, weights=self.counts))} of an earlier baseline"
        return ""

    @cached_property
    def verdict(self) -> str:
        if self.failure:
            return f"FAILED: {self.failure}"
        if self._is_excused and not self.floor:
            return "to review" if self._loss else "not judged"
        if self.test.type not in _NEVER_BETTER and self._p_value(self.new - self.old) < self.level:
            return "better"
        if self.change.high < 0 and self.change.value < -self.margin:
            return _LOWER
        nothing = np.zeros_like(self.old)
        can_fail = self.floor or self._has_collapsed(self.old, nothing) or self._is_worse(self.old, nothing)
        return "passed" if can_fail else "too few cases"

    @property
    def is_new_reference(self) -> bool:
        """Whether an update makes this model the reference: it is better, or its loss was seen and accepted."""
        return bool(self._loss) or self._p_value(self.new - self.reference) < self.level

    @property
    def least_p_value(self) -> float:
        """That of a model that is always wrong."""
        return self._p_value(self.old)

    def describe(self) -> str:
        start = "" if np.isnan(self.before) else f"from {percent(self.before)} to "
        return f"{self.test.name} ({start}{percent(self.after)} right)"

    @cached_property
    def _distinct(self) -> Ints:
        """A repeated text is no further evidence."""
        return np.array(list({case.asked: place for place, case in enumerate(self.cases)}.values()))

    def _p_value(self, losses: Floats) -> float:
        return mean_excess_p_value(losses[self._distinct], self.margin)

    def _is_worse(self, old: Floats, new: Floats, soft_losses: Floats | None = None) -> bool:
        p_value = self._p_value(old - new)
        # Probabilities only add evidence for a loss that the decisions show.
        if soft_losses is not None and p_value < 0.5:
            p_value = 2 * min(p_value, self._p_value(soft_losses))
        return p_value < self.level

    def _has_collapsed(self, old: Floats, new: Floats) -> bool:
        lost = self.counts @ (old - new)
        is_most = lost > self.counts @ old.clip(0) / 2
        return bool(self.test.type not in _NEVER_COLLAPSE and is_most and lost >= _LEAST_COLLAPSE)


def compare(
    tests: Sequence[CaseTest],
    old: Sequence[Case],
    new: Sequence[Case],
    tolerance: float = TOLERANCE,
    floors: Mapping[str, float] | None = None,
) -> list[Comparison]:
    """Compare two models' answers to the same cases. The first test is that of the labelled texts."""
    places = defaultdict(list)
    for place, case in enumerate(new):
        for name in case.tests:
            places[name].append(place)
    old_scores, old_soft = _scores(old, places[LABELLED])
    new_scores, new_soft = _scores(new, places[LABELLED])
    comparisons = [
        Comparison(
            test=test,
            cases=[new[place] for place in own],
            old=old_scores[own],
            new=new_scores[own],
            reference=np.array([old[place].reference.get(test.name, old_scores[place]) for place in own]),
            margin=tolerance + _ADDED_MARGIN[test.type],
            floor=(floors or {}).get(test.name, 0.0),
        )
        for test in tests
        if (own := places[test.name])
    ]
    if old_soft is not None and new_soft is not None:
        comparisons[0] = replace(comparisons[0], soft_losses=old_soft - new_soft)
    wholes = [one for one in comparisons if one.is_whole]
    parts = [one for one in comparisons if not one.is_whole]
    comparisons = _share_level(wholes, _LEVEL_OF_WHOLES) + _share_level(parts, SIGNIFICANCE_LEVEL - _LEVEL_OF_WHOLES)
    gave_up_shortcut = any(one.test.type == "shortcuts" and one.verdict == "better" for one in comparisons)
    return [replace(one, gave_up_shortcut=gave_up_shortcut) for one in comparisons]


def by_change(comparisons: Sequence[Comparison]) -> list[Comparison]:
    """The failures first, and then the largest change. Those that may be chance come last, as tiny tests swing most."""

    def order(one: Comparison) -> tuple[bool, bool, float]:
        return not one.failure, one.change.low <= 0 <= one.change.high, -abs(np.nan_to_num(one.change.value))

    return sorted(comparisons, key=order)


def headline(comparisons: Sequence[Comparison]) -> str:
    """A test that could see no loss does not count as passed."""
    failed = [comparison.describe() for comparison in by_change(comparisons) if comparison.failure]
    tests = plural(sum(comparison.verdict not in NOT_COUNTED for comparison in comparisons), "test")
    if failed:
        return f"Failed {len(failed):,} of {tests}: {series(failed, most=3)}."
    passed = f"Passed {tests}: none shows a significant loss beyond its margin."
    if doubtful := [one.describe() for one in by_change(comparisons) if one.verdict in (_LOWER, "to review")]:
        return f"{passed} But review these, which are lower: {series(doubtful, most=3)}."
    return passed


def error_scale(labelled: Sequence[Case]) -> float:
    """The error that counts as one wrong answer. Always guessing the median then scores 50%, as with two classes."""
    targets = np.array([case.target for case in labelled], float)
    return float(2 * np.mean(abs(targets - np.median(targets))))


def _scores(cases: Sequence[Case], labelled: list[int]) -> tuple[Floats, Floats | None]:
    """How right each answer is, and the labelled texts' soft scores if the model's confidence tells them apart."""
    frame = pd.DataFrame(
        [(case.label, case.answer, case.frame, case.sureness, case.error) for case in cases],
        columns=["label", "answer", "frame", "sureness", "error"],
    ).astype({"sureness": float, "error": float})
    in_frame = frame.frame.notna()
    usual = frame.answer[in_frame].groupby(frame.frame).transform(lambda answers: answers.mode()[0])
    is_right = frame.answer == frame.label.mask(in_frame, usual)

    # Dividing by the typical distance from the boundary undoes any temperature.
    temperature = max(frame.sureness[labelled].fillna(0).median(), 1e-9)
    leads = frame.sureness / temperature * np.where(is_right, 1, -1)
    gaps = abs(leads - leads.groupby(frame.frame).transform("median"))
    scores = np.where(in_frame, np.interp(gaps, _TERM_GAPS, (1, 0)).round(1), is_right)
    if cases[labelled[0]].target is not None:
        errors = frame.error / error_scale([cases[place] for place in labelled])
        return np.where(errors.isna(), scores, 1 - errors), None
    soft = np.tanh(leads[labelled].to_numpy())
    if len(np.unique(soft)) <= len(soft) / 2:
        return scores, None
    # An answer of average confidence then counts as much as a decision does.
    return scores, soft / (2 * abs(soft).mean())


def _share_level(comparisons: Sequence[Comparison], level: float) -> list[Comparison]:
    """Tarone's correction (1990): Bonferroni's, over only the tests that could reach significance."""
    least_p_values = np.array([one.least_p_value for one in comparisons])
    count = 1
    while (least_p_values < level / count).sum() > count:
        count += 1
    return [replace(one, level=level / count) for one in comparisons]
