"""Trying a pattern on a model: taking it out of texts that hold it, and putting it into others, against a control.

Its harm is counted where that misleads: when it is put into a text of another outcome, or taken out of one of its own.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress, islice

import numpy as np

from whyword.arrays import Ints
from whyword.audits.data import AuditData
from whyword.audits.features.feature import Attempt, Feature, Harm, Trial, TrialKind
from whyword.patterns.pattern import END, Change, Pattern
from whyword.patterns.tokens import part_of
from whyword.querying.predictor import Predictions, Predictor
from whyword.stats import proportion, sum_of_shares
from whyword.text.deletion import deletions
from whyword.text.edits import apply_edits
from whyword.text.units import Span, Text, overlap, segments, split_words

# This many of its texts show how a feature is spelled, and where it stands.
TEXTS_LOOKED_AT = 12
# Each feature gets one of so many parts of the queries that are left, so about as many are measured closely.
MEASURED_CLOSELY = 8
# More texts would narrow an interval by little.
_MOST_TEXTS = 300


class TrialPlanner:
    """Plans edits, and sends no query. All features meet the texts in one random `order`, so they share controls."""

    def __init__(self, data: AuditData, rng: np.random.Generator) -> None:
        self.data = data
        self.order: Ints = rng.permutation(np.flatnonzero(data.is_first))
        # Those of these texts that the model gets right.
        self.right: Ints = self.order[(data.has_truth & ~data.is_wrong)[self.order]]
        # Where a feature goes in each text, as a share of its length, unless it belongs at an end.
        self._places = rng.uniform(0.1, 0.9, len(data))
        self._thinning_seed = int(rng.integers(2**32))

    def new_feature(self, pattern: Pattern) -> Feature:
        rows = self.data.rows_with(pattern)
        sources = self.order[np.isin(self.order, rows)][:TEXTS_LOOKED_AT]
        occurrences = tuple(pattern.occurrence_in(self.data.texts[index]) for index in sources)
        return Feature(pattern, rows, occurrences, int(self.data.association_of(rows).argmax()))

    def attempts(self, feature: Feature, kind: TrialKind, among: Ints | None = None) -> Iterator[Attempt]:
        """Yield an edit of this kind for each text that allows one, optionally only for the texts `among`."""
        indices = self.order if among is None else among
        for index in map(int, indices[np.isin(indices, feature.rows) != kind.endswith("insertion")]):
            text = self._thinned(index, feature.pattern) if kind.startswith("thinned") else self.data.texts[index]
            if attempt := self.attempt(feature, kind, index, text):
                yield attempt

    def attempt(self, feature: Feature, kind: TrialKind, index: int, text: Text) -> Attempt | None:
        """How to put the feature into this form of an audited text or take it out, if that can be done."""
        change = self._insertion(feature, index, text) if kind.endswith("insertion") else feature.pattern.undo(text)
        return change and Attempt(feature.pattern, kind, index, text, change)

    def _insertion(self, feature: Feature, index: int, text: Text) -> Change | None:
        if feature.pattern.segment >= len(segments(text)) or not feature.occurrences:
            return None
        occurrence = feature.occurrences[index % len(feature.occurrences)]
        # Past the end of a text that fills the model's window, the feature would not be seen.
        is_hidden = occurrence.place == END and self.data.is_cut[index]
        place = self._places[index] if occurrence.place is None or is_hidden else occurrence.place
        return feature.pattern.insert(text, occurrence, place)

    def _thinned(self, index: int, pattern: Pattern) -> Text:
        text = self.data.texts[index]
        kept = pattern.find(text) if pattern.is_written else []
        words = [Span(start, end, pattern.segment) for start, end in split_words(part_of(text, pattern.segment))]
        is_dropped = np.random.default_rng([self._thinning_seed, index]).random(len(words)) < 0.5
        dropped = [word for word in compress(words, is_dropped) if not any(overlap(word, span) for span in kept)]
        return apply_edits(text, deletions(text, dropped))


def run_trials(attempts: Sequence[Attempt], data: AuditData, predictor: Predictor) -> list[Trial]:
    """A trial for each attempt that the model answers within the budget."""
    texts = [text for attempt in attempts for text in _versions(attempt, data)]
    # The querier sorts by length, so one request for more than the budget would leave few trials whole.
    affordable = predictor.querier.count_affordable(texts) // 3
    predictions = predictor.predict(texts[: 3 * affordable])
    places: list[int] = np.flatnonzero(~predictions.failed.reshape(-1, 3).any(axis=1)).tolist()
    return [_compare(attempts[place], predictions[3 * place : 3 * place + 3]) for place in places]


def _versions(attempt: Attempt, data: AuditData) -> tuple[Text, Text, Text]:
    """The text as it is, edited, and edited by the control. Without a control, the edited text stands twice."""
    edited = apply_edits(attempt.text, attempt.change.edits)
    control = edited if attempt.change.control is None else apply_edits(attempt.text, attempt.change.control)
    return data.as_asked(attempt.text_index, attempt.text), edited, control


def _compare(attempt: Attempt, versions: Predictions) -> Trial:
    """From the predictions on the three versions of a text, to what the feature's presence added."""
    before, after, control = range(3)
    present, absent = (after, before) if attempt.kind.endswith("insertion") else (before, after)
    logits, values = versions.logits, versions.values
    versus_plain = logits[present] - logits[absent]
    gain = values[present] - values[absent]
    if attempt.change.control is None:
        versus_control = versus_plain
    elif attempt.pattern.control_holds_pattern:
        versus_control = logits[control] - logits[absent]
    else:
        versus_control = logits[present] - logits[control]
        if attempt.kind.endswith("insertion"):
            gain = values[present] - values[control]
    return Trial(attempt, versus_plain, versus_control, gain, values[before], values[after], versions.decided[after])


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
        if trials := feature.trials_of(kind):
            effect = np.mean([trial.effect for trial in trials], axis=0)
            logits = data.predictions.logits[indices] + (effect if kind == "insertion" else -effect)
            wins = data.outcomes.margins(logits, feature.outcome) > 0
            turned += int((wins == (kind == "insertion")).sum())
    # Among features that turn no decision, the stronger comes first.
    return (turned + feature.strength / (1 + feature.strength)) / len(planner.order)


def _can_mislead(feature: Feature, planner: TrialPlanner) -> dict[TrialKind, Ints]:
    """The right decisions that each kind of edit could turn, in random order."""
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
