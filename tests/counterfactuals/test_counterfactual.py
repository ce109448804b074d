import json

import numpy as np
import pytest
import tiny
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import prose
from toys import Spy, additive, logistic, reviews, tangled, words_of

import whyword
from whyword.cli import main
from whyword.text.edits import apply_edits


def topics(texts):
    counts = np.array([[words_of(text).count(word) for word in ("film", "sport", "cooking")] for text in texts])
    weights = np.exp(3 * counts + [0.2, 0.1, 0])
    return weights / weights.sum(axis=1, keepdims=True)


def predicted(model, text):
    return whyword.load(model).predict([text]).argmax()


def test_a_replacement_keeps_the_case_and_every_other_character(masked):
    model = whyword.load(topics, classes=["film", "sport", "cooking"])
    result = whyword.counterfactual(model, "  Dull,\tFilm…  <br />with   music!", target="cooking", masked_model=masked)
    assert (result.found, result.predicted, result.target) == (True, "film", "cooking")
    assert result.edited == "  Dull,\tCooking…  <br />with   music!"
    assert result.probability == pytest.approx(topics([result.edited])[0, 2])
    assert str(result).startswith('With "Cooking" in place of "Film", the model says cooking (90%)')


@pytest.mark.parametrize("replacing", [False, True])
@settings(max_examples=12)
@given(seed=st.integers(0, 1000), model=st.sampled_from([logistic, tangled]))
def test_a_result_is_true_and_no_edit_can_be_spared(masked, replacing, seed, model):
    (text,) = reviews(1, seed)
    result = whyword.counterfactual(model, text, masked_model=masked if replacing else None)
    assert result.edited == apply_edits(text, result.edits)
    assert result.found == (predicted(model, result.edited) != predicted(model, text))
    assert result.found or not (replacing and model is tangled)
    for spared in result.edits if result.found else ():
        assert predicted(model, apply_edits(text, [edit for edit in result.edits if edit != spared])) == predicted(
            model, text
        )


def test_it_deletes_only_the_words_that_it_must():
    result = whyword.counterfactual(additive, "A great and fine film, good but dull", masked_model=None)
    assert [edit.old.strip() for edit in result.edits] == ["great", "good"]
    assert result.edited == "A and fine film, but dull"


@pytest.mark.parametrize("budget", [2, 5, 20, 60, 500])
def test_it_keeps_to_the_budget_and_counts_what_it_asks(masked, budget):
    spy = Spy(lambda texts: [0.9 - 0.3 / (1 + len(words_of(text))) for text in texts])
    model = whyword.load(spy, classes=["no", "yes"])
    spy.calls.clear()
    result = whyword.counterfactual(model, reviews(1, length=30)[0], budget=budget, masked_model=masked)
    assert len(spy.seen) == result.queries + result.word_queries <= budget
    assert not result.found
    assert str(result).startswith("No counterfactual was found")


def test_without_a_flip_it_gives_the_nearest_try():
    result = whyword.counterfactual(lambda texts: 0.7 + additive(texts)[:, 1] / 4, "a great film", masked_model=None)
    assert (result.found, result.edited, result.probability) == (False, "a film", pytest.approx(0.18))
    assert 'The nearest try has "great" taken out' in str(result)


def test_a_failed_search_names_no_class_and_no_python_argument():
    result = whyword.counterfactual(
        whyword.load(topics, classes=["film", "sport", "cooking"]), "a lamp", masked_model=None
    )
    assert not result.found
    assert not any(word in " ".join([str(result), *result.notes]) for word in ("sport", "cooking", "masked_model"))


def test_a_text_of_the_target_needs_no_edit():
    result = whyword.counterfactual(additive, "a great film", target=1, masked_model="never/fetched")
    assert (result.found, result.edits, result.edited) == (True, [], "a great film")


def test_a_pair_is_edited_in_the_text_that_matters():
    result = whyword.counterfactual(additive, ("the plot", "was great here"), masked_model=None)
    assert result.edited == ("the plot", "was here")


def test_one_of_independent_labels_goes():
    def labels(texts):
        return [[0.9 if word in words_of(text) else 0.1 for word in ("rude", "spam")] for text in texts]

    model = whyword.load(labels, classes=["rude", "spam"], outputs="multilabel")
    assert whyword.counterfactual(model, "a rude note", masked_model=None).edited == "a note"


def test_a_model_with_gates_is_searched_through_them(masked):
    network, tokenizer = tiny.build("bert", initializer_range=0.5)
    text = "The film was a story with some music, loud fan and good screen"
    result = whyword.counterfactual(whyword.load((network, tokenizer), precision="float32"), text, masked_model=masked)
    before, after = (tiny.plain(network, tokenizer, version) for version in (text, result.edited))
    assert result.found
    assert (after.argmax(), after.max()) == (1 - before.argmax(), pytest.approx(result.probability, abs=1e-4))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": whyword.load(lambda texts: [len(text) for text in texts], outputs="regression")}, "regression"),
        ({"target": "neutral"}, "neutral"),
        ({"text": " ?! "}, "no words"),
        ({"text": ""}, "no words"),
        ({"budget": 1}, "budget"),
    ],
)
def test_what_cannot_be_searched_is_refused(options, cause):
    request = {"model": whyword.load(additive, classes=["bad", "good"]), "text": "a great film", "masked_model": None}
    with pytest.raises(whyword.WhywordError, match=cause):
        whyword.counterfactual(**request | options)


def test_a_classifier_is_no_masked_model(tmp_path):
    for part in tiny.build("bert"):
        part.save_pretrained(tmp_path)
    with pytest.raises(whyword.WhywordError, match="no masked language model"):
        whyword.counterfactual(additive, "a great film", masked_model=tmp_path)


def test_the_difference_shows_in_the_terminal_and_as_text_in_a_page(tmp_path, capsys):
    text, page = "a <b>great</b> film", tmp_path / "page.html"
    command = ["counterfactual", "toys:additive", text, "--delete-only"]
    assert main([*command, "--html", str(page)]) == 0
    assert 'With "great" taken out, the model says class 0' in capsys.readouterr().out
    assert "<del>great</del>" in page.read_text(encoding="utf-8")
    assert "a <b> great </b> film" in prose(page.read_text(encoding="utf-8"))
    assert main([*command, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["edited"] == "a <b></b> film"
    assert "<del>great</del>" in whyword.counterfactual(additive, text, masked_model=None)._repr_html_()


def test_it_says_how_much_lies_past_the_limit():
    model = whyword.load(tiny.build("bert", max_position_embeddings=12), precision="float32")
    with pytest.warns(whyword.WhywordWarning, match="cut at the model's length limit: 40 of its 79 characters"):
        result = whyword.counterfactual(model, " ".join(["fan"] * 20), masked_model=None, budget=10)
    assert "cut" in result.to_dict()["notes"][0]
