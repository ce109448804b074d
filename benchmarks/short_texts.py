"""What `auto` takes for sentences, beside `lime`: the area by deletion and by masking, and the seconds."""

import time

import harness
import numpy as np
import pandas as pd

import whyword
from whyword.metrics.deletion import area_counts
from whyword.querying.orders import ranking, without_first
from whyword.querying.settings import ProbeSettings


def _area(model, text, scores, removal):
    probe = whyword.Probe(model, model.read(text, "words"), ProbeSettings(removal=removal))
    return probe.whole - probe(without_first(ranking(scores), area_counts(len(probe)))).mean()


def _measure(args, places):
    model = whyword.load(args.model, precision=args.precision)
    texts = [text for text in harness.sentences(args) if 10 <= len(model.read(text, "words").units) <= 30][places]
    rows = []
    for text in texts:
        for method in ("lime", "auto"):
            started = time.perf_counter()
            scores = whyword.explain(model, text, method=method, progress=False).scores
            seconds = time.perf_counter() - started
            areas = {removal: _area(model, text, scores, removal) for removal in ("delete", "mask")}
            rows.append({"method": method, "seconds": seconds, **areas})
    lime, auto = (pd.DataFrame(rows[start::2]).drop(columns="method") for start in range(2))
    print(f"{len(texts)} sentences; auto is {lime.seconds.sum() / auto.seconds.sum():.2f} times as fast")
    margins = 1.96 * (auto - lime).std() / np.sqrt(len(texts))
    print(pd.DataFrame({"lime": lime.mean(), "auto": auto.mean(), "margin of the difference": margins}).round(4))


def first_hundred(args):
    """SST-2 validation sentences of 10 to 30 words and signs. The method was tuned on the last 40."""
    _measure(args, slice(100))


def second_hundred(args):
    """The next hundred, so that two cores can share the work."""
    _measure(args, slice(100, 200))


if __name__ == "__main__":
    harness.run(first_hundred, second_hundred)
