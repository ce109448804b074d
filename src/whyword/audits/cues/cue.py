"""A cue, and what has been measured of it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from whyword.arrays import Floats, Ints, Masks
from whyword.patterns.pattern import Change, Occurrence, Pattern
from whyword.stats import Share
from whyword.text.edits import apply_edits
from whyword.text.units import Text

Evidence = Literal["yes", "no", "unclear"]
TrialKind = Literal["removal", "insertion"]

# A cue has this much sense if, by itself, it says half as much about its class as a typical text of that class.
LITTLE_SENSE = 0.5


class Attempt(NamedTuple):
    """A change to try on a text: the audited text at `text_index`, or that text with half its words gone."""

    kind: TrialKind
    text_index: int
    text: Text
    change: Change
    is_thinned: bool = False

    @property
    def edited_text(self) -> Text:
        return apply_edits(self.text, self.change.edits)


class Trial(NamedTuple):
    """What a cue's presence added to each outcome in one text."""

    attempt: Attempt
    # To the logit: against the text without the cue, and against the control.
    versus_plain: Floats
    versus_control: Floats
    # To the probability: of a removal as it is, and of an insertion beyond its control.
    gain: Floats
    # The probabilities before and after the edits, and whether the decision changed.
    before: Floats
    after: Floats
    flipped: bool

    @property
    def effect(self) -> Floats:
        """What both comparisons agree on: the smaller of the two, or 0 where their signs differ."""
        agree = np.sign(self.versus_plain) == np.sign(self.versus_control)
        smaller = np.minimum(abs(self.versus_plain), abs(self.versus_control))
        return np.asarray(agree * np.sign(self.versus_plain) * smaller)


class Spoiled(NamedTuple):
    """An attempt that turned a right decision wrong, and the outcomes that the model then decided for."""

    attempt: Attempt
    decided: Masks


class Harm(NamedTuple):
    """The share of right decisions that a cue turns wrong, and what that rests on."""

    share: Share
    texts_tried: int
    spoiled: list[Spoiled]
    # By true outcome, the share of that outcome's right decisions.
    by_outcome: Floats


@dataclass(eq=False)
class Cue:
    """A pattern that is tested on the model. It fills as the study goes on."""

    pattern: Pattern
    # The texts that hold it, how some of them spell it, and the texts that had no part in choosing it.
    holders: Ints
    occurrences: list[Occurrence]
    held_out: Masks
    # The texts that it has not yet been taken out of or put into, in the order in which it will be.
    untried: dict[TrialKind, list[int]]
    trials: list[Trial] = field(default_factory=list)
    thinned_count: int = 0
    evidence: Evidence = "unclear"
    # The outcome that it pushes toward or, while it shows no effect, that it goes with.
    outcome: int = 0
    harm: Harm | None = None
    sense: float | None = None
    judgement: Literal["accepted", "rejected"] | None = None
    # The wider cue in which it mostly stands.
    part_of: "Cue | None" = None
    # A word that a shape nearly always holds, which helps to name it.
    usual_word: str | None = None

    @property
    def name(self) -> str:
        return f'{self.pattern.name} with "{self.usual_word}"' if self.usual_word else self.pattern.name

    @property
    def is_named_by_user(self) -> bool:
        """Such a cue keeps its name and its row, whatever lies inside or around it."""
        return self.pattern.from_user or self.judgement is not None

    @property
    def is_used(self) -> bool:
        return self.evidence == "yes"

    @property
    def is_doubtful(self) -> bool:
        """Whether it is used, and is suspect or has not been judged by anyone."""
        return self.is_suspect or (self.is_used and self.sense is None and self.judgement is None)

    @property
    def is_suspect(self) -> bool:
        """Whether it is used, and is rejected by the user, or of little sense and not accepted."""
        has_little_sense = self.sense is not None and self.sense < LITTLE_SENSE
        return self.is_used and (self.judgement == "rejected" or (has_little_sense and self.judgement is None))

    @property
    def harm_value(self) -> float:
        return self.harm.share.value if self.harm else 0.0

    def trials_of(self, kind: TrialKind) -> list[Trial]:
        """Those on the texts as they are. Thinned texts show that a cue is used, but not how much."""
        return [trial for trial in self.trials if trial.attempt.kind == kind and not trial.attempt.is_thinned]

    def mean_effect(self, outcome: int, kind: TrialKind) -> float:
        effects = [trial.effect[outcome] for trial in self.trials_of(kind)]
        return float(np.mean(effects)) if effects else 0.0

    @property
    def strength(self) -> float:
        """The mean of its largest effect on any logit, by the kind of trial that shows more."""
        thinned = [trial for trial in self.trials if trial.attempt.is_thinned]
        groups = (self.trials_of("removal"), self.trials_of("insertion"), thinned)
        means = [np.mean([abs(trial.effect).max() for trial in trials]) for trials in groups if trials]
        return float(max(means, default=0))
