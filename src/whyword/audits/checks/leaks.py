"""Features that give the label away, though this model was not seen to use them."""

from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.data import AuditData
from whyword.audits.features.describing import describe_spread, name_with_example, texts_of
from whyword.audits.features.feature import Feature
from whyword.audits.records import CheckResult, Problem
from whyword.display.wording import plural
from whyword.stats import proportion


def find_leaks(context: AuditContext) -> CheckResult:
    return CheckResult(title="Leaks", problems=[_as_problem(feature, context.data) for feature in context.search.leaks])


def _as_problem(feature: Feature, data: AuditData) -> Problem:
    verdict = "Whether this model uses it could not be shown."
    if feature.evidence == "no":
        verdict = "This model ignores it, but the next may learn it."
    trials = [*feature.trials_of("removal"), *feature.trials_of("insertion")]
    flips = sum((trial.decided != data.predictions.decided[trial.attempt.text_index]).any() for trial in trials)
    return Problem(
        kind="leak",
        subject=feature.name,
        class_name=data.outcomes.names[feature.outcome],
        harm=0.0,
        low=0.0,
        high=proportion(flips, len(trials)).high,
        sentence=f"The data leaks its labels through {name_with_example(feature)}. {describe_spread(feature, data)} "
        + verdict,
        advice="If it should not matter, remove it from the training and test texts before you train another model.",
        evidence=[f"It was taken out of texts or put into them in {plural(len(feature.trials), 'trial')}."],
        texts=texts_of(feature, data),
    )


CHECK = Check(find_leaks, applies=has_labels)
