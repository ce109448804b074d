"""Omission in a finished study's bfloat16 experiment, against the same model and texts in float32."""

import argparse
from pathlib import Path

import pandas as pd
from scipy.stats import spearmanr

import whyword


def aopc(run):
    rows = run.summary().query("method == 'omission' and metric == 'aopc' and evidence == 'all' and subset == 'all'")
    return rows.set_index("k")["mean"]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", type=Path, help="a folder such as runs/thesis/distilbert-fake_news")
    folder = parser.parse_args().experiment
    study = whyword.load_run(folder / "run")
    exact = whyword.evaluate(
        whyword.load(folder / "model", precision="float32"),
        [explanation.text for explanation in study.explanations("omission")],
        methods=["omission"],
        units="types",
        removal="pad",
        repeats=0,
        reference=False,
        out=folder / "float32",
    )
    pairs = zip(study.explanations("omission"), exact.explanations("omission"), strict=True)
    correlations = pd.Series(spearmanr(one.scores, other.scores).statistic for one, other in pairs)
    print(f"## Rank correlation\n{correlations.agg(['mean', 'min']).round(3).to_string()}")
    print(f"\n## AOPC\n{pd.DataFrame({'study': aopc(study), 'float32': aopc(exact)}).round(3).to_string()}")
