"""What a function may return, and what it need not answer."""

import numpy as np
import pandas as pd
import pytest

import whyword

TEXTS = ["free lamp", "a lamp"]
EXPECTED = np.array([[0.1, 0.9], [0.8, 0.2]])


def spam(text):
    return 0.9 if "free" in text else 0.2


def ranked(text):
    """The likeliest first, as pipelines sort them."""
    return sorted([("spam", spam(text)), ("ham", 1 - spam(text))], key=lambda entry: -entry[1])


def records(text):
    return [{"label": label, "score": score} for label, score in ranked(text)]


def label_of(text):
    return "spam" if "free" in text else "bill" if "pay" in text else "ham"


def each(function):
    return lambda texts: [function(text) for text in texts]


NAMED = {
    "dicts": each(lambda text: dict(ranked(text))),
    "records": each(records),
    "zero-shot": each(lambda text: dict(zip(("labels", "scores"), zip(*ranked(text), strict=True), strict=True))),
    "frame": lambda texts: pd.DataFrame([dict(ranked(text)) for text in texts]),
}
ONE_SCORE = {
    "top record": each(lambda text: records(text)[0]),
    "the first class's column": lambda texts: pd.DataFrame({"ham": [1 - spam(text) for text in texts]}),
}


@pytest.mark.parametrize("name", NAMED)
def test_scores_go_by_their_names_whatever_their_order(name):
    model = whyword.load(NAMED[name], batch_size=1)
    values = model.predict(TEXTS)
    assert values[:, [model.classes.index("ham"), model.classes.index("spam")]] == pytest.approx(EXPECTED)
    assert whyword.explain(NAMED[name], "free lamp", method="omission").target == "spam"


@pytest.mark.parametrize("name", [*NAMED, *ONE_SCORE])
def test_the_user_s_classes_choose_the_order_of_named_scores(name):
    function = (NAMED | ONE_SCORE)[name]
    assert whyword.load(function, classes=["ham", "spam"]).predict(TEXTS) == pytest.approx(EXPECTED)
    assert whyword.load(function, classes=["Spam", "Ham"]).predict(TEXTS) == pytest.approx(EXPECTED[:, ::-1])


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (NAMED["dicts"], {"classes": ["good", "bad"]}, "'ham', which is not among"),
        (NAMED["frame"], {"classes": ["spam", "junk"]}, "'ham', which is not among"),
        (lambda texts: pd.DataFrame([records(text)[0] for text in texts]), {}, "one column of numbers for each class"),
        (each(lambda text: {"score": spam(text)}), {"classes": ["ham", "spam"]}, "'score', which is not among"),
        (ONE_SCORE["top record"], {"classes": ["ham", "spam", "bill"]}, "top_k=None"),
        (each(label_of), {"classes": ["spam", "bill"]}, "answered 'ham'"),
        (each(lambda text: "spam" if "free" in text else None), {}, "no label"),
        (each(len), {}, "whole numbers.*classes="),
        (each(lambda text: [[0.2, 0.8]] * 3), {}, 'outputs="multilabel"'),
        (each(lambda text: ["spam", "bill"]), {}, 'outputs="multilabel"'),
    ],
)
def test_what_could_be_misread_is_refused(function, options, cause):
    with pytest.raises(whyword.WhywordError, match=cause):
        whyword.load(function, **options).predict(TEXTS)


@pytest.mark.parametrize(
    ("function", "classes"),
    [
        (each(label_of), ["ham", "bill", "spam"]),
        (lambda texts: pd.Series([f"{label_of(text).upper()}\n" for text in texts]), ["ham", "bill", "spam"]),
        (lambda texts: np.array([2 * ("free" in text) for text in texts]), ["ham", "bill", "spam"]),
        (each(lambda text: 3 if "free" in text else 1), ["1", "2", "3"]),
    ],
    ids=["strings", "another spelling", "indices", "stars"],
)
def test_labels_become_zeros_and_ones(function, classes):
    model = whyword.load(function, classes=classes)
    assert model.predict(TEXTS).tolist() == [[0, 0, 1], [1, 0, 0]]
    assert model.labels_only


def test_a_plain_zero_among_scores_is_no_label():
    model = whyword.load(each(lambda text: 0.9 if "free" in text else 0), batch_size=1)
    assert model.predict([*TEXTS, "a much longer lamp"])[:, 1].tolist() == [0.9, 0, 0]
    assert not model.labels_only


def test_a_label_that_shows_up_later_is_never_taken_for_an_earlier_one():
    model = whyword.load(each(label_of))
    with pytest.warns(whyword.WhywordWarning, match="only tells 'spam' from any other label"):
        explanation = whyword.explain(model, "free pay", method="omission")
    assert (explanation.target, explanation.scores.tolist()) == ("spam", [1, 0])
    assert model.predict(["pay", "lamp", "free"]).tolist() == [[0, 1], [0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("labels", "classes"),
    [(["spam", "ham", None, "bill"], ("bill", "ham", "spam")), (["0", "1"], ("spam", "any other label"))],
)
def test_the_data_s_labels_name_the_classes_if_the_model_uses_them(labels, classes):
    model = whyword.load(each(label_of))
    model.expect_labels(labels)
    model.predict(["free"])
    assert model.classes == classes


@pytest.mark.parametrize("count", [1, 2, 3])
def test_independent_labels_in_every_form(count):
    texts = ["free", "pay free", "free"][:count]
    yes = np.array([[0.9, 0.7 if "pay" in text else 0.2] for text in sorted(texts, key=len)])
    tables = np.stack([1 - yes, yes], axis=2)
    expected = np.array([[0.9, 0.7 if "pay" in text else 0.2] for text in texts])
    options = {"classes": ["spam", "bill"], "outputs": "multilabel"}
    for returned in (tables, tables.tolist(), list(tables.swapaxes(0, 1))):
        assert whyword.load(lambda _, returned=returned: returned, **options).predict(texts) == pytest.approx(expected)
    lists = each(lambda text: [label_of(word) for word in text.split()])
    assert whyword.load(lists, **options).predict(texts).tolist() == expected.round().tolist()


class Classifier:
    classes_ = np.array(["ham", "spam"])

    def predict_proba(self, texts):
        return [[1 - spam(text), spam(text)] for text in texts]


def test_an_object_s_class_names_are_used_and_checked():
    assert whyword.explain(Classifier(), "free lamp").target == "spam"
    for classes in (["spam", "ham"], ["spam", "other"], ["spammy", "other"]):
        with pytest.raises(whyword.WhywordError, match="Leave classes out"):
            whyword.load(Classifier(), classes=classes)


def raises_on_empty(text):
    return [1 - spam(text), spam(text)] if text.split()[0] else None


@pytest.mark.parametrize(
    ("function", "nothing", "instead"),
    [
        (raises_on_empty, 0.2, "its answer to '.'"),
        (lambda text: spam(text) if text else np.nan, 0.2, "its answer to '.'"),
        (lambda text: [1 - spam(text), spam(text)] if text else [0, 0], 0.2, "its answer to '.'"),
        (lambda text: spam(text) if any(map(str.isalpha, text)) else np.nan, 0.5, "an even chance"),
    ],
    ids=["raises", "NaN", "zeros", "needs a word"],
)
@pytest.mark.parametrize("method", ["shap", "shapley"])
def test_a_model_need_not_answer_the_empty_text(function, nothing, instead, method):
    with pytest.warns(whyword.WhywordWarning, match=instead):
        explanation = whyword.explain(each(function), "a free lamp", method=method)
    assert explanation.scores.sum() == pytest.approx(0.9 - nothing)


def test_an_empty_text_in_a_batch_hides_no_other_failure():
    model = whyword.load(each(lambda text: 1 / len(text.replace("odd", ""))), classes=["a", "b"])
    assert model.predict(["four", "", "to"])[:, 1].tolist() == [0.25, 1, 0.5]
    with pytest.raises(whyword.WhywordError, match="'odd'"):
        model.predict(["", "odd"])


@pytest.mark.parametrize("method", ["shap", "omission"])
@pytest.mark.parametrize(("limit", "keywords", "is_noted"), [(60, 120, True), (None, 120, False), (None, 8, False)])
def test_a_function_that_cuts_long_texts_gets_a_note(method, limit, keywords, is_noted):
    weights = np.random.default_rng(0).normal(0, 0.1, 120) * (np.arange(120) < keywords)
    function = each(lambda text: 1 / (1 + np.exp(sum(weights[int(word[1:])] for word in text.split()[:limit]))))
    explanation = whyword.explain(function, " ".join(f"w{index}" for index in range(120)), method=method)
    assert any("may cut long texts" in note for note in explanation.notes) == is_noted


@pytest.mark.parametrize("row", [{1: 0.9, 0: 0.1}, {"LABEL_1": 0.9, "LABEL_0": 0.1}, {"POS": 0.9, "neg": 0.1}])
def test_a_table_s_columns_go_by_their_names_or_numbers(row):
    model = whyword.load(lambda texts: pd.DataFrame([row] * len(texts)), classes=["neg", "pos"])
    assert model.predict(["a lamp"]).tolist() == [[0.1, 0.9]]
