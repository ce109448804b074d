"""The methods for long texts, and the one that picks among them."""

import time

import numpy as np
import pytest
import tiny
from toys import FILLERS, Spy, figure, logistic, method_queries, probe_of

import whyword
from whyword.display import progress

WORDS = ["loud", "fan", "good", "screen", "not", "sound", "film", "story", "music", "cat", "plain", "cheese"]
LONG = " ".join(np.random.default_rng(0).choice(WORDS, 45))


@pytest.fixture(scope="module")
def model():
    network, tokenizer = tiny.build("bert")
    # The text lies near the boundary, so that some words flip it.
    network.classifier.weight.data *= 10
    network.classifier.bias.data[1] -= float(tiny.plain_logits(network, tokenizer, LONG).diff()) - 0.2
    return whyword.load((network, tokenizer), precision="float32")


def test_guided_search_is_cheap_and_no_word_of_its_flip_can_be_spared(model):
    explanation, probe = whyword.explain(model, LONG, method="search"), probe_of(model, LONG)
    keep = ~np.isin(np.arange(45), explanation.details["flip"])
    assert method_queries(explanation) < 60
    assert explanation.details["minimal"] and probe.switched(keep)[0]
    assert not probe.switched(keep | np.eye(45, dtype=bool)[explanation.details["flip"]]).any()


def test_guided_search_beats_chance(model):
    run = whyword.evaluate(model, [LONG], methods=["search", "random"], repeats=0)
    assert figure(run, "search", "area").mean > figure(run, "random", "area").mean + 0.02


def test_focus_finds_a_few_words_among_hundreds():
    words = list(np.random.default_rng(0).choice(FILLERS, 300))
    words[17], words[140], words[288] = "great", "good", "fine"
    explanation = whyword.explain(logistic, " ".join(words), method="focus")
    assert np.argsort(-explanation.scores)[:3].tolist() == [17, 140, 288]
    assert method_queries(explanation) <= 150


def test_focus_finds_two_distant_words_that_do_nothing_alone():
    def model(texts):
        return [0.97 if {"left", "right"} <= {*text.split()} else 0.1 + 0.01 * text.count("fine") for text in texts]

    words = list(np.random.default_rng(0).choice([*FILLERS, "fine"], 120))
    words[61], words[113] = "left", "right"
    explanation = whyword.explain(model, " ".join(words), method="focus")
    assert {*np.argsort(-explanation.scores)[:2]} == {61, 113}
    assert method_queries(explanation) <= 150


def test_auto_shows_the_words_against_the_decision_too():
    words = list(np.random.default_rng(0).choice(FILLERS, 300))
    words[17], words[140], words[200], words[288] = "great", "good", "dull", "great"
    explanation = whyword.explain(logistic, " ".join(words), method="auto")
    assert {*np.argsort(-explanation.scores)[:3]} == {17, 140, 288}
    assert explanation.scores.argmin() == 200
    assert method_queries(explanation) <= 350


@pytest.mark.parametrize("needs_context", [False, True])
def test_auto_finds_the_one_word_that_lowers_a_rating(needs_context):
    def rating(texts):
        return [100 - 3 * ("zorb" in text and ("w10 " in text or not needs_context)) for text in texts]

    text = " ".join("zorb" if place == 77 else f"w{place}" for place in range(100))
    scores = whyword.explain(whyword.load(rating, outputs="regression"), text, method="auto").scores
    assert scores[77] < 0 and set(np.flatnonzero(scores < -1)) <= {10, 77}


def test_search_affords_its_beam_on_31_words():
    spy = Spy(logistic)
    whyword.explain(spy, " ".join(["great", *(f"w{place}" for place in range(30))]), method="search")
    # Only a beam tries every word that is left, at every step.
    lengths = np.bincount([len(text.split()) for text in spy.seen])
    assert (lengths[:31] >= np.arange(1, 32)).all()


def test_auto_says_what_it_picked(model):
    def picked(source, text):
        return whyword.explain(source, text, method="auto")

    assert [picked(*case).details["method"] for case in ((model, "good fan"), (model, LONG), (logistic, LONG))] == [
        "shapley",
        "gates",
        "focus",
    ]
    assert "auto (gates)" in picked(model, LONG).to_html()
    assert "auto picked gates for 1" in whyword.evaluate(model, [LONG], methods=["auto"], reference=False).notes[-1]


def test_scores_without_sign_have_no_positive_evidence_and_support_no_class(model):
    run = whyword.evaluate(model, ["good fan"], methods=["attention"], reference=False)
    assert figure(run, "attention", "aopc", "positive", 2).missing == 1
    assert "According to attention" not in run.to_html()


def test_effects_that_rounding_could_swamp_are_named(model, monkeypatch):
    assert not whyword.explain(model, LONG, method="omission").notes
    monkeypatch.setattr(model, "rounding", 5)
    assert "float32" in whyword.explain(model, LONG, method="omission").notes[0]


@pytest.mark.parametrize(("patience", "wanted", "shown"), [(0, True, True), (0, False, False), (600, True, False)])
def test_only_a_slow_explanation_shows_progress(patience, wanted, shown, monkeypatch, capsys):
    printed = []

    def waiting(texts):
        for _ in range(1000 if shown else 3):
            printed.append(capsys.readouterr().err)
            if any(printed):
                break
            time.sleep(0.01)
        return logistic(texts)

    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", patience)
    whyword.explain(waiting, "good film", method="omission", progress=wanted)
    assert ("Explaining with omission" in "".join(printed)) == shown


def test_the_default_on_a_long_text_is_two_gate_points(model):
    default, two_points = whyword.explain(model, LONG), whyword.explain(model, LONG, method=whyword.Gates(points=2))
    assert (default.method, default.scores.tolist()) == ("auto", two_points.scores.tolist())
