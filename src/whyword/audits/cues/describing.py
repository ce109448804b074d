"""A cue in words and texts, for the checks that report one."""

import math
from typing import NamedTuple

import numpy as np

from whyword.audits.cues.cue import Cue, Spoiled, Trial, TrialKind
from whyword.audits.data import AuditData
from whyword.audits.records import Example, TextSet, as_indices
from whyword.audits.wording import amount, percent, quoted
from whyword.display.wording import format_number, one_line, plural
from whyword.patterns.phrases import PhrasePattern

# Below this, a change in probability is told as one in the odds.
TELLING_GAIN = 0.01
# Odds beyond this logit come from probabilities of exactly 0 or 1, and are no measurement.
_LARGEST_LOGIT = 30
_LONGEST_SPELLING = 40


class MeanGains(NamedTuple):
    """A cue's effect on an outcome's probability: the loss when it is taken out, and the gain when it is put in."""

    removed: float
    inserted: float


def mean_gains(cue: Cue, outcome: int, data: AuditData) -> MeanGains:
    """NaN where a kind of trial was not possible."""
    trials_by_kind = (telling_trials(cue, kind, outcome, data) for kind in ("removal", "insertion"))
    return MeanGains(*(mean_gain(trials, outcome) for trials in trials_by_kind))


def mean_gain(trials: list[Trial], outcome: int) -> float:
    return float(np.mean([trial.gain[outcome] for trial in trials])) if trials else math.nan


def telling_trials(cue: Cue, kind: TrialKind, outcome: int, data: AuditData) -> list[Trial]:
    """Of insertions, those into texts that leave room to move: of other outcomes for a push toward this one."""
    trials = cue.trials_of(kind)
    if kind == "removal":
        return trials
    pushes_against = outcome != cue.outcome and cue.mean_effect(outcome, kind) < 0
    return [trial for trial in trials if data.truth[trial.attempt.text_index, outcome] == pushes_against] or trials


def title_of(cue: Cue) -> str:
    """The quoted name, with an example if the name alone does not show what it looks like."""
    if isinstance(cue.pattern, PhrasePattern) or not cue.pattern.is_written or cue.pattern.from_user:
        return quoted(cue.name)
    return f'{cue.name}, such as "{one_line(cue.occurrences[0].spelling, _LONGEST_SPELLING)}",'


def describe_spread(cue: Cue, data: AuditData, outcome: int) -> str:
    held = f"It is in {plural(len(cue.holders), 'text')}"
    with_truth = cue.holders[data.has_truth[cue.holders]]
    if not len(with_truth):
        return f"{held}."
    verb = "predicted" if data.labels is None else "labelled"
    share = data.truth[with_truth, outcome].mean()
    usual = data.truth[data.has_truth, outcome].mean()
    return (
        f"{held}, {percent(share)} of them {verb} {data.outcomes.in_words(outcome)}, against {percent(usual)} of all."
    )


def describe_effect(cue: Cue, kind: TrialKind, data: AuditData) -> str | None:
    """What one kind of trial did to the cue's outcome, or None if there was none."""
    trials = telling_trials(cue, kind, cue.outcome, data)
    if not trials:
        return None
    texts = plural(len(trials), "text")
    opening = f"Taking it out of {texts}" if kind == "removal" else f"Putting it into {texts}"
    direction = -1 if kind == "removal" else 1
    gain = direction * mean_gain(trials, cue.outcome)
    logit = direction * float(np.mean([trial.effect[cue.outcome] for trial in trials]))
    output = data.outcomes.describe_output(cue.outcome)
    if not gain and not logit:
        return f"{opening} leaves {output} as it is."
    if data.outcomes.regression or abs(gain) >= TELLING_GAIN or gain * logit <= 0:
        return f"{opening} {'raises' if gain > 0 else 'lowers'} {output} by {amount(abs(gain))} on average."
    factor = math.exp(min(abs(logit), _LARGEST_LOGIT))
    factor_text = f"{factor:.2f}" if factor < 10 else f"{factor:,.0f}"
    verb = "multiplies" if logit > 0 else "divides"
    return f"{opening} {verb} the odds of {data.outcomes.in_words(cue.outcome)} by {factor_text}."


def texts_of(cue: Cue, data: AuditData, example_count: int = 2) -> TextSet:
    """The texts that hold the cue, after a few trials that show what it does."""
    examples = [_spoiled_example(spoiled, data) for spoiled in cue.harm.spoiled[:example_count]] if cue.harm else []
    trials = [trial for trial in cue.trials if trial.effect.any() and not trial.attempt.is_thinned]
    if cue.is_used and trials and not examples:
        strongest = max(trials, key=lambda trial: (trial.gain[cue.outcome], trial.effect[cue.outcome]))
        examples = [trial_example(strongest, cue.outcome, data)]
    marks = [occurrence.spelling for occurrence in cue.occurrences] if cue.pattern.is_written else []
    return TextSet(f"Texts with {quoted(cue.name)}", as_indices(cue.holders), list(dict.fromkeys(marks)), examples)


def trial_example(trial: Trial, outcome: int, data: AuditData, prefix: str = "") -> Example:
    before, after = format_number(trial.before[outcome]), format_number(trial.after[outcome])
    caption = f"{prefix}This edit takes {data.outcomes.describe_output(outcome)} from {before} to {after}."
    return Example(
        trial.attempt.text_index, caption, data.as_edits_of_whole(trial.attempt.text_index, trial.attempt.change.edits)
    )


def _spoiled_example(spoiled: Spoiled, data: AuditData) -> Example:
    attempt = spoiled.attempt
    edits = data.as_edits_of_whole(attempt.text_index, attempt.change.edits)
    return Example(attempt.text_index, f"After this edit, it is {data.outcomes.describe(spoiled.decided)}.", edits)
