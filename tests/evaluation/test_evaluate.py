import numpy as np
import pandas as pd
import pytest
import tiny
from toys import Spy, additive, figure, logistic, method_queries, results, reviews

import whyword

TEXTS = reviews(12)


def test_the_default_methods_are_those_that_the_model_supports():
    with pytest.warns(whyword.WhywordWarning, match="ig is left out"):
        summary = whyword.evaluate(logistic, TEXTS[:2]).summary()
    assert list(summary.method.unique()) == ["omission", "lime", "shap", "random"]
    assert " ".join(summary.columns) == "method metric evidence k subset mean low high n missing"
    assert "ig" in whyword.evaluate(tiny.shared("bert"), ["Loud fan"]).methods


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"methods": ["lime", "ig"]}, "ig needs gradients.*choose from: omission, lime"),
        ({"methods": ["lme"]}, "Unknown method 'lme'. Choose from: omission"),
        ({"methods": ["lime", "lime"]}, "own name"),
        ({"methods": []}, "No method"),
        ({"methods": [whyword.Imported({})]}, "no scores"),
        ({"k": (0, 2)}, "Each K"),
        ({"k": ()}, "Each K"),
        ({"budget": 10**9}, "100,000"),
        ({"seed": -1}, "seed"),
        ({"units": "tokens"}, "no tokens"),
        ({"units": "phrases"}, "Choose from: words, types"),
        ({"removal": "mask"}, "Choose a removal from: delete"),
        ({"metrics": ["auprc"]}, "needs rationales"),
        ({"labels": [0]}, "12 texts but 1 labels"),
        ({"texts": "one text"}, "list of texts"),
        ({"texts": ["", " "]}, "all blank"),
    ],
)
def test_a_wrong_request_is_refused_before_any_work(options, cause, tmp_path):
    spy = Spy(logistic)
    with pytest.raises(whyword.WhywordError, match=cause):
        whyword.evaluate(spy, **{"texts": TEXTS, "out": tmp_path / "run", **options})
    assert spy.seen == []
    assert not (tmp_path / "run").exists()


def test_an_explanation_is_the_same_in_any_company():
    run = whyword.evaluate(logistic, pd.Series(TEXTS[::-1]), methods=["random", "lime", "shapley"], seed=3)
    for beside in run.explanations():
        alone = whyword.explain(logistic, beside.text, method=beside.method, seed=3)
        assert beside.to_dict() == alone.to_dict() | {"tested": None, "queries": method_queries(alone)}


def test_the_metrics_of_all_methods_share_their_queries():
    def asked(*methods):
        spy = Spy(logistic)
        whyword.evaluate(whyword.load(spy, classes=["a", "b"]), TEXTS[:1], methods=methods, repeats=0, reference=False)
        return len(spy.seen)

    def first(probe, rng):
        return np.arange(len(probe))

    def second(probe, rng):
        return np.arange(len(probe))

    # The second adds only one look at the whole text.
    assert asked(first, second) == asked(first) + 1


def test_a_method_may_enter_twice():
    run = whyword.evaluate(
        logistic, TEXTS[:1], methods=["shap", whyword.Shap(budget=10), whyword.Shap(budget=20, name="few")]
    )
    assert run.methods == ["shap", "shap(budget=10)", "few"]
    assert [figure(run, name, "queries").mean for name in run.methods[1:]] == [10, 20]


def test_wordsworth_s_table_is_filled_once_and_counted_apart():
    spy = Spy(logistic)
    run = whyword.evaluate(spy, ["good plot", "plot good", "good good"], methods=["wordsworth"], repeats=0)
    assert [explanation.details["table_queries"] for explanation in run.explanations()] == [3, 0, 0]
    assert figure(run, "wordsworth", "queries").mean == 1
    assert any("table cost 3 queries" in note for note in run.notes)


def test_blank_and_cut_texts_are_counted():
    with pytest.warns(whyword.WhywordWarning, match="2 of 4 texts were skipped"):
        run = whyword.evaluate(tiny.shared("bert"), ["", "\u200b", "plain " * 99, "Loud fan"], methods=["omission"])
    assert run.counts == {"done": 2, "blank": 2, "failed": 0, "pending": 0, "cut": 1}
    assert figure(run, "omission", "area").n == 2


@pytest.mark.slow
def test_a_folder_holds_the_whole_run(tmp_path):
    texts = [("good \ud83d", "dull =1+1"), ("fine", "")]
    run = whyword.evaluate(additive, texts, ["1", "0"], methods=["hedge", "shapley"], units="types", out=tmp_path)
    again = whyword.load_run(tmp_path)
    pd.testing.assert_frame_equal(again.summary(), run.summary())
    assert results(again) == results(run)
    fresh = whyword.explain(additive, texts[0], method="hedge", units="types")
    # A stored explanation's reason was never tested on the model.
    assert next(again.explanations()).to_dict() == fresh.to_dict() | {"tested": None}
    assert pd.read_csv(tmp_path / "summary.csv")["mean"].tolist() == pytest.approx(
        run.summary()["mean"].tolist(), nan_ok=True
    )
    assert (tmp_path / "report.html").is_file()


@pytest.mark.slow
def test_a_flaky_model_costs_only_its_failures_and_they_are_tried_again(tmp_path, monkeypatch):
    monkeypatch.setattr(whyword.Run, "to_html", lambda run: "")
    down = {"n3", "n4", "n5", "n6", "n7", "n8"}

    def flaky(texts):
        if set(texts) - set(TEXTS) and down & set(" ".join(texts).split()):
            raise TimeoutError("no answer")
        return logistic(texts)

    for _ in range(2):
        with pytest.warns(whyword.WhywordWarning, match="6 of 12 texts failed.*TimeoutError: no answer"):
            run = whyword.evaluate(flaky, TEXTS, methods=["omission"], out=tmp_path)
        assert (run.partial, figure(run, "omission", "area").n) == (True, 6)
    down.clear()
    run = whyword.evaluate(flaky, TEXTS, methods=["omission"], out=tmp_path)
    assert not run.partial
    assert results(run) == results(whyword.evaluate(logistic, TEXTS, methods=["omission"]))


@pytest.mark.parametrize("classes", [None, ["a", "b"]])
def test_a_model_that_always_fails_stops_the_run_with_the_cause(classes):
    spy = Spy(lambda texts: {}["token"])
    with pytest.raises(whyword.WhywordError, match=r"all failed.*KeyError: 'token'"):
        whyword.evaluate(whyword.load(spy, classes=classes), TEXTS)
    assert len(spy.calls) == 5
