"""Whether an audit reports drift where there is none and where there is some, and how well `novelty` ranks.

Usage: python benchmarks/drift.py DATA_FOLDER [none] [shifts] [novelty]
"""

import sys
import warnings
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from shifts import FIRST_SOURCES, sources, tfidf
from sklearn.metrics import roc_auc_score

import whyword
from whyword.audits.checks import CHECKS
from whyword.models.defaults import SENTENCE_ENCODER
from whyword.models.sentence_encoder import encoder_for

TRAINING_TEXTS, AUDITED_TEXTS, LIVE_TEXTS = 2000, 300, 500
VECTORS = {}


def encode(texts):
    new = [text for text in texts if text not in VECTORS]
    VECTORS.update(zip(new, encoder_for(new, SENTENCE_ENCODER.name).encode(new), strict=True))
    return [VECTORS[text] for text in texts]


def audit(model, texts, live, **options):
    """With the check on drift alone, so that the search for features gets the whole budget."""
    with patch("whyword.audits.api.CHECKS", [check for check in CHECKS if "novel" in check.tables]):
        return whyword.audit(
            model,
            list(texts),
            live=list(live),
            second_opinion=None,
            encoder=encode,
            budget=1500,
            progress=False,
            **options,
        )


def found(result):
    return result.problems.query("kind == 'drift'").subject.tolist()


def trained(data, table):
    """A model, texts of its own source that it has not seen, and the other sources."""
    (_, first), *others = sources(data, table).items()
    pool, training = np.split(np.arange(len(first)), [min(AUDITED_TEXTS + LIVE_TEXTS, len(first) // 2)])
    training = first.iloc[training[:TRAINING_TEXTS]]
    return tfidf().fit(training.text, training.label), first.text.iloc[pool].to_numpy(), others


def no_shift(data):
    """In every other run, both sides are drawn with repeats, by Zipf's law."""
    models = [trained(data, table) for table in FIRST_SOURCES]
    alarms = 0
    for run in range(100):
        model, pool, _ = models[run // 2 % len(models)]
        rng = np.random.default_rng(run)
        texts = rng.permutation(pool)
        if run % 2:
            weights = 1 / np.arange(1, len(pool) + 1)
            texts = rng.choice(texts, 3000, p=weights / weights.sum())
        cut = min(AUDITED_TEXTS, len(texts) // 2)
        if subjects := found(audit(model, texts[:cut], texts[cut:], seed=run)):
            alarms += 1
            print(f"Run {run}: {subjects}", flush=True)
    print(f"With no shift, drift was reported in {alarms} of 100 runs.", flush=True)


def shifts(data):
    for table in FIRST_SOURCES:
        model, pool, others = trained(data, table)
        for name, rows in others:
            live = rows.text[:AUDITED_TEXTS]
            print(f"{table}, {name}, {len(live)} live texts: {found(audit(model, pool[:500], live))}", flush=True)


def novelty(data):
    rows = pd.read_csv(data / "clinc150.csv.gz", keep_default_na=False)
    is_out = rows.label == "out of scope"
    training, audited = (rows[~is_out & (rows.split == split)] for split in ("train", "validation"))
    live = rows[rows.split == "test"]
    model = tfidf().fit(training.text[::5], training.label[::5])
    for known, train in (("the audited texts", None), ("the training texts too", (training.text, None))):
        novel = audit(model, audited.text, live.text, train=train).novel
        print(f"Against {known}: an AUC of {roc_auc_score(is_out[live.index].iloc[novel.row], novel.novelty):.3f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"none": no_shift, "shifts": shifts, "novelty": novelty}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
