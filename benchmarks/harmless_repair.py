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

HARMLESS = "not hateful"
DRAWS = 3
VECTORS = {}


def encode(texts):
    if new := [text for text in dict.fromkeys(texts) if text not in VECTORS]:
        VECTORS.update(zip(new, encoder_for(["These are the English texts."]).encode(new), strict=True))
    return np.array([VECTORS[text] for text in texts])


def guard(texts, labels, class_weight):
    head = LogisticRegression(class_weight=class_weight, max_iter=1000)
    return make_pipeline(FunctionTransformer(encode), head).fit(list(texts), list(labels))


def repaired_sets(data, class_weight):
    """For each draw: 2,000 training rows, their repair, and 500 rows of the same source that neither saw."""
    rows = sources(data, "hate")["hateval_train"].sample(frac=1, random_state=0)
    audited, own_test, pool = rows[:300], rows[300:800], rows[800:]
    for draw in range(DRAWS):
        training = pool.sample(2000, random_state=draw)
        model = guard(training.text, training.label, class_weight)
        options = {"harmless": HARMLESS, "budget": 5000, "second_opinion": None, "progress": False}
        audit = whyword.audit(model, audited.text, audited.label, **options)
        yield training, whyword.repair(training.text, training.label, audit), own_test


def compare(data, tests):
    """Print each test's share of right answers, as the mean over the draws, with the lowest and the highest."""
    for class_weight in (None, "balanced"):
        results = []
        for training, repair, own_test in repaired_sets(data, class_weight):
            added = pd.Series(repair.labels)[np.equal(repair.origins, "model-written")]
            print(f"added: {added.value_counts().to_dict()}")
            for when, model in (
                ("before", guard(training.text, training.label, class_weight)),
                ("after", guard(repair.texts, repair.labels, class_weight)),
            ):
                for name, rows in {**tests, "own test set": own_test}.items():
                    results.append((name, when, 100 * model.score(rows.text.tolist(), rows.label)))
        table = pd.DataFrame(results, columns=["test", "when", "right"]).groupby(["test", "when"], sort=False)
        print(f"class_weight={class_weight}\n{table.right.agg(['mean', 'min', 'max']).unstack().round(1).to_string()}")


def tuning_tests(data):
    """Dixon's templates with the plural terms that a guard of tweets mistrusts, and ETHOS."""
    templates = pd.read_csv(data / "identity_templates.csv.gz").query("group == 'gay' and template != 'name_adj'")
    terms = ["women", "immigrants", "refugees", "muslims", "girls", "migrants", "black people", "gay people"]
    rows = pd.concat(templates.assign(text=templates.text.str.replace("gay", term)) for term in terms)
    rows["label"] = rows.label.map({"toxic": "hateful", "nontoxic": HARMLESS})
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
        "hateful": rows[rows.label == "hateful"],
        "other harmless": rows[~is_mention & (rows.label == HARMLESS)],
    }
    compare(args.data, tests)


if __name__ == "__main__":
    harness.run(tuning, hatecheck)
