"""A run's figures as tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from whyword.arrays import Floats, Ints
from whyword.evaluation.results.figures import FigureValues, Results
from whyword.metrics.catalogue import AGREEMENT, EVIDENCE, METRICS, YES_OR_NO, Figure, metric_bounds
from whyword.stats import clip_interval, estimate_mean, estimate_share

_METRIC_ORDER = list(METRICS)
_EVIDENCE_ORDER = [None, *EVIDENCE]
_REPEAT_METRICS = ("identity", "stability")

# For each row of the run, whether it is included.
_RowMask = NDArray[np.bool_]
# A figure's mean over some rows and its interval, and how many of the rows have a value or lack one.
_STATISTICS = ["mean", "low", "high", "n", "missing"]


def summary(results: Results, methods: list[str]) -> pd.DataFrame:
    """The mean of each figure of each method: over all texts and, with labels, over right and wrong predictions."""
    subset_masks = _subset_masks(results)
    records = []
    for method in methods:
        for (metric, evidence, k), column in _reported_columns(results, method):
            for subset, included in subset_masks.items():
                statistics = _summarise_column(metric, column, results, included)
                records.append((method, metric, evidence, k, subset, *statistics))
    return _make_frame(records, ["method", "metric", "evidence", "k", "subset", *_STATISTICS])


def by_text(results: Results, methods: list[str]) -> pd.DataFrame:
    """The value of each figure of each method on each row of the run."""
    records = [
        (row, method, metric, evidence, k, value)
        for method in methods
        for (metric, evidence, k), column in _reported_columns(results, method)
        for row, value in zip(column.rows, column.values, strict=True)
    ]
    return _make_frame(records, ["row", "method", "metric", "evidence", "k", "value"])


def agreement(results: Results) -> pd.DataFrame:
    """The mean of each measure of agreement, for each pair of methods."""
    all_rows = np.ones(len(results.states), bool)
    records = []
    for (first, second), columns in results.agreement.items():
        for (metric, _, k), column in columns.items():
            statistics = _summarise_column(metric, column, results, all_rows)
            records.append((first, second, metric, k, *statistics))
    return _make_frame(records, ["first", "second", "metric", "k", *_STATISTICS])


def average_by_text(text_ids: Ints, values: Floats) -> tuple[Floats, Floats]:
    """The mean value of each distinct text, and how many rows hold that text."""
    _, groups, counts = np.unique(text_ids, return_inverse=True, return_counts=True)
    sums = np.bincount(groups, weights=values, minlength=len(counts))
    return sums / counts, counts.astype(np.float64)


def _subset_masks(results: Results) -> dict[str, _RowMask]:
    subsets = np.array(results.subsets)
    masks = {"all": np.ones(len(subsets), bool)}
    has_labels = any(results.subsets)
    if has_labels:
        masks["right"] = subsets == "right"
        masks["wrong"] = subsets == "wrong"
    return masks


def _reported_columns(results: Results, method: str) -> Iterator[tuple[Figure, FigureValues]]:
    """The method's figures that belong in a table, in the catalogue's order."""
    columns = results.columns[method]
    figures = [(metric, evidence, k) for metric, evidence, k in columns if metric in METRICS]
    for figure in sorted(figures, key=_figure_order):
        metric, _, _ = figure
        column = columns[figure]
        # Clipping is worth a row only where it happened.
        if metric != "clipped" or any(column.values):
            yield figure, column


def _figure_order(figure: Figure) -> tuple[int, int, int | None]:
    metric, evidence, k = figure
    return _METRIC_ORDER.index(metric), _EVIDENCE_ORDER.index(evidence), k


def _summarise_column(metric: str, column: FigureValues, results: Results, included: _RowMask) -> tuple[float, ...]:
    rows, values = np.asarray(column.rows), np.asarray(column.values)
    is_defined = included[rows] & ~np.isnan(values)
    text_values, weights = average_by_text(results.first_rows[rows[is_defined]], values[is_defined])
    definition = (METRICS | AGREEMENT)[metric]
    estimate = estimate_share if definition.unit == YES_OR_NO else estimate_mean
    bounds = metric_bounds(definition, results.manifest.model.regression)
    mean, low, high = clip_interval(estimate(text_values, weights), bounds, text_values)

    defined_count = int(is_defined.sum())
    missing_count = int(included[rows].sum()) - defined_count
    # Only the first texts are explained twice, so the others that failed are not missed there.
    if metric not in _REPEAT_METRICS:
        failed_without_value = np.setdiff1d(results.failed_rows, rows)
        missing_count += int(included[failed_without_value].sum())
    return mean, low, high, defined_count, missing_count


def _make_frame(records: list[Any], columns: list[str]) -> pd.DataFrame:
    # The nullable type keeps K a whole number where some figures have none.
    return pd.DataFrame(records, columns=columns).astype({"k": "Int64"})
