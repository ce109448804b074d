"""A feature, and what has been measured of it. Each stage of the search returns a copy that knows more."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.audits.data import AuditData
from whyword.patterns.pattern import Change, Occurrence, Pattern
from whyword.patterns.styles import LongText
from whyword.stats import Estimate, proportion
from whyword.text.units import Text

Evidence = Literal["yes", "no", "unclear"]
Judgement = Literal["accepted", "rejected"]
LiveVerdict = Literal["holds", "fails", "unclear"]
# A thinned text has lost half its other words, which may have stood in for the feature or outvoted it.
TrialKind = Literal["insertion", "removal", "thinned insertion", "thinned removal"]

# Only a feature that says nearly as much about its class as a typical text does, by itself, is spared the review.
LITTLE_SENSE = 0.75
_COMMON_TEXTS = 30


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

    @cached_property
    def strength(self) -> float:
        """The mean of its largest effect on any logit."""
        return float(np.mean([abs(trial.effect).max() for trial in self.trials])) if self.trials else 0.0
