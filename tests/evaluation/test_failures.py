"""One text's failure costs only that text. A fault of the set-up stops at once."""

import json

import numpy as np
import pytest
from toys import Spy, figure, logistic, reviews

import whyword

TEXTS = reviews(7)


def holey(texts):
    return np.where(["odd" in text for text in texts], np.nan, logistic(texts))


def fussy(probe, rng):
    return [1 / ("odd" not in probe.words)] * len(probe)


@pytest.mark.parametrize(
    ("model", "method", "text", "cause"),
    [
        (holey, "omission", "an odd one", "NaN or infinity for 'an odd one'"),
        (logistic, fussy, "an odd one", "fussy raised ZeroDivisionError"),
        (logistic, "omission", "a" * 1_000_001, "1,000,001 characters"),
    ],
    ids=["NaN", "explainer", "too long"],
)
def test_the_run_goes_on_and_counts_the_failure(model, method, text, cause):
    run = whyword.evaluate(model, [text, *TEXTS], methods=[method])
    assert (run.counts["failed"], run.counts["done"]) == (1, 7)
    assert figure(run, run.methods[0], "area").missing == 1
    assert cause in run.notes[0]


def test_a_failure_on_the_empty_text_costs_no_text():
    with pytest.warns(whyword.WhywordWarning, match="cannot answer an empty text"):
        run = whyword.evaluate(lambda texts: [0.7 if text else np.nan for text in texts], TEXTS, methods=["shap"])
    assert run.counts["done"] == len(TEXTS)


def test_a_fault_of_the_set_up_stops_at_the_first_text():
    spy = Spy(lambda texts: [[-2, 3]] * len(texts))
    with pytest.raises(whyword.WhywordError, match='outputs="logits"'):
        whyword.evaluate(whyword.load(spy, classes=["a", "b"]), TEXTS)
    assert len(spy.calls) == 1


def test_a_limit_refuses_before_any_method_works():
    spy = Spy(logistic)
    with pytest.raises(whyword.WhywordError, match="rows × units"):
        whyword.evaluate(spy, ["a " * 1001], methods=["omission", whyword.Lime(budget=100_000)])
    assert set(spy.seen) == {"a " * 1001}


def test_details_become_json():
    def counting(probe, rng):
        return whyword.Scores(np.zeros(len(probe)), details={"count": np.int64(3), "rows": np.ones(2)})

    explanation = whyword.explain(logistic, "good", method=counting).to_dict()
    assert json.loads(json.dumps(explanation))["details"] == {"count": 3, "rows": [1, 1]}
