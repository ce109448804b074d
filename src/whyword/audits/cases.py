"""The cases that an audit keeps for `check`, right or wrong. docs/formats.md describes how they are stored."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from whyword.arrays import Masks
from whyword.audits.data import AuditData
from whyword.audits.live.records import LiveText, distinct
from whyword.audits.slicing import Slice
from whyword.display.wording import without_folders
from whyword.querying.outcomes import Outcomes
from whyword.querying.predictor import Predictor
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text, from_segments, segments

CASES_FORMAT = 2
LABELLED = "labelled texts"
LIVE = "held-out live texts"
# Beyond any logit, since JSON has no infinity.
_SUREST = 1e6

# A "picked slice" was chosen for the audited model's mistakes. "unjudged cues" may be legitimate features.
TestType = Literal[
    "labelled", "live", "slice", "picked slice", "shortcuts", "unjudged cues", "stress", "harmless", "term", "required"
]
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
    # Of the file's other lines. Format 1 has it in the manifest.
    digest: str = ""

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
    """What the next audit needs to move a feature again, even if its texts no longer hold it."""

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
    """A `text`, perhaps with edits, with its class and a model's answer. An audited text has a `row`."""

    tests: list[str]
    row: int | None
    label: str
    answer: str = ""
    # How far the answer lies from the decision boundary, in logits.
    sureness: float | None = None
    # A regression's right value, and how far the answer is from it.
    target: float | None = None
    error: float | None = None
    # How many audited rows it stands for.
    count: int = 1
    # The sentences of a frame differ only in an identity term. They have no label, and should get the same answer.
    frame: int | None = None
    # By test, the score of its reference model, where the baseline's differs.
    reference: dict[str, float] = {}
    edits: list[StoredEdit] = []
    letters: LetterCase | None = None
    text: str | tuple[str, str] = ""

    @property
    def asked(self) -> Text:
        """The text that the model gets."""
        if self.letters:
            return _in_letter_case(self.text, self.letters)
        # Applying an edit does not need the old characters, so they are not stored.
        edits = [Edit(start, end, "", new, segment) for start, end, new, segment in self.edits]
        return apply_edits(self.text, edits) if edits else self.text


CaseLine = Header | MovedCue | CaseTest | Case


class CaseSet(Struct):
    """An audit without labels has no tests and no cases."""

    header: Header
    cues: list[MovedCue]
    tests: list[CaseTest]
    cases: list[Case]

    @classmethod
    def from_lines(cls, header: Header, lines: Sequence[CaseLine], texts_by_row: dict[int | None, Text]) -> "CaseSet":
        """Format 1 holds no texts, and takes them from `texts_by_row`."""
        cases = [line for line in lines if isinstance(line, Case)]
        for case in cases:
            case.text = texts_by_row[case.row] = case.text or texts_by_row[case.row]
        cues = [line for line in lines if isinstance(line, MovedCue)]
        tests = [line for line in lines if isinstance(line, CaseTest)]
        return cls(replace(header, format=CASES_FORMAT, digest=""), cues, tests, cases)

    def lines(self) -> Iterator[CaseLine]:
        """All after the header. A case leaves out its text if the last case of the same row has that too."""
        yield from self.cues
        yield from self.tests
        texts_by_row: dict[int | None, Text] = {}
        for case in self.cases:
            yield replace(case, text="") if texts_by_row.get(case.row) == case.text else case
            texts_by_row[case.row] = case.text

    def with_new_tests(self, newer: "CaseSet") -> "CaseSet":
        """This baseline, with a later audit's features and its new tests. Known texts keep their answers."""
        if not newer.cases or newer.header.to_outcomes().names != self.header.to_outcomes().names:
            return self
        names = {test.name for test in newer.tests} - {test.name for test in self.tests}
        known = {(case.asked, case.target): case for case in self.cases}
        added = []
        for case in newer.cases if newer.header.middle == self.header.middle else ():
            if tests := [name for name in case.tests if name in names]:
                source = known.get((case.asked, case.target), case)
                added.append(
                    replace(case, tests=tests, answer=source.answer, sureness=source.sureness, error=source.error)
                )
        new_tests = [test for test in newer.tests if test.name in names and added]
        return CaseSet(self.header, newer.cues, [*self.tests, *new_tests], [*self.cases, *added])

    def with_live(self, live: Iterable[LiveText]) -> "CaseSet":
        """With the held-out live texts as they are labelled now. A new one has the audited model's answer."""
        cases = {case.text: case for case in self.cases if case.tests == [LIVE]}
        for record in distinct(record for record in live if record.is_held_out):
            case = cases.pop(record.text, Case([LIVE], None, "", record.predicted, text=record.text))
            if record.label:
                cases[record.text] = (
                    case if case.label == record.label else replace(case, label=record.label, reference={})
                )
        tests = [test for test in self.tests if test.name != LIVE] + [CaseTest(LIVE, "live")] * bool(cases)
        others = [case for case in self.cases if case.tests != [LIVE]]
        return replace(self, tests=tests, cases=[*others, *cases.values()]) if self.cases else self


def answer_cases(
    cases: Sequence[Case], predictor: Predictor, advance: Callable[[int], None] = lambda count: None
) -> list[Case | None]:
    """The cases with this model's answers, and None for each that it fails on."""
    predictions = predictor.predict([case.asked for case in cases], advance)
    outcomes = dataclasses.replace(predictor.outcomes, threshold=predictor.model.threshold)
    sureness = np.full(len(cases), _SUREST)
    for outcome, rows in enumerate(predictions.decided.T):
        sureness[rows] = np.fmin(sureness[rows], abs(outcomes.margins(predictions.logits[rows], outcome)))
    answered: list[Case | None] = []
    for place, case in enumerate(cases):
        error = None if case.target is None else _rounded(abs(predictions.values[place, 0] - case.target))
        answer = outcomes.describe(predictions.decided[place])
        case = replace(case, answer=answer, sureness=_rounded(sureness[place]), error=error)
        answered.append(None if predictions.failed[place] else case)
    return answered


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _in_letter_case(text: Text, letters: LetterCase) -> Text:
    return from_segments([part.lower() if letters == "lower" else part.upper() for part in segments(text)])


class CaseRecorder:
    """Checks add to it as they run, at no cost for a text that they have asked about.

    Without labels nobody knows the right answers, so it then keeps only `cues`. `labels` are those that the user gave.
    """

    def __init__(self, data: AuditData, predictor: Predictor, labels: Sequence[str | None]) -> None:
        self._data = data
        self._predictor = predictor
        self._labels = labels
        self._slices: dict[str, tuple[CaseTest, Masks]] = {}
        self._others: list[tuple[CaseTest, list[Case]]] = []
        self.cues: list[MovedCue] = []

    def add_slice(self, piece: Slice, *, is_picked: bool) -> None:
        """A slice `is_picked` if it was chosen for its many mistakes."""
        test = CaseTest(f"texts {piece.description}", "picked slice" if is_picked else "slice")
        if (piece.members & self._data.has_truth).any():
            self._slices.setdefault(test.name, (test, piece.members))

    def add_edited(self, test: CaseTest, edited: Iterable[tuple[int, Text, list[Edit]]]) -> None:
        """Each has an audited text's index, that text or a part of it, and the edits that were made to it."""
        in_order = sorted(edited, key=lambda entry: entry[0])
        self.add(test, (self._edited_case(test.name, *entry) for entry in in_order if entry[2]))

    def add(self, test: CaseTest, cases: Iterable[Case]) -> None:
        if self._data.labels is None:
            return
        if answered := list(filter(None, answer_cases(list(cases), self._predictor))):
            self._others.append((test, answered))

    def finish(self) -> CaseSet:
        outcomes = self._data.outcomes
        middle = np.ravel(outcomes.middle).tolist() if outcomes.regression else None
        name = without_folders(self._predictor.model.name)
        threshold = dict(outcomes.threshold) or None
        header = Header(CASES_FORMAT, name, list(outcomes.classes), list(outcomes.names), middle, threshold)
        if self._data.labels is None:
            return CaseSet(header, self.cues, [], [])
        tests = [CaseTest(LABELLED, "labelled"), *(test for test, _ in self._slices.values())]
        cases = list(filter(None, answer_cases(self._labelled_cases(), self._predictor)))
        for test, its_cases in sorted(self._others, key=lambda entry: (entry[0].type, entry[0].name)):
            tests.append(test)
            cases += its_cases
        return CaseSet(header, self.cues, tests, cases)

    def _case(self, tests: list[str], index: int) -> Case:
        data = self._data
        target = float(self._labels[data.given_places[index]] or 0) if data.outcomes.regression else None
        label = data.outcomes.describe(data.truth[index])
        return Case(tests, int(data.file_rows[index]), label, text=data.whole_texts[index], target=target)

    def _labelled_cases(self) -> list[Case]:
        """Rows with the same text, label and slices are one case."""
        cases: dict[object, Case] = {}
        for index in np.flatnonzero(self._data.has_truth).tolist():
            slices = [name for name, (_, members) in self._slices.items() if members[index]]
            case = self._case([LABELLED, *slices], index)
            key = (self._data.texts[index], case.label, case.target, *slices)
            cases.setdefault(key, replace(case, count=0)).count += 1
        return list(cases.values())

    def _edited_case(self, test: str, index: int, text: Text, edits: list[Edit]) -> Case:
        """In the shortest form that gives exactly the text that the model answered."""
        whole = self._data.whole_texts[index]
        edited = apply_edits(text, edits)
        case = self._case([test], index)
        for letters in ("lower", "upper"):
            if edited == _in_letter_case(whole, letters):
                return replace(case, letters=letters)
        case = replace(case, edits=_edits_of_whole(whole, text, edits))
        if case.asked == edited:
            return case
        parts = enumerate(zip(segments(whole), segments(edited), strict=True))
        return replace(case, edits=[(0, len(old), new, segment) for segment, (old, new) in parts])


def _edits_of_whole(whole: Text, excerpt: Text, edits: Sequence[Edit]) -> list[StoredEdit]:
    """The edits of an excerpt, and those that cut the whole text down to it."""
    stored = []
    for segment, (whole_part, part) in enumerate(zip(segments(whole), segments(excerpt), strict=True)):
        start = max(whole_part.find(part), 0)
        end = start + len(part)
        if start:
            stored.append((0, start, "", segment))
        in_segment = [edit for edit in edits if edit.segment == segment]
        stored += [(start + edit.start, start + edit.end, edit.new, segment) for edit in in_segment]
        if end < len(whole_part):
            stored.append((end, len(whole_part), "", segment))
    return stored
