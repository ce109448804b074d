"""What the benchmarks share: their arguments, their texts, and a meter."""

import argparse
import subprocess
import tempfile
import threading
import time
import warnings
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import psutil

import whyword

ROOT = Path(__file__).parents[1]
SST2 = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"


def run(*benchmarks):
    """Run the functions named on the command line, or all of them."""
    by_name = {benchmark.__name__: benchmark for benchmark in benchmarks}
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path, help="a folder with sst2.csv.gz and imdb.csv.gz")
    parser.add_argument("only", nargs="*", help=f"some of: {', '.join(by_name)}")
    parser.add_argument("--model", default=SST2)
    parser.add_argument("--precision", default="float32", help="auto adds or takes bfloat16, where there is one")
    parser.add_argument("--peers", help="for peers.py, some of its contests, such as shap,lime-mask")
    parser.add_argument("--texts", type=int, help="for peers.py and speed.py, another number of texts")
    parser.add_argument("--bilstm", type=Path, default="models/bench-bilstm", help="trained on IMDB if it is absent")
    args = parser.parse_intermixed_args()
    warnings.simplefilter("ignore")
    for name in args.only or by_name:
        print(f"\n## {name}: {by_name[name].__doc__}", flush=True)
        by_name[name](args)


@contextmanager
def source_of(commit):
    """A temporary folder with that commit's `src`."""
    archive = subprocess.run(["git", "archive", commit, "src"], cwd=ROOT, check=True, capture_output=True)
    with tempfile.TemporaryDirectory() as scratch:
        subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
        yield Path(scratch)


def sentences(args):
    return whyword.read_data(args.data / "sst2.csv.gz", split="validation").texts


def reviews(args, count):
    return whyword.read_data(args.data / "imdb.csv.gz", split="test", sample=count).texts


def bilstm(args):
    """The IMDB BiLSTM, and its held-out reviews in a seeded order."""
    import numpy as np

    from whyword.training.api import read_training

    data = whyword.read_data(args.data / "imdb.csv.gz")
    if not args.bilstm.exists():
        whyword.train("bilstm", data.texts, data.labels, out=args.bilstm)
    rows = np.random.default_rng(0).permutation(read_training(args.bilstm).test_rows)
    return whyword.load(args.bilstm), [data.texts[row] for row in rows]


@contextmanager
def meter():
    """Seconds, and the process's resident memory in MB every 20 ms."""
    cost = SimpleNamespace(memory=[])
    process, stop = psutil.Process(), threading.Event()

    def watch():
        while not cost.memory or not stop.wait(0.02):
            cost.memory.append(process.memory_info().rss / 1e6)

    watcher = threading.Thread(target=watch)
    watcher.start()
    started = time.perf_counter()
    try:
        yield cost
    finally:
        cost.seconds = time.perf_counter() - started
        stop.set()
        watcher.join()
        cost.peak = max(cost.memory)


def reviews_of(args, split, count):
    """IMDB reviews of 90 to 120 words. Methods were tuned on the train split, and are reported on the test split."""
    texts = whyword.read_data(args.data / "imdb.csv.gz", split=split, sample=3000).texts
    return [text for text in texts if 90 <= len(text.split()) <= 120][:count]
