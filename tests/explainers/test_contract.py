"""What every explainer must do."""

import dataclasses
import random
from typing import get_args

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention
from toys import FILLERS, Spy, logistic, method_queries, words_of

import whyword
from whyword.explainers.catalogue import METHOD_HELP, METHODS, method_styles, unsupported_reason
from whyword.explainers.contract import Budgeted
from whyword.options import MethodName

TEXT = "the film was a great story with some music"
BLACK_BOX = [name for name, method in METHODS.items() if not unsupported_reason(method(), whyword.load(logistic))]
SAMPLING = [name for name in BLACK_BOX if issubclass(METHODS[name], Budgeted)]
VOCABULARY = ["", "?", "great", *FILLERS]


class Bag(torch.nn.Module):
    """Only "great" counts."""

    def __init__(self):
        super().__init__()
        weights = torch.zeros(len(VOCABULARY), 1)
        weights[2] = 2.4
        self.words = torch.nn.Embedding.from_pretrained(weights, padding_idx=0)

    def forward(self, ids):
        return self.words(ids).sum(dim=1) - 0.3


def tokenize(text):
    return [VOCABULARY.index(word) if word in VOCABULARY else 1 for word in words_of(text)]


class Attending(Bag):
    """Attention prefers "great", and only that counts."""

    def forward(self, ids, attention_mask):
        embedded = self.words(ids)[:, None]
        query = torch.ones(len(ids), 1, 1, 1)
        # The small term lets other words count too, but hardly.
        values = embedded + 1e-3 * (ids % 3)[:, None, :, None]
        mixed = scaled_dot_product_attention(query, embedded / 2, values, attention_mask[:, None, None].bool())
        return 3 * mixed.flatten(1) - 0.3


@pytest.fixture
def model(method):
    """The bag, or for a method that needs attention, a model that has some."""
    bag = whyword.load((Bag(), tokenize))
    return whyword.load((Attending(), tokenize)) if unsupported_reason(METHODS[method](), bag) else bag


def test_the_type_of_method_names_lists_exactly_the_catalogue():
    assert sorted(get_args(MethodName)) == sorted(METHODS)


@pytest.mark.parametrize("name", METHODS)
def test_a_method_declares_itself(name):
    method = METHODS[name]()
    styles = method_styles(METHODS)
    assert METHOD_HELP[method.name] and styles[method.name].glyph
    assert list(styles.values()).count(styles[method.name]) == 1
    for setting in {field.name for field in dataclasses.fields(method)} - {"name"}:
        assert dataclasses.replace(method, **{setting: 7}).identity(500) != method.identity(500)


@pytest.mark.parametrize("method", METHODS)
def test_a_finite_score_per_word(model, method):
    explanation = whyword.explain(model, TEXT, method=method)
    assert explanation.words == TEXT.split()
    assert explanation.scores.shape == (9,)
    assert np.isfinite(explanation.scores).all()
    assert (explanation.method, explanation.target) == (method, "1")
    assert explanation.probability == pytest.approx(model.predict([TEXT])[0, 1])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.slow
def test_only_the_seed_decides_the_scores(model, method):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = states()
    first = whyword.explain(model, TEXT, method=method, budget=100).scores
    whyword.explain(model, "some music " * 20, method=method)
    assert np.array_equal(whyword.explain(model, TEXT, method=method, budget=100).scores, first)
    assert states() == before
    if method in ("lime", "random"):
        assert not np.array_equal(whyword.explain(model, TEXT, method=method, budget=100, seed=1).scores, first)


@pytest.mark.parametrize("method", [name for name in METHODS if name != "random"])
def test_the_planted_word_leads_with_the_sign_of_either_class(model, method):
    toward = whyword.explain(model, TEXT, method=method, target="1").scores
    against = whyword.explain(model, TEXT, method=method, target=0).scores
    if not METHODS[method].signed:
        assert toward == pytest.approx(against)
        assert toward.argmax() == 4 or method == "gradient"
        return
    assert toward.argmax() == against.argmin() == 4
    assert toward[4] > 0
    # Search gives ranks, which have no sign.
    assert against[4] < 0 or method == "search"


@pytest.mark.parametrize("method", SAMPLING)
@pytest.mark.parametrize("size", [1, 7, 33, 150])
@pytest.mark.parametrize("budget", [2, 3, 11, 64, 500])
def test_the_budget_holds_and_queries_are_counted(method, size, budget):
    spy = Spy(logistic)
    text = " ".join(["great", *(f"w{number}" for number in range(size - 1))])
    explanation = whyword.explain(spy, text, method=method, budget=budget)
    assert explanation.queries == len(spy.seen) == len(set(spy.seen))
    assert method_queries(explanation) <= budget
    assert len(explanation.scores) == size


def test_a_method_s_budget_wins_over_the_call_s():
    assert method_queries(whyword.explain(logistic, TEXT, method=whyword.Shap(budget=20), budget=400)) == 20


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("text", ["", "   "])
def test_a_blank_text_has_an_empty_explanation(model, method, text):
    explanation = whyword.explain(model, text, method=method)
    assert (explanation.words, explanation.scores.tolist()) == ([], [])


@pytest.mark.parametrize("method", ["omission", "shap", "shapley", "wordsworth"])
@pytest.mark.parametrize("text", ["Meh", "?!"])
def test_one_unit_is_worth_the_whole_change(method, text):
    explanation = whyword.explain(lambda texts: [0.9 if text else 0.6 for text in texts], text, method=method)
    assert explanation.words == [text]
    assert explanation.scores == pytest.approx([0.3])


@pytest.mark.parametrize("method", ["omission", "lime", "shap", "shapley", "search"])
def test_two_words_cost_at_most_four_queries(method):
    assert method_queries(whyword.explain(logistic, "Awful queue", method=method, budget=5000)) <= 4


@pytest.mark.parametrize("method", [name for name in BLACK_BOX if name != "random"])
def test_punctuation_can_get_the_credit(method):
    explanation = whyword.explain(
        lambda texts: [0.2 + 0.7 * ("!!" in text) for text in texts], "Open it now!!", method=method
    )
    assert explanation.words[explanation.scores.argmax()] == "!!"


@pytest.mark.parametrize("method", BLACK_BOX)
@pytest.mark.slow
def test_six_thousand_words(method):
    text = " ".join(f"w{number}" for number in range(6000))
    explanation = whyword.explain(lambda texts: [len(text) / 40_000 for text in texts], text, method=method)
    assert len(explanation.scores) == 6000
    assert method_queries(explanation) <= (500 if method in SAMPLING else 6002)


@pytest.mark.parametrize(("returned", "cause"), [([1.0], "shape"), ([np.nan] * 9, "NaN")])
def test_an_explainer_s_wrong_result_is_refused(returned, cause):
    with pytest.raises(whyword.WhywordError, match=cause):
        whyword.explain(logistic, TEXT, method=lambda probe, rng: returned)


def test_plain_tuples_and_numpy_numbers_are_taken():
    def phrased(probe, rng):
        return whyword.Scores(np.zeros(len(probe)), phrases=[(np.int64(0), 2, 0.5, 0)])

    phrases = whyword.explain(logistic, TEXT, method=phrased).to_dict()["phrases"]
    assert phrases == [{"start": 0, "end": 2, "score": 0.5, "step": 0}]
    assert method_queries(whyword.explain(logistic, TEXT, method=whyword.Shapley(budget=np.int64(20)))) <= 20
