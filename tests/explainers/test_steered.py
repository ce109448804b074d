import numpy as np
import pytest
import tiny
from scipy.special import expit
from toys import method_queries

import whyword

WEIGHTS = dict(zip("abcdefghijkl", [0.3, -2, 1, 0, 3, -0.6, 0, 2, -1.2, 0.6, 0, 1.5], strict=True))
TEXT = " ".join(WEIGHTS)


def linear(texts):
    return expit([sum(WEIGHTS[word] for word in text.split()) for text in texts])


def test_it_recovers_the_weights_of_a_linear_model():
    explanation = whyword.explain(linear, TEXT, method="steered", scale="logit")
    assert explanation.scores == pytest.approx(list(WEIGHTS.values()), abs=0.3)
    assert method_queries(explanation) <= len(WEIGHTS) + 81


@pytest.mark.parametrize("budget", [2, 10, 30])
def test_it_keeps_to_a_small_budget(budget):
    assert method_queries(whyword.explain(linear, TEXT, method="steered", budget=budget)) <= budget


def test_a_model_that_ignores_the_text_gets_zeros():
    assert not np.any(whyword.explain(lambda texts: [0.7] * len(texts), TEXT, method="steered").scores)


def test_auto_takes_it_for_a_transformer_on_a_sentence():
    transformer = whyword.load(tiny.build("bert"))
    cases = [(transformer, TEXT), (transformer, "a b c"), (linear, TEXT)]
    picked = [whyword.explain(model, text, method="auto").details["method"] for model, text in cases]
    assert picked == ["steered", "shapley", "lime"]


def test_auto_gives_an_idle_word_of_a_tiny_text_nothing():
    def model(texts):
        return [0.9 if "free" in text else 0.2 for text in texts]

    assert whyword.explain(model, "free stuff", method="auto").scores == pytest.approx([0.7, 0])
