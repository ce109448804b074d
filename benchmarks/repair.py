"""What a repair gains and costs. No cue is named, and the tests are built apart from the audit's texts."""

import tempfile

import harness
import numpy as np
import pandas as pd
import repair_tasks
from audit import tfidf

import whyword
from whyword.audits.stress.catalogue import tests_for_any_language
from whyword.text.edits import apply_edits

# The remedies were chosen with seed 1, which deals the texts out in another way.
SEED = 0


def _bilstm(texts, labels):
    with tempfile.TemporaryDirectory() as folder:
        options = {"length": 200, "epochs": 6, "test_share": 0.05, "progress": False}
        return whyword.load(whyword.train("bilstm", texts, labels, out=f"{folder}/model", **options))


def _rounds(args, make_task, fit, count):
    task = make_task(args.data, SEED)
    texts, labels = list(task.training.text), list(task.training.label)
    for finished in range(count + 1):
        model = whyword.load(fit(texts, labels))
        figures = task.judge(lambda batch, model=model: np.array(model.classes)[model.predict(batch).argmax(axis=1)])
        listing = "; ".join(f"{name} {value:.1%}" for name, value in figures.items())
        print(
            f"After {finished} repairs:",
            listing,
            flush=True,
        )
        if finished < count:
            audit = whyword.audit(model, task.audited.text, task.audited.label, progress=False)
            repaired = whyword.repair(texts, labels, audit)
            texts, labels = repaired.texts, repaired.labels
            print(*str(repaired).splitlines()[:2], sep="\n")


def isot(args):
    """Fake news with TF-IDF."""
    _rounds(args, repair_tasks.isot, tfidf, 1)


def isot_bilstm(args):
    """Fake news with the BiLSTM."""
    _rounds(args, repair_tasks.isot, _bilstm, 2)


def newsgroups(args):
    """Two newsgroups with TF-IDF."""
    _rounds(args, repair_tasks.newsgroups, tfidf, 1)


def agencies(args):
    """AG News with TF-IDF."""
    _rounds(args, repair_tasks.agencies, tfidf, 1)


def toxic(args):
    """Toxic comments with TF-IDF."""
    _rounds(args, repair_tasks.toxic, tfidf, 1)


def counterfactual_reviews(args):
    """IMDB reviews and their rewrites, with TF-IDF."""
    _rounds(args, repair_tasks.counterfactual_reviews, tfidf, 1)


def stress(args):
    """Sentences of book reviews, with a TF-IDF model that reads case. Only the stress tests are repaired."""
    frame = pd.read_csv(args.data / "kindle.csv.gz").sample(frac=1, random_state=SEED)
    audited, held_out, training = frame[:1500], frame[1500:4500], frame[4500:]
    first = tfidf(training.text, training.label, lowercase=False)
    audit = whyword.audit(first, audited.text, audited.label, second_opinion=None, progress=False)
    repaired = whyword.repair(training.text, training.label, audit, cues=[])
    print(repaired)
    second = tfidf(repaired.texts, repaired.labels, lowercase=False)
    rng = np.random.default_rng(SEED)
    tests = {"as they are": held_out.text}
    for test in tests_for_any_language(vocabulary=()):
        tests[test.name] = [apply_edits(text, test.edits(text, rng)) for text in held_out.text]
    for name, texts in tests.items():
        print(f"{name:24}{first.score(texts, held_out.label):8.1%}{second.score(texts, held_out.label):8.1%}")


if __name__ == "__main__":
    harness.run(isot, isot_bilstm, newsgroups, agencies, toxic, counterfactual_reviews, stress)
