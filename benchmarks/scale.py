"""How time and memory grow, each case in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import harness
import numpy as np

import whyword
from whyword.explainers.catalogue import METHODS


def counting(texts):
    """A model that costs almost nothing, so that whyword's own work shows."""
    return 1 / (1 + np.exp([text.count("bad") - text.count("great") + len(text) * 1e-4 - 0.2 for text in texts]))


def apart(statement, args):
    """Seconds and peak MB of a statement in a new process, after the model has loaded and run once."""
    script = f"""
import json, resource, time, warnings, whyword
warnings.simplefilter("ignore")
texts = whyword.read_data({str(args.data / "sst2.csv.gz")!r}, split="validation").texts
model = whyword.load({args.model!r})
whyword.explain(model, texts[-1], method="omission")
started = time.perf_counter()
{statement}
print(json.dumps([time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3]))
"""
    return json.loads(subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, check=True).stdout)


def growth(args):
    """Ten times the budget, and ten times the texts."""
    cases = {
        "lime's budget": ('whyword.explain(model, texts[3] + texts[4], method="lime", budget={})', 500),
        # Numbered copies of one sentence, so that both sizes have the same work per text.
        "texts": (
            'whyword.evaluate(model, [f"{{n}} {{texts[0]}}" for n in range({})], methods=["omission"], '
            "reference=False, repeats=0, progress=False)",
            20,
        ),
    }
    for name, (statement, size) in cases.items():
        small, large = (np.array(apart(statement.format(count), args)) for count in (size, 10 * size))
        print(f"{name} {size} to {10 * size}: seconds and MB {small.round(1)} to {large.round(1)}")
        print(f"ratios {(large / small).round(2)}")


def memory(args):
    """The peak over every method on a text of 512 tokens. A budget of 24 already fills the batches."""
    statement = f"""
text = " ".join(texts[:40])
for method in {list(METHODS)!r}:
    units = "sentences" if method == "omission" else "words"
    method = whyword.IntegratedGradients(steps=8) if method == "ig" else method
    assert whyword.explain(model, text, method=method, budget=24, units=units).unseen
"""
    print(f"{apart(statement, args)[1]:.0f} MB")


def startup(args):
    """whyword --help."""
    times = []
    for _ in range(10):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "whyword", "--help"], stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - started)
    print(f"median {np.median(times):.3f} s")


def workers(args):
    """Two one-thread workers against one, on clusters that are already running."""
    from distributed import Client, LocalCluster

    model, texts = whyword.load(args.model, device="cpu"), harness.sentences(args)
    options = {"methods": ["omission"], "reference": False, "repeats": 0, "progress": False}
    seconds = []
    cores = sorted(os.sched_getaffinity(0))
    for count in (1, 2):
        # Workers share out the cores that they may use, so one core each means one thread each.
        os.sched_setaffinity(0, cores[:count])
        cluster = LocalCluster(n_workers=count, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        with cluster, Client(cluster) as client:
            whyword.evaluate(model, texts[-4:], client=client, **options)
            with harness.meter() as cost:
                whyword.evaluate(model, texts[:80], client=client, **options)
        seconds.append(cost.seconds)
    os.sched_setaffinity(0, cores)
    print(f"{seconds[0]:.1f} s and {seconds[1]:.1f} s: {seconds[0] / seconds[1]:.2f}×")


def large(args):
    """All 50,000 IMDB reviews with omission and random, without the search line, on an instant model."""
    texts = whyword.read_data(args.data / "imdb.csv.gz").texts

    class Started(BaseException):
        pass

    def until_new_work(rows):
        if rows == ["one more"]:
            raise Started
        return counting(rows)

    with tempfile.TemporaryDirectory() as folder:
        options = {"methods": ["omission", "random"], "reference": False, "out": folder}
        with harness.meter() as whole:
            whyword.evaluate(counting, texts, **options)
        tenths = [round(max(part)) for part in np.array_split(whole.memory, 10)]
        print(f"{whole.seconds:.0f} s, {size_of(folder):.0f} MB on disk; peak MB in each tenth of the time: {tenths}")
        with harness.meter() as summary:
            whyword.load_run(folder).summary()
        with harness.meter() as resuming, suppress(Started):
            whyword.evaluate(until_new_work, [*texts, "one more"], **options)
        print(f"opening and summary: {summary.seconds:.1f} s; resuming starts after {resuming.seconds:.1f} s")


def disk(args):
    """The folder of 500 IMDB reviews and five methods, with the search line."""

    def smooth(texts):
        # No two units share a score, which is the worst case for the disk.
        return counting(texts) * [1 - hash(text) % 9973 * 1e-7 for text in texts]

    with tempfile.TemporaryDirectory() as folder:
        methods = ["omission", "lime", "shap", "wordsworth", "random"]
        whyword.evaluate(smooth, harness.reviews(args, 500), methods=methods, out=folder)
        report = Path(folder, "report.html").stat().st_size / 1e6
        print(f"{size_of(folder):.1f} MB, of which the report is {report:.1f}")


def size_of(folder):
    return sum(path.stat().st_size for path in Path(folder).iterdir()) / 1e6


if __name__ == "__main__":
    harness.run(startup, growth, memory, workers, disk, large)
