"""Each method against its definition."""

from itertools import combinations, permutations, product
from math import comb

import numpy as np
import pytest
from scipy.special import expit
from toys import additive, brute_force_shapley, logistic, negation, probe_of, tangled

import whyword
from whyword.explainers.hedge import _interaction_terms
from whyword.explainers.shap import build_tree
from whyword.querying.orders import all_masks, best_order, without_first

TEXT = "great plot, dull cast. fine music"
EFFECTS = [0.2, 0, 0, -0.08, 0, 0, 0.05, 0]


@pytest.mark.parametrize("method", ["omission", "shap", "shapley", "wordsworth"])
def test_an_additive_model_gives_its_exact_effects(method):
    assert whyword.explain(additive, TEXT, method=method).scores == pytest.approx(EFFECTS, abs=1e-12)


def test_sampled_shapley_is_exact_on_an_additive_model():
    explanation = whyword.explain(additive, TEXT, method="shapley", budget=60)
    assert not explanation.details["exact"]
    assert explanation.scores == pytest.approx(EFFECTS, abs=1e-12)


def test_lime_recovers_an_additive_model():
    explanation = whyword.explain(additive, TEXT, method="lime", budget=5000)
    assert explanation.scores == pytest.approx(EFFECTS, abs=1e-3)
    assert explanation.details["r2"] > 0.9999


@pytest.mark.parametrize(("method", "advice"), [("lime", "32 would do"), ("shapley", "groups"), ("hedge", "groups")])
def test_too_small_a_budget_is_reported(method, advice):
    with pytest.warns(whyword.WhywordWarning, match=advice):
        whyword.explain(additive, TEXT, method=method, budget=8)


def test_the_logit_scale():
    explanation = whyword.explain(logistic, TEXT, method="omission", scale="logit")
    assert explanation.scores == pytest.approx(12 * np.array(EFFECTS), abs=1e-9)


def test_a_confident_model_keeps_its_tiny_effects():
    model = whyword.load(lambda texts: np.float32([[0, 23 + ("a" in text)] for text in texts]), outputs="logits")
    assert whyword.explain(model, "a b", method="omission").scores[0] == pytest.approx(
        expit(-23) - expit(-24), rel=1e-4
    )


def test_the_tree_merges_last_across_sentences_and_commas():
    probe = probe_of(additive, "a b, c d e. f g")
    splits = build_tree(probe.text, probe.spans)
    assert (splits[0, 9], splits[0, 7], len(splits)) == (7, 3, 8)


@pytest.mark.parametrize("text", ["one two", "red green blue", "the soup, sadly cold. we left"])
def test_shap_equals_brute_force_owen_values(text):
    probe = probe_of(tangled, text)
    splits = build_tree(probe.text, probe.spans)
    owen = np.zeros(len(probe))
    # Owen values average over the orders in which each node's halves may arrive.
    for swaps in product((False, True), repeat=len(splits)):
        swapped = dict(zip(splits, swaps, strict=True))

        def arrival(start, end, swapped=swapped):
            if end - start == 1:
                return [start]
            left, right = arrival(start, splits[start, end]), arrival(splits[start, end], end)
            return right + left if swapped[start, end] else left + right

        order = np.array(arrival(0, len(probe)))
        owen[order] += np.diff(probe(~without_first(order, range(len(probe) + 1)))) / 2 ** len(splits)
    assert whyword.explain(tangled, text, method="shap").scores == pytest.approx(owen, abs=1e-12)


@pytest.mark.parametrize("method", ["shap", "shapley"])
@pytest.mark.parametrize("budget", [2, 9, 50, 500])
def test_scores_sum_to_the_change_in_output(method, budget):
    text = " ".join(f"word{number}" for number in range(40))
    scores = whyword.explain(tangled, text, method=method, budget=budget, target=1).scores
    assert scores.sum() == pytest.approx(np.subtract(*tangled([text, ""])), abs=1e-10)


@pytest.mark.parametrize("size", range(1, 9))
def test_shapley_equals_brute_force_where_it_enumerates(size):
    text = " ".join(["red", "green", "blue", "pink", "teal", "grey", "gold", "plum"][:size])
    explanation = whyword.explain(tangled, text, method="shapley", budget=2**size)
    assert explanation.scores == pytest.approx(brute_force_shapley(probe_of(tangled, text)), abs=1e-12)
    assert explanation.details["exact"]
    assert not explanation.errors.any()


@pytest.mark.slow
def test_shapley_s_intervals_cover_the_truth():
    covered = []
    for size in (12, 13, 14):
        text = " ".join(f"w{number * size}" for number in range(size))
        truth = brute_force_shapley(probe_of(tangled, text))
        for seed in range(20):
            explanation = whyword.explain(tangled, text, method="shapley", seed=seed)
            covered.extend(abs(explanation.scores - truth) <= 1.96 * explanation.errors)
    assert 0.90 <= np.mean(covered) <= 0.99


def test_the_exact_search_finds_the_best_of_all_orders():
    probe = probe_of(tangled, "red green blue pink teal grey")

    def summed(order):
        return probe(without_first(np.array(order), range(1, 7))).sum()

    order = best_order(probe.logits, expit, 6, budget=64, steps=6)
    assert summed(order) == pytest.approx(min(map(summed, permutations(range(6)))))


@pytest.mark.parametrize("fillers", [2, 12, 60, 700])
def test_search_finds_the_fewest_words_that_flip(fillers):
    text = " ".join([*(f"w{number}" for number in range(fillers)), "good", "dull", "great"])
    explanation = whyword.explain(logistic, text, method="search")
    assert [explanation.words[unit] for unit in explanation.details["flip"]] == ["great"]
    assert [explanation.words[unit] for unit in np.argsort(-explanation.scores)[:2]] == ["great", "good"]


def test_search_says_when_nothing_flips():
    assert whyword.explain(logistic, "awful plot", method="search").details["flip"] is None


def test_hedge_keeps_a_phrase_together_longest_and_scores_it_negative():
    explanation = whyword.explain(negation, "the soup was not good at all", method="hedge", target="1")
    phrases = {" ".join(explanation.words[phrase.start : phrase.end]): phrase for phrase in explanation.phrases}
    assert phrases["not"].step == phrases["good"].step == 6
    assert phrases["not good"].score == pytest.approx(2 * expit(-3) - 1)
    assert explanation.scores[4] == phrases["good"].score == pytest.approx(2 * expit(2) - 1)


def test_cohesion_is_high_only_where_order_matters():
    assert whyword.explain(negation, "the soup was not good", method="hedge").details["cohesion"] > 0.4
    assert whyword.explain(logistic, "the soup was not good", method="hedge").details["cohesion"] == pytest.approx(0)


def test_hedge_s_interaction_follows_its_definition():
    probe = probe_of(tangled, "red green blue pink teal grey gold")
    keep, weights = _interaction_terms([0, 1, 2, 3, 5, 6, 7], cut=4, size=7)

    def value(*units):
        return probe(np.isin(range(7), units))[0]

    expected = sum(
        (value(*rest, 3, 4) - value(*rest, 3) - value(*rest, 4) + value(*rest)) / (5 * comb(4, count))
        for count in range(5)
        for rest in combinations((1, 2, 5, 6), count)
    )
    assert weights @ probe(keep) == pytest.approx(expected)
    assert len(keep) == len(all_masks(6))


def test_imported_values_go_to_the_units_that_they_cover():
    scores = whyword.Imported({"good old film": [(0, 2, 1.0), (2, 5, 0.5), (5, 13, 7.0)]})
    assert whyword.explain(additive, "good old film", method=scores).scores == pytest.approx([1.5, 3, 4])
    with pytest.raises(whyword.WhywordError, match="no scores"):
        whyword.explain(additive, "another", method=scores)
    with pytest.raises(whyword.WhywordError, match="outside"):
        whyword.explain(additive, "a", method=whyword.Imported({"a": [(0, 2, 1.0)]}))
