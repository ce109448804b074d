"""A run's metrics as tables for people: a row per method, with the verdict's leader in bold."""

import math
from collections.abc import Collection, Iterator, Mapping

import pandas as pd

from whyword.display.blocks import EstimateCell, Table
from whyword.evaluation.results.sentences import describe_metric
from whyword.metrics.catalogue import AGREEMENT, METRICS, better_direction, metrics_in_table

METRICS_AT_K = sorted(metrics_in_table("at_k"))
# The metrics that do not depend on K share these tables, a column each.
GROUP_CAPTIONS = {
    "truth": "Finding the planted words",
    "deletion": "Further measures of faithfulness",
    "plausibility": "Agreement with the rationales",
    "cost": "Repeatability and cost",
}
K_COLUMN_PREFIX = "K = "
BOLD_NOTE = "Means with 95% confidence intervals. Bold marks the verdict's best method, wherever no other is ahead."

_NO_ESTIMATE = EstimateCell(math.nan, math.nan, math.nan)
_SUBSET_TITLES = {"all": "All texts", "right": "Rightly classified", "wrong": "Misclassified"}
_LEADERBOARD_TITLES = {
    "method": "Method",
    "role": "Role",
    "area": "Area",
    "share": "Random to best",
    "seconds": "Seconds",
    "queries": "Queries",
    "leads": "Leads",
}


def leaderboard_table(leaderboard: pd.DataFrame, front_runners: Collection[str]) -> Table:
    """The leaderboard by area as a table. `front_runners` are the verdict's, which another metric may have decided."""
    best_area = leaderboard.area[leaderboard.role == "method"].max()
    areas = {}
    for row in leaderboard.to_dict("records"):
        is_bold = row["method"] in front_runners and math.isclose(row["area"], best_area)
        areas[row["method"]] = EstimateCell(row["area"], row["low"], row["high"], best=is_bold)
    frame = leaderboard[list(_LEADERBOARD_TITLES)].assign(area=leaderboard.method.map(areas))
    return Table(
        frame.rename(columns=_LEADERBOARD_TITLES),
        "Leaderboard",
        notes=[describe_metric("area"), "Leads: by the verdict's metric, no method is significantly better."],
        percent=["Random to best"],
    )


def summary_tables(
    summary: pd.DataFrame, competing: Collection[str], front_runners: Collection[str]
) -> Iterator[tuple[str, Table]]:
    """Every table that `Run.summary()` has numbers for, with the name of its file."""
    summary = summary.assign(competes=summary.method.isin(competing), front=summary.method.isin(front_runners))
    overall = summary[summary.subset == "all"]
    yield from _tables_at_k(overall)
    yield from _group_tables(overall)
    yield from _outcome_tables(summary)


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


def _tables_at_k(overall: pd.DataFrame) -> Iterator[tuple[str, Table]]:
    """A table for each metric and kind of evidence, with a column per K."""
    at_k = overall[overall.metric.isin(METRICS_AT_K)]
    for group, rows in at_k.groupby(["metric", "evidence"], sort=False):
        metric, evidence = map(str, group)
        direction = better_direction(metric, evidence)
        columns = {f"{K_COLUMN_PREFIX}{k}": _estimates_by_method(k_rows, direction) for k, k_rows in rows.groupby("k")}
        caption = f"{METRICS[metric].title}, {evidence} evidence"
        note = f"{describe_metric(metric, evidence)} {_describe_coverage(rows)}"
        yield f"{metric}_{evidence}", Table(frame_by_method(columns), caption, notes=[note])


def _group_tables(overall: pd.DataFrame) -> Iterator[tuple[str, Table]]:
    """A table for each group of metrics, with a column per metric."""
    for group, caption in GROUP_CAPTIONS.items():
        columns = {}
        notes = []
        for metric in metrics_in_table(group):
            rows = overall[overall.metric == metric]
            if not rows.empty:
                columns[METRICS[metric].title] = _estimates_by_method(rows, better_direction(metric))
                notes.append(f"{describe_metric(metric)} {_describe_coverage(rows)}")
        if columns:
            yield group, Table(frame_by_method(columns), caption, notes=notes)


def _outcome_tables(summary: pd.DataFrame) -> Iterator[tuple[str, Table]]:
    """The table of the area on right and on wrong predictions, if the run has both."""
    # The summary's area for search is not the leaderboard's line of that name, so only competitors get a row.
    areas = summary[(summary.metric == "area") & summary.competes]
    if set(areas.subset[areas.n > 0]) != set(_SUBSET_TITLES):
        return
    columns = {}
    sizes = []
    for subset, title in _SUBSET_TITLES.items():
        rows = areas[areas.subset == subset]
        columns[title] = _estimates_by_method(rows, "higher")
        sizes.append(f"{title}: {_format_range(rows.n)}.")
    table = Table(frame_by_method(columns), "Area on right and wrong predictions", notes=[" ".join(sizes)])
    yield "area_by_outcome", table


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
