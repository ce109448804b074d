"""Keeping the texts that an audit asks about as cases, whether the model gets them right or wrong."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec.structs import replace

from whyword.arrays import Masks
from whyword.audits.cases import (
    CASES_FORMAT,
    LABELLED,
    Case,
    CaseSet,
    CaseTest,
    Header,
    MovedCue,
    StoredEdit,
    answer_cases,
    in_letter_case,
)
from whyword.audits.data import AuditData
from whyword.audits.slicing import Slice
from whyword.display.wording import without_folders
from whyword.querying.predictor import Predictor
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text, segments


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
        counts: Counter[object] = Counter()
        for index in np.flatnonzero(self._data.has_truth).tolist():
            slices = [name for name, (_, members) in self._slices.items() if members[index]]
            case = self._case([LABELLED, *slices], index)
            key = (self._data.texts[index], case.label, case.target, *slices)
            cases.setdefault(key, case)
            counts[key] += 1
        return [replace(case, count=counts[key]) for key, case in cases.items()]

    def _edited_case(self, test: str, index: int, text: Text, edits: list[Edit]) -> Case:
        """In the shortest form that gives exactly the text that the model answered."""
        whole = self._data.whole_texts[index]
        edited = apply_edits(text, edits)
        case = self._case([test], index)
        for letters in ("lower", "upper"):
            if edited == in_letter_case(whole, letters):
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
