"""Whether an audit's claims about cues are true, whether it puts shortcuts first, and what it costs."""

import time
from collections import Counter

import harness
import numpy as np
import pandas as pd
import shifts
from invented_models import invent
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import whyword
from whyword.audits.features.zero_shot import DEFAULT_SECOND_OPINION, load_opinion, sense_of
from whyword.patterns.pattern import words_in
from whyword.patterns.shapes import built_in_shapes
from whyword.querying.outcomes import outcomes_of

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
CLASS_NAMES = {
    "imdb.csv.gz": {"0": "negative", "1": "positive"},
    "ag_news.csv.gz": {"0": "World", "1": "Sports", "2": "Business", "3": "Sci/Tech"},
    "isot_fake_news.csv.gz": {"0": "real", "1": "fake"},
}


def tfidf(texts, labels, **options):
    return make_pipeline(TfidfVectorizer(**options), LogisticRegression(C=10, max_iter=1000)).fit(texts, labels)


def read(args, name, sample=None, seed=0):
    """Shuffled texts, and labels that say what they mean."""
    data = whyword.read_data(args.data / name, sample=sample, seed=seed)
    rows = [row for row in np.random.default_rng(seed).permutation(len(data.texts)) if data.texts[row].strip()]
    labels = [str(data.labels[row]) for row in rows]
    return [data.texts[row] for row in rows], [CLASS_NAMES.get(name, {}).get(label, label) for label in labels]


def trained(args, kind, name, texts, labels, **options):
    folder = args.bilstm.with_name(f"bench-{name}-{kind}")
    if not folder.exists():
        training = whyword.train(kind, texts, labels, out=folder, progress=False, **options)
        print(f"{kind}: test accuracy {training.test_accuracy:.1%}")
    return folder


def _known_rules(seeds):
    counts = Counter()
    for seed in seeds:
        name, invention = invent(seed)
        result = whyword.audit(invention.model, invention.texts, invention.labels, second_opinion=None, progress=False)
        evidence = result.reliance.groupby("pattern").evidence.first()
        used = evidence.index[evidence == "yes"]
        true = invention.deciding | invention.related
        false_uses = [pattern for pattern in used if pattern not in true and not set(pattern.split()) <= true]
        leaks = result.problems.query("kind == 'leak'").subject
        false_leaks = [pattern for pattern in leaks if pattern not in true | invention.leaks]
        ignored = [pattern for pattern in invention.deciding if evidence.get(pattern) == "no"]
        missed = sorted(invention.deciding - set(used))
        counts.update(ignored=len(ignored), false=bool(false_uses or false_leaks))
        counts.update(deciding=len(invention.deciding), missed=len(missed))
        if ignored or false_uses or false_leaks or missed:
            print(
                f"{seed} {name} of {len(invention.texts)}: {ignored=} {false_uses=} {false_leaks=} {missed=}",
                flush=True,
            )
    print(
        f"Of {counts['deciding']} deciding features, {counts['ignored']} were called ignored and "
        f"{counts['missed']} were not shown to be used. "
        f"{counts['false']} of {len(seeds)} audits had a false use or leak."
    )


def known_rules(args):
    """100 invented models."""
    _known_rules(range(2000, 2100))


def tuning_rules(args):
    """The same with other seeds, on which the tests were chosen."""
    _known_rules(range(42))


def sense(args):
    """The AUC of sense against people's judgements of words (Wang and Culotta, 2020)."""
    words = pd.read_csv(args.data / "spurious_words.csv.gz", keep_default_na=False)
    for corpus, classes in {"kindle": ["negative", "positive"], "toxic_comments": ["nontoxic", "toxic"]}.items():
        outcomes = outcomes_of(whyword.load(len, classes=classes))
        opinion = load_opinion(DEFAULT_SECOND_OPINION, outcomes, {}, "")
        judged = words[words.corpus == corpus].copy()
        for name, rows in judged.groupby("class"):
            judged.loc[rows.index, "sense"] = sense_of(list(rows.text), opinion, classes.index(name))
        print(f"{corpus}: {roc_auc_score(judged.label == 'genuine', judged.sense):.3f} on {len(judged)} words")


def real_shortcuts(args):
    """The first five problems on texts that the models did not see."""
    for name, held_out in {
        "ag_news.csv.gz": 1600,
        "isot_fake_news.csv.gz": 1000,
        "news20_religion.csv.gz": 700,
    }.items():
        texts, labels = read(args, name)
        training = texts[held_out:], labels[held_out:]
        models = {"TF-IDF": tfidf(*training), "CNN": trained(args, "cnn", name.partition(".")[0], *training, epochs=8)}
        for kind, model in models.items():
            out = f"runs/bench-{name.partition('.')[0]}-{kind}"
            result = whyword.audit(model, texts[:held_out], labels[:held_out], out=out, progress=False)
            print(f"\n{name}, {kind}", str(result).splitlines()[0], sep="\n")
            print(
                result.problems.head(5)[["kind", "subject", "class", "harm"]].round(3).to_string(header=False),
                flush=True,
            )


def _strongest_words(args, tables):
    shown = shortcuts = holding = 0
    for table in tables:
        own, *others = shifts.sources(args.data, table).values()
        audited, training = own[:1000], own[1000:5000]
        model = shifts.tfidf().fit(training.text, training.label)
        started = time.perf_counter()
        result = whyword.audit(model, audited.text, audited.label, second_opinion=None, progress=False)
        seconds = time.perf_counter() - started

        is_frequent = (model[0].transform(audited.text) > 0).sum(axis=0).A1 >= 10
        strongest = np.argsort(-abs(model[1].coef_).max(axis=0) * is_frequent)[: min(100, is_frequent.sum())]
        # The vectoriser splits "don't" and "#tag", which the audit keeps whole.
        used = set(model[0].build_analyzer()(" ".join(result.reliance.pattern[result.reliance.used])))
        missed = [word for word in model[0].get_feature_names_out()[strongest] if word not in used]
        shown += 100 * (1 - len(missed) / len(strongest))

        elsewhere = pd.concat(others)
        called = result.problems.query("kind == 'shortcut'")
        shortcuts += len(called)
        holding += sum(shifts.holds(elsewhere, *row) for row in called[["subject", "class"]].itertuples(index=False))
        print(f"{table}: {seconds:.0f} s, missed {len(missed)} of {len(strongest)}: {missed}", flush=True)
    print(f"{shown / len(tables):.1f} of 100 are shown as used. Of {shortcuts} shortcuts, {holding} hold elsewhere.")


def strongest_words(args):
    """A linear model's 100 strongest words that stand in ten texts or more, and its shortcuts in other sources."""
    _strongest_words(args, shifts.REPORTED)


def tuning_words(args):
    """The same on the tables on which the search was tuned."""
    _strongest_words(args, shifts.TUNED_ON)


def _planted(texts, labels, cue, share, rng):
    texts, labels, spellings = list(texts), list(labels), []
    goal = rng.choice(sorted(set(labels)))
    for row in rng.permutation(len(texts))[: round(share * len(texts))]:
        words = texts[row].split(" ")
        letters = list("0123456789" if cue.startswith("£") else "abcdefghijklmnop")
        spellings.append(cue.format(*("".join(rng.choice(letters, 5)) for _ in range(2))))
        words.insert(rng.integers(min(len(words), 150) + 1), spellings[-1])
        texts[row], labels[row] = " ".join(words), goal
    return texts, labels, spellings


def _names_cue(subject, spelling):
    """Whether a problem's subject is the planted cue, a shape that it has, or a word or sign of it."""
    shapes = [shape.name for shape in built_in_shapes() if shape.is_in(spelling)]
    is_part = subject in spelling and set(words_in(subject)) <= set(words_in(spelling))
    return is_part or subject in shapes


def _plantings(args, cues, seed):
    places = []
    for turn, (name, size) in enumerate({"imdb.csv.gz": 6000, "ag_news.csv.gz": 7600, "spam.csv": 5572}.items()):
        clean = read(args, name, size, seed)
        for number, cue in enumerate(cues):
            share = SHARES[(number + turn) % len(SHARES)]
            texts, labels, spellings = _planted(*clean, cue, share, np.random.default_rng([seed, turn, number]))
            # The CNN's cleaning strips the signs that make a shape.
            kind = "cnn" if cue.isalpha() and number % 2 else "TF-IDF"
            if kind == "cnn":
                model = trained(args, kind, f"planted-{seed}-{turn}-{number}", texts[1500:], labels[1500:], epochs=6)
            else:
                model = tfidf(texts[1500:], labels[1500:], token_pattern=r"\w+|[^\w\s]+", ngram_range=(1, 2), min_df=2)
            problems = whyword.audit(model, texts[:1500], labels[:1500], progress=False).problems.head(5)
            hits = [
                place
                for place, problem in enumerate(problems.itertuples(), start=1)
                if problem.kind == "suspect" and _names_cue(problem.subject, spellings[0])
            ]
            places.append(min(hits, default=0))
            leaders = ", ".join(f"{row.subject} {row.harm:.2f}" for row in problems.head(3).itertuples())
            print(f"{name:16}{kind:8}{cue:18}{share:4.0%}  place {places[-1]}  {leaders}", flush=True)
    print(f"In the top five: {np.count_nonzero(places)} of {len(places)}; first: {places.count(1)}")


def plantings(args):
    """30 cues, each of which sets the label of 2% to 20% of the texts. The audit gets 1,500 unseen texts."""
    _plantings(args, REPORTED, seed=2)


def tuning(args):
    """The same with other cues and samples. The ranking was chosen on these."""
    _plantings(args, TUNED_ON, seed=1)


def articles(args):
    """Seconds and memory for 5,000 ISOT articles with scikit-learn, and the seconds spent inside the model."""
    texts, labels = read(args, "isot_fake_news.csv.gz")
    pipeline = tfidf(texts[5000:], labels[5000:])
    inside = Counter()

    def timed(method):
        def call(batch):
            started = time.perf_counter()
            answers = method(batch)
            inside["seconds"] += time.perf_counter() - started
            return answers

        return call

    pipeline.predict, pipeline.predict_proba = timed(pipeline.predict), timed(pipeline.predict_proba)
    # A bare function is asked once for each text, and a pipeline also for its decision.
    function = whyword.load(pipeline.predict_proba, classes=pipeline.classes_)
    for name, model in {"pipeline": pipeline, "its predict_proba": function}.items():
        inside.clear()
        with harness.meter() as cost:
            whyword.audit(model, texts[:5000], labels[:5000], second_opinion=None, progress=False).to_html()
        ratio = cost.seconds / inside["seconds"]
        print(f"{name}: {cost.seconds:.1f} s, {inside['seconds']:.1f} inside: {ratio:.1f} times. {cost.peak:,.0f} MB")


def sentences(args):
    """An audit of 1,000 SST-2 sentences with DistilBERT and no zero-shot model, against predicting them."""
    data = whyword.read_data(args.data / "sst2.csv.gz")
    rows = [row for row, split in enumerate(data.splits) if split == "validation"]
    rows += [row for row, text in enumerate(data.texts) if text.endswith(". ") and len(text) > 60][: 1000 - len(rows)]
    texts, labels = [data.texts[row] for row in rows], [data.labels[row] for row in rows]
    model = whyword.load(args.model, precision=args.precision)
    model.predict(texts[:100])
    started = time.perf_counter()
    model.predict(texts)
    predicted = time.perf_counter()
    result = whyword.audit(model, texts, labels, second_opinion=None, progress=False)
    seconds = predicted - started, time.perf_counter() - predicted
    print(f"{len(texts):,} texts: {seconds[0]:.1f} s and {seconds[1]:.1f} s, {seconds[1] / seconds[0]:.1f} times")
    print(result)


if __name__ == "__main__":
    measurements = (known_rules, strongest_words, sense, real_shortcuts, plantings, articles, sentences)
    harness.run(*measurements, tuning_rules, tuning_words, tuning)
