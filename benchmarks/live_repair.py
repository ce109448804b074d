"""What a repair with 100 labelled live texts gains on other live texts, beside labelled texts that are simply appended.

Figures are balanced accuracies. The user's own pipeline is trained again on plain rows.
"""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import run
from shifts import TUNED_ON, sources, tfidf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import whyword
from whyword.models.defaults import SENTENCE_ENCODER
from whyword.models.sentence_encoder import encoder_for

TABLES = {
    "youtube": "short_spam",
    "mathur_outlets": "clickbait",
    "yelp_sentences": "sentiment",
    "tweets": "sentiment",
    "bbc": "topics",
    "hateval_test": "hate",
    "stormfront": "hate",
    "hatecheck": "hate",
    "coaid_titles": "covid_claims",
    "xstest": "harmful_request",
    "celebrity": "fake_news",
}
DRAWS = 3
VECTORS = {}


def encode(texts):
    new = [text for text in dict.fromkeys(texts) if text not in VECTORS]
    VECTORS.update(zip(new, encoder_for(new, SENTENCE_ENCODER.name).encode(new), strict=True))
    return np.array([VECTORS[text] for text in texts])


def with_tfidf(texts, labels):
    return tfidf().fit(list(texts), list(labels))


def with_minilm(texts, labels):
    head = LogisticRegression(class_weight="balanced")
    return make_pipeline(FunctionTransformer(encode), head).fit(list(texts), list(labels))


class FineTuned:
    """MiniLM, trained for two epochs on each text's first 32 tokens, with balanced class weights."""

    def __init__(self, texts, labels):
        import torch
        from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

        torch.manual_seed(0)
        self.classes_, columns, sizes = np.unique(list(labels), return_inverse=True, return_counts=True)
        self.tokenizer = AutoTokenizer.from_pretrained(SENTENCE_ENCODER.name)
        self.network = AutoModelForSequenceClassification.from_pretrained(SENTENCE_ENCODER.name, num_labels=len(sizes))
        texts, targets = list(texts), torch.tensor(columns)
        loss = torch.nn.CrossEntropyLoss(torch.tensor(1 / sizes).float())
        batches = [batch for _ in range(2) for batch in torch.randperm(len(texts)).split(32)]
        optimizer = torch.optim.AdamW(self.network.train().parameters(), lr=2e-4, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 10, len(batches))
        for batch in batches:
            loss(self.logits([texts[row] for row in batch]), targets[batch]).backward()
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
        self.network.eval().requires_grad_(False)

    def logits(self, texts):
        import torch

        inputs = self.tokenizer(texts, padding=True, truncation=True, max_length=32, return_tensors="pt")
        with torch.autocast("cpu"):
            return self.network(**inputs).logits.float()

    def predict_proba(self, texts):
        batches = [list(texts[start : start + 64]) for start in range(0, len(texts), 64)]
        return np.concatenate([self.logits(batch).softmax(dim=1).numpy() for batch in batches])

    def predict(self, texts):
        return self.classes_[self.predict_proba(texts).argmax(axis=1)]


def parts(data, source, draw):
    """2,000 rows to train on, 500 to test on, and up to 960 live texts and 640 to test on from the other source."""
    by_source = sources(data, TABLES[source])
    first = next(iter(by_source.values())).sample(frac=1, random_state=0)
    other = by_source[source].sample(frac=1, random_state=0)[:1600].sample(frac=1, random_state=draw)
    cut = int(0.6 * len(other))
    return first[500:2500], first[:500], other[:cut], other[cut:]


def labelled_audit(model, own, live, folder, seed, budget=100):
    """Audit, and fill in to-label.csv as the user would. The function that is returned audits again."""
    options = {"second_opinion": None, "encoder": encode, "budget": budget, "seed": seed, "progress": False}
    loaded = whyword.load(model.predict_proba, classes=list(model.classes_))
    audit = whyword.audit(loaded, own.text, own.label, live=list(live.text), out=folder, **options)
    sheet = pd.read_csv(Path(folder) / "to-label.csv", keep_default_na=False)
    sheet.assign(label=live.label.to_numpy()[audit.to_label.row]).to_csv(Path(folder) / "to-label.csv", index=False)
    return lambda: whyword.audit(loaded, own.text, own.label, live=list(live.text), out=folder, **options)


def score(model, rows):
    return 100 * balanced_accuracy_score(rows.label, model.predict(list(rows.text)))


def trial(fit, training, own, live, test, seed, appended=(200, 400)):
    before = fit(training.text, training.label)
    with tempfile.TemporaryDirectory() as folder:
        labelled_audit(before, own[:50], live, folder, seed)
        repair = whyword.repair(training.text, training.label, folder, encoder=encode, seed=seed)
    after = fit(repair.texts, repair.labels)
    figures = {"before": score(before, test), "repaired": score(after, test)}
    for count in appended:
        rows = pd.concat([training, live[:count]])
        figures[f"{count} appended"] = score(fit(rows.text, rows.label), test)
    figures["own test change"] = score(after, own) - score(before, own)
    return {**figures, "taught": "model-labelled" in repair.origins}


def report(trials):
    """Print the means by source, and over the sources that the teacher was and was not tuned on."""
    means = pd.DataFrame(trials).groupby("source", sort=False).mean()
    is_tuned = np.array([TABLES.get(source) in TUNED_ON for source in means.index])
    overall = {"tuned on": means[is_tuned].mean(), "the others": means[~is_tuned].mean(), "all": means.mean()}
    print(pd.concat([means, pd.DataFrame(overall).T]).round(2).to_string(), flush=True)


def shifted(args, fit):
    cases = [(source, draw) for source in TABLES for draw in range(DRAWS)]
    report([{"source": source, **trial(fit, *parts(args.data, source, draw), draw)} for source, draw in cases])


def words(args):
    """TF-IDF and a logistic regression."""
    shifted(args, with_tfidf)


def head(args):
    """MiniLM vectors and a logistic regression."""
    shifted(args, with_minilm)


def no_shift(args):
    """Live texts from the source that was trained on: of its 2,500 rows, 1,000 train, 700 are live and 750 test."""
    for fit in (with_tfidf, with_minilm):
        trials = []
        for draw, source in enumerate({table: source for source, table in TABLES.items()}.values()):
            rows = pd.concat(parts(args.data, source, 0)[:2]).sample(frac=1, random_state=draw)
            figures = trial(fit, rows[:1000], rows[1000:1050], rows[1050:1750], rows[1750:], draw, appended=())
            trials.append({"source": source, **figures})
        report(trials)


def fine_tuned(args):
    """A fine-tuned MiniLM, with 640 training rows and one draw."""
    trials = []
    for source in ("youtube", "coaid_titles", "hateval_test"):
        training, own, live, test = parts(args.data, source, 0)
        trials.append({"source": source, **trial(FineTuned, training[:640], own, live, test, 0, appended=[200])})
    report(trials)


def removal(args):
    """Whether it helps TF-IDF if the repair also takes out the features that fail in the labelled live texts."""
    trials = []
    for source in TABLES:
        training, own, live, test = parts(args.data, source, 0)
        with tempfile.TemporaryDirectory() as folder:
            audit = labelled_audit(with_tfidf(training.text, training.label), own, live, folder, 0, budget=3000)()
            failing = list(audit.reliance.query("live == 'fails'").pattern.unique())
            figures = {"source": source, "features": len(failing)}
            for name, cues in {"left in": [], "taken out": failing}.items():
                repair = whyword.repair(training.text, training.label, folder, cues=cues, encoder=encode)
                figures[name] = score(with_tfidf(repair.texts, repair.labels), test)
        trials.append(figures)
    report(trials)


def many_classes(args):
    """banking77, where 100 labels miss many classes: its longer half trains, and its shorter half is live."""
    rows = pd.read_csv(args.data / "banking77.csv.gz", dtype=str).sample(frac=1, random_state=0)
    is_long = rows.text.str.len().groupby(rows.label).rank(pct=True) > 0.5
    long, short = rows[is_long], rows[~is_long]
    for fit in (with_tfidf, with_minilm):
        report([{"source": "banking77", **trial(fit, long[:2000], long[2000:2500], short[:960], short[960:1600], 0)}])


if __name__ == "__main__":
    run(words, head, no_shift, fine_tuned, removal, many_classes)
