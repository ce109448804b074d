"""Keeping the answers that an audit gets as cases. It sends no query, and keeps right and wrong answers alike."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from whyword.arrays import Ints, Masks
from whyword.audits.cases import (
    CASES_FORMAT,
    LABELLED,
    Case,
    CaseSet,
    CaseTest,
    Header,
    MovedCue,
    StoredEdit,
    in_letter_case,
)
from whyword.audits.data import AuditData
from whyword.audits.slicing import Slice
from whyword.audits.wording import as_one_line
from whyword.display.wording import one_line
from whyword.text.edits import Edit, apply_edits
from whyword.text.units import Text, segments

# Enough to recognise a text.
_PREVIEW_CHARACTERS = 60


class CaseRecorder:
    """Checks add to it as they run. Without labels nobody knows the right answers, so it then keeps only `cues`."""

    def __init__(self, data: AuditData) -> None:
        self._data = data
        self._slices: list[tuple[CaseTest, Masks]] = []
        self._edited: list[tuple[CaseTest, list[Case]]] = []
        self._sentences: dict[str, list[Case]] = {}
        self.cues: list[MovedCue] = []

    def add_slice(self, piece: Slice, *, is_picked: bool) -> None:
        """A slice `is_picked` if it was chosen for its many mistakes."""
        test = CaseTest(f"texts {piece.description}", "picked slice" if is_picked else "slice")
        is_new = all(test.name != other.name for other, _ in self._slices)
        if is_new and (piece.members & self._data.counts_in_tests).any():
            self._slices.append((test, piece.members))

    def add_edited(
        self, test: CaseTest, indices: Ints, texts: Sequence[Text], edits: Sequence[list[Edit]], decided: Masks
    ) -> None:
        """`texts` are the audited texts at `indices`, or parts of them, to which the `edits` were made."""
        if self._data.labels is None:
            return
        cases = [
            self._edited_case(test.name, int(indices[place]), texts[place], edits[place], decided[place])
            for place in np.argsort(indices).tolist()
            # A text without an edit is among the labelled texts already.
            if edits[place]
        ]
        if cases:
            self._edited.append((test, cases))

    def add_sentence(self, test: str, text: str, label: str, answer: str) -> None:
        """A case that comes from no audited text."""
        self._sentences.setdefault(test, []).append(Case([test], None, label, answer, text=text))

    def finish(self, model_name: str) -> CaseSet:
        outcomes = self._data.outcomes
        middle = np.ravel(outcomes.middle).tolist() if outcomes.regression else None
        threshold = dict(outcomes.threshold) or None
        header = Header(CASES_FORMAT, model_name, list(outcomes.classes), list(outcomes.names), middle, threshold)
        if self._data.labels is None:
            return CaseSet(header, self.cues, [], [])
        tests = [CaseTest(LABELLED, "labelled"), *(test for test, _ in self._slices)]
        cases = [self._labelled_case(index) for index in np.flatnonzero(self._data.counts_in_tests).tolist()]
        for test, edited_cases in sorted(self._edited, key=lambda entry: (entry[0].type == "stress", entry[0].name)):
            tests.append(test)
            cases += edited_cases
        for name, sentences in self._sentences.items():
            tests.append(CaseTest(name, "harmless"))
            cases += sentences
        return CaseSet(header, self.cues, tests, cases)

    def _case(self, tests: list[str], index: int, decided: Masks) -> Case:
        describe = self._data.outcomes.describe
        return Case(tests, int(self._data.file_rows[index]), describe(self._data.truth[index]), describe(decided))

    def _labelled_case(self, index: int) -> Case:
        slices = [test.name for test, members in self._slices if members[index]]
        case = self._case([LABELLED, *slices], index, self._data.predictions.decided[index])
        return replace(case, preview=one_line(as_one_line(self._data.whole_texts[index]), _PREVIEW_CHARACTERS))

    def _edited_case(self, test: str, index: int, text: Text, edits: list[Edit], decided: Masks) -> Case:
        """In the shortest form that gives exactly the text that the model answered."""
        whole = self._data.whole_texts[index]
        edited = apply_edits(text, edits)
        case = self._case([test], index, decided)
        for letters in ("lower", "upper"):
            if edited == in_letter_case(whole, letters):
                return replace(case, letters=letters)
        case = replace(case, edits=_edits_of_whole(whole, text, edits))
        if case.text_from(whole) == edited:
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
