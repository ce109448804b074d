from dataclasses import replace

import numpy as np
import pytest
from samples import sentiment
from sklearn.base import BaseEstimator, ClassifierMixin

import whyword
from whyword.display.answers import percent
from whyword.display.reasons import plain_reason, strongest_units
from whyword.explainers.baselines import Random
from whyword.text.units import Span

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")
MODEL = whyword.load(sentiment, classes=["bad", "good"])


def reason(text="A great cast but slow", model=MODEL, method="omission", changes=None, **options):
    explanation = whyword.explain(model, text, method=method, **options)
    return plain_reason(replace(explanation, **changes or {}).to_dict())


def test_the_reason_names_both_sides():
    assert reason() == (
        'The model says good (59%), mainly because of "great" (without it, the answer is bad), and despite "slow".'
    )
    assert reason("awful") == 'The model says bad (81%); the strongest evidence for bad is "awful".'


def test_a_reason_that_was_not_tested_claims_only_what_the_scores_show():
    assert reason(changes={"tested": None}) == (
        'The model says good (59%); the strongest evidence for good is "great", and against it "slow".'
    )


def test_a_target_that_is_not_predicted_is_not_said():
    assert reason("great", target="bad") == (
        'The model says good (69%), not bad (31%); the strongest evidence against bad is "great".'
    )


def test_the_models_own_threshold_decides_what_it_says():
    class Strict(ClassifierMixin, BaseEstimator):
        classes_ = np.array(["bad", "good"])

        def predict_proba(self, texts):
            return np.column_stack([1 - sentiment(texts), sentiment(texts)])

        def predict(self, texts):
            return self.classes_[(sentiment(texts) > 0.8).astype(int)]

    assert reason("great", Strict(), target="good").startswith("The model says bad (31%), not good (69%)")


@pytest.mark.parametrize(
    ("scores", "errors", "expected"),
    [
        ([0, 0, 0, 0, 0], None, ([], [])),
        ([1e-4, -1e-5, 1e-4, 0, 0], None, ([], [])),
        ([0.05, 0.06, 0.07, 0.08, 0], None, ([3, 2, 1], [])),
        ([0.001, -0.2, 0.02, 0, 0], None, ([], [1])),
        ([0.2, -0.1, 0, 0, 0], [0.06] * 5, ([0], [])),
        # The last word repeats the first.
        ([0.3, 0, 0, 0, -0.1], None, ([0], [])),
    ],
)
def test_only_words_that_clearly_matter_are_named(scores, errors, expected):
    explanation = whyword.explain(MODEL, "a b c d A", method="omission").to_dict()
    assert strongest_units(explanation | {"scores": scores, "errors": errors}) == expected


def test_methods_without_a_direction_claim_none():
    assert "random, and say nothing" in reason(method=Random(name="control"))
    assert reason(method="search") == 'The model says good (59%); it decides otherwise without "great".'
    unsigned = {"details": {"signed": False}, "scores": np.array([0, 0.1, 0, 0, 0.8]), "tested": None}
    assert reason(changes=unsigned).endswith('points most to "slow", but cannot tell for or against.')
    assert reason(changes=unsigned | {"scores": np.ones(5)}).endswith("clearly moves it.")


def test_other_kinds_of_output():
    regression = whyword.load(lambda texts: 10 * sentiment(texts), outputs="regression")
    assert reason(model=regression).startswith(
        'The model gives 5.900; the strongest evidence for a higher value is "great"'
    )
    both = whyword.load(lambda texts: np.outer(sentiment(texts), [1, 0.5]), outputs="multilabel", classes=["x", "y"])
    assert reason(model=both).startswith(
        'The model says x (59%), mainly because of "great" (without it, the answer is no label)'
    )
    assert reason("slow", both).startswith("The model does not say x (39%);")
    assert reason(model=lambda texts: [float("great" in text) for text in texts]).startswith(
        "The model says class 1, mainly"
    )


def test_pairs_sentences_cut_and_empty_texts():
    pairs = whyword.load(lambda pairs: sentiment([" ".join(pair) for pair in pairs]))
    assert '"great" in the second text (without' in reason(("slow", "great"), pairs)
    assert 'of "It is great, so so so' in (said := reason(f"It is great, {'so ' * 40}. Yes.", units="sentences"))
    assert '…" (without' in said
    assert reason(changes={"unseen": [Span(20, 21)]}).startswith("From the part of the text that it can read")
    assert reason("").endswith("clearly moves it.")


def test_rounding_makes_nothing_certain_or_tied():
    shown = [percent(probability) for probability in (0.9999, 0.994, 0.503, 0.5, 0.0001, 1)]
    assert shown == ["over 99%", "99%", "just over 50%", "50%", "under 1%", "100%"]
