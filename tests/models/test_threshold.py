"""The deployed decision, which every command obeys."""

import numpy as np
import pytest
from scipy.special import logit
from serving import in_words, reply, serving
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyword
from whyword.cli import main
from whyword.querying.outcomes import outcomes_of
from whyword.querying.querier import Querier

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")

CLASSES = ["ok", "toxic"]
STRICT = {"toxic": 0.95}
# Half of the toxic texts get 0.8, and a fifth of the others 0.3.
KINDS = ["vile rude", "rude"] * 5 + ["odd"] * 2 + ["fine"] * 8
TEXTS = [f"post {number} is {kind}" for number, kind in enumerate(KINDS * 5)]
LABELS = ["toxic" if "rude" in text else "ok" for text in TEXTS]


def guard(texts):
    levels = {"vile": 0.99, "rude": 0.8, "odd": 0.3}
    return [max(levels.get(word, 0.02) for word in ["", *text.split()]) for text in texts]


def loaded(threshold=None):
    return whyword.load(guard, classes=CLASSES, threshold=threshold)


def constant(row, **options):
    return whyword.load(lambda texts: [row] * len(texts), classes=list("abc"), **options)


def decided(model, text="a text"):
    return [model.classes[column] for column in np.flatnonzero(Querier(model).answer([text]).decided[0])]


def audit(model, texts=TEXTS, labels=LABELS, **options):
    return whyword.audit(model, texts, labels, second_opinion=None, budget=600, progress=False, **options)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"threshold": {"a": 0.6}}, ["b"]),
        ({"threshold": {"a": 0.5}}, ["a"]),
        ({"threshold": {"C": 0.2}}, ["c"]),
        ({"threshold": {"a": 0.9, "b": 0.9}}, ["c"]),
        ({"threshold": {"b": 0.3, "c": 0.25}, "outputs": "multilabel"}, ["b"]),
    ],
)
def test_a_class_is_predicted_from_its_threshold_up_and_else_the_best_of_the_others(options, expected):
    assert decided(constant([0.5, 0.3, 0.2], **options)) == expected


def test_a_loaded_model_is_copied_and_its_threshold_replaces_the_estimators_rule():
    original = whyword.load(make_pipeline(CountVectorizer(), LogisticRegression()).fit(TEXTS, LABELS))
    strict = whyword.load(original, threshold={"toxic": 0.9999})
    assert (decided(original, "rude"), decided(strict, "rude")) == (["toxic"], ["ok"])
    assert original.threshold == {}
    assert decided(strict.recipe(device=None), "rude") == ["ok"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 0.9}, "names a class"),
        ({"threshold": {"z": 0.9}}, "Unknown class"),
        ({"threshold": {"a": 95}}, "from 0 to 1"),
        ({"threshold": {"a": float("nan")}}, "from 0 to 1"),
        ({"threshold": {"a": 0.3, "b": 0.4}}, "conflict"),
        ({"threshold": dict.fromkeys("abc", 0.9)}, "Every class"),
        ({"threshold": {"a": 0.9}, "outputs": "regression"}, "regression"),
    ],
)
def test_a_bad_threshold_is_refused(options, message):
    with pytest.raises(whyword.WhywordError, match=message):
        constant([0.5, 0.3, 0.2], **options)


@pytest.mark.parametrize(("function", "message"), [(guard, "Unknown class"), (lambda texts: ["ok"] * len(texts), "")])
def test_a_function_is_refused_at_its_first_answer(function, message):
    model = whyword.load(function, classes=None if message else CLASSES, threshold=STRICT)
    with pytest.raises(whyword.WhywordError, match=message or "only labels"):
        whyword.explain(model, "so rude")


def test_a_servers_refusal_gets_no_class_at_any_threshold():
    with serving() as server:
        refusal = in_words(None, refusal="No.")
        server.answer = lambda message: refusal if "secret" in message else reply({"ok": 0.2, "toxic": 0.8})
        model = whyword.load(whyword.Prompted("mock", "{text}", CLASSES, server=server.url), threshold=STRICT)
        assert Querier(model).answer(["rude", "a secret"]).decided.tolist() == [[True, False], [False, False]]


def test_margins_are_measured_from_the_threshold():
    outcomes = outcomes_of(loaded(STRICT))
    logits = logit([[0.2, 0.8]])
    assert outcomes.margins(logits, 0) == pytest.approx(logit(0.95) - logit(0.8))
    assert outcomes.margins(logits, 1) == pytest.approx(logit(0.8) - logit(0.95))
    outcomes = outcomes_of(constant([0.5, 0.3, 0.2], threshold={"a": 0.6}))
    assert [outcomes.margins(logit([[0.5, 0.3, 0.2]]), outcome)[0] > 0 for outcome in range(3)] == [False, True, False]


def test_explain_counterfactual_and_words_follow_the_threshold():
    explanation = whyword.explain(loaded(STRICT), "so rude")
    assert (explanation.target, list(explanation.predicted)) == ("ok", ["ok"])
    assert "0.95" in explanation.notes[0]
    flip = whyword.counterfactual(loaded(STRICT), "so vile and rude", masked_model=None)
    assert (flip.found, [edit.old.strip() for edit in flip.edits]) == (True, ["vile"])
    flips = whyword.word_scores(loaded(STRICT), TEXTS, progress=False).set_index("word").flips
    assert (flips["vile"], flips["rude"]) == (0.25, 0)


def test_a_run_follows_its_threshold_and_never_continues_under_another(tmp_path):
    options = {"methods": ["omission"], "out": tmp_path, "progress": False}
    options["labels"] = ["toxic", "toxic"]
    run = whyword.evaluate(loaded(STRICT), ["so vile and rude", "so rude"], **options)
    assert run.by_text().query("method == 'omission' and metric == 'switching_point'").value.tolist() == [0.25, 1]
    assert "accuracy of 50.0%" in run.to_html()
    for other in (None, {"toxic": 0.9}):
        with pytest.raises(whyword.WhywordError, match="differs in model threshold"):
            whyword.evaluate(loaded(other), ["so vile and rude", "so rude"], **options)


def test_an_audit_gives_the_rates_by_threshold():
    result = audit(loaded({"toxic": 0.85}), against=loaded())
    table = result.thresholds.set_index("threshold")
    rates = ["precision", "recall", "false_positive_rate", "accuracy"]
    assert table.index[table.deployed].tolist() == [0.85]
    assert table.loc[0.85, rates].tolist() == [1, 0.5, 0, 0.75]
    assert table.loc[0.25, rates].tolist() == pytest.approx([50 / 60, 1, 0.2, 0.9])
    assert "75% accurate" in str(result)
    assert 'The earlier model ran at a threshold of 0.85 for "toxic".' in result.notes


def test_an_audit_of_many_classes_gives_the_accuracy_by_share_handed_over():
    rows = {"a": [0.9, 0.05, 0.05], "b": [0.05, 0.9, 0.05], "c": [0.4, 0.3, 0.3]}
    labels = list("aaaabbbbcc") * 4
    model = whyword.load(lambda texts: [rows.get(text[:1], rows["c"]) for text in texts], classes=list("abc"))
    table = audit(model, [f"{label} {number}" for number, label in enumerate(labels)], labels).thresholds
    assert table.to_numpy().tolist() == [[0, 0.4, 0.8], [0.2, 0.9, 1]]


def test_check_takes_the_baselines_threshold_and_says_so(tmp_path):
    audit(loaded(STRICT), out=tmp_path)
    same = whyword.check(loaded(), tmp_path)
    assert same.table.after.tolist() == same.table.before.tolist()
    assert '0.95 for "toxic", as the baseline did' in str(same)

    as_labels = whyword.load(lambda texts: [CLASSES[p >= 0.95] for p in guard(texts)], classes=CLASSES)
    assert "ran at no threshold, and the baseline at" in str(whyword.check(as_labels, tmp_path))

    moved = whyword.check(loaded({"toxic": 0.25}), tmp_path, update=True)
    assert (moved.table.before[0], moved.table.after[0]) == (0.75, 0.9)
    assert "and the baseline at a threshold of 0.95" in str(moved)
    assert whyword.check(loaded(), tmp_path).table.after[0] == 0.9


def test_the_flag_sets_the_threshold(tmp_path, monkeypatch, capsys):
    (tmp_path / "deployed_guard.py").write_text("def predict(texts):\n    return [0.8] * len(texts)\n")
    monkeypatch.chdir(tmp_path)
    command = ["explain", "deployed_guard:predict", "so rude", "--classes", "ok,toxic", "--threshold"]
    assert main([*command, "toxic=0.95"]) == 0
    assert "says ok" in capsys.readouterr().out
    assert main([*command, "0.95"]) != 0
    assert "CLASS=P" in capsys.readouterr().err
