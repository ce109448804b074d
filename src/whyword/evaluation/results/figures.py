"""From a run's records to every figure of every text, in one pass."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from whyword.arrays import Floats, Ints
from whyword.evaluation.results.text_figures import (
    agreement_figures,
    explanation_figures,
    has_signed_scores,
    method_role,
)
from whyword.evaluation.store.folder import StoredRun
from whyword.evaluation.store.items import Item
from whyword.evaluation.store.manifest import RunManifest
from whyword.evaluation.store.records import Entry, ExplanationRecord, TextRecord
from whyword.metrics.catalogue import Figure, judge_metric_name
from whyword.text.units import is_blank

AREA: Figure = ("area", None, None)
# Stands in for a method's name: for each text, the best order that search or any method reached.
BEST_ORDER = ""
_STATES = ("done", "blank", "failed", "pending")
_TABLE_COSTS = ("table_queries", "table_seconds")
# A multi-label model predicts each class that is more likely than not.
_MULTILABEL_THRESHOLD = 0.5


class FigureValues:
    """One figure's values, and the rows of the run that they belong to. An undefined value is NaN."""

    def __init__(self) -> None:
        self.rows = array("i")
        self.values = array("d")


class Results:
    """Every figure and tally of a run. The tables, the verdict and the report all read from this."""

    def __init__(self, stored: StoredRun) -> None:
        manifest = stored.manifest
        self.stored = stored
        self.manifest = manifest
        self.items = stored.items
        # For each row, the first row with the same text.
        self.first_rows = _find_first_rows(stored.items)
        self._has_rationales = any(item.rationale is not None for item in stored.items)

        # The methods that the user asked for.
        self.methods = manifest.named_methods()
        # Those and the reference lines, but not a hidden control, which is measured only for the verdict.
        self.visible_methods = [name for name, facts in manifest.methods.items() if not facts.hidden]
        self.roles = {name: method_role(facts) for name, facts in manifest.methods.items()}
        self.unsigned_methods = {name for name, facts in manifest.methods.items() if not has_signed_scores(facts)}
        self._current_methods = {name for name, facts in manifest.methods.items() if facts.current}

        # The figures of each method, and of each pair of methods.
        self.columns: dict[str, dict[Figure, FigureValues]] = {
            method: defaultdict(FigureValues) for method in (*manifest.methods, BEST_ORDER)
        }
        self.agreement: dict[tuple[str, str], dict[Figure, FigureValues]] = {
            pair: defaultdict(FigureValues) for pair in combinations(self.methods, 2)
        }
        # For each row: "done", "blank", "failed" or "pending".
        self.states: list[str] = []
        # For each row: "right" or "wrong", or empty if it lacks a label or a prediction.
        self.subsets: list[str] = []
        # For each row that the model has answered, the columns that it predicts.
        self.predictions: dict[int, list[int]] = {}
        # The rows that were cut at the model's length limit.
        self.cut: list[int] = []
        # How many rows have any explanation.
        self.explained = 0
        # The rows, counted by the columns of their label and their prediction.
        self.confusion: Counter[tuple[int, int]] = Counter()
        self.first_failure: str | None = None
        # For each method of the kind "auto", how often it picked each method.
        self.auto_picks: dict[str, Counter[str]] = defaultdict(Counter)
        # For each method, the first note of each explanation that has one.
        self.caveats: dict[str, list[str]] = defaultdict(list)
        # The queries and seconds that WordsWorth's table of words took.
        self.table_cost: Counter[str] = Counter()
        self._unit_counts: list[int] = []
        for row, (item, entry) in enumerate(stored.rows()):
            self._add_row(row, item, entry)

        self.counts = {state: self.states.count(state) for state in _STATES}
        self.counts["cut"] = len(self.cut)
        self.failed_rows = np.flatnonzero([state == "failed" for state in self.states])
        self.partial = bool(self.counts["pending"] or self.counts["failed"])

    @property
    def ks(self) -> list[int]:
        """The K values worth showing. One that exceeds most texts' length removes everything, for every method."""
        median_length = np.median(self._unit_counts) if self._unit_counts else math.inf
        useful_ks = [k for k in self.manifest.k if k <= median_length]
        return useful_ks or self.manifest.k[:1]

    def methods_with_role(self, role: str) -> list[str]:
        """The methods whose role is "method", "random" or "search"."""
        return [method for method in self.roles if self.roles[method] == role]

    def values_by_row(self, method: str, figure: Figure) -> Floats:
        """The figure for every row, NaN where there is none."""
        values = np.full(len(self.states), np.nan)
        column = self.columns[method].get(figure)
        if column is not None:
            values[np.asarray(column.rows)] = column.values
        return values

    def incomplete_methods(self) -> list[str]:
        """The methods of earlier calls that lack a text which the latest call finished."""
        is_done = np.array(self.states) == "done"
        return [method for method in self.manifest.methods if np.isnan(self.values_by_row(method, AREA)[is_done]).any()]

    def _add_row(self, row: int, item: Item, entry: Entry) -> None:
        self.states.append(self._find_state(item, entry))
        self._add_prediction(row, item, entry)
        self.first_failure = self.first_failure or entry.failure
        if entry.scores:
            self.explained += 1
        if entry.text_record and entry.text_record.unseen:
            self.cut.append(row)
        if entry.curves:
            self._add_figures(row, item, entry)

    def _find_state(self, item: Item, entry: Entry) -> str:
        has_no_units = entry.text_record is not None and entry.text_record.size == 0
        if is_blank(item.text) or has_no_units:
            return "blank"
        if entry.failure:
            return "failed"
        return "done" if self._is_complete(entry) else "pending"

    def _is_complete(self, entry: Entry) -> bool:
        """Whether the text has all that the latest call asked for."""
        if entry.asked != (self.manifest.k, self.manifest.naopc):
            return False
        judge_curves = {judge_metric_name(removal) for removal in self.manifest.judges}
        return all(
            method in entry.curves and entry.curves[method].keys() >= judge_curves for method in self._current_methods
        )

    def _add_prediction(self, row: int, item: Item, entry: Entry) -> None:
        """Note the model's prediction, and whether it matches the row's label."""
        record = entry.text_record
        if record is not None:
            self.predictions[row] = predicted_columns(record, self.manifest)
        if item.label is None or record is None:
            self.subsets.append("")
            return
        predicted = self.predictions[row]
        self.subsets.append("right" if predicted == list(item.label) else "wrong")
        if not self.manifest.model.multilabel and len(item.label) == len(predicted) == 1:
            self.confusion[item.label[0], predicted[0]] += 1

    def _add_figures(self, row: int, item: Item, entry: Entry) -> None:
        any_scores = next(iter(entry.scores.values()))
        self._unit_counts.append(len(any_scores))
        areas = {}
        for method in entry.curves:
            figures = explanation_figures(self.manifest, method, item, entry, self._has_rationales)
            _append_figures(self.columns[method], row, figures)
            areas[method] = figures[AREA]
            self._add_diagnostics(row, entry.explanations[method])
        if any(self.roles[method] == "search" for method in areas):
            _append_figures(self.columns[BEST_ORDER], row, {AREA: max(areas.values())})
        for (first, second), columns in self.agreement.items():
            if first in areas and second in areas:
                figures = agreement_figures(entry.scores[first], entry.scores[second], self.manifest.k)
                _append_figures(columns, row, figures)

    def _add_diagnostics(self, row: int, record: ExplanationRecord) -> None:
        """Tally what an explanation says besides its scores, for the run's notes."""
        if self.manifest.methods[record.method].kind == "auto":
            self.auto_picks[record.method][record.details["method"]] += 1
        if record.notes:
            self.caveats[record.method].append(record.notes[0])
        # The rows of a repeated text share one record, whose cost was paid once.
        is_first_row = self.first_rows[row] == row
        if is_first_row and all(cost in record.details for cost in _TABLE_COSTS):
            self.table_cost.update({cost: record.details[cost] for cost in _TABLE_COSTS})


def predicted_columns(record: TextRecord, manifest: RunManifest) -> list[int]:
    """The columns of the classes that the model predicts for the whole text."""
    if record.predicted is not None:
        return record.predicted
    outputs = record.outputs
    if manifest.model.multilabel:
        return [column for column, probability in enumerate(outputs) if probability > _MULTILABEL_THRESHOLD]
    return [outputs.index(max(outputs))]


def _find_first_rows(items: Sequence[Item]) -> Ints:
    first_row_by_key: dict[str, int] = {}
    for row, item in enumerate(items):
        first_row_by_key.setdefault(item.key, row)
    return np.array([first_row_by_key[item.key] for item in items], int)


def _append_figures(columns: dict[Figure, FigureValues], row: int, figures: dict[Figure, float]) -> None:
    for figure, value in figures.items():
        column = columns[figure]
        column.rows.append(row)
        column.values.append(value)
