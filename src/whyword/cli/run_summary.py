"""A run's tables and verdict, as `evaluate` and `plant` print them."""

import math

import pandas as pd

from whyword.display.terminal import print_table, print_text
from whyword.evaluation.run import Run
from whyword.evaluation.store.folder import REPORT, SUMMARY
from whyword.metrics.catalogue import METRICS
from whyword.options import VerdictMetric

# Keeps the table within a terminal's width.
_MAX_K_COLUMNS = 4
# Margins that differ by less than this look the same with three decimals.
_ROUNDING = 0.0005
_SHORT_TABLE_METRICS = [name for name, metric in METRICS.items() if metric.in_short_table]
_DIRECTION_SIGNS = {"higher": "(+)", "lower": "(-)"}


def print_run(run: Run, metric: VerdictMetric = "area") -> None:
    """`metric` is the one that the verdict goes by."""
    summary = run.summary()
    overall = summary[(summary.subset == "all") & (summary.evidence.fillna("all") == "all")]
    print_table(
        _drops_table(run, overall),
        "Drop in the explained output when each method's top K words or units are removed (higher is better; ± 95%)",
    )
    print_table(_means_table(run, overall), "Means per text (+ higher is better, - lower is better)")
    print_text("The report explains each of these figures.\n")
    print_text(str(run.verdict(metric=metric)))
    if run.folder:
        print_text(f"\nReport: {run.folder / REPORT}\nEvery figure: {run.folder / SUMMARY}")


def _drops_table(run: Run, summary: pd.DataFrame) -> pd.DataFrame:
    """Each method's AOPC at the first values of K, and its area, with their margins."""
    aopc = summary[summary.metric == "aopc"]
    measured_ks = [k for k in run._results.ks if k in set(aopc.k)]  # noqa: SLF001
    rows_by_heading = {f"K = {k}": aopc[aopc.k == k] for k in measured_ks[:_MAX_K_COLUMNS]}
    rows_by_heading["area"] = summary[summary.metric == "area"]
    columns = {heading: rows.apply(_format_with_margin, axis=1) for heading, rows in rows_by_heading.items()}
    return _align_by_method(run, columns, summary)


def _means_table(run: Run, summary: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean on the other metrics that the terminal shows."""
    columns = {}
    for name in _SHORT_TABLE_METRICS:
        means = summary[summary.metric == name]["mean"]
        if means.empty:
            continue
        if name == "queries":
            means = means.map("{:,.0f}".format, na_action="ignore")
        heading = f"{name.replace('_', ' ')} {_DIRECTION_SIGNS[METRICS[name].better]}"
        columns[heading] = means
    return _align_by_method(run, columns, summary)


def _format_with_margin(row: "pd.Series[float]") -> str:
    margin = row["high"] - row["mean"]
    if math.isnan(margin):
        return f"{row['mean']:.3f}"
    # An interval that ends at the metric's bound is lopsided.
    if not math.isclose(margin, row["mean"] - row["low"], abs_tol=_ROUNDING):
        return f"{row['mean']:.3f} ({row['low']:.3f} to {row['high']:.3f})"
    return f"{row['mean']:.3f} ±{margin:.3f}"


def _align_by_method(run: Run, columns: "dict[str, pd.Series[str]]", summary: pd.DataFrame) -> pd.DataFrame:
    """Join columns that are indexed by rows of `summary` into a table with a row per method."""
    method_of_row = summary.method.to_dict()
    table = pd.DataFrame({heading: cells.rename(method_of_row) for heading, cells in columns.items()})
    return table.reindex(run.methods).rename_axis("method").reset_index()
