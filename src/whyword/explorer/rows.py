"""The data's rows, their predictions as these come in, and the filters on both."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Literal

import numpy as np
from msgspec import Struct

from whyword.arrays import Ints, Masks
from whyword.data.reader import Dataset
from whyword.display.answers import name_classes
from whyword.display.wording import one_line
from whyword.errors import GIVE_UP_AFTER, LimitError, WhywordError, check_choice, describe_error
from whyword.explorer.answers import Decision, column_of, decide, spelling_in
from whyword.explorer.scheduler import Dropped
from whyword.models.contract import Model
from whyword.querying.querier import Querier
from whyword.text.labels import label_order_warnings, match_labels
from whyword.text.search import find_whole_words, phrase_pattern
from whyword.text.units import Span, Text, segments

# Each block has a querier of its own, so that memory stays flat. A slow model still shows progress every few seconds.
_BLOCK_ROWS = 100
# About two lines of the list.
_EXCERPT_CHARACTERS = 200
_CHARACTERS_BEFORE_MATCH = 50
# The filter suggests this many of a column's commonest values.
_SUGGESTED_VALUES = 50


class RowFilter(Struct):
    """An empty field lets every row pass. `problem` is a place in the audit's list, and `row` is the open one."""

    search: str = ""
    outcome: Literal["", "wrong", "right", "regressed", "fixed", "disagree"] = ""
    label: str = ""
    predicted: str = ""
    column: str = ""
    value: str = ""
    problem: str = ""
    page: int = 0
    row: int | None = None


class Rows:
    """The data with its predictions, by the first model's classes. One thread records them while others read."""

    def __init__(self, data: Dataset, models: Sequence[Model], label_map: Mapping[str, str] | None) -> None:
        self.data = data
        self._model = models[0]
        # The rows that the page shows are predicted first.
        self.shown: Sequence[int] = ()
        self.is_filling = False
        self.is_asked = np.zeros(len(self), bool)
        self._is_answered = np.zeros((len(models), len(self)), bool)
        self._decided = np.zeros((len(models), len(self), len(self._model.classes)), bool)
        self._values = np.zeros(self._decided.shape)
        self._first_failure = ""
        self._notes: list[str] = []

        self.is_labelled = np.zeros(len(self), bool)
        self._labels = np.zeros(self._decided.shape[1:], bool)
        if data.labels is not None and not self._model.outputs.regression:
            matched = match_labels(data.labels, self._model.classes, label_map, several=self._model.outputs.multilabel)
            self.is_labelled[:] = [columns is not None for columns in matched]
            places = [(row, column) for row, columns in enumerate(matched) for column in columns or ()]
            self._labels[tuple(np.array(places, int).reshape(-1, 2).T)] = True
        # While predictions come in, the page repeats its search every second.
        self._holding = lru_cache(1)(self._find_holding)
        self.cells = lru_cache(1)(self._read_cells)

    def __len__(self) -> int:
        return len(self.data.texts)

    def fill(self, models: Sequence[Model]) -> None:
        """Predict all rows. A failure ends in `notes`, since this runs in the background."""
        failed_blocks = 0
        try:
            while block := self._next_block():
                failed_blocks = 0 if self.predict(block, models) else failed_blocks + 1
                if failed_blocks == GIVE_UP_AFTER:
                    raise WhywordError("The model fails on row after row.")
            self._notes += self._label_warnings()
        except (Exception, Dropped) as error:
            self._notes.append(f"The predictions stopped. {describe_error(error)}")
        self.is_filling = False

    def unanswered(self, indices: Sequence[int]) -> list[int]:
        return [index for index in indices if not self._is_answered[:, index].all()]

    def predict(self, indices: Sequence[int], models: Sequence[Model]) -> bool:
        """Record the predictions of those rows that have none, and tell whether every model answered any."""
        indices = self.unanswered(indices)
        for place, model in enumerate(models):
            columns = [0] if len(model.classes) == 1 else [column_of(model, name) for name in self._model.classes]
            for index, decision in zip(indices, self._decide(model, indices), strict=True):
                if decision is not None:
                    self._decided[place, index] = decision.decided[columns]
                    self._values[place, index] = decision.values[columns]
                    self._is_answered[place, index] = True
        self.is_asked[indices] = True
        return bool(self._is_answered[:, indices].any(axis=1).all())

    @property
    def notes(self) -> list[str]:
        if failed := (self.is_asked & ~self._is_answered.all(axis=0)).sum():
            return [*self._notes, f"Rows without an answer: {failed:,}. {self._first_failure}"]
        return self._notes

    def matching(self, wanted: RowFilter, among: frozenset[Text] | None) -> Ints:
        """Return the indices of the rows that pass the filter, and have one of the texts `among`."""
        passes = np.ones(len(self), bool)
        if search := wanted.search.strip():
            passes &= self._holding(search)
        if wanted.outcome:
            passes &= self._with_outcome(wanted.outcome)
        if wanted.label:
            passes &= self._labels[:, column_of(self._model, wanted.label)]
        if wanted.predicted:
            passes &= self._decided[0, :, column_of(self._model, wanted.predicted)]
        if wanted.column and wanted.value.strip():
            passes &= self._with_value(wanted.column, wanted.value.strip().casefold())
        if among is not None:
            passes &= np.array([text in among for text in self.data.texts], bool)
        return np.flatnonzero(passes)

    def common_values(self, column: str) -> list[str]:
        return [value for value, _ in Counter(filter(None, self.cells(column))).most_common(_SUGGESTED_VALUES)]

    def place(self, index: int) -> str:
        return f"line {self.data.lines[index]:,}" if self.data.lines else f"row {self.data.positions[index]:,}"

    def true_classes(self, index: int) -> list[str]:
        return [self._model.classes[column] for column in np.flatnonzero(self._labels[index])]

    def label(self, index: int) -> str | None:
        if self._model.outputs.regression:
            return self.data.labels[index] if self.data.labels else None
        return name_classes(self.true_classes(index)) if self.is_labelled[index] else None

    def decision(self, model: int, index: int) -> Decision | None:
        if not self._is_answered[model, index]:
            return None
        return Decision(self._model, self._decided[model, index], self._values[model, index])

    def is_wrong(self, decision: Decision | None, index: int) -> bool:
        if decision is None or not self.is_labelled[index]:
            return False
        # Two models may spell and order their classes differently.
        decided = {spelling_in(self._model.classes, name) for name in decision.classes}
        return decided != set(self.true_classes(index))

    def _next_block(self) -> list[int]:
        shown = [index for index in self.shown if not self.is_asked[index]]
        return shown or np.flatnonzero(~self.is_asked)[:_BLOCK_ROWS].tolist()

    def _decide(self, model: Model, indices: Sequence[int]) -> list[Decision | None]:
        querier = Querier(model)
        try:
            decisions = decide(querier, [self.data.texts[index] for index in indices]) if indices else []
        except LimitError:
            raise
        except WhywordError as error:
            self._first_failure = self._first_failure or str(error)
            return [None] * len(indices)
        self._first_failure = self._first_failure or next(iter(querier.failures), "")
        return decisions

    def _label_warnings(self) -> list[str]:
        """Warn if the labels would fit the predictions far better in another order."""
        if self._model.outputs.multilabel:
            return []
        known = self.is_labelled & self._is_answered[0]
        labels = self._labels[known].argmax(axis=1).tolist()
        predictions = self._decided[0, known].argmax(axis=1).tolist()
        return label_order_warnings(Counter(zip(labels, predictions, strict=True)), self._model.classes)

    def _with_outcome(self, outcome: str) -> Masks:
        if outcome == "disagree":
            return np.asarray(self._is_answered.all(axis=0) & (self._decided[0] != self._decided[-1]).any(axis=1))
        is_known = self.is_labelled & self._is_answered
        differs = (self._decided != self._labels).any(axis=2)
        wrong, right = is_known & differs, is_known & ~differs
        masks: dict[str, Masks] = {
            "wrong": wrong[0],
            "right": right[0],
            "regressed": right[0] & wrong[-1],
            "fixed": wrong[0] & right[-1],
        }
        return masks[outcome]

    def _with_value(self, column: str, value: str) -> Masks:
        """Select the rows with exactly this value or, if there are none, those whose value holds it."""
        cells = [cell.casefold() for cell in self.cells(column)]
        is_equal = np.array([cell == value for cell in cells], bool)
        return is_equal if is_equal.any() else np.array([value in cell for cell in cells], bool)

    def _find_holding(self, search: str) -> Masks:
        pattern = phrase_pattern(search)
        return np.array([any(map(pattern.search, segments(text))) for text in self.data.texts], bool)

    def _read_cells(self, column: str) -> list[str]:
        column = spelling_in(self.data.columns, column)
        check_choice("column", column, self.data.columns)
        return ["" if cell is None else str(cell).strip() for cell in self.data.columns[column]]


def excerpt(text: Text, marks: Sequence[str] = ()) -> tuple[str, str, str]:
    """Cut a short stretch from the text: what stands before the first of the marks, that mark, and what follows."""
    line = one_line(" ‖ ".join(segments(text)))
    match = next(filter(None, (_search(one_line(mark), line) for mark in marks if mark.strip())), None)
    if match is None:
        return one_line(line, _EXCERPT_CHARACTERS), "", ""
    start = 0 if match.end < _EXCERPT_CHARACTERS else max(match.start - _CHARACTERS_BEFORE_MATCH, 0)
    end = max(start + _EXCERPT_CHARACTERS, match.end + _CHARACTERS_BEFORE_MATCH)
    before = ("…" if start else "") + line[start : match.start]
    return before, line[match.start : match.end], line[match.end : end] + ("…" if end < len(line) else "")


def _search(mark: str, line: str) -> Span | None:
    """Find the mark as whole words or, failing that, inside a word."""
    anywhere = (Span(*match.span()) for match in phrase_pattern(mark).finditer(line))
    return next(chain(find_whole_words(line, mark), anywhere), None)
