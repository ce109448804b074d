from dataclasses import replace

import numpy as np
import pytest
from samples import sentiment
from sklearn.base import BaseEstimator, ClassifierMixin

import whyword
from whyword.display.answers import percent
from whyword.display.reasons import plain_reason
from whyword.explainers.random import Random
from whyword.text.units import Span

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")
MODEL = whyword.load(sentiment, classes=["bad", "good"])


def reason(text="A great cast but slow", model=MODEL, method="omission", changes=None, **options):
    explanation = whyword.explain(model, text, method=method, **options)
    return plain_reason(replace(explanation, **changes or {}).to_dict())


def test_the_reason_names_both_sides():
    assert reason() == 'The model says good (59%), mainly because of "great", and despite "slow".'
    assert reason("awful and slow") == 'The model says bad (91%), mainly because of "awful".'


def test_a_target_that_is_not_predicted_is_not_said():
    assert reason(target="bad") == (
        'The model says good (59%), not bad (41%), pushed toward bad by "slow", and away from it by "great".'
    )
    assert reason("great", target="bad").endswith('pushed away from bad by "great".')


def test_the_models_own_threshold_decides_what_it_says():
    class Strict(ClassifierMixin, BaseEstimator):
        classes_ = np.array(["bad", "good"])

        def predict_proba(self, texts):
            return np.column_stack([1 - sentiment(texts), sentiment(texts)])

        def predict(self, texts):
            return self.classes_[(sentiment(texts) > 0.8).astype(int)]

    assert reason("great", Strict(), target="good").startswith("The model says bad (31%), not good (69%)")
    assert reason(changes={"predicted": None}).startswith("The model puts good at 59%,")


@pytest.mark.parametrize(
    ("scores", "ending"),
    [
        ([0] * 8, "but no word was found that clearly moves it."),
        ([1e-4, -1e-5] * 4, "but no word was found that clearly moves it; even the strongest scores only 0.0001."),
        ([0.06] * 8, 'because of several words together, such as "a", "b" and "c".'),
        ([0.03] + [0] * 7, 'only partly because of "a".'),
        ([0.001, -0.2] + [0] * 6, 'despite "b"; no word was found that speaks much for it.'),
    ],
)
def test_weak_or_spread_evidence_is_no_main_reason(scores, ending):
    changes = {"scores": np.array(scores, float), "probability": 0.9999}
    assert reason("a b c d e f g h", changes=changes) == f"The model says bad (over 99%), {ending}"


def test_a_score_within_its_error_is_not_named():
    assert "slow" not in reason(changes={"errors": np.full(5, 0.06)})


def test_a_repeated_word_stands_on_one_side():
    assert reason("a b A", changes={"scores": np.array([0.3, 0, -0.1])}).endswith('mainly because of "a".')


def test_methods_without_a_direction_claim_none():
    assert "random, and say nothing" in reason(method=Random(name="control"))
    assert reason(method="search") == 'The model says good (59%), and decides otherwise without "great".'
    unsigned = {"details": {"signed": False}, "scores": np.array([0, 0.1, 0, 0, 0.8])}
    assert reason(changes=unsigned).endswith('points most to "slow", but cannot tell for or against.')
    assert reason(changes=unsigned | {"scores": np.ones(5)}).endswith("no word stands out.")


def test_other_kinds_of_output():
    regression = whyword.load(lambda texts: 10 * sentiment(texts), outputs="regression")
    assert reason(model=regression) == 'The model gives 5.900, raised by "great", and lowered by "slow".'
    both = whyword.load(lambda texts: np.outer(sentiment(texts), [1, 0.5]), outputs="multilabel", classes=["x", "y"])
    assert reason(model=both).startswith("The model says x (59%), mainly")
    assert reason("slow", both).startswith("The model does not say x (39%), pushed away")
    assert reason(model=lambda texts: [float("great" in text) for text in texts]).startswith("The model says class 1, ")


def test_pairs_sentences_cut_and_empty_texts():
    pairs = whyword.load(lambda pairs: sentiment([" ".join(pair) for pair in pairs]))
    assert '"great" in the second text, and despite "slow" in the first text' in reason(("slow", "great"), pairs)
    assert 'of "It is great, so so so' in (said := reason(f"It is great, {'so ' * 40}. Yes.", units="sentences"))
    assert said.endswith('…".')
    assert reason(changes={"unseen": [Span(20, 21)]}).startswith("From the part of the text that it can read")
    assert reason("").endswith("there is no word to score.")


def test_rounding_makes_nothing_certain_or_tied():
    shown = [percent(probability) for probability in (0.9999, 0.994, 0.503, 0.5, 0.0001, 1)]
    assert shown == ["over 99%", "99%", "just over 50%", "50%", "under 1%", "100%"]
