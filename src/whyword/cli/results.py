"""A run as `evaluate` and `demo` print it."""

import math

import pandas as pd

from whyword.display.terminal import print_table, print_text
from whyword.evaluation.run import Run
from whyword.evaluation.store.folder import REPORT, SUMMARY
from whyword.metrics.catalogue import METRICS

_SHOWN_KS = 4
_OTHERS = [name for name, metric in METRICS.items() if metric.brief]


def print_run(run: Run, metric: str = "area") -> None:
    summary = run.summary()
    figures = summary[(summary.subset == "all") & (summary.evidence.fillna("all") == "all")]
    aopc = figures[figures.metric == "aopc"]
    ks = [k for k in run._results.ks if k in set(aopc.k)][:_SHOWN_KS]  # noqa: SLF001
    drops = {f"K = {k}": aopc[aopc.k == k] for k in ks} | {"area": figures[figures.metric == "area"]}
    print_table(
        _by_method(run, {name: rows.apply(_with_margin, axis=1) for name, rows in drops.items()}, figures),
        "Drop in the explained output when each method's top K words or units are removed (higher is better; ± 95%)",
    )
    others = {name: figures[figures.metric == name]["mean"] for name in _OTHERS if name in set(figures.metric)}
    others["queries"] = others["queries"].map("{:,.0f}".format, na_action="ignore")
    signs = {"higher": "(+)", "lower": "(-)"}
    headed = {f"{name.replace('_', ' ')} {signs[METRICS[name].better]}": rows for name, rows in others.items()}
    print_table(_by_method(run, headed, figures), "Means per text (+ higher is better, - lower is better)")
    print_text("The report explains each of these figures.\n")
    print_text(str(run.verdict(metric=metric)))
    if run.folder:
        print_text(f"\nReport: {run.folder / REPORT}\nEvery figure: {run.folder / SUMMARY}")


def _with_margin(row: "pd.Series[float]") -> str:
    margin = row["high"] - row["mean"]
    return f"{row['mean']:.3f}" + ("" if math.isnan(margin) else f" ±{margin:.3f}")


def _by_method(run: Run, columns: "dict[str, pd.Series[str]]", figures: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame({name: cells.rename(figures.method.to_dict()) for name, cells in columns.items()})
    return table.reindex(run.methods).rename_axis("method").reset_index()
