"""How far AOPC moves between BiLSTMs that differ only in their seed, on the fake news."""

import tempfile

import harness
import numpy as np

import whyword
from whyword.studies.data_sets import read_study_data

SEEDS, TEXTS = range(6), 200


def seeds(args):
    """Omission's AOPC at K = 2, on the same held-out texts."""
    corpus = read_study_data("fake_news", str(args.data))
    test_rows = None
    for seed in SEEDS:
        with tempfile.TemporaryDirectory() as folder:
            options = {"length": corpus.source.length, "seed": seed, "test_rows": test_rows}
            training = whyword.train("bilstm", corpus.texts, corpus.labels, out=folder, progress=False, **options)
            model, test_rows = whyword.load(training), training.test_rows
        texts = [corpus.texts[row] for row in np.random.default_rng(0).permutation(test_rows)[:TEXTS]]
        run = whyword.evaluate(
            model, texts, methods=["omission"], units="types", removal="pad", repeats=0, reference=False
        )
        aopc = run.by_text().query("metric == 'aopc' and evidence == 'all' and k == 2").value
        print(f"seed {seed}: accuracy {training.test_accuracy:.1%}, AOPC {aopc.mean():.3f} ± {aopc.sem():.3f}")


if __name__ == "__main__":
    harness.run(seeds)
