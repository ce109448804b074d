"""An audit's cases as plain data. docs/formats.md describes how they are stored."""

from typing import Literal

import numpy as np
from msgspec import Struct

from whyword.querying.outcomes import Outcomes
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text, from_segments, segments

CASES_FORMAT = 2
LABELLED = "labelled texts"

# A "picked slice" was chosen for the audited model's mistakes. "unjudged cues" may be fair words.
TestType = Literal["labelled", "slice", "picked slice", "shortcuts", "unjudged cues", "stress", "harmless", "required"]
# The characters from a start to an end give way to a string, in the first (0) or second (1) text of a pair.
StoredEdit = tuple[int, int, str, int]
LetterCase = Literal["lower", "upper"]


class Header(Struct, tag="header", tag_field="kind", omit_defaults=True):
    """`baseline` names the model whose answers are stored. A regression's values count as high above `middle`."""

    format: int
    baseline: str
    classes: list[str]
    outcomes: list[str]
    middle: list[float] | None = None
    # The threshold at which the baseline gave its answers.
    threshold: dict[str, float] | None = None

    def to_outcomes(self) -> Outcomes:
        places = np.arange(len(self.outcomes))
        return Outcomes(
            names=tuple(self.outcomes),
            classes=tuple(self.classes),
            columns=places % len(self.classes),
            opposite=places >= len(self.classes),
            regression=self.middle is not None,
            middle=np.array(self.middle or 0.0),
        )


class MovedCue(Struct, tag="cue", tag_field="kind"):
    """What the next audit needs to move a cue again, even if its texts no longer hold it."""

    name: str
    outcome: str
    # Whether it is known to be no fair ground for a decision.
    is_shortcut: bool
    # Each with its place, if that is the start (0) or the end (1) of a text.
    spellings: list[tuple[str, float | None]]


class CaseTest(Struct, tag="test", tag_field="kind", omit_defaults=True):
    """A named set of cases. `cues` are those that it moves."""

    name: str
    type: TestType
    cues: list[str] = []


class Case(Struct, tag="case", tag_field="kind", omit_defaults=True):
    """The audited text of a `row`, perhaps changed, or its own `text`, with its class and the baseline's answer."""

    tests: list[str]
    row: int | None
    label: str
    answer: str
    edits: list[StoredEdit] = []
    letters: LetterCase | None = None
    # For whoever reads a diff.
    preview: str = ""
    text: str = ""

    def text_from(self, audited_text: Text) -> Text:
        if self.letters:
            return in_letter_case(audited_text, self.letters)
        # Applying an edit does not need the old characters, so they are not stored.
        edits = [Edit(start, end, "", new, segment) for start, end, new, segment in self.edits]
        return apply_edits(audited_text, edits)


CaseLine = Header | MovedCue | CaseTest | Case


class CaseSet(Struct):
    """An audit without labels has no tests and no cases."""

    header: Header
    cues: list[MovedCue]
    tests: list[CaseTest]
    cases: list[Case]

    def lines(self) -> list[CaseLine]:
        return [self.header, *self.cues, *self.tests, *self.cases]


def in_letter_case(text: Text, letters: LetterCase) -> Text:
    return from_segments([part.lower() if letters == "lower" else part.upper() for part in segments(text)])
