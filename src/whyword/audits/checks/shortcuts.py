"""Cues that the model uses though they make little sense, and how much harm they can do."""

import shlex

import numpy as np

from whyword.audits.checks.reliance_table import describe_scope, pattern_warnings, reliance_table
from whyword.audits.context import AuditContext, Check
from whyword.audits.cues.cue import LITTLE_SENSE, Cue, TrialKind
from whyword.audits.cues.describing import describe_effect, describe_spread, texts_of, title_of
from whyword.audits.data import AuditData
from whyword.audits.records import CheckResult, Point, Problem, Scatter
from whyword.audits.wording import percent, quoted, series, with_interval
from whyword.display.wording import plural
from whyword.patterns.english import is_grammar
from whyword.stats import proportion

# One class is named as the worst hit if its share of harm is this many times the whole's, on this many flips.
_WORST_HIT_RATIO = 1.5
_WORST_HIT_FLIPS = 5
_LABELLED_POINTS = 8
# A cue in this many texts, whose association is under this, is spread over the classes already.
_COMMON_TEXTS = 50
_NO_ASSOCIATION = 0.05


def find_shortcuts(context: AuditContext) -> CheckResult:
    study = context.cues
    paragraphs = [
        "A cue is a word, a phrase, or a shape such as [URL], that moves the model. A shortcut is a cue whose meaning "
        "has little to do with the class.",
        *study.sense.method,
    ]
    if context.data.outcomes.regression:
        middle = ", ".join(f"{value:.3g}" for value in np.ravel(context.data.outcomes.middle))
        paragraphs.append(f"This model is a regression. A value counts as high above {middle}.")
    return CheckResult(
        title="Cues",
        problems=[_as_problem(cue, context) for cue in study.shortcuts],
        closing=[*_sensible_cues(context), *_slight_cues(context)],
        paragraphs=paragraphs,
        tables=[reliance_table(context)],
        charts=_harm_against_sense(context),
        scope=[
            "whyword cannot know which cues are legitimate, and an audit never clears a model. That is for "
            "you to judge.",
            *describe_scope(context),
        ],
        warnings=pattern_warnings(context),
    )


def _as_problem(cue: Cue, context: AuditContext) -> Problem:
    data = context.data
    harm = cue.harm.share if cue.harm else proportion(0, 0)
    effects = [describe_effect(cue, "removal", data), describe_effect(cue, "insertion", data)]
    evidence = [effect for effect in effects if effect]
    if cue.harm:
        evidence.append(f"Its harm was measured on {plural(cue.harm.texts_tried, 'text')}.")
    evidence.append(_why_doubted(cue, context))
    if parts := [quoted(part.name) for part in context.cues.used if part.part_of is cue]:
        evidence.append(f"It also stands for {series(parts)}, which it mostly holds.")
    return Problem(
        kind="shortcut",
        subject=cue.name,
        class_name=data.outcomes.names[cue.outcome],
        harm=harm.value,
        low=harm.low,
        high=harm.high,
        sentence=f"The model leans on {title_of(cue)} {_direction(cue, context)}. {_describe_harm(cue, data)} "
        + describe_spread(cue, data, cue.outcome),
        advice=_advice(cue, data),
        evidence=evidence,
        texts=texts_of(cue, data),
    )


def _direction(cue: Cue, context: AuditContext) -> str:
    in_words = context.data.outcomes.in_words
    moved = context.cues.rule.outcomes_moved(cue)
    effects = {outcome: sum(trial.effect[outcome] for trial in cue.trials) for outcome in moved}
    most_lowered = min(effects, key=effects.__getitem__)
    if -effects[most_lowered] > effects[cue.outcome]:
        return f"for {in_words(cue.outcome)} and against {in_words(most_lowered)}"
    return f"for {in_words(cue.outcome)}"


def _describe_harm(cue: Cue, data: AuditData) -> str:
    harm = cue.harm
    if harm is None or not harm.spoiled:
        kind: TrialKind = "insertion" if cue.mean_effect(cue.outcome, "insertion") else "removal"
        if not cue.mean_effect(cue.outcome, kind):
            return "In these texts other cues outweigh it, but it moves the model once half the words are gone."
        return f"{describe_effect(cue, kind, data)} No decision that was tried turned on it."
    share = with_interval(harm.share)
    if data.labels is None:
        result = f"changes {share} of the decisions"
    else:
        result = f"turns {share} of the right decisions wrong"
    sentence = f"Put into other texts or taken out of its own, it {result}"
    worst_hit = int(harm.by_outcome.argmax())
    flips = sum(data.truth[spoiled.attempt.text_index, worst_hit] for spoiled in harm.spoiled)
    if harm.by_outcome[worst_hit] >= _WORST_HIT_RATIO * harm.share.value and flips >= _WORST_HIT_FLIPS:
        sentence += f", and {percent(harm.by_outcome[worst_hit])} of those in {data.outcomes.in_words(worst_hit)} texts"
    return f"{sentence}."


def _why_doubted(cue: Cue, context: AuditContext) -> str:
    if cue.judgement == "rejected":
        return "It is a shortcut because you rejected it."
    if cue.sense is None:
        return "No second opinion judged its sense, so it may well be a fair cue."
    return context.cues.sense.reasons[cue]


def _advice(cue: Cue, data: AuditData) -> str:
    if (
        cue.pattern.is_written
        and len(cue.holders) >= _COMMON_TEXTS
        and data.association_of(cue.holders)[cue.outcome] < _NO_ASSOCIATION
    ):
        remedy = "train with more data or stronger regularisation, since it hardly goes with the class in these texts"
    elif is_grammar(cue.pattern):
        remedy = "train with more varied data or stronger regularisation, since a sentence needs such words"
    elif cue.pattern.is_written:
        remedy = f"take it out with whyword repair --cue {shlex.quote(cue.pattern.name)}, and train again"
    else:
        remedy = "write the training texts of all classes alike in this respect, and train again"
    accept = f"--accept {shlex.quote(cue.pattern.name)}"
    if cue.judgement == "rejected":
        return f"{remedy[0].upper() + remedy[1:]}."
    if cue.sense is None:
        return f"Judge whether it should matter. If so, say {accept}. If not, say --reject, and {remedy}."
    return f"{remedy[0].upper() + remedy[1:]}. If it is a fair cue after all, say {accept}."


def _sensible_cues(context: AuditContext) -> list[str]:
    study = context.cues
    fair = sorted((cue for cue in study.used if not cue.is_doubtful), key=lambda cue: -cue.harm_value)
    sensible = [quoted(cue.name) for cue in fair if cue.judgement is None and cue.part_of is None]
    accepted = [quoted(cue.name) for cue in fair if cue.judgement == "accepted"]
    idle = [quoted(cue.name) for cue in study.cues if cue.judgement == "rejected" and not cue.is_used]
    lines = []
    if sensible:
        verb = "seems" if len(sensible) == 1 else "seem"
        lines.append(
            f"It also uses {plural(len(sensible), 'cue')} that {verb} to make sense: {series(sensible, most=6)}."
        )
    if accepted:
        lines.append(f"It uses {series(accepted)}, which you accepted.")
    if idle:
        lines.append(f"It was not shown to use {series(idle)}, which you rejected.")
    return lines


def _slight_cues(context: AuditContext) -> list[str]:
    study = context.cues
    shortcuts = set(study.shortcuts)
    slight = [cue for cue in study.doubtful if cue not in shortcuts]
    if not slight:
        return []
    names = series([quoted(cue.name) for cue in sorted(slight, key=lambda cue: -cue.strength)], most=4)
    return [f"Doubtful too, though none was seen to turn a decision by itself: {names}."]


def _harm_against_sense(context: AuditContext) -> list[Scatter]:
    study = context.cues
    labelled = study.shortcuts[:_LABELLED_POINTS]
    points = [
        Point(cue.sense, *cue.harm.share, label=cue.name, emphasised=cue in labelled)
        for cue in study.used
        if cue.sense is not None and cue.harm is not None
    ]
    if not any(cue.pattern.is_written and cue.sense is not None for cue in study.used):
        return []
    chart = Scatter(
        caption="Each dot is a cue that the model uses. Those at the upper left can do much harm and make little "
        "sense. The worst shortcuts have their 95% intervals.",
        x_title="Sense: how far its meaning bears on the class",
        y_title="Harm: decisions that it can turn",
        points=points,
        x_limit=LITTLE_SENSE,
        opens_page=True,
    )
    return [chart]


CHECK = Check(find_shortcuts, tables=("reliance",), budget_weight=16)
