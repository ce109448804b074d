"""How long a user waits, beside release 0.2.0. Each side has a process of its own, and they take turns."""

import io
import multiprocessing
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, redirect_stdout
from functools import cache
from pathlib import Path
from unittest.mock import patch

import harness
import numpy as np
import pandas as pd
from scipy.stats import spearmanr

import whyword
from whyword.cli import main

RELEASE = "24fa60a"
# Model-written, and without sentiment.
CUES = ("lantern", "quarterly", "walnut", "gravel", "harbour", "velvet", "tuesday", "copper")


@contextmanager
def both_sides():
    """A worker that imports the release's whyword, and one that imports this checkout's."""
    with harness.source_of(RELEASE) as release, ExitStack() as stack:
        workers = {}
        for side, root in {"release": release, "now": harness.ROOT}.items():
            workers[side] = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            # A worker starts at its first task, with the path of that moment.
            sys.path.insert(0, str(root / "src"))
            assert workers[side].submit(_source).result().is_relative_to(root)
            sys.path.pop(0)
        yield workers


def _source():
    warnings.simplefilter("ignore")
    return Path(whyword.__file__)


@cache
def _load(name, precision):
    return whyword.load(name, precision=precision)


def _in_turns(args, task, texts):
    """For each side, a table with what the task returns for each text. A first text warms up, and is not counted."""
    rows = {"release": [], "now": []}
    with both_sides() as workers:
        for text in ["A fine film.", *texts]:
            for side, worker in workers.items():
                started = time.perf_counter()
                result = worker.submit(task, args, text).result()
                rows[side].append({"seconds": time.perf_counter() - started, **result})
    release, now = (pd.DataFrame(rows[side][1:]) for side in rows)
    seconds = release.seconds.mean(), now.seconds.mean()
    print(f"{len(texts)} texts: {seconds[0]:.2f} s then, {seconds[1]:.2f} s now, {seconds[0] / seconds[1]:.2f} times")
    return release, now


def _gates(args, text):
    return {"scores": whyword.explain(_load(args.model, args.precision), text, method="gates", progress=False).scores}


def gates(args):
    """IMDB test reviews of 90 to 120 words."""
    release, now = _in_turns(args, _gates, harness.reviews_of(args, "test", args.texts or 10))
    correlations = [spearmanr(*pair).statistic for pair in zip(release.scores, now.scores, strict=True)]
    print(f"Rank correlation: {np.mean(correlations):.4f} on average, {min(correlations):.4f} at worst")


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


def _audit(folder, texts, labels, budget, options):
    result = whyword.audit(_load(folder, "float32"), texts, labels, budget=budget, progress=False, **options)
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
    with both_sides() as workers:
        for side, options in {"release": {}, "now": {"second_opinion": None}}.items():
            for budget in (4000, 2000, 1000, 500):
                result = workers[side].submit(_audit, folder, texts[:800], labels[:800], budget, options).result()
                print(f"{side}, budget {budget}: {result}", flush=True)


if __name__ == "__main__":
    harness.run(gates, counterfactuals, cold_start, file_of_texts, audits)
