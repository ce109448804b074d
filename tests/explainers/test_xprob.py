import json

import numpy as np
import pytest
from toys import EFFECTS, Spy, additive, method_queries, results, reviews, tangled

import whyword
from whyword.cli import main

CORPUS, TEXT = reviews(200, seed=1, length=4), "the film was great and the music dull"


def test_it_finds_the_words_effects_and_neighbours_on_both_sides():
    explanation = whyword.explain(additive, TEXT, method=whyword.Xprob(CORPUS))
    assert explanation.scores == pytest.approx([EFFECTS.get(word, 0) for word in explanation.words], abs=0.03)
    for side, column in (("factuals", 1), ("counterfactuals", 0)):
        assert additive(explanation.details[side]).argmax(axis=1).tolist() == [column] * 5
    assert explanation.details["extrinsic"]["awful"] < -0.15


@pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")
@pytest.mark.parametrize("budget", [2, 10, 80])
def test_it_keeps_to_its_budget(budget):
    spy = Spy(tangled)
    model = whyword.load(spy, classes=["no", "yes"])
    spy.calls.clear()
    explanation = whyword.explain(model, TEXT, method=whyword.Xprob(CORPUS, budget=budget))
    assert explanation.queries == len(spy.seen)
    assert method_queries(explanation) <= budget


@pytest.mark.parametrize("cue", ["#ad", "$500", "e-mail", "shop.example/x", " :)"])
def test_it_asks_about_words_as_they_are_written(cue):
    spy = Spy(lambda texts: [0.9 if cue in text else 0.1 for text in texts])
    corpus = [f"{text} {cue.strip()} here, ok" if number % 2 else f"{text}, ok" for number, text in enumerate(CORPUS)]
    explanation = whyword.explain(spy, f"the film {cue.strip()} was fine", method=whyword.Xprob(corpus, budget=150))
    in_cue = np.array([word not in ("the", "film", "was", "fine") for word in explanation.words])
    assert explanation.scores[in_cue].sum() > 0.6
    asked = spy.seen[: method_queries(explanation)]
    assert not {word for text in asked for word in text.split()} & {"#", "$", "-", "/", ")"}


def test_it_says_when_the_corpus_has_no_other_class():
    with pytest.warns(whyword.WhywordWarning, match="no text of another class"):
        whyword.explain(additive, "a great film", method=whyword.Xprob(["good music", "a fine cast", "great plot"]))


def test_a_run_repeats_and_is_bound_to_the_corpus(tmp_path):
    def run(corpus, **options):
        return whyword.evaluate(additive, [TEXT], methods=[whyword.Xprob(corpus)], budget=60, **options)

    assert results(run(CORPUS, out=tmp_path)) == results(run(CORPUS))
    with pytest.raises(whyword.WhywordError, match="corpus"):
        run(CORPUS[1:], out=tmp_path)


def test_the_command_line_reads_the_corpus_from_a_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus.txt").write_text("\n".join(CORPUS))
    assert main(["explain", "toys:additive", TEXT, "--method", "xprob:corpus=corpus.txt", "--json"]) == 0
    expected = whyword.explain(additive, TEXT, method=whyword.Xprob(CORPUS)).scores
    assert np.array(json.loads(capsys.readouterr().out)["scores"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: whyword.Xprob(["one text"]), "corpus"),
        (lambda: whyword.Xprob([("a", "pair"), ("of", "texts")]), "pairs"),
        (lambda: whyword.explain(additive, TEXT, method="xprob"), r"Xprob\(corpus\)"),
        (lambda: whyword.explain(additive, ("a", "pair"), method=whyword.Xprob(CORPUS)), "single text"),
    ],
)
def test_what_it_cannot_do_is_refused(call, cause):
    with pytest.raises(whyword.WhywordError, match=cause):
        call()
