"""The thesis's future work: HEDGE and Xprob beside its four methods, on its BiLSTM and by its own measures."""

from pathlib import Path

import harness
import numpy as np

import whyword
from whyword.studies.data_sets import read_study_data
from whyword.studies.folder import train_or_load

RUNS, TEXTS, CORPUS = Path("runs", "future"), 100, 5000


def compare(args, name, epochs):
    corpus = read_study_data(name, str(args.data), None)
    training = train_or_load(
        "bilstm", corpus, RUNS / name, {"length": corpus.source.length, "seed": 0, "epochs": epochs}
    )
    rng = np.random.default_rng(0)
    held_out = rng.permutation(training.test_rows)[:TEXTS]
    seen = rng.permutation(np.setdiff1d(np.arange(len(corpus.texts)), training.test_rows))[:CORPUS]
    xprob = whyword.Xprob([corpus.texts[row] for row in seen])
    methods = ["shap", whyword.Lime(budget=5000), "ig", "omission", "hedge", xprob, "random"]
    options = {"units": "types", "removal": "pad", "repeats": 0, "reference": False, "progress": False}
    texts = [corpus.texts[row] for row in held_out]
    run = whyword.evaluate(training, texts, methods=methods, out=RUNS / name / "run", **options)
    figures = run.summary().query("subset == 'all' and (k.isna() or (evidence == 'all' and k in (5, 10)))")
    figures = figures[figures.metric.isin(["aopc", "switched", "switching_point", "seconds"])]
    figures = figures.assign(margin=figures.high - figures["mean"], k=figures.k.fillna(0))
    print(f"Test accuracy {training.test_accuracy:.1%}")
    print(figures.pivot(index="method", columns=["metric", "k"], values=["mean", "margin"]).round(3).to_string())
    print(run.verdict(), *run.notes, sep="\n")


def sms(args):
    """100 held-out messages."""
    compare(args, "sms", 10)


def imdb(args):
    """100 held-out reviews. The thesis trains for 10 epochs, which takes too long on two cores."""
    compare(args, "imdb", 2)


if __name__ == "__main__":
    harness.run(sms, imdb)
