"""A run's metrics as tables for people: a row per method, with the verdict's leader in bold."""

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from whyword.display.blocks import EstimateCell, Table
from whyword.metrics import catalogue
from whyword.metrics.catalogue import AGREEMENT, METRICS, better_direction, describe_metric

# By the name of its file, the caption of each table that has a column per metric, and those metrics.
GROUPS = {
    "truth": ("Finding the planted words", catalogue.PLANTED_WORDS),
    "deletion": ("Further measures of faithfulness", catalogue.JUDGED_AREAS | catalogue.FURTHER_DELETION),
    "plausibility": ("Agreement with the rationales: plausibility, not faithfulness", catalogue.PLAUSIBILITY),
    "cost": ("Repeatability and cost", catalogue.REPEATABILITY | catalogue.COST),
}
K_COLUMN_PREFIX = "K = "
BOLD_NOTE = "Means with 95% confidence intervals. Bold marks the verdict's best method, wherever no other is ahead."

_NO_ESTIMATE = EstimateCell(math.nan, math.nan, math.nan)
_SUBSET_TITLES = {"all": "All texts", "right": "Rightly classified", "wrong": "Misclassified"}


def leaderboard_table(leaderboard: pd.DataFrame, front_runners: Collection[str]) -> Table:
    """The leaderboard by area as a table. `front_runners` are the verdict's, which another metric may have decided."""
    is_best = np.isclose(leaderboard.area, leaderboard.area[leaderboard.role == "method"].max(), rtol=1e-9, atol=0)
    is_bold = leaderboard.method.isin(front_runners) & is_best
    areas = list(map(EstimateCell, leaderboard.area, leaderboard.low, leaderboard.high, is_bold))
    frame = leaderboard.assign(area=np.array(areas)).drop(columns=["low", "high", "front"])
    frame = frame.rename(columns={"share": "random to best"}).rename(columns=str.capitalize)
    notes = [describe_metric("area"), "Leads: by the verdict's metric, no method is significantly better."]
    return Table(frame, "Leaderboard", notes=notes, percent=["Random to best"])


def summary_tables(
    summary: pd.DataFrame, competing: Collection[str], front_runners: Collection[str]
) -> Iterator[tuple[str, Table]]:
    """Every table that `Run.summary()` has numbers for, with the name of its file."""
    summary = summary.assign(competes=summary.method.isin(competing), front=summary.method.isin(front_runners))
    overall = summary[summary.subset == "all"]
    for key, rows in overall[overall.metric.isin(catalogue.AT_K)].groupby(["metric", "evidence"], sort=False):
        metric, evidence = map(str, key)
        direction = better_direction(metric, evidence)
        columns = {f"{K_COLUMN_PREFIX}{k}": _estimates_by_method(k_rows, direction) for k, k_rows in rows.groupby("k")}
        caption = f"{METRICS[metric].title}, {evidence} evidence"
        note = f"{describe_metric(metric, evidence)} {_describe_coverage(rows)}"
        yield f"{metric}_{evidence}", Table(frame_by_method(columns), caption, notes=[note])

    for group, (caption, metrics) in GROUPS.items():
        by_metric = {name: overall[overall.metric == name] for name in metrics if name in overall.metric.array}
        columns = {
            METRICS[name].title: _estimates_by_method(by_metric[name], METRICS[name].better) for name in by_metric
        }
        notes = [f"{describe_metric(name)} {_describe_coverage(rows)}" for name, rows in by_metric.items()]
        if columns:
            yield group, Table(frame_by_method(columns), caption, notes=notes)

    # The summary's area for search is not the leaderboard's line of that name, so only competitors get a row.
    areas = summary[(summary.metric == "area") & summary.competes]
    if set(areas.subset[areas.n > 0]) == set(_SUBSET_TITLES):
        by_title = {title: areas[areas.subset == subset] for subset, title in _SUBSET_TITLES.items()}
        columns = {title: _estimates_by_method(rows, "higher") for title, rows in by_title.items()}
        sizes = " ".join(f"{title}: {_format_range(rows.n)}." for title, rows in by_title.items())
        yield "area_by_outcome", Table(frame_by_method(columns), "Area on right and wrong predictions", notes=[sizes])


def agreement_tables(pairs: pd.DataFrame, k: int) -> Iterator[tuple[str, Table]]:
    """For each measure of agreement, a row per pair of methods, with the name of its file."""
    for name, metric in AGREEMENT.items():
        rows = pairs[(pairs.metric == name) & (pairs.k.isna() | (pairs.k == k))]
        if not rows.empty:
            means = [EstimateCell(*estimate) for estimate in rows[["mean", "low", "high"]].to_numpy()]
            frame = rows[["first", "second"]].assign(mean=pd.Series(means, rows.index)).rename(columns=str.capitalize)
            note = f"{metric.description} 1 is full agreement. {_describe_coverage(rows)}"
            yield name, Table(frame, metric.title.format(k=k), notes=[note])


def frame_by_method(columns: Mapping[str, Mapping[str, EstimateCell]]) -> pd.DataFrame:
    """A row per method, from each column's title and its estimates by method."""
    methods = dict.fromkeys(method for column in columns.values() for method in column)
    rows = [[method, *(column.get(method, _NO_ESTIMATE) for column in columns.values())] for method in methods]
    return pd.DataFrame(rows, columns=["Method", *columns], dtype=object)


def _estimates_by_method(rows: pd.DataFrame, direction: str) -> dict[str, EstimateCell]:
    """One column's cells. A front runner is marked if it has the best mean of two or more competitors."""
    means = rows["mean"][rows.competes].dropna()
    best_mean = means.max() if direction == "higher" else means.min()
    cells = {}
    for row in rows.to_dict("records"):
        is_best = row["front"] and len(means) > 1 and math.isclose(row["mean"], best_mean)
        cells[row["method"]] = EstimateCell(row["mean"], row["low"], row["high"], best=is_best)
    return cells


def _describe_coverage(rows: pd.DataFrame) -> str:
    """On how many texts a metric is defined, and on how many it is not."""
    defined = rows[rows.n > 0]
    if defined.empty:
        return "It is undefined on every text."
    return f"Texts measured: {_format_range(defined.n)}. Undefined: {_format_range(defined.missing)}."


def _format_range(counts: "pd.Series[int]") -> str:
    """As in "3 to 5", or just "5" where all the counts are equal."""
    ends = sorted({counts.min(), counts.max()})
    return " to ".join(f"{count:,}" for count in ends)
