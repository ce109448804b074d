"""How often `check` fails a model that is as good or better, and how often one that is worse.

An audit has 1,000 texts and no second opinion. The rule was tuned with the sets that `tuning` uses,
and the length of the openings that a cue is put into with AG News.
"""

import tempfile
from collections import Counter
from dataclasses import replace
from functools import cache
from types import SimpleNamespace

import harness
import numpy as np
from audit import read
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier

import whyword

REPORTED = ("sst2.csv.gz", "ag_news.csv.gz", "toxic_comments.csv.gz")
TUNED_ON = ("kindle.csv.gz", "german_tweets.csv.gz")
AUDITED = 1000
# Each data set has so many audits, of other texts and other models, and so many successors for each.
AUDITS = 5
SUCCESSORS = 20
# Model-written cues, and the share of one class's texts that each is planted in.
PLANTED = {"lantern": 0.1, "walnut": 0.3, "harbour": 0.9}


class Task:
    """Training texts, a pool of held-out ones, and linear models that share their features."""

    def __init__(self, data, name, cue=None):
        texts, labels = read(SimpleNamespace(data=data), name, sample=12_000)
        labels = np.array(labels)
        split = len(texts) - min(len(texts) // 2, 4000)
        self.plain = texts[:split]
        if cue:
            texts = plant(texts, labels, cue)
        self.texts, self.labels = texts[:split], labels[:split]
        self.pool, self.pool_labels = texts[split:], labels[split:]
        self.vectorizer = TfidfVectorizer(min_df=2).fit(self.texts)
        self.features = self.vectorizer.transform(self.texts)
        self.pool_features = self.vectorizer.transform(self.pool)
        self.plain_features = self.vectorizer.transform(self.plain) if cue else None
        self.known = {}

    def fit(self, seed, share=1.0, mended=False):
        """Ten passes with little regularisation, so that the order of the texts matters."""
        features = self.plain_features if mended else self.features
        rows = np.sort(np.random.default_rng(seed).permutation(len(self.labels))[: int(share * len(self.labels))])
        learner = SGDClassifier(loss="log_loss", alpha=0.1 / len(rows), max_iter=10, tol=None, random_state=seed)
        return learner.fit(features[rows], self.labels[rows])

    def accuracy(self, learner):
        return learner.score(self.pool_features, self.pool_labels)

    def model(self, learner):
        def predict(texts):
            key = tuple(texts)
            if key not in self.known:
                self.known[key] = self.vectorizer.transform(texts)
            # As `predict_proba`, whose checks of its input take longer than all else here.
            scores = expit(self.known[key] @ learner.coef_.T + learner.intercept_)
            return scores if scores.shape[1] == 1 else scores / scores.sum(axis=1, keepdims=True)

        return whyword.load(predict, classes=[str(name) for name in learner.classes_])

    def audit(self, model, seed, size=AUDITED, **options):
        self.known = {}
        rows = np.random.default_rng(seed).permutation(len(self.pool))[:size]
        texts = [self.pool[row] for row in rows]
        options |= {"second_opinion": None, "seed": seed, "progress": False}
        return whyword.audit(model, texts, self.pool_labels[rows], **options)


def plant(texts, labels, cue):
    rng = np.random.default_rng(0)
    target = min(sorted(set(labels)), key=Counter(labels).get)
    planted = []
    for text, label in zip(texts, labels, strict=True):
        words = text.split(" ")
        if label == target and rng.random() < PLANTED[cue]:
            words.insert(rng.integers(len(words) + 1), cue)
        planted.append(" ".join(words))
    return planted


def check(model, audit, **options):
    return whyword.check(model, audit, progress=False, **options)


def report(title, results, remark=""):
    failed = sum(not result.passed for result in results)
    culprits = Counter(test for result in results for test in result.table.test[result.table.failed])
    print(f"{title}: {failed} of {len(results)} fail. {remark} {dict(culprits.most_common(3))}", flush=True)


@cache
def audited(data, name, size):
    """A task, and some of its models with their audits."""
    task = Task(data, name)
    learners = [task.fit(seed) for seed in range(AUDITS)]
    return task, [(learner, task.audit(task.model(learner), seed, size)) for seed, learner in enumerate(learners)]


def seeds(args, names=REPORTED):
    """The same learner and data with other seeds should pass."""
    for name in names:
        task, audits = audited(args.data, name, AUDITED)
        results, changed = [], []
        for number, (baseline, audit) in enumerate(audits, start=1):
            for seed in range(100 * number, 100 * number + SUCCESSORS):
                learner = task.fit(seed)
                results.append(check(task.model(learner), audit))
                changed.append(np.mean(learner.predict(task.pool_features) != baseline.predict(task.pool_features)))
        report(name, results, f"A seed changes {np.mean(changed):.1%} of the decisions.")


def losses(args, names=REPORTED, size=AUDITED):
    """A model that learnt from fewer texts, and is 4.5 to 5.5 points worse on all held-out ones, should fail."""
    for name in names:
        task, audits = audited(args.data, name, size)
        results, share, seed = [], 0.3, 1000
        for baseline, audit in audits:
            wanted = len(results) + SUCCESSORS
            while len(results) < wanted:
                seed += 1
                learner = task.fit(seed, share)
                loss = task.accuracy(baseline) - task.accuracy(learner)
                share *= 1.05 if loss > 0.05 else 0.95
                if abs(loss - 0.05) <= 0.005:
                    results.append(check(task.model(learner), audit))
        labelled = [result._comparisons[0] for result in results]
        changed = np.mean([(len(test.spoiled) + len(test.mended)) / len(test.cases) for test in labelled])
        uncorrected = sum(replace(test, level=0.05).failed for test in labelled)
        report(name, results, f"{changed:.1%} of the answers turn. One test at 5% would fail {uncorrected}.")


def more_texts(args):
    """The same loss on the noisiest data, with twice as many audited texts."""
    losses(args, ["toxic_comments.csv.gz"], 2 * AUDITED)


def better(args, names=REPORTED):
    """A model that learnt from four times as many texts should pass, though it leans more on fair words."""
    for name in names:
        task = Task(args.data, name)
        results = []
        for seed in range(3):
            audit = task.audit(task.model(task.fit(seed, share=0.25)), seed)
            results += [check(task.model(task.fit(10 * seed + other)), audit) for other in range(5)]
        report(name, results)


def shortcuts(args, names=REPORTED):
    """A planted shortcut should fail: one that a clean model's successor learns, and one that comes back."""
    for name in names:
        results = {}
        for seed, cue in enumerate(PLANTED):
            task = Task(args.data, name, cue)
            clean, spoiled = task.model(task.fit(seed, mended=True)), task.model(task.fit(seed))
            successors = [task.model(task.fit(100 + other)) for other in range(5)]
            for judged, reject in (("rejected", [cue]), ("not named", [])):
                audit = task.audit(clean, seed, reject=reject)
                results.setdefault(f"learnt, {judged}", {})[cue] = [check(model, audit) for model in successors]
                with tempfile.TemporaryDirectory() as folder:
                    task.audit(spoiled, seed, reject=reject, out=folder)
                    check(clean, folder, update=True)
                    results.setdefault(f"back, {judged}", {})[cue] = [check(model, folder) for model in successors]
        for title, by_cue in results.items():
            missed = {cue: count for cue, group in by_cue.items() if (count := sum(result.passed for result in group))}
            report(f"{name}, {title}", [result for group in by_cue.values() for result in group], f"Missed: {missed}.")


def networks(args, name="sst2.csv.gz", count=5):
    """Small CNNs that differ only in their seed: each is audited, and every other one is checked against it."""
    task = Task(args.data, name)
    with tempfile.TemporaryDirectory() as folder:
        options = {"test_rows": range(100), "length": 40, "progress": False}
        trainings = [
            whyword.train("cnn", task.texts, task.labels, out=f"{folder}/{seed}", seed=seed, **options)
            for seed in range(count)
        ]
        models = [whyword.load(training) for training in trainings]
        decisions = [model.predict(task.pool).argmax(axis=1) for model in models]
        results = []
        for seed, model in enumerate(models):
            audit = task.audit(model, seed)
            results += [check(other, audit) for other in models if other is not model]
    accuracies = [np.mean(np.array(models[0].classes)[decided] == task.pool_labels) for decided in decisions]
    changed = np.mean([decided != decisions[0] for decided in decisions[1:]])
    remark = f"They are {min(accuracies):.1%} to {max(accuracies):.1%} accurate. A seed changes {changed:.1%}."
    report(name, results, remark)


def tuning(args):
    """The same on the data that the rule was tuned with."""
    for benchmark in (seeds, losses, better, shortcuts):
        print(benchmark.__name__)
        benchmark(args, TUNED_ON)
    networks(args, TUNED_ON[0])


if __name__ == "__main__":
    harness.run(seeds, losses, more_texts, better, shortcuts, networks, tuning)
