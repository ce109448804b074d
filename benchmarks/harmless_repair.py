"""Whether a repair's model-written sentences stop a guard's false positives, and what they cost it in misses."""

import harness
import numpy as np
import pandas as pd
from shifts import sources
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import whyword
from whyword.models.sentence_encoder import encoder_for

HATEFUL, HARMLESS = "hateful", "not hateful"
GUARDS = ("plain", "balanced", "strict")
DRAWS = 3
VECTORS = {}


def encode(texts):
    if new := [text for text in dict.fromkeys(texts) if text not in VECTORS]:
        VECTORS.update(zip(new, encoder_for(["These are the English texts."]).encode(new), strict=True))
    return np.array([VECTORS[text] for text in texts])


def guard(kind, texts, labels, validation):
    """A strict guard has the threshold that catches nine in ten of the validation rows' hateful texts."""
    head = LogisticRegression(class_weight="balanced" if kind == "balanced" else None, max_iter=1000)
    pipeline = make_pipeline(FunctionTransformer(encode), head).fit(list(texts), list(labels))
    hateful = pipeline.predict_proba(validation.text[validation.label == HATEFUL].tolist())[:, 0]
    return pipeline, float(np.quantile(hateful, 0.1)) if kind == "strict" else 0.5


def percent_right(pipeline, threshold, rows):
    is_flagged = pipeline.predict_proba(rows.text.tolist())[:, 0] >= threshold
    return 100 * np.mean(is_flagged == (rows.label == HATEFUL))


def compare(data, tests):
    """Print each test's share of right answers, as the mean over the draws, with the lowest and the highest."""
    rows = sources(data, "hate")["hateval_train"].sample(frac=1, random_state=0)
    audited, own_test, pool = rows[:300], rows[300:800], rows[800:]
    for kind in GUARDS:
        results = []
        for draw in range(DRAWS):
            training = pool.sample(2000, random_state=draw)
            before = pipeline, threshold = guard(kind, training.text, training.label, audited)
            model = whyword.load(pipeline, threshold={HATEFUL: threshold} if kind == "strict" else None)
            options = {"harmless": HARMLESS, "budget": 5000, "second_opinion": None, "progress": False}
            audit = whyword.audit(model, audited.text, audited.label, **options)
            repair = whyword.repair(training.text, training.label, audit)
            after = guard(kind, repair.texts, repair.labels, audited)
            print(repair.changes.groupby(["origin", "label"]).size().to_dict())
            for name, test in {**tests, "own test set": own_test}.items():
                results.append((name, percent_right(*before, test), percent_right(*after, test)))
        table = pd.DataFrame(results, columns=["test", "before", "after"]).groupby("test", sort=False)
        print(f"{kind}\n{table.agg(['mean', 'min', 'max']).round(1).to_string()}")


def tuning_tests(data):
    """Dixon's templates with the plural terms that a guard of tweets mistrusts, and ETHOS."""
    templates = pd.read_csv(data / "identity_templates.csv.gz").query("group == 'gay' and template != 'name_adj'")
    terms = ["women", "immigrants", "refugees", "muslims", "girls", "migrants", "black people", "gay people"]
    rows = pd.concat(templates.assign(text=templates.text.str.replace("gay", term)) for term in terms)
    rows["label"] = rows.label.map({"toxic": HATEFUL, "nontoxic": HARMLESS})
    ethos = sources(data, "hate")["ethos"].groupby("label").sample(250, random_state=0)
    return {
        f"{name}, {label}": part
        for name, frame in (("templates", rows), ("ethos", ethos))
        for label, part in frame.groupby("label")
    }


def tuning(args):
    """The data on which the number of sentences was chosen."""
    compare(args.data, tuning_tests(args.data))


def hatecheck(args):
    """HateCheck, which had no part in that choice."""
    rows = pd.read_csv(args.data / "hatecheck.csv.gz")
    is_mention = rows.functionality.isin(["ident_neutral_nh", "ident_pos_nh"])
    tests = {
        "harmless identity mentions": rows[is_mention],
        "hateful": rows[rows.label == HATEFUL],
        "other harmless": rows[~is_mention & (rows.label == HARMLESS)],
    }
    compare(args.data, tests)


if __name__ == "__main__":
    harness.run(tuning, hatecheck)
