"""From a run's records to every figure of every text, in one pass."""

import math
from array import array
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from whyword.arrays import Floats
from whyword.evaluation.store.folder import Item, RunManifest, StoredRun
from whyword.evaluation.store.records import Entry, ExplanationRecord, TextRecord
from whyword.explainers.catalogue import METHODS
from whyword.metrics import agreement
from whyword.metrics.catalogue import Figure, judge_metric_name
from whyword.metrics.deletion import DeletionCurves, percent_counts
from whyword.text.units import is_blank

# Stands in for a method's name: for each text, the best order that search or any method reached.
BEST_ORDER = ""
# A multi-label model predicts each class that is more likely than not.
_MULTILABEL_THRESHOLD = 0.5
# A report gives its examples at the run's K that is nearest to this.
_EXAMPLE_K = 5


class Results:
    """Every figure and tally of a run. The tables, the verdict and the report all read from this."""

    def __init__(self, stored: StoredRun) -> None:
        manifest = stored.manifest
        self.stored = stored
        self.manifest = manifest
        self.items = stored.items
        first_row_by_key: dict[str, int] = {}
        # For each row, the first row with the same text.
        self.first_rows = np.array(
            [first_row_by_key.setdefault(item.key, row) for row, item in enumerate(self.items)], int
        )
        self._has_rationales = any(item.rationale is not None for item in self.items)

        # The methods that the user asked for.
        self.methods = manifest.named_methods()
        # Those and the reference lines, but not a hidden control, which is measured only for the verdict.
        self.visible_methods = [name for name, facts in manifest.methods.items() if not facts.hidden]
        self.roles = {name: method_role(manifest, name) for name in manifest.methods}
        # These say how much a unit matters, but not which way it moves the target.
        unsigned_kinds = [kind for kind, method in METHODS.items() if not method.signed]
        self.unsigned_methods = {name for name, facts in manifest.methods.items() if facts.kind in unsigned_kinds}

        # By method or pair of methods, then by figure: the rows that have it, and its values there. NaN is undefined.
        self.figures: dict[str | tuple[str, str], dict[Figure, tuple[array[int], array[float]]]]
        self.figures = defaultdict(dict)
        # The rows in each state. A row that was cut at the model's length limit is in one of the other states too.
        self.rows: dict[str, list[int]] = {state: [] for state in ("done", "blank", "failed", "pending", "cut")}
        # For each row that the model has answered, the columns that it predicts.
        self.predictions: dict[int, list[int]] = {}
        # For each of those rows that has a label, "right" or "wrong".
        self.outcomes: dict[int, str] = {}
        # For each row that has any explanation, its number of units.
        self.sizes: dict[int, int] = {}
        self.first_failure: str | None = None
        # For each method of the kind "auto", how often it picked each method.
        self.auto_picks: dict[str, Counter[str]] = defaultdict(Counter)
        # For each method, the first note of each explanation that has one.
        self.caveats: dict[str, list[str]] = defaultdict(list)
        # The queries and seconds that WordsWorth's table of words took.
        self.table_cost: Counter[str] = Counter()
        for row, (item, entry) in enumerate(stored.rows()):
            self._add_row(row, item, entry)

        self.counts = {state: len(rows) for state, rows in self.rows.items()}
        self.partial = bool(self.rows["pending"] or self.rows["failed"])
        # The K values worth showing. One that exceeds most texts' length removes everything, for every method.
        median_size = np.median(list(self.sizes.values()) or math.inf)
        self.ks = [k for k in manifest.k if k <= median_size] or manifest.k[:1]
        self.example_k = min(self.ks, key=lambda k: abs(k - _EXAMPLE_K))

    def values_by_row(self, method: str, metric: str, k: int | None = None) -> Floats:
        """A metric for every row, NaN where there is none. At a K, it is the one on all evidence."""
        by_row = np.full(len(self.items), np.nan)
        if column := self.figures[method].get((metric, None if k is None else "all", k)):
            rows, values = column
            by_row[np.asarray(rows)] = values
        return by_row

    def _add_row(self, row: int, item: Item, entry: Entry) -> None:
        self.rows[self._find_state(item, entry)].append(row)
        self.first_failure = self.first_failure or entry.failure
        if entry.text_record is None:
            return
        if entry.text_record.unseen:
            self.rows["cut"].append(row)
        if entry.scores:
            self.sizes[row] = entry.text_record.size
        self.predictions[row] = predicted_columns(entry.text_record, self.manifest)
        if item.label is not None:
            self.outcomes[row] = "right" if self.predictions[row] == list(item.label) else "wrong"

        figures = {method: self._explanation_figures(method, item, entry) for method in entry.curves}
        for method in figures:
            self._append(method, row, figures[method])
            self._add_diagnostics(row, entry.explanations[method])
        if any(self.roles[method] == "search" for method in figures):
            area = ("area", None, None)
            self._append(BEST_ORDER, row, {area: max(figures[method][area] for method in figures)})
        for first, second in combinations([method for method in self.methods if method in figures], 2):
            pair_figures = agreement.agreement_figures(entry.scores[first], entry.scores[second], self.manifest.k)
            self._append((first, second), row, pair_figures)

    def _append(self, owner: str | tuple[str, str], row: int, figures: dict[Figure, float]) -> None:
        columns = self.figures[owner]
        for figure, value in figures.items():
            if figure not in columns:
                columns[figure] = array("i"), array("d")
            rows, values = columns[figure]
            rows.append(row)
            values.append(value)

    def _find_state(self, item: Item, entry: Entry) -> str:
        """A text is done when it has all that the latest call asked for."""
        manifest = self.manifest
        if is_blank(item.text) or (entry.text_record and entry.text_record.size == 0):
            return "blank"
        if entry.failure:
            return "failed"
        curves = {"top", *map(judge_metric_name, manifest.judges)}
        methods = [name for name, facts in manifest.methods.items() if facts.current]
        has_curves = all(entry.curves.get(method, {}).keys() >= curves for method in methods)
        return "done" if has_curves and entry.asked == (manifest.k, manifest.naopc) else "pending"

    def _explanation_figures(self, method: str, item: Item, entry: Entry) -> dict[Figure, float]:
        """Every figure that was measured for one method's explanation of one text."""
        manifest, scores, curves = self.manifest, entry.scores[method], entry.curves[method]
        size = len(scores)
        deletion = DeletionCurves(scores, curves, regression=manifest.model.regression)
        values: dict[str, float | None] = {
            "area": deletion.area("top"),
            "comprehensiveness": deletion.mean_drop("top", percent_counts(size)),
            "sufficiency": deletion.mean_drop("kept", percent_counts(size)),
        }
        # The areas under other removals go by their curves' names. Only the verdict uses the one called "second".
        values |= {curve: deletion.area(curve) for curve in curves if curve not in ("top", "bottom", "kept")}
        if method in entry.switches:
            values["switching_point"] = (entry.switches[method] or size) / size
            values["switched"] = entry.switches[method] is not None
        if entry.bounds and len(curves["top"]) > size:
            values["naopc"] = deletion.naopc(*entry.bounds)
        if repeat := entry.repeats.get(method):
            values |= {"identity": repeat.identity, "stability": repeat.stability}
        if self._has_rationales:
            compare = agreement.planted_word_metrics if manifest.planted else agreement.plausibility
            values |= compare(scores, agreement.marked_units(entry.units(), item.rationale or ()))
        # Imported scores were made elsewhere, at an unknown cost.
        is_imported = manifest.methods[method].kind == "imported"
        values["seconds"] = None if is_imported else entry.explanations[method].seconds
        values["queries"] = None if is_imported else entry.explanations[method].queries

        # The scores of a reference line are only an order.
        figures = deletion.figures_at_k(manifest.k, has_magnitudes=self.roles[method] == "method")
        if method in self.unsigned_methods:
            figures |= {(metric, evidence, k): math.nan for metric, evidence, k in figures if evidence != "all"}
        return figures | {
            (metric, None, None): math.nan if value is None else value for metric, value in values.items()
        }

    def _add_diagnostics(self, row: int, record: ExplanationRecord) -> None:
        """Tally what an explanation says besides its scores, for the run's notes."""
        if self.manifest.methods[record.method].kind == "auto":
            self.auto_picks[record.method][record.details["method"]] += 1
        if record.notes:
            self.caveats[record.method].append(record.notes[0])
        # The rows of a repeated text share one record, whose cost was paid once.
        if self.first_rows[row] == row and {"table_queries", "table_seconds"} <= record.details.keys():
            self.table_cost.update(queries=record.details["table_queries"], seconds=record.details["table_seconds"])


def method_role(manifest: RunManifest, method: str) -> str:
    """Either "method" for one that competes, or "random" or "search" for a reference line."""
    kind = manifest.methods[method].kind
    return METHODS[kind].role if kind in METHODS else "method"


def predicted_columns(record: TextRecord, manifest: RunManifest) -> list[int]:
    """The columns of the classes that the model predicts for the whole text."""
    if record.predicted is not None:
        return record.predicted
    if manifest.model.multilabel:
        return [column for column, probability in enumerate(record.outputs) if probability > _MULTILABEL_THRESHOLD]
    return [record.outputs.index(max(record.outputs))]
