"""Blank texts that all have one label, so that being blank gives the label away."""

from collections import Counter

from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.records import CheckResult, Problem
from whyword.audits.wording import percent, quoted
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, excess_p_values
from whyword.text.units import is_blank

_LEAST_PURITY = 0.9


def look_at_blanks(context: AuditContext) -> CheckResult:
    """Report a leak if significantly many blank texts have the same label."""
    request = context.request
    result = CheckResult(title="Blank texts")
    pairs = zip(request.texts, request.labels or (), strict=True)
    blank_labels = Counter(label for text, label in pairs if label is not None and is_blank(text))
    if not blank_labels:
        return result
    all_labels = Counter(label for label in request.labels or () if label is not None)
    ((label, count),) = blank_labels.most_common(1)
    (p_value,) = excess_p_values(count, blank_labels.total(), all_labels[label], all_labels.total())
    if count < _LEAST_PURITY * blank_labels.total() or p_value * len(all_labels) >= SIGNIFICANCE_LEVEL:
        return result
    how_many = "All" if count == blank_labels.total() else f"{count:,} of the"
    sentence = (
        f"{how_many} {blank_labels.total():,} blank texts are labelled {quoted(label)}, against "
        f"{percent(all_labels[label] / all_labels.total())} of all texts. That leaks the label."
    )
    advice = "Find where their content was lost, and drop them from the training and test data."
    harm = Estimate(0.0, 0.0, blank_labels.total() / all_labels.total())
    result.problems = [Problem.of("leak", "[blank text]", harm, sentence, advice, class_name=label)]
    return result


CHECK: Check = Check(look_at_blanks, applies=has_labels)
