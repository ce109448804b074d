"""From a run's records to every figure of every text, in one pass."""

import math
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from whyword.arrays import Floats
from whyword.evaluation.store.folder import StoredRun
from whyword.evaluation.store.items import Item
from whyword.evaluation.store.manifest import Manifest
from whyword.evaluation.store.records import Entry, Head
from whyword.explainers.catalogue import METHODS
from whyword.metrics.catalogue import Figure, judge_metric
from whyword.metrics.deletion import DeletionCurves
from whyword.metrics.plausibility import plausibility, truth
from whyword.metrics.similarity import rank_correlation, top_overlap
from whyword.text.units import is_blank

AREA: Figure = ("area", None, None)
# Not a method: for each text, the best order that search or any contestant found.
BEST = ""


class Column:
    """One figure's values, and the rows of the run that they belong to. An undefined value is NaN."""

    def __init__(self) -> None:
        self.rows = array("i")
        self.values = array("d")


class Results:
    def __init__(self, stored: StoredRun) -> None:
        self.stored = stored
        self.manifest = manifest = stored.manifest
        self.items = items = stored.items
        self.methods = manifest.named()
        self._current = {name for name, method in manifest.methods.items() if method.current}
        self._has_rationales = any(item.rationale is not None for item in items)
        # Reference lines only frame the others. The order of their scores is all that they give.
        self.roles = {name: getattr(METHODS.get(own.kind), "role", "method") for name, own in manifest.methods.items()}
        self.unsigned = {
            name for name, own in manifest.methods.items() if not getattr(METHODS.get(own.kind), "signed", 1)
        }
        # The control of a run without reference lines is measured for the verdict, and stands in no table.
        self.shown = [name for name, own in manifest.methods.items() if not own.hidden]
        self._sizes: list[int] = []
        self.picks: dict[str, Counter[str]] = defaultdict(Counter)
        self.columns: dict[str, dict[Figure, Column]] = {
            method: defaultdict(Column) for method in (*manifest.methods, BEST)
        }
        self.agreement: dict[tuple[str, str], dict[Figure, Column]] = {
            pair: defaultdict(Column) for pair in combinations(manifest.named(), 2)
        }
        first_rows: dict[str, int] = {}
        # For each row, the first row with the same text.
        self.originals = np.array([first_rows.setdefault(item.key, row) for row, item in enumerate(items)], int)
        self.states: list[str] = []
        self.subsets: list[str] = []
        # Texts by their label and their prediction.
        self.confusion: Counter[tuple[int, int]] = Counter()
        self.cut: list[int] = []
        self.explained = 0
        self.failure: str | None = None
        self.caveats: dict[str, list[str]] = defaultdict(list)
        self.table_cost: Counter[str] = Counter()
        for row, (item, entry) in enumerate(stored.rows()):
            self.states.append(self._state(item, entry))
            self.subsets.append(self._subset(item, entry))
            self.failure = self.failure or entry.failure
            self.explained += bool(entry.scores)
            if entry.head and entry.head.unseen:
                self.cut.append(row)
            if entry.curves:
                self._add(row, item, entry)
        states = Counter(self.states) + Counter(cut=len(self.cut))
        self.counts = {state: states[state] for state in ("done", "blank", "failed", "pending", "cut")}
        self.failed = np.flatnonzero([state == "failed" for state in self.states])
        self.partial = bool(states["pending"] or states["failed"])

    @property
    def ks(self) -> list[int]:
        """The K values worth showing. One that exceeds most texts' length removes everything, for every method."""
        usual = np.median(self._sizes) if self._sizes else math.inf
        return [k for k in self.manifest.k if k <= usual] or self.manifest.k[:1]

    def in_role(self, role: str) -> list[str]:
        return [name for name, own in self.roles.items() if own == role]

    def dense(self, method: str, figure: Figure) -> Floats:
        """The figure for every row, NaN where there is none."""
        values = np.full(len(self.states), np.nan)
        if column := self.columns[method].get(figure):
            values[np.asarray(column.rows)] = column.values
        return values

    def lagging(self) -> list[str]:
        """The methods of earlier calls that lack a text which the latest call finished."""
        done = np.array(self.states) == "done"
        return [method for method in self.manifest.methods if np.isnan(self.dense(method, AREA)[done]).any()]

    def _state(self, item: Item, entry: Entry) -> str:
        if is_blank(item.text) or (entry.head and not entry.head.size):
            return "blank"
        if entry.failure:
            return "failed"
        asked = self.manifest.k, self.manifest.naopc
        if not (entry.curves.keys() >= self._current and entry.asked == asked):
            return "pending"
        judges = set(map(judge_metric, self.manifest.judges))
        return "done" if all(entry.curves[method].keys() >= judges for method in self._current) else "pending"

    def _subset(self, item: Item, entry: Entry) -> str:
        if item.label is None or entry.head is None:
            return ""
        predicted = predicted_columns(entry.head, self.manifest)
        if not self.manifest.model.outputs.startswith("multilabel") and len(item.label) == len(predicted) == 1:
            self.confusion[item.label[0], predicted[0]] += 1
        return "right" if predicted == list(item.label) else "wrong"

    def _add(self, row: int, item: Item, entry: Entry) -> None:
        areas = {}
        self._sizes.append(len(next(iter(entry.scores.values()))))
        for method in entry.curves:
            figures = self._figures(method, item, entry)
            _append(self.columns[method], row, figures)
            areas[method] = figures[AREA]
            record = entry.explanations[method]
            if self.manifest.methods[method].kind == "auto":
                self.picks[method][record.details["method"]] += 1
            if record.notes:
                self.caveats[method].append(record.notes[0])
            if {"table_queries", "table_seconds"} <= record.details.keys() and self.originals[row] == row:
                self.table_cost.update({name: record.details[name] for name in ("table_queries", "table_seconds")})
        if areas.keys() & self.in_role("search"):
            _append(self.columns[BEST], row, {AREA: max(areas.values())})
        for (first, second), columns in self.agreement.items():
            if first in areas and second in areas:
                _append(columns, row, dict(self._agreement(entry.scores[first], entry.scores[second])))

    def _agreement(self, first: Floats, second: Floats) -> Iterator[tuple[Figure, float]]:
        yield ("rank_correlation", None, None), rank_correlation(first, second)
        for k, overlap in zip(self.manifest.k, top_overlap(first, second, self.manifest.k), strict=True):
            yield ("top_overlap", None, k), overlap

    def _figures(self, method: str, item: Item, entry: Entry) -> dict[Figure, float]:
        manifest, scores, curves = self.manifest, entry.scores[method], entry.curves[method]
        deletion = DeletionCurves(scores, curves, regression=manifest.model.regression)
        record = entry.explanations[method]
        plain: dict[str, float | None] = {"seconds": record.seconds, "queries": record.queries}
        if manifest.methods[method].kind == "imported":
            plain = dict.fromkeys(plain)
        if "second" in curves:
            plain["second_area"] = deletion.area("second")
        plain |= {curve: deletion.area(curve) for curve in map(judge_metric, manifest.judges) if curve in curves}
        if method in entry.switches:
            count = entry.switches[method]
            plain |= {"switching_point": (count or len(scores)) / len(scores), "switched": count is not None}
        if entry.bounds and len(curves["top"]) > len(scores):
            plain["naopc"] = deletion.naopc(*entry.bounds)
        if repeat := entry.repeats.get(method):
            plain |= {"identity": repeat.identity, "stability": repeat.stability}
        if self._has_rationales:
            plain |= (truth if manifest.planted else plausibility)(scores, entry.units(), item.rationale or ())
        figures = deletion.figures(manifest.k, has_magnitudes=self.roles[method] == "method")
        if method in self.unsigned:
            figures |= {figure: math.nan for figure in figures if figure[1] in ("positive", "negative")}
        return figures | {(name, None, None): math.nan if value is None else value for name, value in plain.items()}


def predicted_columns(head: Head, manifest: Manifest) -> list[int]:
    outputs = head.outputs
    if head.predicted is not None:
        return head.predicted
    if manifest.model.outputs.startswith("multilabel"):
        return [column for column, probability in enumerate(outputs) if probability > 0.5]
    return [max(range(len(outputs)), key=outputs.__getitem__)]


def _append(columns: dict[Figure, Column], row: int, figures: dict[Figure, float]) -> None:
    for figure, value in figures.items():
        column = columns[figure]
        column.rows.append(row)
        column.values.append(value)
