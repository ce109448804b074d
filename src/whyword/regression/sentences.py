"""What a check says, in the terminal, in JUnit XML and in Markdown alike."""

from collections.abc import Sequence
from os.path import commonprefix

from whyword.audits.wording import as_one_line, percent, quoted, series
from whyword.display.wording import one_line, plural
from whyword.regression.comparison import Comparison, Replayed

_EXAMPLES = 3
# A pass says so if the labelled texts could hide a loss of this size, or if an edit still causes one.
_LARGE_LOSS = 0.1
# A remark names up to this many tests.
_TESTS_NAMED = 4
# An example fits on a line or two, and starts a few words before its first edit.
_EXAMPLE_CHARACTERS = 160
_CHARACTERS_BEFORE_EDIT = 40


def headline(comparisons: Sequence[Comparison], tolerance: float) -> str:
    failed_count = sum(comparison.failed for comparison in comparisons)
    tests = plural(len(comparisons), "test")
    if failed_count:
        return f"Failed: {failed_count:,} of {tests}."
    passed = f"Passed: none of {tests} got worse by more than {points(tolerance)} and beyond chance."
    labelled = comparisons[0]
    if (labelled.least_visible_loss or 1) > max(tolerance, _LARGE_LOSS):
        return (
            f"{passed} That shows little, since {plural(len(labelled.cases), 'labelled text')} can hide a large loss."
        )
    return passed


def describe(comparison: Comparison) -> str:
    name = comparison.test.name
    count = len(comparison.cases)
    if comparison.is_required:
        return f"{name}: wrong on {len(comparison.spoiled):,} of {count:,}."
    sentence = (
        f"{name}: from {percent(comparison.before)} to {percent(comparison.after)} right. Of {plural(count, 'case')}, "
        f"{len(comparison.spoiled):,} turned wrong and {len(comparison.mended):,} right."
    )
    if comparison.test.cues and quoted(comparison.test.cues[0]) not in name:
        sentence += f" It moves {series([quoted(cue) for cue in comparison.test.cues], most=6)}."
    return sentence


def describe_failure(comparison: Comparison) -> str:
    if comparison.test.type == "unjudged cues":
        advice = "If those are fair cues, accept them in whyword explore, or audit again with --accept."
        return f"{describe(comparison)} {advice}"
    return describe(comparison)


def describe_skipped(test_names: Sequence[str]) -> str:
    return (
        f"Skipped {plural(len(test_names), 'test')} of cues that audit-judgements.json accepts: "
        f"{series(test_names, most=len(test_names))}."
    )


def describe_still_moved(accepted: Sequence[str]) -> str:
    return (
        f"Accepted, but still moved in a test together with other cues: {series([*map(quoted, accepted)])}. "
        "Audit again for cases that leave accepted cues alone."
    )


def describe_unguarded(rejected: Sequence[str]) -> str:
    return (
        f"Rejected, but in no strict test, so a model that leans on them may pass: {series([*map(quoted, rejected)])}. "
        "Audit again to keep cases on them."
    )


def examples(comparison: Comparison) -> list[str]:
    """The shortest cases that turned wrong."""
    shortest = sorted(comparison.spoiled, key=lambda case: len(as_one_line(case.text)))[:_EXAMPLES]
    return [_describe_case(case) for case in shortest]


def remarks(comparisons: Sequence[Comparison], tolerance: float) -> list[str]:
    """What a pass does not show."""
    lines = [
        f"Worse, but not failed, since nobody has judged these cues. {describe(comparison)} If they should not matter, "
        "reject them in whyword explore, or audit again with --reject."
        for comparison in comparisons
        if comparison.is_excused
    ]
    passed = [comparison for comparison in comparisons if not comparison.failed and not comparison.is_required]
    lines += _describe_faults_left(passed, labelled=comparisons[0])
    lines += _describe_unproven_losses(passed, tolerance)
    # A test that improved has shown what it had to.
    passed = [comparison for comparison in passed if not comparison.improved]
    # One case more than the tolerance is the least loss beyond it.
    coarse = sorted(
        (loss, comparison.test.name)
        for comparison in passed
        if (loss := comparison.least_visible_loss) and loss > tolerance + 1 / len(comparison.cases)
    )
    blind = [comparison.test.name for comparison in passed if comparison.least_visible_loss is None]
    if coarse:
        listing = [f"{name} ({points(loss)})" for loss, name in coarse[:_TESTS_NAMED]]
        if others := coarse[_TESTS_NAMED:]:
            listing.append(f"{plural(len(others), 'other')} (up to {points(others[-1][0])})")
        lines.append(
            f"Too few cases to see every loss over {points(tolerance)}. The least that these tests could see: "
            f"{series(listing)}."
        )
    if blind:
        lines.append(f"Too few right cases in the baseline to see any loss: {series(blind, most=30)}.")
    if coarse or blind:
        lines.append(
            "An audit with more texts and a larger budget keeps more cases, though not of an edit that changed nothing."
        )
    return lines


def _describe_faults_left(passed: Sequence[Comparison], labelled: Comparison) -> list[str]:
    edited = [comparison for comparison in passed if comparison.test.type in ("shortcuts", "stress", "harmless")]
    weak = [comparison for comparison in edited if comparison.after < labelled.after - _LARGE_LOSS]
    if not weak:
        return []
    weak.sort(key=lambda comparison: comparison.after)
    listing = [f"{comparison.test.name} ({percent(comparison.after)})" for comparison in weak]
    return [
        f"No worse, but not mended. The model is right on {percent(labelled.after)} of the labelled texts, and far "
        f"less often in these tests: {series(listing, most=_TESTS_NAMED)}."
    ]


def _describe_unproven_losses(passed: Sequence[Comparison], tolerance: float) -> list[str]:
    """Only on unedited texts, where a loss is one that users would meet."""
    unedited = [comparison for comparison in passed if comparison.test.type in ("labelled", "slice")]
    worse = [comparison for comparison in unedited if comparison.before - comparison.after > tolerance]
    if not worse:
        return []
    worse.sort(key=lambda comparison: comparison.after - comparison.before)
    listing = [f"{loss.test.name} (from {percent(loss.before)} to {percent(loss.after)} right)" for loss in worse]
    return [f"Worse, though chance can explain it: {series(listing, most=_TESTS_NAMED)}."]


def points(share: float) -> str:
    amount = f"{100 * share:.2g}" if abs(share) < 0.995 else f"{100 * share:.0f}"
    return f"{amount} point" if amount == "1" else f"{amount} points"


def _describe_case(case: Replayed) -> str:
    text = as_one_line(case.text)
    start = 0
    if case.text != case.unedited and len(text) > _EXAMPLE_CHARACTERS:
        first_edit = len(commonprefix([text, as_one_line(case.unedited)]))  # noqa: RUF071 (these are no paths)
        start = max(first_edit - _CHARACTERS_BEFORE_EDIT, 0)
    excerpt = one_line(("…" if start else "") + text[start:], _EXAMPLE_CHARACTERS)
    origin = "" if case.row is None else f" (row {case.row})"
    return f'"{excerpt}"{origin} should be {case.label}, but gets {case.answer}.'
