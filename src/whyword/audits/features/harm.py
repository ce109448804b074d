"""Counting the right decisions that a feature turns wrong when it misleads.

It misleads when it is put into a text of another outcome, or taken out of a text of its own.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from whyword.arrays import Ints
from whyword.audits.features.feature import Feature, Harm, Trial, TrialKind
from whyword.audits.features.trials import TrialPlanner, run_trials, without_controls
from whyword.querying.predictor import Predictor
from whyword.stats import proportion, sum_of_shares

# Each feature gets one of so many parts of the queries that are left, so about as many are measured closely.
MEASURED_CLOSELY = 8
# More texts would narrow an interval by little.
_MOST_TEXTS = 300


def measure_harm(features: Sequence[Feature], planner: TrialPlanner, predictor: Predictor) -> list[Feature]:
    """Return the features with their harm. The first ones get new trials, for as long as the budget lasts."""
    budget = predictor.querier.budget
    measured = []
    for place, feature in enumerate(features):
        count = min(budget.remaining // min(len(features) - place, MEASURED_CLOSELY), _MOST_TEXTS)
        measured.append(replace(feature, harm=_harm(feature, planner, predictor, count)))
    return measured


def foreseen_harm(feature: Feature, planner: TrialPlanner) -> float:
    """The harm that its mean effect on the logits would do. It takes no query, and only decides where queries go."""
    data = planner.data
    turned = 0
    for kind, indices in _can_mislead(feature, planner).items():
        effect = feature.mean_effect(kind)
        if effect is not None:
            logits = data.predictions.logits[indices] + (effect if kind == "insertion" else -effect)
            wins = data.outcomes.margins(logits, feature.outcome) > 0
            turned += int((wins == (kind == "insertion")).sum())
    # Among features that turn no decision, the stronger comes first.
    return (turned + feature.strength / (1 + feature.strength)) / len(planner.order)


def _right(planner: TrialPlanner) -> Ints:
    """Return the indices of the distinct texts that the model gets right, in random order."""
    return planner.order[(planner.data.has_truth & ~planner.data.is_wrong)[planner.order]]


def _can_mislead(feature: Feature, planner: TrialPlanner) -> dict[TrialKind, Ints]:
    """The right decisions that each kind of edit could turn, in random order."""
    right = _right(planner)
    holds = np.isin(right, feature.rows)
    has_outcome = planner.data.truth[right, feature.outcome]
    return {"insertion": right[~holds & ~has_outcome], "removal": right[holds & has_outcome]}


def _harm(feature: Feature, planner: TrialPlanner, predictor: Predictor, count: int) -> Harm:
    data = planner.data
    groups = _can_mislead(feature, planner)
    total = max(sum(map(len, groups.values())), 1)
    shares = []
    turned: list[Trial] = []
    tried = 0
    for kind, indices in groups.items():
        if not len(indices):
            continue
        attempts = islice(planner.attempts(feature, kind, indices), -(-count * len(indices) // total))
        more = run_trials(without_controls(attempts), data, predictor) if count else []
        eligible = set(indices.tolist())
        by_text = {trial.attempt.text_index: trial for trial in (*feature.trials_of(kind), *more)}
        trials = [trial for index, trial in by_text.items() if index in eligible]
        wrong = [trial for trial in trials if (trial.decided != data.truth[trial.attempt.text_index]).any()]
        shares.append(proportion(len(wrong), len(trials)).times(len(indices) / len(_right(planner))))
        turned += wrong
        tried += len(trials)
    return Harm(sum_of_shares(shares), tried, turned)
