"""Features that give the label away, though this model was not seen to use them."""

from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.data import AuditData
from whyword.audits.features.describing import describe_spread, name_with_example, texts_of
from whyword.audits.features.feature import Feature
from whyword.audits.records import CheckResult, Problem
from whyword.audits.wording import quoted
from whyword.display.wording import plural
from whyword.patterns.phrases import PhrasePattern
from whyword.stats import Estimate, proportion
from whyword.text.units import segments

# Characters that are shown on each side of a word.
_CONTEXT = 15


def find_leaks(context: AuditContext) -> CheckResult:
    return CheckResult(title="Leaks", problems=[_as_problem(feature, context.data) for feature in context.search.leaks])


def _as_problem(feature: Feature, data: AuditData) -> Problem:
    verdict = "Whether this model uses it could not be shown."
    if feature.evidence == "no":
        verdict = "This model ignores it, but the next may learn it."
    trials = [*feature.trials_of("removal"), *feature.trials_of("insertion")]
    flips = sum((trial.decided != data.predictions.decided[trial.attempt.text_index]).any() for trial in trials)
    spread = describe_spread(feature, data)
    return Problem.of(
        "leak",
        feature.name,
        Estimate(0.0, 0.0, proportion(flips, len(trials)).high),
        f"The data leaks its labels through {_name(feature, data)}. {spread} {verdict}",
        "If it should not matter, remove it from the training and test texts before you train another model.",
        class_name=data.outcomes.names[feature.outcome],
        evidence=[f"It was taken out of texts or put into them in {plural(len(feature.trials), 'trial')}."],
        texts=texts_of(feature, data),
    )


def _name(feature: Feature, data: AuditData) -> str:
    """The feature's name. A word or sign comes with the text around it, since a lone "t" or "," says nothing."""
    if not isinstance(feature.pattern, PhrasePattern):
        return name_with_example(feature)
    text = data.texts[feature.rows[0]]
    span = feature.pattern.find(text)[0]
    around = segments(text)[span.segment][max(span.start - _CONTEXT, 0) : span.end + _CONTEXT]
    return f"{quoted(feature.name)}, as in {quoted(f'…{around}…')}"


CHECK: Check = Check(find_leaks, applies=has_labels)
