"""Drift: how the live texts differ from the audited ones. It needs no label, and so proves no mistake."""

from typing import NamedTuple

import numpy as np

from whyword.arrays import Floats
from whyword.audits.context import AuditContext
from whyword.audits.features.feature import Feature
from whyword.audits.live.comparison import Comparison, Difference, report_novelty
from whyword.audits.records import CheckResult, Columns, columns_of
from whyword.audits.wording import percent, quoted
from whyword.display.wording import plural, series
from whyword.patterns.pattern import Pattern
from whyword.querying.cuts import visible_part
from whyword.stats import Estimate, sum_of_shares
from whyword.text.edits import apply_edits

_NAMED = 4
# A word that accounts for less of the shift in predictions is not worth naming.
_LEAST_PART = 0.02
# A feature has vanished or spread if it has become this many times as rare or as frequent.
_LEAST_FACTOR = 3
# The audited texts cannot show what the words that spread most do, so those are omitted from a few live texts each.
_OMITTED_WORDS = 40
_OMISSIONS_PER_WORD = 8
_LISTED_WORDS = 15
# Fewer repeats than this share are not worth a sentence.
_MANY_REPEATS = 0.1
_SHARES: Columns = {"audited": "share", "live": "share"}


class _Shift(NamedTuple):
    """A feature's change in frequency. Its `harm` is that times the share of its trials that changed the decision."""

    feature: Feature
    frequency: Difference
    harm: Estimate


def find_drift(context: AuditContext) -> CheckResult:
    live_texts = [visible_part(context.predictor.model, record.text) for record in context.live_sample]
    comparison = Comparison(context.data.texts, live_texts, context.rng("drift"))
    result = CheckResult(title="Drift")
    _report_predictions(context, comparison, result)
    _report_features(context, comparison, result)
    report_novelty(context, comparison, result)

    live = plural(len(live_texts), "live text")
    tested = series(["the predictions", "the features in use", *([] if result.warnings else ["the kinds of text"])])
    overview = f"No drift was found in {live}: {tested} do not differ significantly from the audited ones."
    if result.problems:
        overview = f"The {live} have drifted from the audited ones. That alone is no proof of mistakes."
    if (repeats := comparison.forms.duplicated()[comparison.is_live].mean()) >= _MANY_REPEATS:
        overview += f" Of the live texts, {percent(repeats)} are repeats, which the tests count once."
    result.summary = result.paragraphs = [overview]
    return result


def _report_predictions(context: AuditContext, comparison: Comparison, result: CheckResult) -> None:
    outcomes = context.data.outcomes
    decided = np.vstack([context.data.predictions.decided, context.live_predictions.decided])
    shares = [comparison.difference(decided[:, outcome]) for outcome in range(len(outcomes.classes))]
    # The rise of one of two classes is the fall of the other.
    test_count = 2 if len(outcomes.names) == 2 else 2 * len(shares)
    columns = columns_of({"class": "text", **_SHARES, "real": "flag"})
    table = result.add_table("drift_predictions", "The share of each prediction", columns)
    # Of two that moved as far, the rarer class is the news.
    order = sorted(range(len(shares)), key=lambda one: (-round(abs(shares[one].change), 9), shares[one].audited))
    for outcome in order:
        table.add_row([outcomes.names[outcome], *shares[outcome][:2], shares[outcome].is_significant(test_count)])
    shifted = [outcome for outcome in order if shares[outcome].is_significant(test_count)]
    if not shifted:
        return
    outcome, *others = shifted
    share, name = shares[outcome], outcomes.in_words(outcome)
    sentence = (
        f"The model predicts {name} for {percent(share.live)} of the live texts, against {percent(share.audited)} of "
        "the audited ones."
    )
    if others and len(outcomes.names) > 2:
        sentence += f" Also changed: {series([_from_to(outcomes.in_words(one), shares[one]) for one in others], 3)}."

    words = _report_words(context, comparison, outcome, share.change, result)
    # A problem's sentence is committed, so it names only words that the audited texts have too.
    known = [_from_to(quoted(word), frequency) for word, frequency in words.items() if frequency.audited]
    new = [_from_to(quoted(word), frequency) for word, frequency in words.items() if not frequency.audited]
    if known:
        sentence += f" Behind that are changes in the share of texts with {series(known)}."
    quotes = [f"New words behind it: {series(new)}."] if new else []
    advice = f"Either the true share of {name} has changed, or the model errs. Labels on live texts tell which."
    harm, class_name = comparison.size_of_change(decided[:, outcome]), outcomes.names[outcome]
    result.add_problem("drift", "predictions", harm, sentence, advice, class_name=class_name, quotes=quotes)


def _report_words(
    context: AuditContext, comparison: Comparison, outcome: int, shift: float, result: CheckResult
) -> dict[str, Difference]:
    """List the words that account most for the shift in an outcome's share, and return those worth naming."""
    outcomes = context.data.outcomes
    columns = columns_of({"word": "text", **_SHARES, "effect": "number", "contribution": "number"})
    title = f"Words behind the shift in {outcomes.in_words(outcome)}"
    table = result.add_table("drift_words", title, columns, is_private=True)
    table.notes = [
        f"The effect is what a word adds to {outcomes.describe_output(outcome)} in a text that holds it. Its "
        "contribution is that, times the change in its frequency."
    ]
    changes = comparison.frequencies(comparison.is_live) - comparison.frequencies(~comparison.is_live)
    effects = _word_effects(context, comparison, changes, outcome)
    pushes = np.nan_to_num(np.sign(shift) * changes * effects)
    named: dict[str, Difference] = {}
    for column in np.argsort(-pushes)[:_LISTED_WORDS]:
        word = comparison.words[column]
        frequency = comparison.difference(comparison.texts_with(word))
        if pushes[column] > 0 and frequency.is_significant(1):
            table.add_row([word.name, *frequency[:2], effects[column], frequency.change * effects[column]])
            if len(named) < _NAMED and pushes[column] >= _LEAST_PART * abs(shift):
                named[word.name] = frequency
    return named


def _word_effects(context: AuditContext, comparison: Comparison, changes: Floats, outcome: int) -> Floats:
    """What each word adds to the outcome's probability. `changes` are those of the words' frequencies."""
    effects = np.zeros(len(changes))
    for column in np.flatnonzero(comparison.frequencies(~comparison.is_live)).tolist():
        if (known := context.data.index.column(comparison.words[column])) is not None:
            effects[column] = context.search.explanations.values[known, outcome]
    for column in np.argsort(-changes)[:_OMITTED_WORDS]:
        if changes[column] > 0 and context.budget.remaining >= _OMISSIONS_PER_WORD:
            word = comparison.words[column]
            places = np.flatnonzero(comparison.texts_with(word) & comparison.is_live)[:_OMISSIONS_PER_WORD]
            texts = [comparison.texts[place] for place in places]
            without = context.predictor.predict([apply_edits(one, word.removal(one, word.find(one))) for one in texts])
            losses = context.live_predictions.values[places - len(context.data)] - without.values
            effects[column] = np.nan_to_num(losses).mean(axis=0)[outcome]
    return effects


def _shifted_features(context: AuditContext, comparison: Comparison) -> list[_Shift]:
    """The features in use that have vanished or spread, the weightiest first, and one of each group."""
    # The search prefers patterns that chance made frequent in the audited texts, so every candidate counts as a test.
    test_count = 2 * (len(context.data.index) + len(comparison.words))
    shifts: dict[Pattern, _Shift] = {}
    for feature in sorted(context.search.used, key=lambda feature: feature.leader is not None):
        has_it = comparison.texts_with(feature.pattern)
        frequency = comparison.difference(has_it)
        lower, higher = sorted([frequency.audited, frequency.live])
        if higher >= _LEAST_FACTOR * lower and frequency.is_significant(test_count):
            flipped = feature.share_flipped(context.data, "insertion" if frequency.change > 0 else "removal")
            harm = np.multiply(comparison.size_of_change(has_it), flipped)
            shifts.setdefault(feature.group, _Shift(feature, frequency, Estimate(*harm.tolist())))
    # Squared, since a slight effect seldom turns a decision, however frequent it is.
    return sorted(shifts.values(), key=lambda shift: -abs(shift.frequency.change) * shift.feature.strength**2)


def _report_features(context: AuditContext, comparison: Comparison, result: CheckResult) -> None:
    outcomes = context.data.outcomes
    shifts = _shifted_features(context, comparison)
    columns = columns_of({"pattern": "text", "class": "text", **_SHARES, "harm": "share"})
    table = result.add_table("drift_features", "Features in use that have vanished or spread", columns)
    for feature, frequency, harm in shifts:
        table.add_row([feature.name, outcomes.names[feature.outcome], *frequency[:2], harm.value])
    for direction, verb, risk in ((-1, "become rare", "be missed"), (1, "spread", "be predicted too often")):
        if alike := [shift for shift in shifts if direction * shift.frequency.change > 0]:
            feature, frequency, _ = alike[0]
            name, change = outcomes.in_words(feature.outcome), verb if frequency.live else "vanished"
            sentence = (
                f"The model relies on {quoted(feature.name)} for {name}, and it has {change}: from "
                f"{percent(frequency.audited)} of the audited texts to {percent(frequency.live)} of the live ones."
            )
            if others := [_from_to(quoted(shift.feature.name), shift.frequency) for shift in alike[1:]]:
                sentence += f" Others that have {verb}, and count toward this harm: {series(others, 3)}."
            advice = f"See whether the source or the cleaning of the texts has changed, since {name} may now {risk}."
            harm = Estimate(*np.clip(sum_of_shares(shift.harm for shift in alike), 0, 1).tolist())
            class_name = outcomes.names[feature.outcome]
            result.add_problem("drift", feature.name, harm, sentence, advice, class_name=class_name)


def _from_to(name: str, share: Difference) -> str:
    return f"{name} (from {percent(share.audited)} to {percent(share.live)})"
