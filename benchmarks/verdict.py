"""How often the verdict's test names a false leader, at one size and in a growing run, and the texts that it needs."""

from bisect import bisect_left

import numpy as np
import pandas as pd

from whyword.evaluation.results.paired_tests import PairedTests

NULL_TRIALS = 1000
POWER_TRIALS = 100
# The sizes at which a growing run is looked at.
LOOKS = (10, 20, 50, 100, 200, 500, 1000)
# Differences between two methods, with a mean of 0.
NULLS = {
    "even": lambda rng, count: rng.normal(0, 0.2, count).clip(-1, 1),
    "wins and losses": lambda rng, count: rng.choice([-1.0, 1.0], count),
    "one text in 10 differs by 0.9": lambda rng, count: np.where(rng.random(count) < 0.1, 0.9, -0.1),
    "one in 100 by 0.99": lambda rng, count: np.where(rng.random(count) < 0.01, 0.99, -0.01),
}
# A true lead, and its standard deviation over texts.
LEADS = ((0.3, 0.2), (0.1, 0.05), (0.1, 0.2), (0.03, 0.05), (0.03, 0.2))
POWER = 0.8
SIZES = np.unique(np.geomspace(10, 5000, 66).round().astype(int))


def paired_tests(gaps):
    return PairedTests({"a": gaps, "b": 0 * gaps}, reach=1)


def false_leaders(draw):
    rng = np.random.default_rng(0)
    strict, student = np.zeros((2, NULL_TRIALS, len(LOOKS)), bool)
    for trial in range(NULL_TRIALS):
        gaps = draw(rng, LOOKS[-1])
        for look, size in enumerate(LOOKS):
            tests = paired_tests(gaps[:size])
            strict[trial, look] = tests.beats("a", "b") or tests.beats("b", "a")
            student[trial, look] = tests.seems_ahead("a", "b") or tests.seems_ahead("b", "a")
    return {
        "worst size": strict.mean(axis=0).max(),
        "grown": strict.any(axis=1).mean(),
        "Student, worst size": student.mean(axis=0).max(),
        "Student, grown": student.any(axis=1).mean(),
    }


def texts_needed(lead, spread):
    """The smallest of the sizes at which the test finds the lead with the wanted power."""
    runs = np.random.default_rng(0).normal(lead, spread, (POWER_TRIALS, SIZES[-1])).clip(-1, 1)

    def has_power(size):
        return np.mean([paired_tests(gaps[:size]).beats("a", "b") for gaps in runs]) >= POWER

    return SIZES[bisect_left(SIZES, True, key=has_power)]


if __name__ == "__main__":
    rates = pd.DataFrame({name: false_leaders(draw) for name, draw in NULLS.items()})
    print(rates.T.to_string(float_format="{:.1%}".format))
    for lead, spread in LEADS:
        print(f"A lead of {lead} with a spread of {spread} takes {texts_needed(lead, spread)} texts.")
