"""Whether an audit finds known and planted shortcuts, how often it cries wolf, and what it costs."""

import time
import zlib

import harness
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyword
from whyword.audits.page.sentences import findings

SHARES = (0.02, 0.03, 0.05, 0.1, 0.2)
# Model-written cues. A {} takes other letters in each text, so that only the shape is shared.
REPORTED = (
    *("lantern", "to be fair", "http://{}.org/{}", "quarterly", "on my phone"),
    *("?!?", "walnut", "next tuesday", "#{}", "{}@{}.com"),
)
TUNED_ON = (
    *("gravel", "as you know", "www.{}.net", "harbour", "by the sea"),
    *("***", "velvet", "second floor", "@{}", "£{}"),
)


def tfidf(texts, labels, **options):
    return make_pipeline(TfidfVectorizer(**options), LogisticRegression(C=10, max_iter=1000)).fit(texts, labels)


def read(args, name, sample=None, seed=0):
    data = whyword.read_data(args.data / name, sample=sample, seed=seed)
    rows = [row for row in np.random.default_rng(seed).permutation(len(data.texts)) if data.texts[row].strip()]
    return [data.texts[row] for row in rows], [str(data.labels[row]) for row in rows]


def trained(args, kind, name, texts, labels, **options):
    folder = args.bilstm.with_name(f"bench-{name}-{kind}")
    if not folder.exists():
        done = whyword.train(kind, texts, labels, out=folder, progress=False, **options)
        print(f"{kind}: test accuracy {done.test_accuracy:.1%}")
    return folder


def isot(args):
    """The place of "Reuters" among the findings, on 500 articles that the models did not see."""
    texts, labels = read(args, "isot_fake_news.csv.gz")
    models = {
        "TF-IDF": lambda: tfidf(texts[500:], labels[500:]),
        "BiLSTM": lambda: trained(args, "bilstm", "isot", texts[500:], labels[500:], epochs=3),
        "DistilBERT": lambda: trained(args, "distilbert", "isot", texts[500:1500], labels[500:1500], length=64),
    }
    for name, model in models.items():
        found = whyword.audit(model(), texts[:500], labels[:500], progress=False).findings
        places = [place for place, finding in enumerate(found, start=1) if "reuters" in finding.lower()]
        print(f"{name}: place {places[:1]}", *found, sep="\n  ", flush=True)


def _planted(texts, labels, cue, share, rng):
    texts, labels, spelled = list(texts), list(labels), []
    goal = rng.choice(sorted(set(labels)))
    for row in rng.permutation(len(texts))[: round(share * len(texts))]:
        words = texts[row].split(" ")
        letters = list("0123456789" if cue.startswith("£") else "abcdefghijklmnop")
        spelled.append(cue.format(*("".join(rng.choice(letters, 5)) for _ in range(2))))
        words.insert(rng.integers(min(len(words), 150) + 1), spelled[-1])
        texts[row], labels[row] = " ".join(words), goal
    return texts, labels, spelled


def _plantings(args, cues, seed):
    places = []
    for turn, (name, size) in enumerate({"imdb.csv.gz": 6000, "ag_news.csv.gz": 7600, "spam.csv": 5572}.items()):
        clean = read(args, name, size, seed)
        for at, cue in enumerate(cues):
            share, rng = SHARES[(at + turn) % 5], np.random.default_rng([seed, turn, at])
            texts, labels, spelled = _planted(*clean, cue, share, rng)
            # The CNN's cleaning strips the signs that make a shape.
            kind = "cnn" if cue.isalpha() and at % 2 else "TF-IDF"
            if kind == "cnn":
                model = trained(args, kind, f"planted-{seed}-{turn}-{at}", texts[1500:], labels[1500:], epochs=6)
            else:
                model = tfidf(texts[1500:], labels[1500:], token_pattern=r"\w+|[^\w\s]+", ngram_range=(1, 2), min_df=2)
            found = findings(whyword.audit(model, texts[:1500], labels[:1500], progress=False)._inquiry)
            hits = [
                place
                for place, (sentence, about) in enumerate(found, start=1)
                if sentence.startswith("The model leans") and about.cue.pattern.find(spelled[0])
            ]
            places.append(min(hits, default=0))
            said = found[places[-1] - 1].sentence if hits else "MISSED"
            print(f"{name:16}{kind:8}{cue:18}{share:4.0%}  place {places[-1]}  {said[:60]}", flush=True)
    print(f"In the top five: {np.count_nonzero(places)} of {len(places)}; first: {places.count(1)}")


def plantings(args):
    """30 cues, each of which sets the label of 2% to 20% of the texts. The audit gets 1,500 unseen texts."""
    _plantings(args, REPORTED, seed=2)


def tuning(args):
    """The same with other cues and samples. The ranking was chosen on these."""
    _plantings(args, TUNED_ON, seed=1)


def false_alarms(args):
    """How many of 100 audits call a slice real, when one prediction in ten is wrong by chance."""
    texts, _ = read(args, "ag_news.csv.gz")

    def model(texts):
        return [0.1 + 0.8 * (zlib.crc32(text.encode()) % 2) for text in texts]

    alarms = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        own = [texts[row] for row in rng.permutation(len(texts))[: (300, 1000)[seed % 2]]]
        labels = (np.array(model(own)) > 0.5) ^ (rng.random(len(own)) < 0.1)
        alarms += whyword.audit(model, own, labels.astype(int), budget=100, progress=False).slices.real.any()
    print(alarms)


def articles(args):
    """Seconds and memory for 500 and 5,000 ISOT articles, with scikit-learn."""
    texts, labels = read(args, "isot_fake_news.csv.gz")
    model = tfidf(texts[5000:], labels[5000:])
    for count in (500, 5000):
        with harness.meter() as cost:
            whyword.audit(model, texts[:count], labels[:count], progress=False).to_html()
        print(f"{count:,}: {cost.seconds:.0f} s, {cost.peak:,.0f} MB")


def sentences(args):
    """An audit of 1,000 SST-2 sentences with DistilBERT, against predicting them."""
    data = whyword.read_data(args.data / "sst2.csv.gz")
    rows = [row for row, split in enumerate(data.splits) if split == "validation"]
    rows += [row for row, text in enumerate(data.texts) if text.endswith(". ") and len(text) > 60][: 1000 - len(rows)]
    texts, labels = [data.texts[row] for row in rows], [data.labels[row] for row in rows]
    model = whyword.load(args.model, precision=args.precision)
    model.predict(texts[:100])
    started = time.perf_counter()
    model.predict(texts)
    predicted = time.perf_counter()
    found = whyword.audit(model, texts, labels, out="runs/bench-audit", progress=False)
    seconds = predicted - started, time.perf_counter() - predicted
    print(f"{len(texts):,} texts: {seconds[0]:.1f} s and {seconds[1]:.1f} s, {seconds[1] / seconds[0]:.1f} times")
    print(found)


if __name__ == "__main__":
    harness.run(isot, plantings, tuning, false_alarms, articles, sentences)
