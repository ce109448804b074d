"""What gives the label away, though this model was not seen to use it: a feature, or being blank."""

from collections import Counter

from whyword.audits.context import AuditContext
from whyword.audits.features.describing import describe_spread, in_context, name_with_example, texts_of
from whyword.audits.records import CheckResult
from whyword.audits.request import AuditRequest
from whyword.audits.wording import percent, quoted
from whyword.patterns.phrases import PhrasePattern
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, excess_p_values
from whyword.text.units import is_blank

BLANK_TEXT = "[blank text]"
# Being blank gives a label away if this share of the blank texts have it.
_LEAST_PURITY = 0.9


def find_leaks(context: AuditContext) -> CheckResult:
    data = context.data
    result = CheckResult(title="Leaks")
    for feature in context.search.leaks:
        verdict = "Whether this model uses it could not be shown."
        if feature.evidence == "no":
            verdict = "This model ignores it, but the next may learn it."
        subject = name_with_example(feature)
        # A lone "t" or "," says nothing.
        if isinstance(feature.pattern, PhrasePattern):
            subject += ", as in " + quoted(f"…{in_context(feature.pattern, data.texts[feature.rows[0]], 15)}…")
        sentence = f"The data leaks its labels through {subject}. {describe_spread(feature, data)} {verdict}"
        advice = "If it should not matter, remove it from the training and test texts before you train another model."
        harm = Estimate(0.0, 0.0, feature.share_flipped(data, "removal", "insertion").high)
        name, texts = data.outcomes.names[feature.outcome], texts_of(feature, data)
        result.add_problem("leak", feature.name, harm, sentence, advice, class_name=name, texts=texts)
    _report_blanks(context.request, result)
    return result


def _report_blanks(request: AuditRequest, result: CheckResult) -> None:
    labelled = [pair for pair in zip(request.texts, request.labels or (), strict=True) if pair[1] is not None]
    labels = Counter(label for _, label in labelled)
    blanks = Counter(label for text, label in labelled if is_blank(text))
    for label, count in blanks.most_common(1):
        (p_value,) = excess_p_values(count, blanks.total(), labels[label], len(labelled))
        if count >= _LEAST_PURITY * blanks.total() and p_value * len(labels) < SIGNIFICANCE_LEVEL:
            sentence = (
                f"Of {blanks.total():,} blank texts, {count:,} are labelled {quoted(str(label))}, against "
                f"{percent(labels[label] / len(labelled))} of all texts. That leaks the label."
            )
            advice = "Find where their content was lost, and drop them from the training and test data."
            harm = Estimate(0.0, 0.0, blanks.total() / len(labelled))
            result.add_problem("leak", BLANK_TEXT, harm, sentence, advice, class_name=label)
