"""Tables that set the reproduced figures beside the thesis's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from whyword.display.blocks import EstimateCell
from whyword.evaluation.results.tables import average_by_text
from whyword.stats import estimate_mean
from whyword.studies import published
from whyword.studies.data_sets import COMPLETE_SHARE
from whyword.studies.thesis import LARGE_TEXT_COUNT, TEXT_COUNT, Experiment


def describe_caveats(experiment: Experiment) -> str:
    """Every way in which this experiment is smaller than the thesis's. Empty if there is none."""
    facts = experiment.facts
    thesis_train_size = published.TRAINING[experiment.kind, experiment.data_name].train_size
    text_count = len(experiment.run.texts)
    caveats = []
    if experiment.data.caveat:
        caveats.append(experiment.data.caveat)
    if facts["train_size"] < COMPLETE_SHARE * thesis_train_size:
        caveats.append(f"trained on {facts['train_size']:,} texts, not {thesis_train_size:,}")
    if facts["epochs"]:
        caveats.append(f"epochs: {facts['epochs']}")
    if facts["length"] != experiment.data.source.length:
        caveats.append(f"length {facts['length']}")
    if text_count < TEXT_COUNT:
        caveats.append(f"{text_count} texts evaluated, not {TEXT_COUNT}")
    return "; ".join(caveats)


def faithfulness_table(experiments: Sequence[Experiment]) -> pd.DataFrame:
    """AOPC, log-odds and relative AOPC on all evidence: a row per experiment, text count, metric, method and K."""
    thesis_values = published.read_faithfulness()
    return pd.DataFrame([row for experiment in experiments for row in _faithfulness_rows(experiment, thesis_values)])


def _faithfulness_rows(experiment: Experiment, thesis_values: Mapping[Any, float]) -> Iterator[dict[str, Any]]:
    run = experiment.run
    scores = run.by_text().query("evidence == 'all' and metric != 'clipped'").dropna(subset="value")
    # Copies of a text share an id, and count once in an interval.
    text_ids, _ = pd.factorize(np.array(run.texts, object))
    caveats = describe_caveats(experiment)
    # The first 500 texts of a larger run are also reported apart, as in the thesis.
    for text_count in sorted({min(len(run.texts), TEXT_COUNT), len(run.texts)}):
        thesis_text_count = LARGE_TEXT_COUNT if text_count > TEXT_COUNT else TEXT_COUNT
        groups = scores[scores.row < text_count].groupby(["metric", "method", "k"], sort=False)
        for (metric, method, k), group in groups:
            values, weights = average_by_text(text_ids[group.row], group.value.to_numpy())
            mean, low, high = estimate_mean(values, weights)
            thesis_key = (experiment.kind, experiment.data_name, thesis_text_count, metric, method, k)
            yield {
                "model": experiment.kind,
                "data": experiment.data_name,
                "texts": text_count,
                "metric": metric,
                "method": method,
                "k": k,
                "mean": mean,
                "low": low,
                "high": high,
                "standard_error": group.value.sem(),
                "thesis": thesis_values.get(thesis_key, math.nan),
                "reduced": caveats,
            }


def methods_by_k_table(faithfulness: pd.DataFrame, lower_is_better: bool) -> pd.DataFrame:
    """Lay out one experiment's rows for one metric: a row per method, and for each K our value and the thesis's."""
    columns: dict[str, Any] = {"Method": faithfulness.method.unique()}
    for k, rows in faithfulness.groupby("k"):
        best = rows["mean"].min() if lower_is_better else rows["mean"].max()
        intervals = zip(rows["mean"], rows.low, rows.high, strict=True)
        columns[f"K = {k}"] = [EstimateCell(mean, low, high, mean == best) for mean, low, high in intervals]
        columns[f"Thesis, {k}"] = rows.thesis.to_numpy()
    return pd.DataFrame(columns)


def training_table(experiments: Sequence[Experiment]) -> pd.DataFrame:
    """Each experiment's sizes and accuracies, with the thesis's in brackets."""
    rows = []
    for experiment in experiments:
        row = {"Model": experiment.title}
        thesis_figures = published.TRAINING[experiment.kind, experiment.data_name]
        for name, thesis_value in thesis_figures._asdict().items():
            heading = name.replace("_", " ").capitalize()
            number_format = "," if name.endswith("size") else ".1%"
            row[heading] = _format_with_thesis(experiment.facts[name], thesis_value, number_format)
        row["Reduced"] = describe_caveats(experiment)
        rows.append(row)
    return pd.DataFrame(rows)


def method_means_table(
    experiments: Sequence[Experiment],
    metric: str,
    thesis_means: Mapping[tuple[str, str], Sequence[float]],
    number_format: str,
) -> pd.DataFrame:
    """Each experiment's mean of one metric for each method, with the thesis's in brackets where it has one."""
    rows = []
    for experiment in experiments:
        summary = experiment.run.summary()
        means = summary[(summary.metric == metric) & (summary.subset == "all")].set_index("method")["mean"]
        thesis_values = thesis_means.get((experiment.kind, experiment.data_name), ())
        cells = [
            _format_with_thesis(means.get(method, math.nan), thesis_value, number_format)
            for method, thesis_value in zip_longest(published.METHODS, thesis_values)
        ]
        rows.append((experiment.title, *cells, describe_caveats(experiment)))
    return pd.DataFrame(rows, columns=["Model", *published.METHODS, "Reduced"])


def _format_with_thesis(value: float, thesis_value: float | None, number_format: str) -> str:
    if thesis_value is None:
        return f"{value:{number_format}}"
    return f"{value:{number_format}} ({thesis_value:{number_format}})"
