"""One test's answers beside the baseline's, and the rule by which it fails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from whyword.arrays import Masks
from whyword.audits.cases import CaseTest
from whyword.stats import SIGNIFICANCE_LEVEL, Share, net_loss
from whyword.text.units import Text

# The labelled texts are the surest sign of a worse model, so they get this share of the allowance for false alarms.
_ALLOWANCE_FOR_LABELLED = 0.4
# Another seed tilts a model toward one class or one cue, which turns many decisions the same way. A paired test takes
# that for a real loss, so some of a test's cases may turn wrong uncounted: its drift. The labelled texts have none.
_DRIFT_ON_SLICES = 0.01
_DRIFT_ON_EDITS = 0.03
# A tilt wins on other texts what it loses on a slice. Up to this share of the slice, such a trade counts as drift.
_MOST_TRADED = 0.07
# A fair word that is put into a text may change its class, and models of equal worth differ in how far they follow it.
_DRIFT_ON_UNJUDGED_CUES = 0.1


class Replayed(NamedTuple):
    """A case with both models' answers. A required text has no `baseline`."""

    text: Text
    unedited: Text
    row: int | None
    label: str
    baseline: str | None
    answer: str


@dataclass(frozen=True, eq=False)
class Comparison:
    """`level` is the test's share of the allowance for false alarms, and `drift` the share of cases not counted."""

    test: CaseTest
    cases: Sequence[Replayed]
    tolerance: float = 0.0
    level: float = 1.0
    drift: float = 0.0

    @property
    def is_required(self) -> bool:
        return self.test.type == "required"

    @cached_property
    def spoiled(self) -> list[Replayed]:
        """The cases that were right, or must be, and are wrong."""
        return [case for case in self.cases if case.answer != case.label and case.baseline in (case.label, None)]

    @cached_property
    def mended(self) -> list[Replayed]:
        return [case for case in self.cases if case.answer == case.label and case.baseline not in (case.label, None)]

    @property
    def net_gain(self) -> int:
        return len(self.mended) - len(self.spoiled)

    @property
    def before(self) -> float:
        return np.nan if self.is_required else sum(case.baseline == case.label for case in self.cases) / len(self.cases)

    @property
    def after(self) -> float:
        return sum(case.answer == case.label for case in self.cases) / len(self.cases)

    @cached_property
    def change(self) -> Share:
        """After less before."""
        if self.is_required:
            return Share(np.nan, np.nan, np.nan)
        return net_loss(len(self.spoiled), len(self.mended), len(self.cases)).negated()

    @property
    def failed(self) -> bool:
        if self.is_required:
            return bool(self.spoiled)
        return bool(self._is_beyond(len(self.spoiled), len(self.mended), self.drift))

    @property
    def is_excused(self) -> bool:
        """Whether it passed only because its cues may be fair."""
        if self.failed or self.test.type != "unjudged cues":
            return False
        return bool(self._is_beyond(len(self.spoiled), len(self.mended), _DRIFT_ON_EDITS))

    @property
    def improved(self) -> bool:
        """Any other model seems better on a slice that was picked for this one's mistakes, so that proves nothing."""
        if self.is_required or self.test.type == "picked slice":
            return False
        return bool(self._is_beyond(len(self.mended), len(self.spoiled), min(self.drift, _DRIFT_ON_EDITS)))

    @cached_property
    def least_visible_loss(self) -> float | None:
        """The least loss that would have failed, beside the cases that were mended. None if no loss would."""
        if self.is_required:
            return 1 / len(self.cases)
        right_before = sum(case.baseline == case.label for case in self.cases)
        counts = np.arange(right_before + 1)
        failing = counts[self._is_beyond(counts, len(self.mended), self.drift)]
        return (int(failing[0]) - len(self.mended)) / len(self.cases) if len(failing) else None

    def _is_beyond(self, turned: ArrayLike, turned_back: int, drift: float) -> Masks:
        """Whether so many cases that turn one way are beyond the tolerance, and beyond chance by McNemar's test."""
        is_large = np.subtract(turned, turned_back) / len(self.cases) > self.tolerance
        counted = np.maximum(np.subtract(turned, int(drift * len(self.cases))), 0)
        p_values = stats.binom.cdf(turned_back, counted + turned_back, 0.5)
        return np.asarray(is_large & (p_values < self.level))


def compare(tests: Sequence[CaseTest], cases: dict[str, list[Replayed]], tolerance: float) -> list[Comparison]:
    """The first test is that of the labelled texts. `cases` are those of each test, by its name."""
    labelled = Comparison(tests[0], cases[tests[0].name], tolerance, SIGNIFICANCE_LEVEL * _ALLOWANCE_FOR_LABELLED)
    level = (SIGNIFICANCE_LEVEL - labelled.level) / max(len(tests) - 1, 1)
    others = [Comparison(test, cases[test.name], tolerance, level) for test in tests[1:]]
    return [labelled, *(replace(other, drift=_drift_of(other, labelled)) for other in others)]


def _drift_of(comparison: Comparison, labelled: Comparison) -> float:
    if comparison.test.type in ("slice", "picked slice"):
        gain_elsewhere = max(labelled.net_gain - comparison.net_gain, 0)
        return _DRIFT_ON_SLICES + min(gain_elsewhere / len(comparison.cases), _MOST_TRADED)
    if comparison.test.type == "unjudged cues":
        # Where moved words do change a text's class, each text that a model has learnt to read is a case that it loses.
        return _DRIFT_ON_UNJUDGED_CUES + max(labelled.change.value, 0)
    return _DRIFT_ON_EDITS
