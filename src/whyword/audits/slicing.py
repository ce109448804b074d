"""A slice of the texts, and the test of whether the model is wrong on it more often."""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from whyword.arrays import Masks
from whyword.audits.data import AuditData
from whyword.audits.records import Problem, ProblemKind, TextSet, as_indices
from whyword.audits.wording import percent
from whyword.stats import SIGNIFICANCE_LEVEL, excess_p_values, proportion, sum_of_shares


class Slice(NamedTuple):
    """Some texts, and the p-value of their excess of mistakes, corrected for all the slices that were tried."""

    name: str
    # How a sentence goes on after "the texts".
    description: str
    members: Masks
    p_value: float = 1.0
    marks: tuple[str, ...] = ()
    # The file's column that defines it, if one does.
    column: str = ""

    @property
    def is_significant(self) -> bool:
        return self.p_value < SIGNIFICANCE_LEVEL

    def tested(self, data: AuditData, correction: float) -> "Slice":
        """Return the slice with its p-value: Fisher's test over distinct texts, multiplied by `correction`."""
        counted = data.counts_in_tests
        members = self.members & counted
        mistakes = data.is_wrong & counted
        (p_value,) = excess_p_values((members & mistakes).sum(), members.sum(), int(mistakes.sum()), int(counted.sum()))
        return self._replace(p_value=p_value * correction)

    def texts(self, data: AuditData) -> TextSet:
        """The mistakes come first."""
        indices = np.flatnonzero(self.members & data.has_truth)
        mistakes_first = indices[np.argsort(~data.is_wrong[indices], kind="stable")]
        return TextSet(f"Texts {self.description}", as_indices(mistakes_first), list(self.marks))

    def as_problem(self, data: AuditData, **changes: Any) -> Problem:
        """Report the slice as a problem, whose harm is its excess of mistakes as a share of all texts."""
        inside = self.members & data.has_truth
        outside = ~self.members & data.has_truth
        inside_rate = proportion(data.is_wrong[inside].sum(), inside.sum())
        outside_rate = proportion(data.is_wrong[outside].sum(), outside.sum())
        harm = sum_of_shares([inside_rate, outside_rate.negated()]).times(float(inside.sum() / data.has_truth.sum()))
        sentence = (
            f"The model is wrong on {percent(inside_rate.value)} of the {inside.sum():,} texts {self.description}, "
            f"against {percent(outside_rate.value)} of the rest."
        )
        advice = "Read these mistakes. If their labels are right, add more texts of this kind to the training data."
        kind: ProblemKind = "column" if self.column else "slice"
        problem = Problem.of(kind, self.column or self.name, harm, sentence, advice, texts=self.texts(data))
        return replace(problem, **changes)
