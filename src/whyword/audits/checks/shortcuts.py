"""The features that are problems: shortcuts, suspects to review, and leaks that this model was not seen to use."""

import math
import re
import shlex
from collections import Counter

import numpy as np
from msgspec.structs import replace

from whyword.audits.context import AuditContext
from whyword.audits.data import AuditData
from whyword.audits.features.feature import TELLING_GAIN, Feature, Trial, TrialKind, mean_gain
from whyword.audits.features.search import STRONGEST_GIVEAWAYS
from whyword.audits.records import BLANK_TEXT, CheckResult, Problem, ResultTable, columns_of
from whyword.audits.request import AuditRequest
from whyword.audits.wording import amount, in_context, percent, quoted, with_interval
from whyword.display.wording import one_line, plural, series
from whyword.patterns.index import LONGEST_PHRASE, PhrasePattern
from whyword.stats import SIGNIFICANCE_LEVEL, Estimate, excess_p_values
from whyword.text.units import is_blank

REVIEW = (
    "Suspects: the model uses these, and nothing shows yet whether it should. To reject one, add its flags to this "
    "command. To accept it, write --accept for --reject."
)
_DEFINITIONS = (
    "A feature is a word, a phrase, or a shape such as [URL], that moves the model. It is a shortcut, or spurious "
    "correlation, if you rejected it, if it fails in texts from another source, or if it is mere case or spacing. "
    "Any other doubtful feature is only a suspect."
)
# For each kind of evidence against a feature, the words for it and the advice.
_EVIDENCE = {
    "rejected": ("You rejected it.", "Take it out of the training texts with whyword repair, and train again."),
    "fails": (
        "In texts from another source, it does not go with that class.",
        "Add live texts to the training data with whyword repair, and train again.",
    ),
    "style": (
        "Case and spacing say nothing by themselves.",
        "Write the training texts of all classes alike in this respect, or normalise it before the model.",
    ),
}
# A word in this many texts has a row, even if no edit confirmed it.
_FREQUENT = 10
COLUMNS = columns_of(
    {"pattern": "text", "class": "text", "texts": "count", "association": "number"},
    {"removed": "number", "inserted": "number", "used": "flag", "evidence": "text"},
    {"harm": "share", "low": "share", "high": "share", "sense": "number", "suspect": "flag"},
    {"live": "text", "group": "text"},
    hidden=["used", "low", "high", "suspect"],
)
_NOTES = [
    "Association: how closely the feature goes with the class, from -1 to 1.",
    "Removed and Inserted: what the feature adds to the class's probability, or to a regression's output, seen by "
    "taking it out of texts and by putting it into others. A word that was only explained has only Removed.",
    'Used: "yes" if it moves the model significantly more than nonsense in its place does. "No" if it moved the '
    'model in none of many texts. Otherwise "unclear".',
    "Harm: the share of right decisions, or without labels of all, that change when it is put into texts of other "
    "classes and taken out of those of its class. It is rough for a feature that is no listed problem.",
    "Sense: from 0 to 1, how far the zero-shot model finds that its meaning bears on the class.",
    "Live: whether it goes with the class in labelled texts from another source, too.",
]
# Being blank gives a label away if this share of the blank texts have it.
_LEAST_PURITY = 0.9
_CHARACTERS_AROUND = 15


def find_shortcuts(context: AuditContext) -> CheckResult:
    """Report the shortcuts and the suspects, with the table of all features."""
    search = context.search
    result = CheckResult(title="Features", paragraphs=[_DEFINITIONS], tables=[_reliance_table(context)])
    result.problems = [_as_problem(feature, context) for feature in (*search.shortcuts, *search.suspects)]
    result.closing = [*_describe_other_features(context), *filter(None, [search.sense_note])]
    result.scope = _describe_scope(context)
    result.warnings = _pattern_warnings(context)
    if context.data.outcomes.regression:
        middle = ", ".join(f"{value:.3g}" for value in np.ravel(context.data.outcomes.middle))
        result.summary = [f"It is a regression, whose classes are high and low. A value is high above {middle}."]
    return result


def _as_problem(feature: Feature, context: AuditContext) -> Problem:
    data = context.data
    assert feature.harm is not None
    leader, *members = context.search.group_of(feature)
    effects = list(filter(None, (_describe_effect(feature, kind, data) for kind in ("removal", "insertion"))))
    tried = f"Its harm was measured on {feature.harm.texts_tried} texts."
    evidence = [*effects, _describe_spread(feature, data), tried]
    variants = f", with {series([quoted(member.name) for member in members], most=4)}" if members else ""
    text_count = len(set().union(*(member.rows.tolist() for member in (leader, *members))))
    subject = "It" if feature is leader else f"Of these, {quoted(feature.name)}"
    sentence = (
        f"The model leans on {_name_with_example(leader)}{variants}, in {plural(text_count, 'text')}. {subject} speaks "
        f"for {data.outcomes.in_words(feature.outcome)}. "
    )
    if feature.harm.turned:
        result = "changes {} of the decisions" if data.labels is None else "turns {} of the right decisions wrong"
        harm = result.format(with_interval(feature.harm.share))
        sentence += f"Put into other texts or taken out of its own, it {harm}."
    else:
        sentence += " ".join([*effects[-1:], "No decision that was tried turned on it."])
    if leader.pattern in context.search.giveaways[:STRONGEST_GIVEAWAYS]:
        evidence.insert(0, f"{quoted(leader.name)} also gives the label away. {_describe_spread(leader, data)}")
        sentence += f" {evidence[0]}"
    advice = "Accept it if it is a legitimate reason for the class, and reject it if not. Live texts can show which."
    problem = Problem("suspect", leader.name, *feature.harm.share, sentence, advice, evidence=evidence)
    problem.class_name = data.outcomes.names[feature.outcome]
    problem.texts = replace(leader.texts(data), examples=feature.texts(data).examples)
    problem.members = [member.name for member in members]
    if feature.is_shortcut:
        reason, advice = _EVIDENCE[feature.judgement or ("fails" if feature.live == "fails" else "style")]
        return replace(problem, kind="shortcut", sentence=f"{sentence} {reason}", advice=advice)
    command = " ".join(f"--reject{_flag_value(member.name)}" for member in (leader, *members))
    return replace(problem, doubt=feature.doubt, command=command)


def _telling_trials(feature: Feature, kind: TrialKind, outcome: int, data: AuditData) -> list[Trial]:
    """The trials of one kind to report: all removals, or the insertions into texts that leave room to move."""
    trials = feature.trials_of(kind)
    if kind == "removal":
        return trials
    pushes_against = outcome != feature.outcome and sum(trial.effect[outcome] for trial in trials) < 0
    return [trial for trial in trials if data.truth[trial.attempt.text_index, outcome] == pushes_against] or trials


def _name_with_example(feature: Feature) -> str:
    """The quoted name, with an example if the name alone does not show what it looks like."""
    if isinstance(feature.pattern, PhrasePattern) or not feature.pattern.is_written or feature.pattern.from_user:
        return quoted(feature.name)
    return f'{feature.name} (as in "{one_line(feature.occurrences[0].spelling, 40)}")'


def _describe_spread(feature: Feature, data: AuditData) -> str:
    held = f"It is in {plural(len(feature.rows), 'text')}"
    with_truth = feature.rows[data.has_truth[feature.rows]]
    if not len(with_truth):
        return f"{held}."
    verb = "predicted" if data.labels is None else "labelled"
    share = data.truth[with_truth, feature.outcome].mean()
    usual = data.truth[data.has_truth, feature.outcome].mean()
    name = data.outcomes.in_words(feature.outcome)
    return f"{held}, {percent(share)} of them {verb} {name}, against {percent(usual)} of all."


def _describe_effect(feature: Feature, kind: TrialKind, data: AuditData) -> str | None:
    """What one kind of trial did to the feature's outcome, or None if it did nothing."""
    outcome = feature.outcome
    trials = _telling_trials(feature, kind, outcome, data)
    logit = float(np.mean([trial.effect[outcome] for trial in trials])) if trials else 0.0
    if not logit:
        return None
    verb = "Taken out of" if kind == "removal" else "Put into"
    opening = f"{verb} {plural(len(trials), 'text')}, {quoted(feature.name)}"
    gain = mean_gain(trials, outcome)
    if data.outcomes.regression or abs(gain) >= TELLING_GAIN:
        return f"{opening} is worth {amount(gain)} of {data.outcomes.describe_output(outcome)} on average."
    factor = math.exp(min(logit, 30))
    return f"{opening} is worth a factor of {factor:.3g} in the odds of {data.outcomes.in_words(outcome)}."


def _flag_value(name: str) -> str:
    """Write a name as a shell needs it after a flag. One such as "--" takes "=", or it would be read as a flag."""
    value = f'"{name}"' if re.fullmatch(r"[\w ]*'[\w ']*", name) else shlex.quote(name)
    return ("=" if name.startswith("-") else " ") + value


def _describe_other_features(context: AuditContext) -> list[str]:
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


def _reliance_table(context: AuditContext) -> ResultTable:
    """Build the table of features: shortcuts and suspects, the others that were tested, and the frequent words."""
    data, search = context.data, context.search
    table = ResultTable("reliance", "Every feature that was tested or is frequent", COLUMNS, notes=_NOTES)

    for feature in dict.fromkeys([*search.shortcuts, *search.suspects, *search.features]):
        association = data.association_of(feature.rows)
        harm = feature.harm.share if feature.harm else (0.0 if feature.evidence == "no" else None, None, None)
        verdict = (feature.is_used, feature.evidence, *harm, feature.sense, feature.is_suspect, feature.live)
        for outcome in _outcomes_moved(feature, data):
            trials = [_telling_trials(feature, kind, outcome, data) for kind in ("removal", "insertion")]
            figures = (len(feature.rows), association[outcome], *(mean_gain(one, outcome) for one in trials))
            cells = [feature.name, data.outcomes.names[outcome], *figures, *verdict]
            table.add_row([*cells, feature.leader and feature.leader.name], feature.texts(data))

    no_verdict = (None, False, "unclear", None, None, None, None, False, "unclear", None)
    explained = search.explanations
    tested = {feature.pattern for feature in search.features}
    frequent = np.flatnonzero((explained.counts > 0) & (data.index.text_counts >= _FREQUENT))
    for column in frequent[np.argsort(-explained.sizes[frequent], kind="stable")].tolist():
        if (word := data.index.word(column)) not in tested:
            outcome = int(explained.logits[column].argmax())
            spread = (data.index.text_counts[column], data.association[column, outcome])
            cells = [word.name, data.outcomes.names[outcome], *spread, explained.values[column, outcome]]
            table.add_row([*cells, *no_verdict])
    for pattern in data.index.unmatched:
        table.add_row([pattern.name, None, 0, None, None, *no_verdict])
    return table


def _outcomes_moved(feature: Feature, data: AuditData) -> list[int]:
    """The outcome that it pushes toward and, among more than two, any other that it moves at least half as far."""
    if not feature.is_used or data.outcomes.rivals[feature.outcome].sum() == 1:
        return [feature.outcome]
    sizes = abs(np.mean([trial.effect for trial in feature.trials], axis=0))
    gains = abs(np.mean([trial.gain for trial in feature.trials], axis=0))
    others = np.flatnonzero((2 * sizes >= sizes[feature.outcome]) & (gains >= TELLING_GAIN))
    return list(dict.fromkeys([feature.outcome, *others.tolist()]))


def _describe_scope(context: AuditContext) -> list[str]:
    data, search = context.data, context.search
    explained = search.explanations
    is_word = data.index.phrase_lengths == 1
    covered = explained.counts.sum() / max((data.index.holds.T @ data.is_first)[is_word].sum(), 1)
    return [
        "An audit never clears a model. Texts like the training texts cannot show how it does on others.",
        f"It explained {explained.text_count:,} of {plural(int(data.is_first.sum()), 'distinct text')} by "
        f"{explained.method}, and so measured {covered:.0%} of the uses of recurring words. It tested the "
        f"{plural(len(search.features), 'likeliest feature')} by edits. A larger --budget covers more.",
        f"Not looked for: features in fewer than {data.index.fewest_texts} texts, most phrases of more than "
        f"{LONGEST_PHRASE} words, parts of words, features that only work in rare combinations, and topic or tone.",
    ]


def _pattern_warnings(context: AuditContext) -> list[str]:
    data, judgements = context.data, context.request.judgements
    judged = (*judgements.reject, *judgements.accept)
    absent = [name for name in judged if not len(data.rows_with(data.index.pattern_named(name)))]
    unmatched = [*(pattern.label for pattern in data.index.unmatched), *absent]
    warnings = [f"The pattern {quoted(name)} matches no text." for name in unmatched]

    asked = [shape.name for shape in data.index.shapes if shape.from_user] + judgements.reject
    tested = {feature.pattern for feature in context.search.features}
    if untested := [name for name in asked if name not in absent and data.index.pattern_named(name) not in tested]:
        names = series([quoted(name) for name in untested])
        warnings.append(f"The budget ended before these patterns of yours were tested: {names}. Raise it.")
    return warnings


def find_leaks(context: AuditContext) -> CheckResult:
    data = context.data
    result = CheckResult(title="Leaks")
    for feature in context.search.leaks:
        verdict = "Whether this model uses it could not be shown."
        if feature.evidence == "no":
            verdict = "This model ignores it, but the next may learn it."
        subject = _name_with_example(feature)
        # A lone "t" or "," says nothing.
        if isinstance(feature.pattern, PhrasePattern):
            around = in_context(feature.pattern, data.texts[feature.rows[0]], _CHARACTERS_AROUND)
            subject += f", as in {quoted(f'…{around}…')}"
        sentence = f"The data leaks its labels through {subject}. {_describe_spread(feature, data)} {verdict}"
        advice = "If it should not matter, remove it from the training and test texts before you train another model."
        harm = Estimate(0.0, 0.0, feature.share_flipped(data, "removal", "insertion").high)
        name, texts = data.outcomes.names[feature.outcome], feature.texts(data)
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
