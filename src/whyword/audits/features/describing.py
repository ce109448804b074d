"""A feature in words and texts, for the checks that report one."""

import math
from collections.abc import Sequence

import numpy as np

from whyword.audits.data import AuditData
from whyword.audits.features.feature import Feature, Trial, TrialKind
from whyword.audits.records import Example, TextSet, as_indices
from whyword.audits.wording import amount, percent, quoted
from whyword.display.wording import format_number, one_line, plural
from whyword.patterns.index import PhrasePattern
from whyword.patterns.pattern import Pattern
from whyword.text.units import Text, segments

# Below this, a change in probability is told as one in the odds.
TELLING_GAIN = 0.01
_EXAMPLES = 2


def mean_gain(trials: Sequence[Trial], outcome: int) -> float:
    return float(np.mean([trial.gain[outcome] for trial in trials])) if trials else math.nan


def telling_trials(feature: Feature, kind: TrialKind, outcome: int, data: AuditData) -> list[Trial]:
    """The trials of one kind to report: all removals, or the insertions into texts that leave room to move."""
    trials = feature.trials_of(kind)
    if kind == "removal":
        return trials
    pushes_against = outcome != feature.outcome and sum(trial.effect[outcome] for trial in trials) < 0
    return [trial for trial in trials if data.truth[trial.attempt.text_index, outcome] == pushes_against] or trials


def name_with_example(feature: Feature) -> str:
    """The quoted name, with an example if the name alone does not show what it looks like."""
    if isinstance(feature.pattern, PhrasePattern) or not feature.pattern.is_written or feature.pattern.from_user:
        return quoted(feature.name)
    return f'{feature.name} (as in "{one_line(feature.occurrences[0].spelling, 40)}")'


def in_context(pattern: Pattern, text: Text, characters: int) -> str:
    """The pattern where it first stands in a text, with so many characters on each side."""
    start, end, segment = pattern.find(text)[0]
    return segments(text)[segment][max(start - characters, 0) : end + characters]


def describe_spread(feature: Feature, data: AuditData) -> str:
    held = f"It is in {plural(len(feature.rows), 'text')}"
    with_truth = feature.rows[data.has_truth[feature.rows]]
    if not len(with_truth):
        return f"{held}."
    verb = "predicted" if data.labels is None else "labelled"
    share = data.truth[with_truth, feature.outcome].mean()
    usual = data.truth[data.has_truth, feature.outcome].mean()
    name = data.outcomes.in_words(feature.outcome)
    return f"{held}, {percent(share)} of them {verb} {name}, against {percent(usual)} of all."


def describe_effect(feature: Feature, kind: TrialKind, data: AuditData) -> str | None:
    """What one kind of trial did to the feature's outcome, or None if it did nothing."""
    outcome = feature.outcome
    trials = telling_trials(feature, kind, outcome, data)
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


def texts_of(feature: Feature, data: AuditData) -> TextSet:
    """The texts that hold the feature, after a few trials that show what it does."""
    trials = feature.harm.turned if feature.harm else []
    if feature.is_used and not trials:
        trials = sorted(feature.trials_of("removal", "insertion"), key=lambda trial: -trial.gain[feature.outcome])[:1]
    shortest = sorted(trials, key=lambda trial: data.index.lengths[trial.attempt.text_index])[:_EXAMPLES]
    examples = [trial_example(trial, feature.outcome, data) for trial in shortest]
    marks = [occurrence.spelling for occurrence in feature.occurrences] if feature.pattern.is_written else []
    return TextSet(f"Texts with {quoted(feature.name)}", as_indices(feature.rows), list(dict.fromkeys(marks)), examples)


def trial_example(trial: Trial, outcome: int, data: AuditData, prefix: str = "") -> Example:
    index = trial.attempt.text_index
    before, after = format_number(trial.before[outcome]), format_number(trial.after[outcome])
    caption = f"{prefix}This edit takes {data.outcomes.describe_output(outcome)} from {before} to {after}."
    return Example(index, caption, data.as_edits_of_whole(index, trial.attempt.change.edits))
