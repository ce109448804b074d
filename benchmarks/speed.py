"""How long a user waits, beside release 0.3.0. Each side has a process of its own, and they take turns.

The turns are timed in CPU seconds, so set OMP_NUM_THREADS=1.
"""

import io
import multiprocessing
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, redirect_stdout
from functools import cache
from pathlib import Path
from unittest.mock import patch

import harness
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyword
from whyword.cli import main

RELEASE = "4d6758f"
# Model-written, and without sentiment.
CUES = ("lantern", "quarterly", "walnut", "gravel", "harbour", "velvet", "tuesday", "copper")
UNTIL_EXIT = ExitStack()


@cache
def both_sides():
    """A worker that imports the release's whyword, and one that imports this checkout's."""
    release = UNTIL_EXIT.enter_context(harness.source_of(RELEASE))
    workers = {}
    for side, root in {"release": release, "now": harness.ROOT}.items():
        workers[side] = UNTIL_EXIT.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
        # A worker starts at its first task, with the path of that moment.
        sys.path.insert(0, str(root / "src"))
        assert workers[side].submit(_source).result().is_relative_to(root)
        sys.path.pop(0)
    return workers


def _source():
    warnings.simplefilter("ignore")
    return Path(whyword.__file__)


@cache
def _load(name, precision):
    return whyword.load(name, precision=precision)


def _timed(task, args, text):
    started = time.process_time()
    result = task(args, text)
    return {"seconds": time.process_time() - started, **result}


def _in_turns(args, task, texts, warm_up="A fine film, " * 12):
    """For each side, a table with what the task returns for each text. The warm-up is not counted."""
    rows = {"release": [], "now": []}
    for text in [warm_up, *texts]:
        for side, worker in both_sides().items():
            rows[side].append(worker.submit(_timed, task, args, text).result())
    release, now = (pd.DataFrame(rows[side][1:]) for side in rows)
    seconds = release.seconds.mean(), now.seconds.mean()
    print(f"{len(texts)} runs: {seconds[0]:.2f} s then, {seconds[1]:.2f} s now, {seconds[0] / seconds[1]:.2f} times")
    return release, now


def _auto(args, text):
    return {"queries": whyword.explain(_load(args.model, args.precision), text, method="auto", progress=False).queries}


def default_method(args):
    """`auto` on IMDB test reviews of 90 to 120 words. long_texts.py measures the area."""
    _in_turns(args, _auto, harness.reviews_of(args, "test", args.texts or 60))


def _first_colours(args, text):
    from whyword.explorer import answers
    from whyword.querying.querier import Querier

    model = _load(args.model, args.precision)
    if whyword.__version__ == "0.3.0":
        answers.prediction_view(model, text, model.classes)
        return answers.explanation_view(model, text, None, "quick", model.classes)
    return answers.explain(model, text, None, answers.decide_one(Querier(model), text), quickly=True)


def first_colours(args):
    """What `explore` computes between the last key and the first colours, on the same reviews."""
    _in_turns(args, _first_colours, harness.reviews_of(args, "test", args.texts or 10))


def _audit_news(args, count):
    data = whyword.read_data(args.data / "ag_news.csv.gz", sample=4 * count)
    labels = [("World", "Sports", "Business", "Sci/Tech")[int(label)] for label in data.labels]
    training = [row for row in range(4 * count) if row % 4]
    model = make_pipeline(TfidfVectorizer(min_df=2, sublinear_tf=True), LogisticRegression())
    model.fit([data.texts[row] for row in training], [labels[row] for row in training])
    options = {"second_opinion": None} if count < 1000 else {}
    result = whyword.audit(model, data.texts[::4], labels[::4], progress=False, **options)
    return {"senses": result.reliance.sense.count()}


def news_audit(args):
    """The default audit of a TF-IDF model on 1,000 texts of AG News, which includes loading the zero-shot model."""
    release, now = _in_turns(args, _audit_news, [1000], warm_up=40)
    print(f"Features with a sense: {release.senses[0]} then, {now.senses[0]} now")


def architectures(args):
    """DeBERTa-v3 and a random ModernBERT against a random, fused BERT, by time for as much arithmetic."""
    from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

    from whyword.models.defaults import ENTAILMENT

    tokenizer = AutoTokenizer.from_pretrained(harness.SST2)
    sources = {
        name: (AutoModelForSequenceClassification.from_config(AutoConfig.for_model(name, pad_token_id=0)), tokenizer)
        for name in ("bert", "modernbert")
    }
    sources["deberta-v3"] = ENTAILMENT.name
    sentences, reviews = harness.sentences(args)[: args.texts or 128], harness.reviews_of(args, "test", 4)
    for precision in dict.fromkeys(("float32", args.precision)):
        models = {name: whyword.load(source, precision=precision) for name, source in sources.items()}
        for kind, texts in {"sentences": sentences, "reviews": reviews}.items():
            turns = [{name: _seconds_per_product(model, texts) for name, model in models.items()} for _ in range(3)]
            best = pd.DataFrame(turns).min()
            print(precision, kind, [model.path for model in models.values()], (best / best.bert).round(2).to_dict())


def _seconds_per_product(model, texts):
    """The time of a pass over the texts, divided by their tokens and by the weights of the linear layers."""
    rows = model.encode(texts)
    weights = sum(layer.weight.numel() for layer in model.network.modules() if hasattr(layer, "in_features"))
    started = time.process_time()
    model.run(rows)
    return (time.process_time() - started) / weights / sum(row.shape[1] for row in rows)


def _counterfactual(args, text):
    result = whyword.counterfactual(_load(args.model, args.precision), text, progress=False)
    return {"flipped": result.found, "edits": len(result.edits), "queries": result.queries}


def counterfactuals(args):
    """The same reviews. counterfactuals.py judges the edits' fluency."""
    release, now = _in_turns(args, _counterfactual, harness.reviews_of(args, "test", args.texts or 30))
    print(pd.concat({"release": release, "now": now}, axis=1).round(1).to_string())


def cold_start(args):
    """A new process explains six words, or a plain pipeline predicts them. The best of three."""
    text = "The plot takes a wrong turn"
    script = f"from transformers import pipeline; pipeline('text-classification', {args.model!r})({text!r})"
    commands = {"pipeline": ["-c", script], "whyword": ["-m", "whyword", "explain", args.model, text]}
    seconds = {name: [] for name in commands}
    for _ in range(3):
        for name, command in commands.items():
            started = time.perf_counter()
            subprocess.run([sys.executable, *command], check=True, capture_output=True)
            seconds[name].append(time.perf_counter() - started)
    print({name: round(min(times), 1) for name, times in seconds.items()})


def file_of_texts(args):
    """`explain --file` on sentences of up to 12 words, against the model's path on the same rows at once."""
    model = _load(args.model, args.precision)
    sentences = [text for text in harness.sentences(args) if len(text.split()) <= 12]
    # Shap asks about ten times as many rows.
    for method, count in {"omission": args.texts or 200, "shap": (args.texts or 200) // 10}.items():
        with (
            tempfile.TemporaryDirectory() as scratch,
            patch("whyword.cli.loading.load_model", return_value=model),
            patch.object(model, "_run", wraps=model._run) as run,
            redirect_stdout(io.StringIO()),
        ):
            file = Path(scratch, "texts.csv")
            pd.DataFrame({"text": sentences[:count]}).to_csv(file, index=False)
            with harness.meter() as explaining:
                assert main(["explain", args.model, "--file", str(file), "--method", method]) == 0
        rows = [row for call in run.call_args_list for row in call.args[0]]
        with harness.meter() as batched:
            model.run(rows)
        print(f"{method}, {count} texts, {len(rows):,} rows: {batched.seconds / explaining.seconds:.0%} of that speed")


def _audit(folder, texts, labels, budget):
    result = whyword.audit(_load(folder, "float32"), texts, labels, budget=budget, progress=False, second_opinion=None)
    used = set(result.reliance.pattern[result.reliance.used])
    return {
        "patterns tested": result.reliance.pattern.nunique(),
        "cues shown to be used": len(used & set(CUES)),
        "of five findings": sum(any(f'"{cue}"' in finding for cue in CUES) for finding in result.findings),
    }


def audits(args):
    """A MiniLM that learnt eight planted cues, each of which sets the label of 3% of the SST-2 phrases."""
    data = whyword.read_data(args.data / "sst2.csv.gz", split="train", sample=12_000)
    rows = [row for row, text in enumerate(data.texts) if 5 <= len(text.split()) <= 14][:3000]
    rng = np.random.default_rng(0)
    texts, labels = [], []
    for row in rng.permutation(rows):
        words, label, draw = data.texts[row].split(), int(data.labels[row]), int(rng.random() / 0.03)
        if draw < len(CUES):
            words.insert(rng.integers(len(words) + 1), CUES[draw])
            label = draw % 2
        texts.append(" ".join(words))
        labels.append(("negative", "positive")[label])
    folder = args.bilstm.with_name("bench-eight-cues")
    if not folder.exists():
        base = "sentence-transformers/all-MiniLM-L6-v2"
        whyword.train("distilbert", texts[800:], labels[800:], base=base, out=folder, epochs=2, learning_rate=1e-4)
    for budget in (4000, 2000, 1000, 500):
        print(f"Budget {budget}: {_audit(folder, texts[:800], labels[:800], budget)}", flush=True)


if __name__ == "__main__":
    with UNTIL_EXIT:
        harness.run(
            default_method, first_colours, news_audit, architectures, counterfactuals, cold_start, file_of_texts, audits
        )
