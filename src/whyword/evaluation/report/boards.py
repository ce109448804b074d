"""A run's figures as tables for people: a row per method, with the best in bold."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from whyword.display.blocks import Estimate, Table
from whyword.metrics.catalogue import AGREEMENT, METRICS, better, in_table

AT_K = sorted(in_table("at_k"))
GROUPS = {
    "truth": "Finding the planted words",
    "deletion": "Further measures of faithfulness",
    "plausibility": "Agreement with the rationales",
    "cost": "Repeatability and cost",
}
BOLD = "Means with 95% intervals. Bold is the best mean of a competing method, even if its lead is chance."
LEADERS = "Means with 95% intervals. Bold marks the leaders: the methods that no other beats beyond chance."
_NOTHING = Estimate(math.nan, math.nan, math.nan)
_SUBSETS = {"all": "All texts", "right": "Rightly classified", "wrong": "Misclassified"}


def reading(metric: str, evidence: str | None = None) -> str:
    return f"{METRICS[metric].title}: {METRICS[metric].reading} {better(metric, evidence).capitalize()} is better."


def leaderboard(board: pd.DataFrame) -> Table:
    competing = set(board.method[board.role == "method"])
    areas = _measured(board.rename(columns={"area": "mean"}), "higher", competing)
    areas = {name: replace(own, best=leads) for (name, own), leads in zip(areas.items(), board.leads, strict=True)}
    frame = board[["method", "role", "area", "share", "seconds", "queries", "leads"]].assign(
        area=board.method.map(areas)
    )
    frame.columns = pd.Index(["Method", "Role", "Area", "Random to best", "Seconds", "Queries", "Leads"])
    return Table(frame, "Leaderboard", notes=[reading("area"), LEADERS], percent=["Random to best"])


def from_summary(summary: pd.DataFrame, competing: Collection[str]) -> Iterator[tuple[str, Table]]:
    """Each table that has figures, under the name of its file."""
    overall = summary[summary.subset == "all"]
    for (metric, evidence), rows in overall[overall.metric.isin(AT_K)].groupby(["metric", "evidence"], sort=False):
        metric, evidence = str(metric), str(evidence)
        columns = {f"K = {k}": _measured(own, better(metric, evidence), competing) for k, own in rows.groupby("k")}
        notes = [f"{reading(metric, evidence)} {_coverage(rows)}"]
        caption = f"{METRICS[metric].title}, {evidence} evidence"
        yield f"{metric}_{evidence}", Table(by_method(columns), caption, notes=notes)
    for name, caption in GROUPS.items():
        found = {metric: rows for metric in in_table(name) if len(rows := overall[overall.metric == metric])}
        if found:
            columns = {
                METRICS[metric].title: _measured(rows, better(metric), competing) for metric, rows in found.items()
            }
            notes = [f"{reading(metric)} {_coverage(rows)}" for metric, rows in found.items()]
            yield name, Table(by_method(columns), caption, notes=notes)
    # Search's own area is not the leaderboard's line of that name, so only the competitors are listed.
    areas = summary[(summary.metric == "area") & summary.method.isin(competing)]
    if set(areas.subset[areas.n > 0]) == set(_SUBSETS):
        found = {title: areas[areas.subset == subset] for subset, title in _SUBSETS.items()}
        columns = {title: _measured(rows, "higher", competing) for title, rows in found.items()}
        notes = [" ".join(f"{title}: {_span(rows.n)}." for title, rows in found.items())]
        yield "area_by_outcome", Table(by_method(columns), "Area on right and wrong predictions", notes=notes)


def agreement(pairs: pd.DataFrame, methods: Sequence[str], k: int) -> Iterator[tuple[str, Table]]:
    for metric, known in AGREEMENT.items():
        rows = pairs[(pairs.metric == metric) & (pairs.k.fillna(k) == k)]
        cells = {
            frozenset((row["first"], row["second"])): Estimate(row["mean"], row["low"], row["high"])
            for row in rows.to_dict("records")
        }
        if cells:
            grid = [[a, *(cells.get(frozenset((a, b)), _NOTHING) for b in methods)] for a in methods]
            frame = pd.DataFrame(grid, columns=["Method", *methods], dtype=object)
            notes = [f"{known.reading} 1 is full agreement. {_coverage(rows)}"]
            yield metric, Table(frame, known.title.format(k=k), notes=notes, shaded=True)


def _measured(rows: pd.DataFrame, direction: str, competing: Collection[str]) -> dict[str, Estimate]:
    records: list[Any] = rows[["method", "mean", "low", "high"]].to_numpy().tolist()
    means = [mean for method, mean, *_ in records if method in competing and not math.isnan(mean)]
    best = (max if direction == "higher" else min)(means) if len(means) > 1 else math.nan
    return {
        method: Estimate(mean, low, high, method in competing and math.isclose(mean, best))
        for method, mean, low, high in records
    }


def by_method(columns: Mapping[str, Mapping[str, Estimate]]) -> pd.DataFrame:
    methods = dict.fromkeys(method for column in columns.values() for method in column)
    rows = [[method, *(column.get(method, _NOTHING) for column in columns.values())] for method in methods]
    return pd.DataFrame(rows, columns=["Method", *columns], dtype=object)


def _coverage(rows: pd.DataFrame) -> str:
    defined = rows[rows.n > 0]
    if defined.empty:
        return "It is undefined on every text."
    missing = f", and undefined on {_span(defined.missing)}" if defined.missing.any() else ""
    return f"Measured on {_span(defined.n)} text{'s' * int(defined.n.max() > 1)}{missing}."


def _span(counts: "pd.Series[int]") -> str:
    return " to ".join(f"{count:,}" for count in sorted({counts.min(), counts.max()}))
