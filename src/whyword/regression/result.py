"""What `check` returns: one verdict and one table, for the terminal, for Markdown and for JUnit."""

from collections.abc import Sequence
from os.path import commonprefix
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from tabulate import tabulate

from whyword.audits.cases import Case
from whyword.audits.comparison import NOT_COUNTED, Comparison, by_change, headline
from whyword.audits.wording import as_one_line
from whyword.display import tables
from whyword.display.blocks import Table
from whyword.display.escaping import printable
from whyword.display.wording import MISSING, one_line, replace_undrawable, series

_TITLE = "whyword check"
# The table has every failure, and so many other tests that changed.
_CHANGES_LISTED = 15
_EXAMPLES = 3
# An example fits on a line or two, and starts a few words before its first edit.
_EXAMPLE_CHARACTERS = 160
_CHARACTERS_BEFORE_EDIT = 40


class CheckReport:
    """How a model did on an audit's cases. Print it for the verdict, what changed, and what could not be seen."""

    def __init__(self, comparisons: Sequence[Comparison], skipped: Sequence[str], notes: Sequence[str]) -> None:
        self._comparisons = comparisons
        self._skipped = skipped
        self._notes = list(notes)
        for verdict, reason in NOT_COUNTED.items():
            if names := [comparison.test.name for comparison in comparisons if comparison.verdict == verdict]:
                self._notes.append(f"Not counted, since {reason}: {series(names)}.")

    @property
    def passed(self) -> bool:
        """Whether no test failed."""
        return not any(comparison.failure for comparison in self._comparisons)

    @property
    def table(self) -> pd.DataFrame:
        """A row per test: test, cases, before, after, low, high, failed and verdict.

        `before` and `after` are the shares that are right, and `low` to `high` is the 95% interval of after less
        before. The texts that must be right have no baseline, and so no `before` and no interval.
        """
        rows = [
            (one.test.name, one.counts.sum(), one.before, one.after, *one.change[1:], bool(one.failure), one.verdict)
            for one in self._comparisons
        ]
        return pd.DataFrame(rows, columns=["test", "cases", "before", "after", "low", "high", "failed", "verdict"])

    def to_junit(self) -> str:
        """JUnit XML, with a test case for each test. One of accepted features, or that could not fail, is skipped."""
        root = ElementTree.Element("testsuites", name=_TITLE)
        suite = ElementTree.SubElement(root, "testsuite", name=_TITLE)
        for comparison in self._comparisons:
            kind = "failure" if comparison.failure else "skipped" if comparison.verdict in NOT_COUNTED else "system-out"
            message = f"{comparison.describe()}: {comparison.verdict}"
            _add_test_case(suite, comparison.test.name, kind, [message, *_examples(comparison)])
        for name in self._skipped:
            _add_test_case(suite, name, "skipped", ["It moves only features that have been accepted."])
        totals = {"tests": str(len(suite)), "failures": str(len(suite.findall("*/failure"))), "errors": "0"}
        root.attrib |= totals
        suite.attrib |= totals | {"skipped": str(len(suite.findall("*/skipped")))}
        return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, "unicode")}\n'

    def to_markdown(self) -> str:
        """A summary for a pull request."""
        table = Table(self._changes(), caption=headline(self._comparisons), notes=self._details())
        return f"## {_TITLE}\n\n{tables.to_markdown(table)}"

    def __bool__(self) -> bool:
        # Otherwise `assert whyword.check(...)` could never fail.
        return self.passed

    def __str__(self) -> str:
        table = tabulate(self._changes().to_dict("list"), "keys", disable_numparse=True)
        return printable("\n\n".join([headline(self._comparisons), table, "\n".join(self._details())]).rstrip())

    __repr__ = __str__

    def _changes(self) -> pd.DataFrame:
        """The labelled and the live texts are always among them, since their intervals say what a pass can hide."""
        ranked = by_change(self._comparisons)
        changed = [one for one in ranked if not one.failure and abs(one.after - one.before) > 0][:_CHANGES_LISTED]
        return pd.DataFrame([_as_row(one) for one in ranked if one.failure or one.is_whole or one in changed])

    def _details(self) -> list[str]:
        failed = [one for one in by_change(self._comparisons) if one.failure][:_CHANGES_LISTED]
        return [*(f"{one.test.name}: {example}" for one in failed for example in _examples(one)), *self._notes]


def _as_row(comparison: Comparison) -> dict[str, object]:
    has_baseline = not np.isnan(comparison.before)
    change = "{:+z.1f} ({:+z.1f} to {:+z.1f})".format(*comparison.change.times(100))
    return {
        "Test": one_line(comparison.test.name),
        "Cases": int(comparison.counts.sum()),
        "Before": f"{comparison.before:.1%}" if has_baseline else MISSING,
        "After": f"{comparison.after:.1%}",
        "Change in points": change if has_baseline else MISSING,
        "Verdict": comparison.verdict,
    }


def _add_test_case(suite: ElementTree.Element, name: str, kind: str, lines: Sequence[str]) -> None:
    """XML has no way to write most control characters. Jenkins shows the message, and GitLab only the content."""
    case = ElementTree.SubElement(suite, "testcase", name=replace_undrawable(name), classname="whyword.check")
    attributes = {} if kind == "system-out" else {"message": replace_undrawable(lines[0])}
    ElementTree.SubElement(case, kind, attributes).text = "\n".join(map(replace_undrawable, lines))


def _examples(comparison: Comparison) -> list[str]:
    """Of a failed test, the cases that lost most, and among those the shortest."""
    if not comparison.failure:
        return []
    losses = np.maximum(comparison.old, comparison.reference) - comparison.new
    lengths = [len(as_one_line(case.asked)) for case in comparison.cases]
    worst = np.lexsort(np.array([lengths, comparison.new, -losses]))[:_EXAMPLES]
    examples = [_describe_case(comparison.cases[place]) for place in worst if comparison.new[place] < 1]
    if comparison.test.type == "unjudged cues":
        examples.append("If the feature is legitimate, accept it in whyword explore, or audit again with --accept.")
    return examples


def _describe_case(case: Case) -> str:
    text = as_one_line(case.asked)
    start = 0
    if case.asked != case.text and len(text) > _EXAMPLE_CHARACTERS:
        first_edit = len(commonprefix([text, as_one_line(case.text)]))  # noqa: RUF071 (these are no paths)
        start = max(first_edit - _CHARACTERS_BEFORE_EDIT, 0)
    excerpt = one_line(("…" if start else "") + text[start:], _EXAMPLE_CHARACTERS)
    subject = f'"{excerpt}"' if case.row is None else f'"{excerpt}" (row {case.row})'
    if case.frame is not None:
        return f"{subject} gets {case.answer}, and another class or confidence with most other terms."
    if case.error is not None:
        return f"{subject} should be {case.target:g}, but is off by {case.error:.3g}."
    return f"{subject} should be {case.label}, but gets {case.answer}."
