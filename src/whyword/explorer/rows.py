"""The data's rows, the predictions that are known so far, and the filters on both."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from whyword.arrays import Ints, Masks
from whyword.data.reader import Dataset
from whyword.display.answers import name_classes
from whyword.display.wording import one_line
from whyword.errors import WhywordError, check_choice
from whyword.explorer.answers import Decision, column_of
from whyword.explorer.messages import RowFilter, View
from whyword.models.contract import Model
from whyword.text.labels import label_order_warnings, match_labels
from whyword.text.search import find_whole_words, phrase_pattern
from whyword.text.units import Span, Text, segments

ROWS_PER_PAGE = 10
# About two lines of the list.
_EXCERPT_CHARACTERS = 200
_CHARACTERS_BEFORE_MATCH = 50
# The filter suggests this many of a column's commonest values.
_SUGGESTED_VALUES = 50
# While predictions fill in, the page repeats its search every second.
_SEARCHES_KEPT = 4


class Rows:
    """The data with its predictions, by the first model's classes. One thread records them while others read."""

    def __init__(self, data: Dataset, models: Sequence[Model], label_map: Mapping[str, str] | None) -> None:
        self.texts = data.texts
        self._data = data
        self._models = models
        self._model = models[0]
        shape = (len(models), len(data.texts))
        self.is_asked = np.zeros(len(data.texts), bool)
        self._is_answered = np.zeros(shape, bool)
        self._decided = np.zeros((*shape, len(self._model.classes)), bool)
        self._values = np.zeros(self._decided.shape)

        self._is_labelled = np.zeros(len(data.texts), bool)
        self._labels = np.zeros(self._decided.shape[1:], bool)
        if data.labels is not None and not self._model.outputs.regression:
            matched = match_labels(data.labels, self._model.classes, label_map, several=self._model.outputs.multilabel)
            self._is_labelled[:] = [columns is not None for columns in matched]
            places = [(row, column) for row, columns in enumerate(matched) for column in columns or ()]
            self._labels[tuple(np.array(places, int).reshape(-1, 2).T)] = True
        self._holding = lru_cache(_SEARCHES_KEPT)(self._find_holding)
        self._cells = lru_cache(1)(self._read_cells)

    def __len__(self) -> int:
        return len(self.texts)

    def overview(self) -> View:
        return {"count": len(self), "columns": list(self._data.columns), "hasLabels": bool(self._is_labelled.any())}

    def record(self, indices: Sequence[int], decisions_by_model: Sequence[Sequence[Decision | None]]) -> None:
        for place, (model, decisions) in enumerate(zip(self._models, decisions_by_model, strict=True)):
            columns = [0] if len(model.classes) == 1 else [column_of(model, name) for name in self._model.classes]
            for index, decision in zip(indices, decisions, strict=True):
                if decision is not None:
                    self._decided[place, index] = decision.decided[columns]
                    self._values[place, index] = decision.values[columns]
                    self._is_answered[place, index] = True
        self.is_asked[list(indices)] = True

    @property
    def failed_count(self) -> int:
        return int((self.is_asked & ~self._is_answered.all(axis=0)).sum())

    def label_warnings(self) -> list[str]:
        """Warn if the labels would fit the predictions far better in another order."""
        if self._model.outputs.multilabel:
            return []
        known = self._is_labelled & self._is_answered[0]
        pairs = zip(
            self._labels[known].argmax(axis=1).tolist(), self._decided[0, known].argmax(axis=1).tolist(), strict=True
        )
        return label_order_warnings(Counter(pairs), self._model.classes)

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
            passes &= np.array([text in among for text in self.texts], bool)
        return np.flatnonzero(passes)

    def common_values(self, column: str) -> list[str]:
        return [value for value, _ in Counter(filter(None, self._cells(column))).most_common(_SUGGESTED_VALUES)]

    def summary(self, index: int, marks: Sequence[str], column: str) -> View:
        """Describe a row for the list. Its excerpt shows the first of the `marks` that it holds."""
        lines = self._data.lines
        differs = (self._decided[:, index] != self._labels[index]).any(axis=1)
        return {
            "index": index,
            "place": f"line {lines[index]:,}" if lines else f"row {self._data.positions[index]:,}",
            "excerpt": excerpt(self.texts[index], marks),
            "label": self._label(index),
            "answers": [self._answer(place, index) for place in range(len(self._models))],
            "areWrong": (differs & self._is_answered[:, index] & self._is_labelled[index]).tolist(),
            "value": one_line(self._cells(column)[index], _CHARACTERS_BEFORE_MATCH) if column else "",
        }

    def whole(self, index: int) -> View:
        if not 0 <= index < len(self):
            raise WhywordError(f"The data has no row {index:,}.")
        return self.summary(index, (), "") | {"text": self.texts[index], "classes": self._true_classes(index)}

    def _label(self, index: int) -> str | None:
        if self._model.outputs.regression:
            return self._data.labels[index] if self._data.labels else None
        if not self._is_labelled[index]:
            return None
        return name_classes(self._true_classes(index))

    def _true_classes(self, index: int) -> list[str]:
        return [self._model.classes[column] for column in np.flatnonzero(self._labels[index])]

    def _answer(self, place: int, index: int) -> str | None:
        if not self._is_answered[place, index]:
            return "no answer" if self.is_asked[index] else None
        decision = Decision(self._decided[place, index], self._values[place, index])
        certainty = decision.certainty(self._models[place])
        return f"{decision.name(self._model)} ({certainty})" if certainty else decision.name(self._model)

    def _with_outcome(self, outcome: str) -> Masks:
        if outcome == "disagree":
            return np.asarray(self._is_answered.all(axis=0) & (self._decided[0] != self._decided[-1]).any(axis=1))
        is_known = self._is_labelled & self._is_answered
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
        cells = [cell.casefold() for cell in self._cells(column)]
        is_equal = np.array([cell == value for cell in cells], bool)
        return is_equal if is_equal.any() else np.array([value in cell for cell in cells], bool)

    def _find_holding(self, search: str) -> Masks:
        pattern = phrase_pattern(search)
        return np.array([any(map(pattern.search, segments(text))) for text in self.texts], bool)

    def _read_cells(self, column: str) -> list[str]:
        check_choice("column", column, self._data.columns)
        return ["" if cell is None else str(cell).strip() for cell in self._data.columns[column]]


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
