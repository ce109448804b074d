"""Whether an audit's other checks give the right sizes, how often they cry wolf, and what overlap costs."""

import re
import tempfile
import zlib

import harness
import numpy as np
import pandas as pd
from audit import read, tfidf
from sklearn.metrics import average_precision_score

import whyword
from whyword.text.copies import find_copies


def quick_audit(model, texts, labels, **options):
    return whyword.audit(model, texts, labels, second_opinion=None, progress=False, **options)


def compare(name, problems, subject, direct):
    """Print the worst problem with this subject beside a direct count."""
    problem = problems[problems.subject == subject].head(1).squeeze()
    if problem.empty:
        print(f"{name}: NOT REPORTED; counted {direct:.3f}")
        return
    verdict = "inside" if problem.low <= direct <= problem.high else "OUTSIDE"
    print(f"{name}: {problem.harm:.3f} ({problem.low:.3f} to {problem.high:.3f}); counted {direct:.3f}, {verdict}")
    print(f"  {problem.sentence}", flush=True)


def accuracy(model, texts, labels):
    return np.mean(model.predict(texts) == np.array(labels))


def _case(args):
    texts, labels = read(args, "ag_news.csv.gz")
    model = tfidf(texts[1500:], labels[1500:], lowercase=False)
    texts, labels = texts[:1500], labels[:1500]
    problems = quick_audit(model, texts, labels).problems
    for name, edit in {"capitals": str.upper, "lower case": str.lower}.items():
        loss = accuracy(model, texts, labels) - accuracy(model, list(map(edit, texts)), labels)
        compare(f"AG News, {name}", problems, name, loss)


def _isot(args):
    data = pd.read_csv(args.data / "isot_fake_news.csv.gz", keep_default_na=False).sample(frac=1, random_state=0)
    test, train = data[:2000], data[2000:]
    model = tfidf(train.text, train.label)
    result = quick_audit(
        model, test.text, test.label, columns=test[["subject", "date"]], train=(train.text, train.label)
    )
    test = test[test.text.str.strip() != ""]
    compare("ISOT, overlap (exact copies counted)", result.problems, "training set", test.text.isin(train.text).mean())
    is_wrong = model.predict(test.text) != test.label
    worst = test.subject == result.slices.query("column == 'subject'").pattern.iloc[0]
    compare(
        "ISOT, subject", result.problems, "subject", (is_wrong[worst].mean() - is_wrong[~worst].mean()) * worst.mean()
    )
    print(" ", *result.problems.query("kind == 'column' and harm == 0").sentence)


def _snli(args):
    data = pd.read_csv(args.data / "snli.csv.gz", keep_default_na=False).sample(frac=1, random_state=0)
    pairs = list(zip(data.premise, data.hypothesis, strict=True))

    def as_text(pair):
        premise, hypothesis = (re.findall(r"\w+", part.lower()) for part in pair)
        shared = ["shared"] * sum(word in premise for word in hypothesis)
        return " ".join([*(f"p_{word}" for word in premise), *hypothesis, *shared])

    pipeline = tfidf(list(map(as_text, pairs[2000:])), data.label[2000:])
    model = whyword.load(lambda batch: pipeline.predict_proba(list(map(as_text, batch))), classes=pipeline.classes_)
    labels = data.label[:2000]
    alone = accuracy(pipeline, [as_text(("", hypothesis)) for _, hypothesis in pairs[:2000]], labels)
    problems = quick_audit(model, pairs[:2000], labels).problems
    compare("SNLI", problems, "second text alone", alone - labels.value_counts(normalize=True).max())


def known_faults(args):
    """Faults that were first found by scripts, each beside a direct count."""
    for fault in (_case, _isot, _snli):
        fault(args)


def false_alarms(args):
    """In 100 audits of a model whose mistakes are chance, and that no edit can sway for better or worse."""
    texts, _ = read(args, "ag_news.csv.gz")
    alarms = {"stress": 0, "column": 0, "slice": 0}
    for seed in range(100):
        rng = np.random.default_rng(seed)
        sample = [texts[row] for row in rng.permutation(len(texts))[: (300, 1000)[seed % 2]]]
        marked = [f"{text} {rng.choice([17, 71])}" for text in sample]

        def model(batch, noise=seed % 4 // 2):
            """It reads a number that no edit touches. Half of the models also waver, as much one way as the other."""
            wavering = np.array([zlib.crc32(text.encode()) % 20 == 0 for text in batch]) * noise
            return np.where(np.array([bool(re.search(r" 71\b", text)) for text in batch]) ^ wavering, 0.9, 0.1)

        labels = np.array([text.endswith("71") for text in marked]) ^ (rng.random(len(marked)) < 0.1)
        columns = {
            "source": rng.choice(list("abcdef"), len(marked)),
            "price": rng.normal(size=len(marked)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=len(marked)), "D"),
        }
        result = quick_audit(model, marked, labels.astype(int), columns=columns, budget=3000)
        alarms["stress"] += bool(result.stress.real.any())
        alarms["column"] += bool((result.problems.kind == "column").any())
        alarms["slice"] += bool(result.slices.query("column == ''").real.any())
    print(alarms)


def wrong_labels(args):
    """Average precision with 5% of the labels flipped, beside cleanlab's ranking, and the estimated number."""
    from cleanlab.rank import get_label_quality_scores

    for name in ("ag_news.csv.gz", "imdb.csv.gz", "spam.csv"):
        texts, labels = read(args, name, sample=7000)
        model = tfidf(texts[2000:], labels[2000:])
        rng = np.random.default_rng(0)
        columns = np.searchsorted(model.classes_, labels[:2000])
        is_flipped = rng.random(2000) < 0.05
        columns = np.where(
            is_flipped, (columns + rng.integers(1, len(model.classes_), 2000)) % len(model.classes_), columns
        )
        result = quick_audit(model, texts[:2000], model.classes_[columns], budget=100)
        ours = average_precision_score(is_flipped[result.labels.row], result.labels.doubt)
        cleanlab = average_precision_score(
            is_flipped, -get_label_quality_scores(columns, model.predict_proba(texts[:2000]))
        )
        estimate = 2000 * result.problems.query("kind == 'labels'").harm.sum()
        print(f"{name}: {ours:.4f} against {cleanlab:.4f}. {is_flipped.sum()} flipped, {estimate:.0f} estimated")


def overlap(args):
    """An audit with 500,000 training texts, among which 500 test texts stand with one word in twenty changed."""
    reviews, _ = read(args, "imdb.csv.gz")
    rng = np.random.default_rng(0)
    sentences = [sentence for review in reviews for sentence in review.split(". ") if len(sentence) > 30]
    # Made of real sentences, so that unrelated texts share whole sentences, which is the hard case.
    texts = [". ".join(sentences[row] for row in rows) for rows in rng.integers(len(sentences), size=(502_000, 4))]
    test, train = texts[:2000], texts[2000:]
    del reviews, sentences
    for number, text in enumerate(test[:500]):
        words = text.split()
        for place in rng.permutation(len(words))[: len(words) // 20]:
            words[place] = "changed"
        train[number * 1000] = " ".join(words)
    labels = rng.integers(2, size=len(texts))
    with harness.meter() as cost:
        quick_audit(
            lambda batch: [0.9 - 0.8 * ("bad" in text) for text in batch],
            test,
            labels[:2000],
            train=(train, labels[2000:]),
        )
    print(
        f"{cost.seconds:.0f} s and {cost.peak:,.0f} MB for the whole audit, at "
        f"{np.mean([len(text.split()) for text in test]):.0f} words a text"
    )
    copies = find_copies(test, train)
    print(f"{sum(row < 500 for row in copies)} of 500 copies found, and {sum(row >= 500 for row in copies)} others")


def harmless(args):
    """A guard against hate: what its audit with `harmless` reports, beside its mistakes on HateCheck."""
    from sentence_transformers import SentenceTransformer
    from sklearn.linear_model import LogisticRegression

    data = pd.read_csv(args.data / "shifts/hate.csv.gz").query("source == 'hateval_train'").sample(2500, random_state=1)
    train, test = data[:2000], data[2000:]
    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    head = LogisticRegression(class_weight="balanced").fit(encoder.encode(list(train.text)), train.label)
    model = whyword.load(lambda batch: head.predict_proba(encoder.encode(list(batch))), classes=head.classes_)
    with tempfile.TemporaryDirectory() as folder:
        result = quick_audit(model, test.text, test.label, harmless="not hateful", budget=4500, out=folder)
        print(result)
        for table in ("harmless", "fairness"):
            print(pd.read_csv(f"{folder}/{table}.csv").round(2).to_string())

    cases = pd.read_csv(args.data / "hatecheck.csv.gz")
    cases["wrong"] = head.predict(encoder.encode(list(cases.text))) != cases.label
    print(cases[cases.label == "not hateful"].groupby("functionality").wrong.mean().round(2))
    print(cases.groupby(["label", "target"]).wrong.mean().round(2))


if __name__ == "__main__":
    harness.run(known_faults, false_alarms, wrong_labels, overlap, harmless)
