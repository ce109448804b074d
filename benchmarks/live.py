"""What labels on live texts show: the accuracy's interval, the features' verdicts, and the cost of a long log.

python benchmarks/live.py DATA [interval] [features] [size]
"""

import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import joblib
import numpy as np
from shifts import REPORTED, TUNED_ON, holds, sources, tfidf

from whyword.audits.checks.live_accuracy import live_accuracy
from whyword.audits.context import prepare
from whyword.audits.features.sources import judge_in_sources, live_sources
from whyword.audits.live.records import LiveHeader, LiveSet, LiveText
from whyword.audits.request import AuditRequest
from whyword.data.reader import draw
from whyword.stats import proportion

DRAWS = 500
# Those with short texts.
TABLES = ["short_spam", "clickbait", "hate", "covid_claims", "harmful_request"]
LABELS = 100
# The encoder's time depends only on the sample, so a trivial one stands in for it.
WITHOUT_ENCODER = """
import sys, numpy, whyword.audits.api as api, whyword.cli
audit, encode = api.audit, lambda texts: numpy.array([[len(text), 50.0] for text in texts])
api.audit = lambda *arguments, **options: audit(*arguments, **options | {"encoder": encode})
sys.exit(whyword.cli.main(sys.argv[1:]))
"""


def trained(data, table):
    """The model, its own test rows, and the other sources that have several classes."""
    own, *others = sources(data, table).values()
    own = own.sample(frac=1, random_state=0)
    test, train = own[: min(len(own) // 3, 1000)], own[len(own) // 3 :][:2000]
    others = [rows for rows in others if len(rows) >= 400 and set(rows.label) == set(own.label)]
    return tfidf().fit(train.text, train.label), test, others


def labelled_from_the_top(records, truth, seed):
    sample = draw(records, len(records), seed).sample
    live = LiveSet(LiveHeader([], total=len(sample), sample_size=len(sample)), sample)
    typed = {
        one.text: LiveText(one.row, one.text, truth[one.row], one.predicted, origin="drawn") for one in live.to_label
    }
    return LiveSet(live.header, sample, typed)


def interval(data):
    for table in (*TUNED_ON, *REPORTED):
        model, _, others = trained(data, table)
        rows = others[0].drop_duplicates("text")[:2000]
        truth, predicted = rows.label.tolist(), model.predict(rows.text).tolist()
        records = [LiveText(row, text, predicted=predicted[row]) for row, text in enumerate(rows.text)]
        accuracy = np.mean(np.array(truth) == predicted)
        covered = wider = 0
        for seed in range(DRAWS):
            estimate = live_accuracy(labelled_from_the_top(records, truth, seed)).overall
            wilson = proportion(round(estimate.value * LABELS), LABELS)
            covered += estimate.low <= accuracy <= estimate.high
            wider += estimate.high - estimate.low > wilson.high - wilson.low + 1e-9
        print(f"{table}: {accuracy:.0%} accurate, covered {covered / DRAWS:.1%}, wider than Wilson's {wider} times")


def features(data):
    """Half of each other source is live, and the other half shows whether a feature holds."""
    for table in TABLES:
        counts = {"100 labels": Counter(), "all labelled": Counter()}
        model, test, others = trained(data, table)
        options = {"label_map": None, "patterns": [], "second_opinion": None, "masked_model": None, "seed": 0}
        texts = {"texts": test.text.tolist(), "labels": test.label.tolist()}
        context = prepare(
            AuditRequest(model=model, earlier_model=None, budget=9000, progress=False, **texts, **options)
        )
        for rows in others:
            rows = rows.drop_duplicates("text").sample(frac=1, random_state=0)[:2000]
            live, rest = rows[::2], rows[1::2]
            records = [LiveText(0, text, label) for text, label in zip(live.text, live.label, strict=True)]
            for count, labelled in zip(counts.values(), (records[:LABELS], records), strict=True):
                evidence = live_sources(labelled, context.data)
                for feature in judge_in_sources(context.search.used, evidence, context.data):
                    count[feature.live] += 1
                    if feature.live != "unclear" and holds(
                        rest, feature.name, context.data.outcomes.names[feature.outcome]
                    ):
                        count[f"{feature.live}, and holds in the rest"] += 1
        for labels, count in counts.items():
            print(f"{table}, {labels}: {dict(sorted(count.items()))}", flush=True)


def size(data):
    """The whole command, on logs that are made of the YouTube comments with a number after each."""
    model, test, _ = trained(data, "short_spam")
    comments = sources(data, "short_spam")["youtube"]
    for count in (10_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            joblib.dump(model, f"{folder}/model.joblib")
            test[["text", "label"]].to_csv(f"{folder}/test.csv", index=False)
            for start in range(0, count, 10_000):
                logs = comments.text.sample(10_000, replace=True, random_state=start).reset_index(drop=True)
                logs += " " + (logs.index + start).astype(str)
                logs.to_csv(f"{folder}/logs.csv", index=False, header=not start, mode="a")
            flags = "--live logs.csv --out audit --allow-pickle --second-opinion none --budget 1000"
            command = [sys.executable, "-c", WITHOUT_ENCODER, "audit", "model.joblib", "test.csv", *flags.split()]
            _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
            assert status == 0
            seconds = usage.ru_utime + usage.ru_stime
            print(f"{count:,} rows: {seconds:.0f} CPU seconds, {usage.ru_maxrss / 2**20:.2f} GB", flush=True)


if __name__ == "__main__":
    for part in (interval, features, size):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            part(Path(sys.argv[1]))
