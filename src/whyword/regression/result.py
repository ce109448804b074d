"""What `check` returns."""

from collections.abc import Sequence

import pandas as pd

from whyword.display.escaping import printable
from whyword.regression import sentences
from whyword.regression.comparison import Comparison
from whyword.regression.exports import to_junit, to_markdown
from whyword.regression.judged import JudgedTests


class CheckReport:
    """How a model did on an audit's cases. Print it for what failed, what improved, and what could not be seen."""

    def __init__(
        self,
        comparisons: Sequence[Comparison],
        judged: JudgedTests,
        tolerance: float,
        is_updated: bool,
        thresholds: str = "",
    ) -> None:
        self._judged = judged
        self._comparisons = comparisons
        self._tolerance = tolerance
        self._is_updated = is_updated
        self._thresholds = thresholds

    @property
    def passed(self) -> bool:
        """Whether no test failed."""
        return not any(comparison.failed for comparison in self._comparisons)

    @property
    def table(self) -> pd.DataFrame:
        """A row per test: test, cases, before, after, low, high and failed.

        `before` and `after` are the shares that are right, and `low` to `high` is the 95% interval of after less
        before. The texts that must be right have no baseline, and so no `before` and no interval.
        """
        rows = [
            {
                "test": comparison.test.name,
                "cases": len(comparison.cases),
                "before": comparison.before,
                "after": comparison.after,
                "low": comparison.change.low,
                "high": comparison.change.high,
                "failed": comparison.failed,
            }
            for comparison in self._comparisons
        ]
        return pd.DataFrame(rows)

    def to_junit(self) -> str:
        """JUnit XML, with a test case for each test. One of accepted cues, or that could see no loss, is skipped."""
        return to_junit(self._comparisons, self._judged.skipped)

    def to_markdown(self) -> str:
        """A summary for a pull request."""
        return to_markdown(self._headline(), self._comparisons, self._remarks())

    def __bool__(self) -> bool:
        # Otherwise `assert whyword.check(...)` could never fail.
        return self.passed

    def __str__(self) -> str:
        lines = [self._headline()]
        failed = [comparison for comparison in self._comparisons if comparison.failed]
        improved = [comparison for comparison in self._comparisons if comparison.improved]
        for comparison in failed:
            lines += ["", sentences.describe_failure(comparison)]
            lines += [f"  {example}" for example in sentences.examples(comparison)]
        if improved:
            lines += ["", "Better, beyond chance:", *(f"  {sentences.describe(comparison)}" for comparison in improved)]
        labelled = self._comparisons[0]
        if labelled not in (*failed, *improved):
            lines += ["", sentences.describe(labelled)]
        if remarks := self._remarks():
            lines += ["", *remarks]
        return printable("\n".join(lines))

    __repr__ = __str__

    def _remarks(self) -> list[str]:
        return [*self._judged.notes, *sentences.remarks(self._comparisons, self._tolerance)]

    def _headline(self) -> str:
        headline = f"{sentences.headline(self._comparisons, self._tolerance)} {self._thresholds}".rstrip()
        return f"{headline} This model's answers are now the baseline." if self._is_updated else headline
