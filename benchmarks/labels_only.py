"""How well a model that answers only yes or no is explained and edited, in 150 queries and texts of 40 words."""

import harness
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyword

BUDGET = 150
LENGTH = 40
TEXTS = 40
METHODS = ("auto", "lime", "shap", "omission")
# By name: the planted words, which every explained text holds, and the answer to a set of words.
RULES = {
    "single": (["zorb"], lambda words: "zorb" in words),
    "either": (["zorb", "quib"], lambda words: bool({"zorb", "quib"} & words)),
    "both": (["zorb", "quib"], lambda words: {"zorb", "quib"} <= words),
    "veto": (["zorb", "quib"], lambda words: "zorb" in words and "quib" not in words),
}


def openings(args, split, count):
    """The first 40 words of IMDB reviews without their punctuation, and the labels."""
    data = whyword.read_data(args.data / "imdb.csv.gz", split=split, sample=count)
    split_words = TfidfVectorizer().build_analyzer()
    rows = [
        (split_words(text.replace("<br />", " "))[:LENGTH], label)
        for text, label in zip(data.texts, data.labels, strict=True)
    ]
    rows = [rows[index] for index in np.random.default_rng(0).permutation(len(rows))]
    return zip(*[row for row in rows if len(row[0]) == LENGTH], strict=True)


def plant(words, planted, rng):
    words = list(words)
    for place, word in zip(rng.choice(LENGTH, len(planted), replace=False), planted, strict=True):
        words[place] = word
    return " ".join(words)


def labels_of(decide):
    return whyword.load(lambda texts: np.asarray(decide(texts), float), classes=["no", "yes"])


def fit(texts, labels):
    return make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, max_iter=1000)).fit(texts, labels)


def follows_rule(model, rule, planted, text):
    """Only then are the planted words the truth: with any of them gone, the model answers as the rule does."""
    versions = [[word for word in text.split() if word not in gone] for gone in ([], planted[:1], planted[1:], planted)]
    return model.predict([" ".join(words) for words in versions]).tolist() == [rule(set(words)) for words in versions]


def precision(explanation, true_words):
    """The true words' share of as many top places. Ties fall at random, and a score of 0 finds nothing."""
    sizes = abs(explanation.scores)
    order = np.lexsort([np.random.default_rng(0).random(len(sizes)), -sizes])[: len(true_words)]
    return np.mean([sizes[unit] > 0 and explanation.words[unit] in true_words for unit in order])


def measure(model, texts, true_words):
    row = {}
    for method in METHODS:
        explanations = [whyword.explain(model, text, method=method, budget=BUDGET, progress=False) for text in texts]
        row[method] = np.mean(list(map(precision, explanations, true_words)))
        if method == "auto":
            row["auto's queries"] = np.mean([explanation.queries for explanation in explanations])
    edits = [whyword.counterfactual(model, text, budget=BUDGET, masked_model=None, progress=False) for text in texts]
    row["flipped"] = np.mean([edit.found for edit in edits])
    row["words deleted"] = np.mean([len(edit.edits) for edit in edits if edit.found])
    return row


def planted(args):
    """Precision on planted words, for each rule itself and for a TF-IDF model that was trained on it."""
    rng = np.random.default_rng(0)
    training, _ = openings(args, "train", 3000)
    hosts, _ = openings(args, "test", 10 * TEXTS)
    rows = {}
    for name, (words, rule) in RULES.items():
        texts = [plant(host, words, rng) for host in hosts]
        exact = labels_of(lambda batch, rule=rule: [rule(set(text.split())) for text in batch])
        rows[name] = measure(exact, texts[:TEXTS], [words] * TEXTS)
        examples = [plant(host, [word for word in words if rng.random() < 0.5], rng) for host in training]
        trained = fit(examples, [rule(set(text.split())) for text in examples])
        decided = [text for text in texts if follows_rule(trained, rule, words, text)]
        print(f"The TF-IDF model follows the rule {name} on {len(decided)} of {len(texts)} texts.")
        rows[f"{name}, TF-IDF"] = measure(labels_of(trained.predict), decided[:TEXTS], [words] * TEXTS)
    print(pd.DataFrame(rows).T.round(2).to_string())


def sentiment(args):
    """Precision on the three words with the largest terms in a TF-IDF sentiment model. Nothing is planted."""
    training, labels = openings(args, "train", 3000)
    trained = fit([" ".join(words) for words in training], np.array(labels) == labels[0])
    hosts, _ = openings(args, "test", 2 * TEXTS)
    texts = [" ".join(words) for words in hosts[:TEXTS]]
    terms = abs(trained[0].transform(texts).toarray() * trained[1].coef_)
    largest = trained[0].get_feature_names_out()[np.argsort(-terms)[:, :3]].tolist()
    print(pd.Series(measure(labels_of(trained.predict), texts, largest)).round(2).to_string())


if __name__ == "__main__":
    harness.run(planted, sentiment)
