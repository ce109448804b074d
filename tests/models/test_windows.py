import numpy as np
import pytest
import tiny
from scipy.special import softmax

import whyword
from whyword.models.windows import split_into_windows

SENTENCES = ["The film was a story with some music.", "A cat naps indoors!", "Loud fan, good screen, not good sound."]
LONG = " ".join(SENTENCES * 7) + " dreadful"


@pytest.fixture(scope="module")
def source():
    return tiny.build("bert", num_labels=2, id2label={0: "bad", 1: "good"}, label2id={"bad": 0, "good": 1})


@pytest.fixture(scope="module")
def windowed(source):
    return whyword.load(source, windows=True, precision="float32")


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("text", [LONG, "cat " * 2000, "这汤太咸了" * 40, f"cat{' ' * 5000}{LONG}  ", ("A cat", LONG)])
@pytest.mark.slow
def test_windows_cover_the_text_and_each_fits(text, side):
    network, tokenizer = tiny.build("bert")
    tokenizer.truncation_side = side
    model = whyword.load((network, tokenizer))
    windows = split_into_windows(model, text)
    stretches = [window.text if isinstance(text, str) else window.text[1] for window in windows]
    assert "".join(stretches).strip() == (text if isinstance(text, str) else text[1]).strip()
    assert not any(model.read(window.text, "words").unseen for window in windows)
    assert len(windows) > 1


def test_a_window_ends_with_a_sentence(windowed):
    assert all(window.text[-1] in ".!" for window in split_into_windows(windowed.inner, LONG)[:-1])


def test_the_outputs_are_the_weighted_mean_of_the_windows_logits(source, windowed):
    texts = [window.text for window in split_into_windows(windowed.inner, LONG)]
    logits = np.average([tiny.plain_logits(*source, text) for text in texts], axis=0, weights=list(map(len, texts)))
    assert windowed.predict([LONG, "A cat"]) == pytest.approx(
        np.array([softmax(logits), tiny.plain(*source, "A cat")]), abs=1e-5
    )


def test_an_independent_label_takes_its_highest_window():
    source = tiny.build("bert", problem_type="multi_label_classification")
    model = whyword.load(source, windows=True, precision="float32")
    texts = [window.text for window in split_into_windows(model.inner, LONG)]
    assert model.predict([LONG])[0] == pytest.approx(model.inner.predict(texts).max(axis=0), abs=1e-6)


@pytest.mark.parametrize("method", ["omission", "auto"])
@pytest.mark.slow
def test_every_word_is_scored(windowed, method):
    explanation = whyword.explain(windowed, LONG, method=method)
    assert (explanation.words[-1], explanation.unseen) == ("dreadful", ())
    assert explanation.scores[-1] != 0


@pytest.mark.parametrize(("text", "units"), [(LONG, "words"), (LONG, "types"), (("A cat", LONG), "sentences")])
def test_gates_add_up_over_the_windows(windowed, text, units):
    explanation = whyword.explain(windowed, text, method=whyword.Gates(points=30), units=units, scale="logit")
    assert explanation.details["gap"] < 0.02 * abs(explanation.details["change"])


def test_the_margin_between_two_classes_reaches_the_windows(windowed):
    margin = whyword.explain(windowed, LONG, method="gates", target=0, versus=1)
    assert margin.scores == pytest.approx(whyword.explain(windowed, LONG, method="gates", target=0).scores)


def test_a_pair_of_two_long_texts_is_refused(windowed):
    with pytest.raises(whyword.WhywordError, match="No window fits"):
        windowed.predict([(LONG, LONG)])


def test_a_run_tells_the_windowed_model_from_the_plain_one(windowed):
    assert windowed.fingerprint() != windowed.inner.fingerprint()


def test_a_function_is_told_that_it_shows_no_limit():
    with pytest.warns(whyword.WhywordWarning, match="no length limit"):
        whyword.load(len, windows=True)


def test_without_windows_every_command_says_how_much_is_cut(source):
    model = whyword.load(source)
    texts = [f"{number} {LONG}" for number in range(6)] + [f"{number} cat" for number in range(6)]
    with pytest.warns(whyword.WhywordWarning, match="6 of the 12 texts are cut.*--windows"):
        whyword.word_scores(model, texts, progress=False)
    with pytest.warns(whyword.WhywordWarning, match="6 of the 12 texts are cut.*--windows"):
        audit = whyword.audit(model, texts, [0, 1] * 6, second_opinion=None, budget=100, progress=False)
    with pytest.warns(whyword.WhywordWarning, match="texts are cut.*--windows"):
        whyword.check(model, audit, progress=False)
