"""A run's figures as tables."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from whyword.arrays import Floats, Ints
from whyword.evaluation.results.figures import Column, Results
from whyword.evaluation.results.statistics import estimate, estimate_share
from whyword.metrics.catalogue import AGREEMENT, EVIDENCE, METRICS, YES_OR_NO, Figure

_ESTIMATE = ["mean", "low", "high", "n", "missing"]


def summary(results: Results, methods: list[str]) -> pd.DataFrame:
    subsets = np.array(results.subsets)
    chosen = {"all": np.ones(len(subsets), bool)}
    if any(results.subsets):
        chosen |= {name: subsets == name for name in ("right", "wrong")}
    rows = [
        (method, *figure, subset, *_described(figure[0], column, results, included))
        for method in methods
        for figure, column in _reported(results, method)
        for subset, included in chosen.items()
    ]
    return _frame(rows, ["method", "metric", "evidence", "k", "subset", *_ESTIMATE])


def by_text(results: Results, methods: list[str]) -> pd.DataFrame:
    rows = [
        (row, method, *figure, value)
        for method in methods
        for figure, column in _reported(results, method)
        for row, value in zip(column.rows, column.values, strict=True)
    ]
    return _frame(rows, ["row", "method", "metric", "evidence", "k", "value"])


def agreement(results: Results) -> pd.DataFrame:
    everything = np.ones(len(results.states), bool)
    rows = [
        (*pair, metric, k, *_described(metric, column, results, everything))
        for pair, columns in results.agreement.items()
        for (metric, _, k), column in columns.items()
    ]
    return _frame(rows, ["first", "second", "metric", "k", *_ESTIMATE])


def distinct(texts: Ints, values: Floats) -> tuple[Floats, Floats]:
    """One value for each distinct text, and how many rows hold that text."""
    _, places, counts = np.unique(texts, return_inverse=True, return_counts=True)
    return np.bincount(places, values, len(counts)) / counts, counts.astype(np.float64)


def _reported(results: Results, method: str) -> Iterator[tuple[Figure, Column]]:
    columns = results.columns[method]
    order = list(METRICS)
    figures = [figure for figure in columns if figure[0] in METRICS]
    for figure in sorted(figures, key=lambda at: (order.index(at[0]), (None, *EVIDENCE).index(at[1]), at[2])):
        if figure[0] != "clipped" or any(columns[figure].values):
            yield figure, columns[figure]


def _described(metric: str, column: Column, results: Results, included: Any) -> tuple[float, float, float, int, int]:
    rows, values = np.asarray(column.rows), np.asarray(column.values)
    defined = included[rows] & ~np.isnan(values)
    unit = (METRICS | AGREEMENT)[metric].unit
    interval = estimate_share if unit == YES_OR_NO else estimate
    mean, low, high = interval(*distinct(results.originals[rows[defined]], values[defined]))
    low, high = np.clip([low, high], unit.lowest, unit.highest)
    # Only the first texts are explained twice, so the others that failed are not missed there.
    failed = rows[:0] if metric in ("identity", "stability") else np.setdiff1d(results.failed, rows)
    return mean, low, high, int(defined.sum()), int(included[rows].sum() - defined.sum() + included[failed].sum())


def _frame(rows: list[Any], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=columns).astype({"k": "Int64"})
