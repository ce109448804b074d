"""Our figures beside the thesis's, a row per model and data set."""

import math
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd

from whyword.display.blocks import Estimate
from whyword.evaluation.results.statistics import estimate
from whyword.evaluation.results.tables import distinct
from whyword.studies import published
from whyword.studies.thesis import MODELS, TEXTS, Experiment


def title(experiment: Experiment) -> str:
    return f"{MODELS[experiment.kind]} on {experiment.corpus.source.title}"


def caveats(experiment: Experiment) -> str:
    """Every way in which this experiment is smaller than the thesis's."""
    facts, texts = experiment.facts, len(experiment.run.texts)
    size = published.TRAINING[experiment.kind, experiment.data][0]
    found = [
        experiment.corpus.caveat,
        f"trained on {facts['train_size']:,} texts, not {size:,}" * (facts["train_size"] < 0.9 * size),
        f"epochs: {facts['epochs']}" * bool(facts["epochs"]),
        f"length {facts['length']}" * (facts["length"] != experiment.corpus.source.length),
        f"{texts} texts evaluated, not {TEXTS}" * (texts < TEXTS),
    ]
    return "; ".join(filter(None, found))


def faithfulness(experiments: Sequence[Experiment]) -> pd.DataFrame:
    """AOPC, log-odds and relative AOPC on all evidence. The first 500 texts of a larger run count apart too."""
    theirs = published.faithfulness()
    rows = []
    for experiment in experiments:
        values = experiment.run.by_text().query("evidence == 'all' and metric != 'clipped'").dropna(subset="value")
        texts, total = pd.factorize(np.array(experiment.run.texts, object))[0], len(experiment.run.texts)
        for count in sorted({min(total, TEXTS), total}):
            for (metric, method, k), own in values[values.row < count].groupby(["metric", "method", "k"], sort=False):
                key: Any = (experiment.kind, experiment.data, 2 * TEXTS if count > TEXTS else TEXTS, metric, method, k)
                ours = estimate(*distinct(texts[own.row], own.value.to_numpy()))
                thesis = theirs.get(key, math.nan)
                rows.append((*key[:2], count, *key[3:], *ours, own.value.sem(), thesis, caveats(experiment)))
    columns = "model data texts metric method k mean low high standard_error thesis reduced"
    return pd.DataFrame(rows, columns=columns.split())


def beside(figures: pd.DataFrame, lower_is_better: bool) -> pd.DataFrame:
    """One experiment and metric: a row per method, and for each K ours and then the thesis's."""
    table: dict[str, Any] = {"Method": figures.method.unique()}
    for k, own in figures.groupby("k"):
        best = own["mean"].min() if lower_is_better else own["mean"].max()
        cells = zip(own["mean"], own.low, own.high, strict=True)
        table[f"K = {k}"] = [Estimate(mean, low, high, mean == best) for mean, low, high in cells]
        table[f"Thesis, {k}"] = own.thesis.to_numpy()
    return pd.DataFrame(table)


def training(experiments: Sequence[Experiment]) -> pd.DataFrame:
    names = ("train_size", "test_size", "train_accuracy", "test_accuracy")

    def cells(experiment: Experiment) -> Iterator[str]:
        for name, theirs in zip(names, published.TRAINING[experiment.kind, experiment.data], strict=True):
            form = "," if name.endswith("size") else ".1%"
            yield f"{experiment.facts[name]:{form}} ({theirs:{form}})"

    return pd.DataFrame(
        [(title(experiment), *cells(experiment), caveats(experiment)) for experiment in experiments],
        columns=["Model", *(name.replace("_", " ").capitalize() for name in names), "Reduced"],
    )


def means(
    experiments: Sequence[Experiment], metric: str, theirs: dict[tuple[str, str], Any], form: str
) -> pd.DataFrame:
    def cells(experiment: Experiment) -> Iterator[str]:
        summary = experiment.run.summary()
        ours = summary[(summary.metric == metric) & (summary.subset == "all")].set_index("method")["mean"]
        for method, value in zip_longest(published.METHODS, theirs.get((experiment.kind, experiment.data), ())):
            yield f"{ours.get(method, math.nan):{form}}" + ("" if value is None else f" ({value:{form}})")

    rows = [(title(experiment), *cells(experiment), caveats(experiment)) for experiment in experiments]
    return pd.DataFrame(rows, columns=["Model", *published.METHODS, "Reduced"])
