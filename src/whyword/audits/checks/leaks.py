"""Patterns that give the label away, though this model was not seen to use them."""

from whyword.audits.context import AuditContext, Check, has_labels
from whyword.audits.cues.cue import Cue
from whyword.audits.cues.describing import describe_spread, texts_of, title_of
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Problem
from whyword.display.wording import plural
from whyword.stats import proportion


def find_leaks(context: AuditContext) -> CheckResult:
    return CheckResult(title="Leaks", problems=[_as_problem(cue, context.data) for cue in context.cues.leaks])


def _as_problem(cue: Cue, data: AuditData) -> Problem:
    verdict = "Whether this model uses it could not be shown."
    if cue.evidence == "no":
        verdict = "This model ignores it, but the next may learn it."
    return Problem(
        kind="leak",
        subject=cue.name,
        class_name=data.outcomes.names[cue.outcome],
        harm=0.0,
        low=0.0,
        high=proportion(sum(trial.flipped for trial in cue.trials), len(cue.trials)).high,
        sentence=f"The data leaks its labels through {title_of(cue).rstrip(',')}. "
        f"{describe_spread(cue, data, cue.outcome)} {verdict}",
        advice="If it should not matter, remove it from the training and test texts before you train another model.",
        evidence=[f"It was taken out of texts or put into them in {plural(len(cue.trials), 'trial')}."],
        texts=texts_of(cue, data),
    )


CHECK = Check(find_leaks, applies=has_labels)
