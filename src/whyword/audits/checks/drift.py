"""Drift: how the live texts differ from the audited ones. It needs no label, and so proves no mistake."""

from collections import Counter, defaultdict

import numpy as np

from whyword.audits.context import AuditContext, Check, has_live
from whyword.audits.live.comparison import Comparison, Difference
from whyword.audits.live.drift import Vocabulary, WordShift, shifted_features, words_behind
from whyword.audits.live.novelty import MOST_KNOWN, Group, group_novel, measure_novelty, novel_texts
from whyword.audits.records import CheckResult, Column, Problem
from whyword.audits.wording import as_one_line, percent, quoted
from whyword.display.progress import name_stage
from whyword.display.wording import one_line, plural, series
from whyword.errors import WhywordError, warn
from whyword.querying.cuts import visible_part
from whyword.stats import Estimate, sum_of_shares
from whyword.text.units import Text

_NAMED = 4
_EXAMPLES = 3
_SHOWN_CHARACTERS = 120
# A word that accounts for less of the shift in predictions is not worth naming.
_LEAST_PART = 0.02
# Fewer repeats than this share, or a smaller factor between the lengths, are not worth a sentence.
_MANY_REPEATS = 0.1
_LENGTH_FACTOR = 1.5
_SHARES = [Column("audited", "share", "Audited texts"), Column("live", "share", "Live texts")]
_PREDICTION_COLUMNS = [Column("class", "text", "Predicted"), *_SHARES, Column("real", "flag", "Significant")]
_WORD_COLUMNS = [
    Column("word", "text", "Word"),
    *_SHARES,
    Column("effect", "number", "Effect"),
    Column("contribution", "number", "Change × effect"),
]
_FEATURE_COLUMNS = [
    Column("pattern", "text", "Feature"),
    Column("class", "text", "Speaks for"),
    *_SHARES,
    Column("harm", "share", "Decisions at stake"),
]
_GROUP_COLUMNS = [
    Column("group", "count", "Group"),
    Column("live", "share", "Live texts"),
    Column("predicted", "text", "Mostly predicted"),
    Column("words", "text", "Telling words"),
    Column("examples", "text", "Typical texts"),
]
NOVEL_COLUMNS = [Column("row", "count"), Column("novelty", "number"), Column("group", "count"), Column("text", "text")]


def find_drift(context: AuditContext) -> CheckResult:
    assert context.live is not None
    live_texts = [visible_part(context.predictor.model, text) for text in context.live.texts]
    comparison = Comparison(context.data.texts, live_texts, context.rng("drift"))
    vocabulary = Vocabulary(comparison.texts)
    result = CheckResult(title="Drift")
    _report_predictions(context, comparison, vocabulary, result)
    _report_features(context, comparison, vocabulary, result)
    _report_novelty(context, comparison, vocabulary, result)
    result.summary = result.paragraphs = _overview(comparison, vocabulary, result)
    return result


def _overview(comparison: Comparison, vocabulary: Vocabulary, result: CheckResult) -> list[str]:
    is_live = comparison.is_live
    live = plural(int(is_live.sum()), "live text")
    tested = series(["the predictions", "the features in use", *([] if result.warnings else ["the kinds of text"])])
    sentences = [f"No drift was found in {live}: {tested} do not differ significantly from the audited ones."]
    if result.problems:
        sentences = [f"The {live} have drifted from the audited ones. That alone is no proof of mistakes."]
        lengths = np.ravel(vocabulary.holds.sum(axis=1))
        before, now = int(np.median(lengths[~is_live])), int(np.median(lengths[is_live]))
        if max(before, now) >= _LENGTH_FACTOR * min(before, now):
            sentences.append(f"A typical live text has {plural(now, 'different word')}, and an audited one {before:,}.")
    repeats = comparison.forms.duplicated()[is_live].mean()
    if repeats >= _MANY_REPEATS:
        commonest = comparison.forms[is_live].value_counts(normalize=True).max()
        sentences.append(
            f"Of the live texts, {percent(repeats)} are repeats, which the tests count once. The commonest text makes "
            f"up {percent(commonest)}."
        )
    return [" ".join(sentences)]


def _report_predictions(
    context: AuditContext, comparison: Comparison, vocabulary: Vocabulary, result: CheckResult
) -> None:
    assert context.live is not None
    outcomes = context.data.outcomes
    decided = np.vstack([context.data.predictions.decided, context.live.predictions.decided])
    shares = [comparison.difference(decided[:, outcome]) for outcome in range(len(outcomes.classes))]
    # The rise of one of two classes is the fall of the other.
    test_count = 2 if len(outcomes.names) == 2 else 2 * len(shares)
    table = result.add_table("drift_predictions", "The share of each prediction", _PREDICTION_COLUMNS)
    # Of two that moved as far, the rarer class is the news.
    order = sorted(range(len(shares)), key=lambda one: (-round(abs(shares[one].change), 9), shares[one].audited))
    for outcome in order:
        table.add_row([outcomes.names[outcome], *shares[outcome][:2], shares[outcome].is_significant(test_count)])
    shifted = [outcome for outcome in order if shares[outcome].is_significant(test_count)]
    if not shifted:
        return
    outcome = shifted[0]
    share, name = shares[outcome], outcomes.in_words(outcome)
    sentence = (
        f"The model predicts {name} for {percent(share.live)} of the live texts, against {percent(share.audited)} of "
        "the audited ones."
    )
    if len(shifted) > 1 and len(outcomes.names) > 2:
        others = [f"{outcomes.in_words(other)} ({_from_to(shares[other])})" for other in shifted[1:]]
        sentence += f" Also changed: {series(others, _EXAMPLES)}."

    words = words_behind(context, comparison, vocabulary, outcome, np.sign(share.change))
    table = result.add_table("drift_words", f"Words behind the shift in {name}", _WORD_COLUMNS, is_private=True)
    table.notes = [f"The effect is what a word adds to {outcomes.describe_output(outcome)} in a text that holds it."]
    for shift in words:
        table.add_row([shift.word.name, *shift.frequency[:2], shift.effect, shift.contribution])
    named = [shift for shift in words[:_NAMED] if abs(shift.contribution) >= _LEAST_PART * abs(share.change)]
    # A problem's sentence is committed, so it names only words that the audited texts have too.
    sentence = " ".join([sentence, *_word_sentences([shift for shift in named if shift.frequency.audited], name)])
    quotes = _word_sentences([shift for shift in named if not shift.frequency.audited], name)
    advice = f"Either the true share of {name} has changed, or the model errs. Labels on live texts tell which."
    harm = comparison.size_of_change(decided[:, outcome])
    class_name = outcomes.names[outcome]
    result.problems.append(
        Problem.of("drift", "predictions", harm, sentence, advice, class_name=class_name, quotes=quotes)
    )


def _report_features(
    context: AuditContext, comparison: Comparison, vocabulary: Vocabulary, result: CheckResult
) -> None:
    outcomes = context.data.outcomes
    shifts = shifted_features(context, comparison, vocabulary)
    table = result.add_table("drift_features", "Features in use that have vanished or spread", _FEATURE_COLUMNS)
    for feature, frequency, harm in shifts:
        table.add_row([feature.name, outcomes.names[feature.outcome], *frequency[:2], harm.value])
    vanished = [shift for shift in shifts if shift.frequency.change < 0]
    spread = [shift for shift in shifts if shift.frequency.change > 0]
    for alike, verb, risk in ((vanished, "become rare", "be missed"), (spread, "spread", "be predicted too often")):
        if not alike:
            continue
        feature, frequency, _ = alike[0]
        harm = Estimate(*np.clip(sum_of_shares(shift.harm for shift in alike), 0, 1).tolist())
        name = outcomes.in_words(feature.outcome)
        change = verb if frequency.live else "vanished"
        sentence = (
            f"The model relies on {quoted(feature.name)} for {name}, and it has {change}: from "
            f"{percent(frequency.audited)} of the audited texts to {percent(frequency.live)} of the live ones."
        )
        if others := [f"{quoted(shift.feature.name)} ({_from_to(shift.frequency)})" for shift in alike[1:]]:
            sentence += f" Others that have {verb}: {series(others, _EXAMPLES)}."
        advice = f"See whether the source or the cleaning of the texts has changed, since {name} may now {risk}."
        class_name = outcomes.names[feature.outcome]
        result.problems.append(Problem.of("drift", feature.name, harm, sentence, advice, class_name=class_name))


def _report_novelty(context: AuditContext, comparison: Comparison, vocabulary: Vocabulary, result: CheckResult) -> None:
    assert context.live is not None
    name_stage("Comparing the live texts with the audited ones")
    try:
        novelty = measure_novelty(context, comparison)
    except WhywordError as error:
        # The cause may name a local path, so it is not stored.
        warn(f"The sentence encoder failed. {error}")
        result.warnings.append("Novel live texts were not looked for, since the encoder (--encoder) failed.")
        return
    finally:
        name_stage("Testing the model")
    known = "audited or training" if context.request.training else "audited"
    result.scope.append(
        f"A live text's novelty is its distance from the nearest {known} text, among up to {MOST_KNOWN:,} of a kind. "
        "Drift in what the labels mean cannot be seen without labels."
    )
    is_novel = novel_texts(novelty, comparison)
    groups = [] if is_novel is None else group_novel(novelty, is_novel, comparison, vocabulary)
    numbers = np.full(len(comparison.texts), -1)
    for number, group in enumerate(groups, start=1):
        numbers[group.places] = number
    table = result.add_table(
        "novel", "Live texts, the least like the audited ones first", NOVEL_COLUMNS, is_private=True
    )
    rows = zip(context.live.rows, np.flatnonzero(comparison.is_live), strict=True)
    for row, place in sorted(rows, key=lambda pair: (-novelty.distances[pair[1]], pair[0])):
        table.add_row([row, novelty.distances[place], numbers[place], _start_of(comparison.texts[place])])
    if is_novel is None:
        return
    share = comparison.difference(is_novel, novelty.is_measured)
    sentence = (
        f"Of the live texts, {percent(share.live)} are like no {known} text, where {percent(share.audited)} would be "
        "usual. The audit's figures may not hold for them."
    )
    advice = "Read the top of novel.csv. Such texts may need training data, or a class of their own."
    harm = comparison.size_of_change(is_novel, novelty.is_measured)
    quotes = _report_groups(context, comparison, groups, result)
    result.problems.append(Problem.of("drift", "novel texts", harm, sentence, advice, quotes=quotes[:_EXAMPLES]))


def _report_groups(
    context: AuditContext, comparison: Comparison, groups: list[Group], result: CheckResult
) -> list[str]:
    """Add their table, and return a line on each."""
    assert context.live is not None
    table = result.add_table(
        "novel_groups", "Groups of live texts like nothing audited", _GROUP_COLUMNS, is_private=True
    )
    lines = []
    for number, (places, words) in enumerate(groups, start=1):
        share = len(places) / len(context.live.texts)
        decisions = context.live.predictions.decided[places - len(context.data)]
        name, count = Counter(map(context.data.outcomes.describe, decisions)).most_common(1)[0]
        predicted = f"{name} ({percent(count / len(places))})"
        examples = [f'"{start}"' for start in dict.fromkeys(_start_of(comparison.texts[place]) for place in places)]
        table.add_row([number, share, predicted, ", ".join(words), " · ".join(examples[:_EXAMPLES])])
        about = f"{', '.join(words)}; " if words else ""
        lines.append(
            f"Group {number}, {percent(share)} of the texts: {about}predicted {predicted}. As in {examples[0]}"
        )
    return lines


def _word_sentences(shifts: list[WordShift], class_name: str) -> list[str]:
    names = defaultdict(list)
    for word, frequency, effect in shifts:
        opening = f"{'More' if frequency.change > 0 else 'Fewer'} texts hold words that speak"
        names[f"{opening} {'for' if effect > 0 else 'against'} {class_name}"].append(
            f"{quoted(word.name)} ({_from_to(frequency)})"
        )
    return [f"{opening}: {series(words)}." for opening, words in names.items()]


def _from_to(share: Difference) -> str:
    return f"from {percent(share.audited)} to {percent(share.live)}"


def _start_of(text: Text) -> str:
    return one_line(as_one_line(text), _SHOWN_CHARACTERS)


CHECK: Check = Check(
    find_drift,
    tables=("drift_predictions", "drift_words", "drift_features", "novel", "novel_groups"),
    budget_weight=1,
    applies=has_live,
)
