"""Where could the thesis's figures come from? Other readings of its protocol, on the models of a reproduction.

Usage: python benchmarks/thesis_variants.py OUT/bilstm-imdb [more such folders]
Every ranking is judged as in the reproduction: word types become padding.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import whyword
from whyword.orders import ranking, without_first

TEXTS = 200
KS = (2, 5, 10, 20)


def per_type(explanation, probe):
    """Each type gets the highest score among its occurrences."""
    by_start = {unit[0].start: score for unit, score in zip(explanation.spans, explanation.scores, strict=True)}
    return np.array([max(by_start.get(span.start, -np.inf) for span in unit) for unit in probe.spans])


def variants(model, text, probe, lime_rows):
    def explain(method, units, removal):
        return whyword.explain(model, text, method=method, units=units, removal=removal)

    yield "shap, by position", per_type(explain("shap", "words", "pad"), probe)
    masker = "mask" if "mask" in model.removals else "delete"
    yield f"shap, by position, {masker}", per_type(explain("shap", "words", masker), probe)
    yield "lime, delete", explain(whyword.Lime(budget=lime_rows), "types", "delete").scores
    yield "ig, by position", per_type(explain("ig", "words", "pad"), probe)
    yield "random, by position", per_type(explain("random", "words", "pad"), probe)


def compare(folder):
    model, run = whyword.load(folder / "model"), whyword.load_run(folder / "run")
    lime_rows = 5000 if folder.name.startswith("bilstm") else 500
    recorded = {method: list(run.explanations(method)) for method in run.methods}
    rows, emptied = [], []
    for number, text in enumerate(run.texts[:TEXTS]):
        probe = whyword.Probe(model, model.read(text, "types"), removal="pad")
        own = [(method, explanations[number].scores) for method, explanations in recorded.items()]
        for name, scores in (*own, *variants(model, text, probe, lime_rows)):
            rows.append((name, *(probe.whole - probe(without_first(ranking(scores), KS)))))
        emptied.append(probe.whole - probe(np.zeros(len(probe), bool))[0])
    table = pd.DataFrame(rows, columns=["AOPC", *KS]).groupby("AOPC", sort=False).agg(["mean", "sem"])
    print(f"\n## {folder.name}, {len(emptied)} texts\n{table.round(3).to_string()}")
    print(f"drop when every word is removed: {np.mean(emptied):.3f} ± {pd.Series(emptied).sem():.3f}", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[1:]:
        compare(Path(name))
