"""Explaining a model that answers only yes or no."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from toys import Spy, logistic, method_queries

import whyword

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")


def text_with(size, **places):
    words = [f"w{number}" for number in range(size)]
    for word, place in places.items():
        words[place] = word
    return " ".join(words)


def labels(rule):
    return lambda texts: [float(rule(set(text.split()))) for text in texts]


def signs(explanation):
    return {word: np.sign(score) for word, score in zip(explanation.words, explanation.scores, strict=True) if score}


@pytest.mark.parametrize("size", [12, 40, 400])
@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (lambda words: "zorb" in words, {"zorb": 1}),
        (lambda words: "zorb" in words or "quib" in words, {"zorb": 1, "quib": 1}),
        (lambda words: "zorb" in words and "quib" in words, {"zorb": 1, "quib": 1}),
        (lambda words: "zorb" in words and "quib" not in words, {"zorb": -1, "quib": 1}),
    ],
)
def test_auto_scores_the_words_of_a_rule_and_no_others(rule, expected, size):
    spy = Spy(labels(rule))
    explanation = whyword.explain(spy, text_with(size, zorb=3, quib=10), method="auto", budget=150)
    assert explanation.details["method"] == "flips"
    assert signs(explanation) == expected
    assert explanation.queries == len(spy.seen)
    assert method_queries(explanation) <= 150
    assert "how sure" in explanation.notes[0]


def test_a_simple_rule_does_not_use_up_a_large_budget():
    explanation = whyword.explain(labels(lambda words: "zorb" in words), text_with(40, zorb=3), method="auto")
    assert method_queries(explanation) <= 150


def test_a_third_class_is_not_taken_for_the_target():
    def three(texts):
        return np.eye(3)[[2 if "zorb" in text else 1 if "quib" in text else 0 for text in texts]]

    explanation = whyword.explain(three, text_with(20, zorb=3, quib=10), method="auto", target=1)
    assert signs(explanation) == {"zorb": -1, "quib": 1}


def test_a_model_that_is_only_sure_of_the_whole_text_keeps_its_probabilities():
    def sure(texts):
        return np.where([len(text) > 30 for text in texts], 1, logistic(texts))

    explanation = whyword.explain(sure, "a great film with some music and a story", method="auto", budget=50)
    assert explanation.details["method"] == "lime"
    assert method_queries(explanation) <= 50


@pytest.mark.parametrize("budget", [2, 3, 11, 64])
@pytest.mark.parametrize("size", [1, 3, 40])
def test_the_budget_holds_and_a_constant_answer_is_named(size, budget):
    explanation = whyword.explain(labels(lambda words: True), text_with(size), method="auto", budget=budget)
    assert method_queries(explanation) <= budget
    assert explanation.notes[0].startswith("Every score is 0")


def test_a_method_that_is_blind_to_the_rule_points_to_auto():
    either = labels(lambda words: bool({"zorb", "quib"} & words))
    with pytest.warns(whyword.WhywordWarning, match='Every score is 0.*method="auto"'):
        whyword.explain(either, text_with(12, zorb=3, quib=10), method="omission")


def test_flips_follows_the_models_own_rule_toward_a_third_class():
    class OwnRule(ClassifierMixin, BaseEstimator):
        """It says c for a storm that is not calm, though b is always likelier."""

        classes_ = np.array(["a", "b", "c"])

        def fit(self, texts, labels):
            return self

        def predict_proba(self, texts):
            return np.array([[0.1, 0.5, 0.4] if "storm" in text else [0.8, 0.1, 0.1] for text in texts])

        def predict(self, texts):
            return np.array(
                ["c" if "storm" in text and "calm" not in text else "ab"["storm" in text] for text in texts]
            )

    explanation = whyword.explain(OwnRule(), "a calm storm", method="flips", target="c")
    assert np.sign(explanation.scores).tolist() == [0, -1, 1]
