"""How often the verdict names a leader among two equally good methods, beside Student's test."""

import numpy as np
import pandas as pd

from whyword.evaluation.results.paired_tests import PairedTests
from whyword.evaluation.results.statistics import estimate_mean

TRIALS = 4000
NULLS = {
    "even": lambda rng, count: rng.normal(0, 0.2, count).clip(-1, 1),
    "one text in 10 differs by 0.9": lambda rng, count: np.where(rng.random(count) < 0.1, 0.9, -0.1),
    "one in 100 by 0.99": lambda rng, count: np.where(rng.random(count) < 0.01, 0.99, -0.01),
}


def false_leaders(draw, texts):
    rng, named_a_leader = np.random.default_rng(0), []
    for _ in range(TRIALS):
        gaps = draw(rng, texts)
        student = estimate_mean(gaps)
        ours = len(PairedTests({"a": gaps, "b": 0 * gaps}, reach=1).leaders("ab")) == 1
        named_a_leader.append((ours, student.low > 0 or student.high < 0))
    return "{:.1%} ({:.1%})".format(*np.mean(named_a_leader, axis=0))


if __name__ == "__main__":
    print(pd.DataFrame({n: {name: false_leaders(draw, n) for name, draw in NULLS.items()} for n in (10, 50, 500)}))
