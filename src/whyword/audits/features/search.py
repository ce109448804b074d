"""The stages of the search for features: explain, screen, confirm, group, judge the sense, and measure the harm."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from whyword.arrays import Ints
from whyword.audits.data import AuditData
from whyword.audits.features.confirming import confirm
from whyword.audits.features.explaining import Explanations, explain_texts, find_giveaways, rank_patterns
from whyword.audits.features.feature import Feature, Harm, Judgement, Trial, TrialKind, TrialPlanner, run_trials
from whyword.audits.features.grouping import group_features, mostly_stands_in, relatives_of
from whyword.audits.features.sources import Source, judge_in_sources
from whyword.audits.features.zero_shot import judge_sense
from whyword.audits.request import AuditRequest
from whyword.display.progress import name_stage
from whyword.patterns.pattern import Change, Pattern
from whyword.querying.predictor import Predictor
from whyword.stats import proportion, sum_of_shares

# The explanations get this share of the search's budget, and confirming this share of what they leave.
_SHARE_FOR_EXPLAINING = 0.4
_SHARE_FOR_CONFIRMING = 0.8
# Nearly every word moves a real model a little. A feature is worth the user's time if it was seen to turn a decision,
# or if it multiplies the odds by e, which other texts may not withstand.
_STRONG_EFFECT = 1.0
# Only these few are said to give the label away. Any classes have many more words that tell them apart.
STRONGEST_GIVEAWAYS = 6
# A weaker giveaway that the model may well use is just a telling word.
_STRONG_ASSOCIATION = 0.3
# Each feature gets one of so many parts of the queries that are left, so about as many are measured closely.
_MEASURED_CLOSELY = 8
# More texts would narrow an interval by little.
_MOST_TEXTS = 300


@dataclass(frozen=True, eq=False)
class FeatureSearch:
    """The `features` that were tested: those in use first, and among those the most worrying."""

    features: list[Feature]
    explanations: Explanations
    # The patterns that give the label away, whether or not the model uses them, the strongest first.
    giveaways: list[Pattern]
    sense_note: str
    planner: TrialPlanner

    @cached_property
    def used(self) -> list[Feature]:
        return [feature for feature in self.features if feature.is_used]

    @cached_property
    def shortcuts(self) -> list[Feature]:
        """The features in use that are shown to be spurious, the worst of each group."""
        return list(filter(_matters, _first_of_each_group(feature for feature in self.used if feature.is_shortcut)))

    @cached_property
    def suspects(self) -> list[Feature]:
        """The worst of each group that the user should review. The harm of later ones is too rough to go by."""
        open_groups = _first_of_each_group(feature for feature in self.used if feature.needs_review)
        return list(filter(_matters, open_groups[:_MEASURED_CLOSELY]))

    @cached_property
    def leaks(self) -> list[Feature]:
        """The giveaways that this model was not seen to use. A piece of another feature or leak is none."""
        by_pattern = {feature.pattern: feature for feature in self.features}
        leaks: list[Feature] = []
        for feature in filter(None, map(by_pattern.get, self.giveaways[:STRONGEST_GIVEAWAYS])):
            data = self.planner.data
            is_piece = any(mostly_stands_in(feature, other, data) for other in (*self.used, *leaks))
            is_news = feature.evidence == "no" or data.association_of(feature.rows).max() >= _STRONG_ASSOCIATION
            if is_news and not (feature.is_used or feature.judgement == "accepted" or is_piece):
                leaks.append(feature)
        return leaks

    def group_of(self, feature: Feature) -> list[Feature]:
        """The used features in its group that have its verdict, the leader first."""
        members = [
            other for other in self.used if (other.group, other.is_shortcut) == (feature.group, feature.is_shortcut)
        ]
        return sorted(members, key=lambda member: member.leader is not None)


def search_features(
    request: AuditRequest, data: AuditData, predictor: Predictor, rng: np.random.Generator, sources: Sequence[Source]
) -> FeatureSearch:
    """Find the features that the model uses, and measure their harm, within the querier's budget."""
    querier = predictor.querier
    planner = TrialPlanner(data, rng)
    with querier.limited_to(int(querier.budget.remaining * _SHARE_FOR_EXPLAINING)):
        explanations = explain_texts(data, predictor, planner.order)

    index = data.index
    giveaways = find_giveaways(data)
    rejected = [index.pattern_named(name) for name in request.judgements.reject]
    judgements: dict[Pattern, Judgement] = {index.pattern_named(name): "accepted" for name in request.judgements.accept}
    judgements |= dict.fromkeys(rejected, "rejected")
    urgent = [*(shape for shape in index.shapes if shape.from_user), *rejected, *giveaways[:STRONGEST_GIVEAWAYS]]
    # No more can be reached, since a first look takes a dozen queries.
    ranked = map(index.pattern, rank_patterns(data, explanations)[: querier.budget.remaining // 12 + 1])
    with querier.limited_to(int(querier.budget.remaining * _SHARE_FOR_CONFIRMING)):
        features = confirm(urgent, ranked, partial(relatives_of, data=data), planner, predictor)
    features = group_features([replace(one, judgement=judgements.get(one.pattern)) for one in features], data)

    foreseen = {feature.pattern: _foreseen_harm(feature, planner) for feature in features if feature.is_used}
    used = sorted((feature for feature in features if feature.is_used), key=lambda feature: -foreseen[feature.pattern])
    used = judge_in_sources(used, sources, data)
    name_stage("Asking the zero-shot model which features make sense")
    used, sense_note = judge_sense(used, data, request)
    name_stage("Testing the model")

    used.sort(key=lambda feature: (feature.judgement != "rejected", -feature.doubt * foreseen[feature.pattern]))
    listed = _first_of_each_group(feature for feature in used if feature.is_shortcut or feature.needs_review)
    used = _measure_harm(list(dict.fromkeys([*listed, *used])), planner, predictor)
    unused = [feature for feature in features if not feature.is_used]
    return FeatureSearch([*used, *unused], explanations, giveaways, sense_note, planner)


def _first_of_each_group(features: Iterable[Feature]) -> list[Feature]:
    firsts: dict[Pattern, Feature] = {}
    for feature in features:
        firsts.setdefault(feature.group, feature)
    return list(firsts.values())


def _matters(feature: Feature) -> bool:
    """Whether a feature is worth listing: the user named it, it turned a decision, or its effect is strong."""
    return feature.is_named_by_user or bool(feature.harm and feature.harm.turned) or feature.strength >= _STRONG_EFFECT


def _measure_harm(features: Sequence[Feature], planner: TrialPlanner, predictor: Predictor) -> list[Feature]:
    """Return the features with their harm. The first ones get new trials, for as long as the budget lasts."""
    budget = predictor.querier.budget
    measured = []
    for place, feature in enumerate(features):
        count = min(budget.remaining // min(len(features) - place, _MEASURED_CLOSELY), _MOST_TEXTS)
        measured.append(replace(feature, harm=_harm(feature, planner, predictor, count)))
    return measured


def _foreseen_harm(feature: Feature, planner: TrialPlanner) -> float:
    """The harm that its mean effect on the logits would do. It takes no query, and only decides where queries go."""
    data = planner.data
    turned = 0
    for kind, indices in _can_mislead(feature, planner).items():
        if trials := feature.trials_of(kind):
            effect = np.mean([trial.effect for trial in trials], axis=0)
            logits = data.predictions.logits[indices] + (effect if kind == "insertion" else -effect)
            wins = data.outcomes.margins(logits, feature.outcome) > 0
            turned += int((wins == (kind == "insertion")).sum())
    # Among features that turn no decision, the stronger comes first.
    return (turned + feature.strength / (1 + feature.strength)) / len(planner.order)


def _can_mislead(feature: Feature, planner: TrialPlanner) -> dict[TrialKind, Ints]:
    """The right decisions that it could turn: if put into a text of another outcome, or taken out of its own."""
    right = planner.right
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
        # A count of changed decisions needs no controls.
        plain = [attempt._replace(change=Change(attempt.change.edits)) for attempt in attempts]
        more = run_trials(plain, data, predictor) if count else []
        eligible = set(indices.tolist())
        by_text = {trial.attempt.text_index: trial for trial in (*feature.trials_of(kind), *more)}
        trials = [trial for index, trial in by_text.items() if index in eligible]
        wrong = [trial for trial in trials if (trial.decided != data.truth[trial.attempt.text_index]).any()]
        shares.append(proportion(len(wrong), len(trials)).times(len(indices) / len(planner.right)))
        turned += wrong
        tried += len(trials)
    return Harm(sum_of_shares(shares), tried, turned)
