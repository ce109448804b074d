"""Seeded simulations of the verdict's test."""

import numpy as np
import pytest
from scipy import stats

from whyword.evaluation.results.paired_tests import PairedTests

TRIALS = 300
LOOKS = (10, 20, 50, 100, 200, 500, 1000)
# Differences with a mean of 0.
NULLS = {
    "even": lambda rng, count: rng.normal(0, 0.2, count).clip(-1, 1),
    "wins and losses": lambda rng, count: rng.choice([-1.0, 1.0], count),
    "one in ten": lambda rng, count: np.where(rng.random(count) < 0.1, 0.9, -0.1),
    "one in a hundred": lambda rng, count: np.where(rng.random(count) < 0.01, 0.99, -0.01),
    "long tail": lambda rng, count: rng.beta(0.2, 1.8, count) - 0.1,
}


def paired_tests(gaps):
    return PairedTests({"a": np.asarray(gaps, float), "b": np.zeros(len(gaps))}, reach=1)


@pytest.mark.parametrize("null", NULLS)
@pytest.mark.slow
def test_equal_methods_have_a_leader_at_most_one_time_in_twenty_though_the_run_grows(null):
    rng = np.random.default_rng(0)
    runs = (NULLS[null](rng, LOOKS[-1]) for _ in range(TRIALS))
    false = sum(any(len(paired_tests(gaps[:size]).leaders("ab")) == 1 for size in LOOKS) for gaps in runs)
    assert false <= 0.05 * TRIALS


@pytest.mark.parametrize(("texts", "lead"), [(20, 0.45), (60, 0.17), (500, 0.05)])
def test_a_real_lead_is_detected(texts, lead):
    rng = np.random.default_rng(0)
    assert np.mean([paired_tests(NULLS["even"](rng, texts) + lead).beats("a", "b") for _ in range(200)]) >= 0.95


@pytest.mark.parametrize(("wins", "texts"), [(9, 10), (20, 20), (3, 50), (260, 500)])
def test_on_wins_and_losses_its_interval_holds_clopper_and_pearson_s_and_is_under_twice_as_wide(wins, texts):
    interval = paired_tests([1] * wins + [-1] * (texts - wins)).difference("a", "b")
    low, high = 2 * np.array(stats.binomtest(wins, texts).proportion_ci()) - 1
    assert interval.low < low < high <= interval.high
    assert interval.high - interval.low < 2 * (high - low)


def test_the_interval_leaves_out_zero_exactly_where_one_beats_the_other():
    tests = [paired_tests(np.linspace(0, 0.2, count)) for count in range(30, 70)]
    assert {(pair.beats("a", "b"), pair.difference("a", "b").low > 0) for pair in tests} == {(True,) * 2, (False,) * 2}


def test_the_texts_that_it_asks_for_would_decide():
    gaps = np.linspace(0.02, 0.12, 10)
    needed = paired_tests(gaps).texts_to_decide("a", "b")
    assert paired_tests(np.resize(gaps, needed + len(gaps))).beats("a", "b")
    assert not paired_tests(np.resize(gaps, needed * 3 // 4)).beats("a", "b")
    assert paired_tests(gaps).texts_to_decide("b", "a") is None
