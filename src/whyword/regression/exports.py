"""A check as JUnit XML and as Markdown."""

from collections.abc import Sequence

import pandas as pd
from junitparser import Failure, JUnitXml, Skipped, TestCase, TestSuite

from whyword.display import tables
from whyword.display.blocks import Table
from whyword.display.wording import MISSING, replace_undrawable
from whyword.regression import sentences
from whyword.regression.comparison import Comparison

_SUITE = "whyword check"


def to_junit(comparisons: Sequence[Comparison], skipped: Sequence[str]) -> str:
    suite = TestSuite(_SUITE)
    for comparison in comparisons:
        suite.add_testcase(_as_test_case(comparison))
    for name in skipped:
        case = _named_case(name)
        case.result = [Skipped("It moves only cues that have been accepted.")]
        suite.add_testcase(case)
    document = JUnitXml(_SUITE)
    document.add_testsuite(suite)
    document.update_statistics()
    return f'<?xml version="1.0" encoding="utf-8"?>\n{document.tostring().decode()}\n'


def _named_case(name: str) -> TestCase:
    """XML has no way to write most control characters, so they are replaced."""
    return TestCase(replace_undrawable(name), classname="whyword.check")


def _as_test_case(comparison: Comparison) -> TestCase:
    case = _named_case(comparison.test.name)
    output = [sentences.describe(comparison)]
    if comparison.failed:
        failure = Failure(replace_undrawable(sentences.describe_failure(comparison)))
        failure.text = replace_undrawable("\n".join(sentences.examples(comparison)))
        case.result = [failure]
    elif comparison.least_visible_loss is not None:
        output.append(f"The least loss that it could see is {sentences.points(comparison.least_visible_loss)}.")
    elif not comparison.improved:
        case.result = [Skipped("Too few right cases in the baseline to see any loss.")]
    case.system_out = replace_undrawable(" ".join(output))
    return case


def to_markdown(headline: str, comparisons: Sequence[Comparison], remarks: Sequence[str]) -> str:
    """Whatever holds a user's words goes through the table's escaping."""
    notes = []
    for comparison in comparisons:
        if comparison.failed:
            notes += [f"Failed on {sentences.describe_failure(comparison)}", *sentences.examples(comparison)]
    notes += remarks
    failures_first = sorted(comparisons, key=lambda comparison: not comparison.failed)
    frame = pd.DataFrame([_as_row(comparison) for comparison in failures_first])
    return f"## {_SUITE}\n\n{tables.to_markdown(Table(frame, caption=headline, notes=notes))}"


def _as_row(comparison: Comparison) -> dict[str, object]:
    change = comparison.change
    interval = f"{100 * change.value:+z.1f} ({100 * change.low:+z.1f} to {100 * change.high:+z.1f})"
    return {
        "Test": comparison.test.name,
        "Result": _result_of(comparison),
        "Cases": len(comparison.cases),
        "Before": MISSING if comparison.is_required else f"{comparison.before:.1%}",
        "After": f"{comparison.after:.1%}",
        "Change in points": MISSING if comparison.is_required else interval,
    }


def _result_of(comparison: Comparison) -> str:
    if comparison.failed:
        return "FAILED"
    if comparison.improved:
        return "better"
    return "too few cases" if comparison.least_visible_loss is None else "passed"
