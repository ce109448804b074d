"""The reason is tested on the model, and `auto` gives nothing to a word that the model ignores."""

import numpy as np
import pytest
from scipy.special import expit
from toys import Spy

import whyword

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")
WEIGHTS = {"great": 3.0, "fine": 2.0, "slow": -1.5, "dull": -0.5}


def bag_of_words(texts):
    return expit([sum(WEIGHTS.get(word, 0) for word in text.split()) - 0.2 for text in texts])


def named(explanation):
    return [[explanation.words[unit] for unit in units] for units in explanation.tested[:2]]


def padded(words, size):
    padding = [f"w{number}" for number in range(size - len(words))]
    return " ".join(np.random.default_rng(size).permutation([*words, *padding]))


@pytest.mark.parametrize("size", [5, 6, 7, 18, 30, 31, 80, 600])
def test_auto_scores_exactly_the_words_that_a_bag_of_words_reads(size):
    explanation = whyword.explain(bag_of_words, padded(["great", "fine", "slow"], size), method="auto")
    scored = {word for word, score in zip(explanation.words, explanation.scores, strict=True) if score}
    assert scored == {"great", "fine", "slow"}
    assert explanation.queries <= 500


@pytest.mark.parametrize("size", [6, 12, 25])
def test_auto_keeps_words_that_stand_in_for_each_other(size):
    def model(texts):
        return [0.9 if "c" in words or {"a", "b"} <= words else 0.1 for words in map(set, map(str.split, texts))]

    explanation = whyword.explain(model, padded(["a", "b", "c", "c"], size), method="auto")
    assert sorted(np.array(explanation.words)[explanation.scores != 0]) == ["a", "b", "c", "c"]


def test_a_word_that_is_ignored_or_pushes_the_other_way_is_not_named():
    wrong = whyword.explain(bag_of_words, "the great slow , fine", method=lambda probe, rng: [1, 0.9, 0.8, -1, 0])
    assert named(wrong) == [["great"], []]


@pytest.mark.parametrize(
    ("text", "threshold", "supporting", "otherwise"),
    [
        ("great but slow", None, ["great"], ["0"]),
        ("great great but slow", None, ["great"], ["0"]),
        ("great and fine but slow", None, ["great", "fine"], ["0"]),
        ("great and fine but slow", {"1": 0.9}, ["great"], ["0"]),
        ("great but slow", {"1": 0.1}, ["great"], None),
        ("slow dull", None, ["slow"], None),
    ],
)
def test_mainly_means_that_the_decision_changes(text, threshold, supporting, otherwise):
    model = whyword.load(bag_of_words, classes=["0", "1"], threshold=threshold)
    explanation = whyword.explain(model, text, method="shapley")
    assert named(explanation)[0][: len(supporting)] == supporting
    assert explanation.tested.otherwise == otherwise
    assert ("mainly" in explanation.reason) == bool(otherwise)


def test_words_that_stand_in_for_each_other_decide_together():
    either = whyword.explain(lambda texts: [0.9 if "x" in text or "y" in text else 0.1 for text in texts], "x or y")
    assert (named(either), either.tested.otherwise) == ([["x", "y"], []], ["0"])


def test_the_test_is_counted():
    spy = Spy(bag_of_words)
    explanation = whyword.explain(spy, "great and fine but slow", method="omission")
    assert (explanation.queries, len(spy.seen), explanation.tested.queries) == (7, 7, 1)


def test_a_model_that_fails_on_a_test_still_gets_its_explanation():
    def model(texts):
        return [np.nan if text.strip() == "slow" else p for text, p in zip(texts, bag_of_words(texts), strict=True)]

    explanation = whyword.explain(model, "great fine slow", method="omission")
    assert explanation.tested is None and explanation.scores.all()


def test_print_and_the_page_open_with_the_reason():
    explanation = whyword.explain(bag_of_words, "great but slow")
    assert str(explanation).splitlines()[0] == explanation.reason
    assert "Runner-up: class 0 (21%)" in str(explanation)
    assert "Runner-up: <bdi>class 0 (21%)" in explanation.to_html()
