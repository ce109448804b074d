"""A feature and its trials: taking it out of texts that hold it, and putting it into others, against a control.

Each stage of the search returns a copy of the feature that knows more.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Literal, NamedTuple

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.audits.data import AuditData
from whyword.audits.records import Example, TextSet
from whyword.audits.wording import quoted
from whyword.display.wording import format_number
from whyword.patterns.pattern import END, Change, Occurrence, Pattern, part_of
from whyword.patterns.shapes import LongText
from whyword.querying.predictor import Predictions, Predictor
from whyword.stats import Estimate, proportion
from whyword.text.edits import apply_edits, deletions
from whyword.text.units import Span, Text, overlap, segments, split_words

Evidence = Literal["yes", "no", "unclear"]
Judgement = Literal["accepted", "rejected"]
LiveVerdict = Literal["holds", "fails", "unclear"]
# A thinned text has lost half its other words, which may have stood in for the feature or outvoted it.
TrialKind = Literal["insertion", "removal", "thinned insertion", "thinned removal"]

# Only a feature that says nearly as much about its class as a typical text does, by itself, is spared the review.
LITTLE_SENSE = 0.75
_COMMON_TEXTS = 30
# This many of its texts show how a feature is spelled, and where it stands.
TEXTS_LOOKED_AT = 12
# Below this, a change in probability is told as one in the odds.
TELLING_GAIN = 0.01
_EXAMPLES = 2


class Attempt(NamedTuple):
    """A change that puts a pattern into the audited text at `text_index`, or takes it out."""

    pattern: Pattern
    kind: TrialKind
    text_index: int
    text: Text
    change: Change


class Trial(NamedTuple):
    """What a feature's presence added to each outcome in one text."""

    attempt: Attempt
    # To the logit: against the text without the feature, and against the control.
    versus_plain: Floats
    versus_control: Floats
    # To the probability: of a removal as it is, and of an insertion beyond its control.
    gain: Floats
    # The probabilities before and after the edits, and the decision after them.
    before: Floats
    after: Floats
    decided: Masks

    @property
    def effect(self) -> Floats:
        """What both comparisons agree on: the smaller of the two, or 0 where their signs differ."""
        agree = np.sign(self.versus_plain) == np.sign(self.versus_control)
        smaller = np.minimum(abs(self.versus_plain), abs(self.versus_control))
        return np.asarray(agree * np.sign(self.versus_plain) * smaller)

    def as_example(self, outcome: int, data: AuditData, prefix: str = "") -> Example:
        index = self.attempt.text_index
        before, after = format_number(self.before[outcome]), format_number(self.after[outcome])
        caption = f"{prefix}This edit takes {data.outcomes.describe_output(outcome)} from {before} to {after}."
        return Example(index, caption, data.as_edits_of_whole(index, self.attempt.change.edits))


class Harm(NamedTuple):
    """The share of right decisions that a feature turns wrong, the texts tried, and the trials that turned one."""

    share: Estimate
    texts_tried: int
    turned: list[Trial]


@dataclass(frozen=True, eq=False)
class Feature:
    """A pattern that is tested on the model. `rows` are the texts that hold it, and `occurrences` how some spell it."""

    pattern: Pattern
    rows: Ints
    occurrences: tuple[Occurrence, ...]
    # The outcome that it pushes toward or, while it shows no effect, that it goes with.
    outcome: int
    trials: tuple[Trial, ...] = ()
    evidence: Evidence = "unclear"
    judgement: Judgement | None = None
    # The feature that stands for it, if it is a variant or a part of another.
    leader: Pattern | None = None
    sense: float | None = None
    # Whether it goes with the same outcome in texts from another source.
    live: LiveVerdict = "unclear"
    harm: Harm | None = None

    @property
    def name(self) -> str:
        return self.pattern.name

    @property
    def is_named_by_user(self) -> bool:
        return self.pattern.from_user or self.judgement is not None

    @property
    def is_used(self) -> bool:
        return self.evidence == "yes"

    @property
    def is_shortcut(self) -> bool:
        """Whether it is used, and there is evidence against it: the user's word, other data, or being mere style."""
        is_style = not self.pattern.is_written and not isinstance(self.pattern, LongText)
        is_spurious = self.live == "fails" or is_style
        return self.is_used and (self.judgement == "rejected" or (is_spurious and self.judgement is None))

    @property
    def is_suspect(self) -> bool:
        """Whether it is used, and is rejected by the user, or of little sense and not accepted."""
        has_little_sense = self.sense is not None and self.sense < LITTLE_SENSE
        return self.is_used and (self.judgement == "rejected" or (has_little_sense and self.judgement is None))

    @property
    def needs_review(self) -> bool:
        """Whether it is used, and nothing but the user's word could settle if it should be."""
        is_open = self.is_used and self.judgement is None and self.live == "unclear" and not self.is_shortcut
        return is_open and (self.sense is None or self.sense < LITTLE_SENSE)

    @property
    def doubt(self) -> float:
        """From 0 to 1, how much it deserves the user's review: by its lack of sense, and by not being rare."""
        if self.is_shortcut:
            return 1.0
        return (1 - (0.5 if self.sense is None else self.sense)) * min(len(self.rows) / _COMMON_TEXTS, 1)

    @property
    def group(self) -> Pattern:
        """The pattern after which its group is named."""
        return self.leader or self.pattern

    def trials_of(self, *kinds: TrialKind) -> list[Trial]:
        return [trial for kind in kinds for trial in self.trials if trial.attempt.kind == kind]

    def share_flipped(self, data: AuditData, *kinds: TrialKind) -> Estimate:
        """The share of its trials of these kinds that changed the decision."""
        trials, before = self.trials_of(*kinds), data.predictions.decided
        flips = sum((trial.decided != before[trial.attempt.text_index]).any() for trial in trials)
        return proportion(flips, len(trials))

    def texts(self, data: AuditData) -> TextSet:
        """The texts that hold the feature, after a few trials that show what it does."""
        trials = self.harm.turned if self.harm else []
        if self.is_used and not trials:
            trials = sorted(self.trials_of("removal", "insertion"), key=lambda trial: -trial.gain[self.outcome])[:1]
        shortest = sorted(trials, key=lambda trial: data.index.lengths[trial.attempt.text_index])[:_EXAMPLES]
        examples = [trial.as_example(self.outcome, data) for trial in shortest]
        marks = [occurrence.spelling for occurrence in self.occurrences] if self.pattern.is_written else []
        return TextSet(f"Texts with {quoted(self.name)}", self.rows.tolist(), list(dict.fromkeys(marks)), examples)

    @cached_property
    def strength(self) -> float:
        """The mean of its largest effect on any logit."""
        return float(np.mean([abs(trial.effect).max() for trial in self.trials])) if self.trials else 0.0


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


def mean_gain(trials: Sequence[Trial], outcome: int) -> float:
    return float(np.mean([trial.gain[outcome] for trial in trials])) if trials else math.nan
