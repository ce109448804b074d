"""The features in use that are shown to be spurious, and those that the user should review."""

import re
import shlex

import numpy as np
from msgspec.structs import replace

from whyword.audits.checks.reliance_table import describe_scope, pattern_warnings, reliance_table
from whyword.audits.context import AuditContext, Check
from whyword.audits.features.describing import describe_effect, describe_group, describe_harm, describe_spread, texts_of
from whyword.audits.features.feature import Feature
from whyword.audits.records import CheckResult, Problem
from whyword.audits.wording import quoted
from whyword.display.wording import plural, series

REVIEW = (
    "Suspects: the model uses these, and nothing shows yet whether it should. To reject one, add its flags to this "
    "command. To accept it, write --accept for --reject."
)
_DEFINITIONS = (
    "A feature is a word, a phrase, or a shape such as [URL], that moves the model. It is a shortcut, or spurious "
    "correlation, if you rejected it, if it fails in texts from another source, or if it is mere case or spacing. "
    "Any other doubtful feature is only a suspect."
)
_REVIEW_ADVICE = (
    "Accept it if it is a legitimate reason for the class, and reject it if not. Live texts can show which."
)
_ADVICE = {
    "rejected": "Take it out of the training texts with whyword repair, and train again.",
    "fails": "Add live texts to the training data with whyword repair, and train again.",
    "style": "Write the training texts of all classes alike in this respect, or normalise it before the model.",
}
_REASONS = {
    "rejected": "You rejected it.",
    "fails": "In texts from another source, it does not go with that class.",
    "style": "Case and spacing say nothing by themselves.",
}


def find_shortcuts(context: AuditContext) -> CheckResult:
    """Report the shortcuts and the suspects, with the table of all features."""
    search = context.search
    paragraphs = [_DEFINITIONS]
    if context.data.outcomes.regression:
        middle = ", ".join(f"{value:.3g}" for value in np.ravel(context.data.outcomes.middle))
        paragraphs.append(f"This model is a regression. A value counts as high above {middle}.")
    return CheckResult(
        title="Features",
        problems=[_as_problem(feature, context) for feature in (*search.shortcuts, *search.suspects)],
        closing=[*_other_features(context), *filter(None, [search.sense_note])],
        paragraphs=paragraphs,
        tables=[reliance_table(context)],
        scope=[
            "An audit never clears a model. Texts like the training texts cannot show how it does on others.",
            *describe_scope(context),
        ],
        warnings=pattern_warnings(context),
    )


def _as_problem(feature: Feature, context: AuditContext) -> Problem:
    data = context.data
    assert feature.harm is not None
    leader, *members = context.search.group_of(feature)
    sentences = [describe_group(leader, members, feature, data), describe_harm(feature, data)]
    effects = [describe_effect(feature, kind, data) for kind in ("removal", "insertion")]
    evidence = [
        *filter(None, effects),
        describe_spread(feature, data),
        f"Its harm was measured on {plural(feature.harm.texts_tried, 'text')}.",
    ]
    if leader.pattern in context.search.giveaways:
        sentences.append(f"{quoted(leader.name)} also gives the label away. {describe_spread(leader, data)}")
        evidence.insert(0, sentences[-1])
    advice = _REVIEW_ADVICE
    command = " ".join(f"--reject{_flag_value(member.name)}" for member in (leader, *members))
    if feature.is_shortcut:
        reason = feature.judgement or ("fails" if feature.live == "fails" else "style")
        sentences.append(_REASONS[reason])
        advice, command = _ADVICE[reason], ""
    return Problem.of(
        "shortcut" if feature.is_shortcut else "suspect",
        leader.name,
        feature.harm.share,
        " ".join(sentences),
        advice,
        class_name=data.outcomes.names[feature.outcome],
        evidence=evidence,
        texts=replace(texts_of(leader, data), examples=texts_of(feature, data).examples),
        members=[member.name for member in members],
        doubt=feature.doubt,
        command=command,
    )


def _flag_value(name: str) -> str:
    """After a space, a name such as "--" would be read as another flag."""
    value = f'"{name}"' if re.fullmatch(r"[\w ]*'[\w ']*", name) else shlex.quote(name)
    return ("=" if name.startswith("-") else " ") + value


def _other_features(context: AuditContext) -> list[str]:
    """A line each for the features that are no problem, and for the user's judgements that no problem shows."""
    search = context.search
    listed = {feature.group for feature in (*search.shortcuts, *search.suspects)}
    others = [feature for feature in search.used if feature.group not in listed and not feature.leader]
    others.sort(key=lambda feature: -feature.strength * len(feature.rows) ** 0.5)
    groups = {
        "It also uses {}.": [feature for feature in others if feature.judgement is None],
        "It uses {}, which you accepted.": [feature for feature in others if feature.judgement == "accepted"],
        "It was not shown to use {}, which you rejected.": [
            feature for feature in search.features if feature.judgement == "rejected" and not feature.is_used
        ],
    }
    return [line.format(series([quoted(one.name) for one in group], most=6)) for line, group in groups.items() if group]


CHECK: Check = Check(find_shortcuts, tables=("reliance",), budget_weight=24)
