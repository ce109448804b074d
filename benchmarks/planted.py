"""Which method finds planted words, and which metric orders the methods as that truth does."""

from contextlib import suppress
from itertools import product
from pathlib import Path

import harness
import numpy as np
import pandas as pd
from filelock import FileLock, Timeout
from scipy.stats import spearmanr

import whyword
from whyword.explainers.catalogue import METHODS
from whyword.metrics.catalogue import METRICS
from whyword.stats import estimate_mean

RUNS = Path("runs", "planted")
RULES = ("single", "context", "ordered")
DATA_SETS = ("sst2", "imdb")
BUDGET = 200
# Sized for two cores. Infilling and DistilBERT take most of the time.
LONGEST = {"cnn": 20, "bilstm": 20, "distilbert": 14}
EXPLAINED = {"cnn": 12, "bilstm": 12, "distilbert": 10}
SMALL = {"length": 24, "vocabulary": 1000, "share": 0.4}
SETTINGS = {
    "cnn": {**SMALL, "epochs": 6, "learning_rate": 3e-3},
    "bilstm": {**SMALL, "epochs": 3, "learning_rate": 5e-3},
    "distilbert": {"length": 64, "share": 0.5, "epochs": 1, "learning_rate": 1e-4, "test_share": 0.1},
}
TRAINING_TEXTS = {"cnn": 50_000, "bilstm": 30_000, "distilbert": 2_400}
# On fewer, DistilBERT learns the ordered rule at the cost of its accuracy.
MORE_TEXTS = {("distilbert", "ordered"): 6_000}
NEEDS_A_TRANSFORMER = ("gates", "attention")
# A network without a mask token has its words replaced by the unknown one.
MASKING = {"cnn": "unk", "bilstm": "unk", "distilbert": "mask"}
COMPARED = ("area", "area_masked", "area_infill", "sufficiency", "switching_point")


def corpus(args, name, count, longest):
    """The last words of SST-2's longer phrases, or of IMDB's reviews, where the writer sums up."""
    data = whyword.read_data(args.data / f"{name}.csv.gz")
    pairs = zip((text.replace("<br />", " ").split() for text in data.texts), data.labels, strict=True)
    examples = list({" ".join(words[-longest:]): label for words, label in pairs if len(words) >= 8}.items())
    return zip(*(examples[at] for at in np.random.default_rng(0).permutation(len(examples))[:count]), strict=True)


def conduct(args, kind):
    """Several processes may share the work, and the same command continues it."""
    skipped = ("auto", *(() if kind == "distilbert" else NEEDS_A_TRANSFORMER))
    methods = [name for name in METHODS if name not in skipped]
    RUNS.mkdir(parents=True, exist_ok=True)
    for name, rule in product(DATA_SETS, RULES):
        out = RUNS / f"{kind}-{name}-{rule}"
        with suppress(Timeout), FileLock(out.with_suffix(".lock"), timeout=0):
            options = {"budget": BUDGET, "judge": [MASKING[kind], "infill"], "repeats": 0, "progress": False}
            options["explained"] = EXPLAINED[kind]
            texts, labels = corpus(args, name, MORE_TEXTS.get((kind, rule), TRAINING_TEXTS[kind]), LONGEST[kind])
            try:
                run = whyword.plant(
                    kind, texts, labels, rule=rule, methods=methods, out=out, **options | SETTINGS[kind]
                )
                print(out.name, run.verdict(metric="precision").sentences[0], flush=True)
            except whyword.WhywordError as error:
                print(out.name, error, flush=True)


def cnn(args):
    """The three rules on both data sets."""
    conduct(args, "cnn")


def bilstm(args):
    """The same."""
    conduct(args, "bilstm")


def distilbert(args):
    """The same, on fewer and shorter texts."""
    conduct(args, "distilbert")


def longer(args):
    """The context rule in 50 texts of 60 words, which is long enough for focus to pass words over."""
    for kind in ("cnn", "bilstm"):
        options = SETTINGS[kind] | {"length": 70, "explained": 50, "repeats": 0, "seed": 1, "progress": False}
        options |= {"methods": ["ig", "focus", "omission", "lime"], "out": RUNS.with_name("planted-longer") / kind}
        run = whyword.plant(kind, *corpus(args, "imdb", TRAINING_TEXTS[kind], 60), rule="context", **options)
        figures = run.summary().query("subset == 'all' and metric in ('precision', 'area', 'seconds')")
        print(kind, figures.pivot(index="method", columns="metric", values="mean").round(3), flush=True)


def _interval(values):
    mean, low, high = estimate_mean(np.array(values))
    return f"{mean:.2f} ({low:.2f} to {high:.2f})"


def answer(args):
    """Precision by model. For each metric, its rank correlation with precision over the methods, across the runs."""
    means = {}
    for manifest in sorted(RUNS.glob("*/manifest.json")):
        if not (run := whyword.load_run(manifest.parent)).partial:
            figures = run.summary().query("subset == 'all' and k.isna()")
            figures = figures.replace({"metric": {"area_unk": "area_masked", "area_mask": "area_masked"}})
            means[tuple(manifest.parent.name.split("-"))] = figures.pivot(
                index="method", columns="metric", values="mean"
            )
    table = pd.concat(means, names=["kind", "data", "rule"])
    for by in ("kind", "rule"):
        print(table.precision.groupby(["method", by]).mean().unstack().round(2), end="\n\n")
    print(pd.Series([kind for kind, *_ in means]).value_counts().to_dict(), "runs")
    # Search follows the metrics, and every metric puts random last, so neither tells the metrics apart.
    rated = [run_means.drop(["search", "random"]) for run_means in means.values()]
    signs = {name: -1 if name in METRICS and METRICS[name].better == "lower" else 1 for name in COMPARED}
    correlations = pd.DataFrame(
        [
            {name: spearmanr(run_means.precision, signs[name] * run_means[name])[0] for name in signs}
            for run_means in rated
        ]
    )
    correlations = correlations.dropna()
    for name in COMPARED:
        lead = correlations[name] - correlations.area
        print(f"{name:16} {_interval(correlations[name])}   minus area's: {_interval(lead)}")
    print(f"over {len(correlations)} runs")


if __name__ == "__main__":
    harness.run(cnn, bilstm, distilbert, answer, longer)
