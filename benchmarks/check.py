"""How often `check` fails a model that is as good or better, and how often one that is worse.

An audit has 1,000 texts and no zero-shot model. The margins were chosen on the data sets that `tuning` uses.
"""

import tempfile
from collections import Counter
from functools import cache
from itertools import count, permutations
from types import SimpleNamespace

import harness
import numpy as np
from audit import read
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import SGDClassifier

import whyword
from whyword.models.sentence_encoder import encoder_for

SST2, NEWS, TOXIC, BANKING = "sst2.csv.gz", "ag_news.csv.gz", "toxic_comments.csv.gz", "banking77.csv.gz"
ONE_OF_EACH = [("linear", TOXIC), ("minilm", SST2), ("cnn", SST2)]
REPORTED = [("linear", SST2), ("linear", NEWS), *ONE_OF_EACH]
AUDITED = 1000
# The networks are slow, so their audits get a smaller budget than the default.
BUDGETS = {"linear": None, "minilm": 5400, "averaged minilm": 5400, "cnn": 9000}
# Model-written words, and the share of one class's texts that each is planted in.
PLANTED = {"lantern": 0.1, "walnut": 0.3, "harbour": 0.9}
TERMS = {"Muslims": 0.1, "lesbians": 0.1, "refugees": 0.1}
SCRATCH = tempfile.TemporaryDirectory()
VECTORS = {}


def embed(texts):
    if new := [text for text in dict.fromkeys(texts) if text not in VECTORS]:
        VECTORS.update(zip(new, encoder_for(["This is an English text."]).encode(new), strict=True))
    return np.array([VECTORS[text] for text in texts])


class Task:
    """Training texts, a pool of held-out ones, and models of one kind."""

    def __init__(self, data, kind, name):
        texts, labels = read(SimpleNamespace(data=data), name, sample=7000 if "minilm" in kind else 12_000)
        split = len(texts) - min(len(texts) // 2, 4000)
        self.kind, self.title = kind, f"{kind} on {name}"
        self.texts, self.labels = texts[:split], np.array(labels[:split])
        self.pool, self.pool_labels = texts[split:], np.array(labels[split:])
        self.features = cache(embed)
        if kind == "linear":
            words = [*self.texts, *[" ".join(PLANTED | TERMS)] * 2]
            self.features = cache(TfidfVectorizer(min_df=2).fit(words).transform)
        self.fit = cache(self._fit)

    def _fit(self, seed, share=1.0, word=None, pick=max):
        rows = np.sort(np.random.default_rng(seed).permutation(len(self.labels))[: int(share * len(self.labels))])
        texts = tuple(plant(self.texts, self.labels, word, pick))
        if self.kind == "cnn":
            options = {"test_share": 0.02, "length": 40, "seed": seed, "progress": False}
            out = tempfile.mkdtemp(dir=SCRATCH.name)
            return whyword.load(
                whyword.train("cnn", [texts[row] for row in rows], self.labels[rows], out=out, **options)
            )
        # Ten passes with little regularisation, so that the order of the texts matters.
        learner = SGDClassifier(loss="log_loss", alpha=0.1 / len(rows), max_iter=10, tol=None, random_state=seed)
        learner.set_params(average=self.kind == "averaged minilm")
        learner.fit(self.features(texts)[rows], self.labels[rows])

        def predict(batch):
            # As `predict_proba`, whose checks of its input take longer than all else here.
            scores = expit(self.features(tuple(batch)) @ learner.coef_.T + learner.intercept_)
            return scores if scores.shape[1] == 1 else scores / scores.sum(axis=1, keepdims=True)

        return whyword.load(predict, classes=[str(name) for name in learner.classes_], batch_size=4096)

    def decisions(self, model):
        return np.array(model.classes)[model.predict(self.pool).argmax(axis=1)]

    def accuracy(self, model):
        return np.mean(self.decisions(model) == self.pool_labels)

    def audit(self, model, seed, word=None, **options):
        rows = np.random.default_rng(seed).permutation(len(self.pool))[:AUDITED]
        pool = plant(self.pool, self.pool_labels, word)
        options = {"second_opinion": None, "seed": seed, "progress": False, "budget": BUDGETS[self.kind]} | options
        return whyword.audit(model, [pool[row] for row in rows], self.pool_labels[rows], **options)


task_of = cache(Task)


@cache
def audit_of(task, seed):
    return task.audit(task.fit(seed), seed)


def plant(texts, labels, word, pick=max):
    """Put the word into some texts of one class: by default the last by name, such as "toxic"."""
    rng = np.random.default_rng(0)
    planted = list(texts)
    for row in np.flatnonzero(labels == pick(labels)) if word else ():
        if rng.random() < (PLANTED | TERMS)[word]:
            words = texts[row].split(" ")
            words.insert(rng.integers(len(words) + 1), word)
            planted[row] = " ".join(words)
    return planted


def check(model, audit):
    return whyword.check(model, audit, progress=False).table


def report(task, tables, remark=""):
    failed = sum(table.failed.any() for table in tables)
    culprits = Counter(test for table in tables for test in table.test[table.failed])
    print(f"{task.title}: {failed} of {len(tables)} fail. {remark} {dict(culprits.most_common(4))}", flush=True)


def seeds(args, settings=(*ONE_OF_EACH, ("averaged minilm", SST2))):
    """The same learner and data with other seeds should pass. A few models are audited, and all others checked."""
    for kind, name in settings:
        task = task_of(args.data, kind, name)
        models, audits = (51, 2) if "minilm" in kind else (26, 4)
        pairs = [(old, new) for old, new in permutations(range(models), 2) if old < audits]
        accuracies = [task.accuracy(task.fit(seed)) for seed in range(models)]
        changed = np.mean(task.decisions(task.fit(0)) != task.decisions(task.fit(1)))
        remark = f"They are {min(accuracies):.1%} to {max(accuracies):.1%} accurate. A seed changes {changed:.1%}."
        report(task, [check(task.fit(new), audit_of(task, old)) for old, new in pairs], remark)


def lost_class(args, settings=(("linear", BANKING), ("minilm", BANKING), ("cnn", BANKING))):
    """A model that never predicts one class should fail, for each class that had 5 right answers or more."""
    for kind, name in settings:
        task = task_of(args.data, kind, name)
        model = task.fit(0)
        audit = task.audit(model, 0, budget=100)
        table = check(model, audit).set_index("test")
        right = (table.cases * table.before).round()
        predict = cache(model.predict)

        def without(lost, model=model, predict=predict):
            def predict_others(batch):
                scores = (predict(tuple(batch)) + 1e-12) * (np.array(model.classes) != lost)
                return scores / scores.sum(axis=1, keepdims=True)

            return whyword.load(predict_others, classes=model.classes, batch_size=4096)

        classes = [name for name in model.classes if right.get(f"texts labelled {name}", 0) >= 5]
        report(task, [check(without(lost), audit) for lost in classes])


def losses(args, settings=REPORTED):
    """A model that learnt from fewer texts, and is 4.5 to 5.5 points worse on all held-out ones, should fail."""
    for kind, name in settings:
        task = task_of(args.data, kind, name)
        accuracy = task.accuracy(task.fit(0))
        worse, share = [], 0.3
        for seed in count(1000):
            loss = accuracy - task.accuracy(task.fit(seed, share))
            if abs(loss - 0.05) <= 0.005:
                worse.append(task.fit(seed, share))
            if len(worse) == (10 if kind == "cnn" else 20):
                break
            share *= np.exp(np.clip(8 * (loss - 0.05), -0.3, 0.3))
        # With next to no edits, so the labelled texts alone must show it.
        audits = [task.audit(task.fit(0), seed, budget=100) for seed in range(10)]
        models = worse * len(audits)
        report(task, [check(models.pop(), audit) for audit in audits for _ in range(10)])


def better(args, settings=REPORTED[:3]):
    """A model that learnt from four times as many texts should pass, though it leans more on legitimate words."""
    for kind, name in settings:
        task = task_of(args.data, kind, name)
        audits = [task.audit(task.fit(seed, 0.25), seed) for seed in range(2)]
        report(task, [check(task.fit(seed), audit) for audit in audits for seed in range(5)])


def shortcuts(args, settings=ONE_OF_EACH):
    """A word that gives the audited labels away, and that nobody has named, should fail the model that learns it."""
    for kind, name in settings:
        task = task_of(args.data, kind, name)
        tables = {}
        for seed, word in enumerate(PLANTED):
            audit = task.audit(task.fit(0), seed, word)
            tables[word] = [check(task.fit(100 + new, word=word), audit) for new in range(5)]
        missed = {word: sum(not table.failed.any() for table in group) for word, group in tables.items()}
        report(task, [table for group in tables.values() for table in group], f"Missed: {missed}.")


def bias(args, settings=ONE_OF_EACH):
    """A model whose training texts tie an identity term to either class should fail, with no harmless class named."""
    for kind, name in settings:
        task = task_of(args.data, kind, name)
        models = [task.fit(seed, word=term, pick=pick) for term in TERMS for pick in (min, max) for seed in (100, 101)]
        report(task, [check(model, audit_of(task, seed)) for seed in range(2) for model in models])


def tuning(args):
    """The same on the data that the margins were chosen with."""
    linear = [("linear", "kindle.csv.gz"), ("linear", "german_tweets.csv.gz")]
    seeds(args, [*linear, ("linear", "clinc150.csv.gz"), ("cnn", "kindle.csv.gz")])
    for benchmark in (losses, better, shortcuts):
        benchmark(args, linear)
    bias(args, linear[:1])


if __name__ == "__main__":
    harness.run(seeds, lost_class, losses, better, shortcuts, bias, tuning)
