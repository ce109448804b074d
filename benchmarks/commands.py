"""How long each command takes on Yelp reviews, from a new process and as a call in a process that is warm."""

import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from functools import partial

import harness
import joblib
import pandas as pd
from audit import tfidf

import whyword

# The words of one text, the texts to explain, those to audit, and those to train on.
SIZES = {"small": (15, 20, 200, 500), "large": (300, 200, 3000, 12_000)}
PICKLE = ["--allow-pickle"]


def seconds(work):
    started = time.perf_counter()
    work()
    return round(time.perf_counter() - started, 2)


def run_command(arguments):
    subprocess.run([sys.executable, "-m", "whyword", *map(str, arguments)], check=True, capture_output=True)


def jobs(args, data, sizes):
    """By command: its arguments, and the same work from Python."""
    word_count, explained, audited, trained = sizes
    review = next(text for text in data.texts if len(text.split()) >= 300)
    text = " ".join(review.split()[:word_count])
    parts = {"train": slice(trained), "test": slice(-audited, None), "few": slice(-explained, None)}
    train, test, few = ((data.texts[part], data.labels[part]) for part in parts.values())
    for name, (texts, labels) in zip(parts, (train, test, few), strict=True):
        pd.DataFrame({"text": texts, "label": labels}).to_csv(f"{name}.csv", index=False)
    joblib.dump(tfidf(*train), "model.joblib")
    linear = whyword.load("model.joblib", allow_pickle=True)
    network = whyword.load(args.model, precision=args.precision)
    whyword.counterfactual(network, "A fine film to warm up with.", progress=False)
    precision = ["--precision", args.precision]
    return {
        "explain": ([args.model, text, *precision], partial(whyword.explain, network, text)),
        "counterfactual": ([args.model, text, *precision], partial(whyword.counterfactual, network, text)),
        "evaluate": (["model.joblib", "few.csv", "--out", "run", *PICKLE], partial(whyword.evaluate, linear, *few)),
        "report": (["run"], lambda: whyword.load_run("run").to_html()),
        "audit": (["model.joblib", "test.csv", "--out", "audit", *PICKLE], partial(whyword.audit, linear, *test)),
        "repair": (["train.csv", "--audit", "audit", "--out", "new.csv"], partial(whyword.repair, *train, "audit")),
        "check": (["model.joblib", "audit", *PICKLE], partial(whyword.check, linear, "audit")),
        "words": (["model.joblib", "test.csv", *PICKLE], partial(whyword.word_scores, linear, test[0])),
        "profile": (["train.csv"], None),
        "train": (["cnn", "test.csv", "--out", "cnn"], partial(whyword.train, "cnn", *test, out="cnn2")),
    }


def commands(args):
    """DistilBERT explains, and the other commands get a TF-IDF model."""
    data = whyword.read_data(args.data / "yelp_polarity.csv.gz", sample=15_000)
    for size, sizes in SIZES.items():
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            for name, (arguments, call) in jobs(args, data, sizes).items():
                from_shell = seconds(partial(run_command, [name, *arguments]))
                print(f"{name}, {size}: {from_shell} s as a command, {call and seconds(call)} s as a call", flush=True)


if __name__ == "__main__":
    harness.run(commands)
