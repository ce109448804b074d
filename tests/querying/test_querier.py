"""The one route to the model: repeats, counting, failing texts, decision rules and request limits."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from serving import reply, serving
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from toys import Spy, additive, reviews

import whyword
from whyword.cli import main
from whyword.errors import TextError
from whyword.querying.querier import Querier

TEXTS = reviews(40)
BAD_TEXT = "this one is cursed"


def querier_of(function):
    return Querier(whyword.load(function, classes=["no", "yes"]))


def raising_on(*bad_texts):
    def model(texts):
        if set(bad_texts) & set(texts):
            raise RuntimeError("cannot read it")
        return additive(texts)

    return model


def nan_on(*bad_texts):
    def model(texts):
        outputs = additive(texts)
        outputs[[text in bad_texts for text in texts]] = np.nan
        return outputs

    return model


either_failure = pytest.mark.parametrize("failing_on", [raising_on, nan_on])


def test_no_row_is_sent_twice_and_the_count_is_what_the_model_saw():
    spy = Spy(additive)
    querier = querier_of(spy)
    for texts in (TEXTS[:20] * 2, TEXTS[10:30]):
        assert querier.answer(texts).raw == pytest.approx(additive(texts))
    for texts in (TEXTS[20:] * 2, TEXTS):
        assert querier.outputs(querier.model.encode(texts)) == pytest.approx(additive(texts))
    assert querier.answer(TEXTS).raw == pytest.approx(additive(TEXTS))
    assert sorted(spy.seen) == sorted(TEXTS)
    assert querier.budget.spent == len(TEXTS)


@pytest.mark.parametrize("route", ["answer", "outputs"])
def test_eight_threads_send_no_row_twice(route):
    def slow(texts):
        # Lets the other threads run in the middle of a query.
        time.sleep(0.005)
        return additive(texts)

    spy = Spy(slow)
    querier = querier_of(spy)

    def ask(texts):
        return querier.answer(texts).raw if route == "answer" else querier.outputs(querier.model.encode(texts))

    overlapping = [TEXTS[start : start + 12] for start in range(0, 32, 4)]
    with ThreadPoolExecutor(8) as pool:
        for texts, raw in zip(overlapping, pool.map(ask, overlapping), strict=True):
            assert raw == pytest.approx(additive(texts))
    assert sorted(spy.seen) == sorted(TEXTS)
    assert querier.budget.spent == len(TEXTS)


@either_failure
def test_the_failing_text_of_a_batch_is_named_and_the_others_are_answered(failing_on):
    bad_text = TEXTS[17]
    spy = Spy(failing_on(bad_text))
    querier = querier_of(spy)
    answers = querier.answer(TEXTS)
    assert np.flatnonzero(answers.failed).tolist() == [17]
    assert np.isnan(answers.raw[17]).all()
    assert not answers.decided[17].any()
    assert answers.raw[~answers.failed] == pytest.approx(additive(TEXTS)[~answers.failed])
    (failure,) = querier.failures
    assert bad_text[:30] in failure

    sent = len(spy.seen)
    assert querier.answer([bad_text]).failed.all()
    assert querier.budget.spent == len(spy.seen) == sent


@either_failure
def test_work_that_needs_every_answer_gets_an_error_that_names_the_text(failing_on):
    querier = querier_of(failing_on(BAD_TEXT))
    with pytest.raises(TextError, match=BAD_TEXT):
        querier.outputs(querier.model.encode([*TEXTS[:17], BAD_TEXT, *TEXTS[17:]]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (raising_on(*TEXTS), "all failed.*cannot read it"),
        (nan_on(*TEXTS), "all failed.*NaN"),
        (lambda texts: np.tile([-2.0, 3.0], (len(texts), 1)), "logits"),
    ],
    ids=["exception", "NaN", "logits"],
)
def test_a_model_that_answers_nothing_usable_stops_within_five_queries(model, message):
    spy = Spy(model)
    with pytest.raises(whyword.WhywordError, match=message):
        querier_of(spy).answer(TEXTS)
    assert len(spy.seen) <= 5


def test_a_model_that_stops_working_ends_the_work():
    spy = Spy(additive)
    querier = querier_of(spy)
    querier.answer(TEXTS)
    spy.function = lambda texts: 1 / 0
    with pytest.raises(whyword.WhywordError, match="stopped working"):
        querier.answer(reviews(2000, seed=1))
    # One batch is halved until a few texts have failed singly, and no further batch is tried.
    assert len(spy.seen) < 400


def test_many_failing_texts_do_not_end_the_work_while_the_model_answers_others():
    querier = querier_of(raising_on(*TEXTS[1:]))
    querier.answer(TEXTS[:1])
    assert querier.answer(TEXTS).failed.tolist() == [False] + [True] * 39


@either_failure
def test_word_scores_goes_on_past_a_failing_text(failing_on):
    with pytest.warns(whyword.WhywordWarning, match=f"failed on one text.*{BAD_TEXT}"):
        table = whyword.word_scores(failing_on(BAD_TEXT), [*TEXTS, BAD_TEXT], progress=False)
    assert table.set_index("word").lift["great"] == pytest.approx(0.2)


@either_failure
def test_a_counterfactual_goes_on_past_a_failing_edit(failing_on):
    with pytest.warns(whyword.WhywordWarning, match="failed on one text.*a great here"):
        result = whyword.counterfactual(failing_on("a great here"), "a great film here", masked_model=None)
    assert (result.found, result.edited) == (True, "a film here")


@pytest.fixture(scope="module")
def cautious():
    """It says yes only to both "good" and "great". Either alone is likelier yes than no."""
    texts = ["good lamp", "great lamp", "lamp", "dull lamp"] * 10
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    classifier = FixedThresholdClassifier(pipeline, threshold=0.9).fit(texts, ["yes", "yes", "no", "no"] * 10)
    assert classifier.predict(["good great lamp", "good lamp", "great lamp"]).tolist() == ["yes", "no", "no"]
    assert classifier.predict_proba(["good lamp", "great lamp"])[:, 1].min() > 0.5
    return classifier


def test_word_scores_counts_flips_by_the_model_s_decision_rule(cautious):
    table = whyword.word_scores(cautious, ["good great lamp", "great good lamp"], progress=False)
    flips = table.set_index("word").flips
    assert (flips["good"], flips["great"], flips["lamp"]) == (1, 1, 0)


def test_a_counterfactual_goes_by_the_model_s_decision_rule(cautious):
    result = whyword.counterfactual(cautious, "good lamp great", masked_model=None)
    assert (result.found, result.predicted, len(result.edits)) == (True, "yes", 1)
    assert cautious.predict([result.edited]).tolist() == ["no"]
    assert result.probability < 0.5


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    with serving() as running:
        yield running


COMMANDS = {
    "explain": lambda model: whyword.explain(model, TEXTS[0], progress=False),
    "audit": lambda model: whyword.audit(model, TEXTS, second_opinion=None, progress=False),
    "word_scores": lambda model: whyword.word_scores(model, TEXTS, progress=False),
    "counterfactual": lambda model: whyword.counterfactual(model, TEXTS[0], masked_model=None, progress=False),
}


@pytest.mark.parametrize("command", COMMANDS)
def test_a_prompt_that_is_never_answered_stops_within_ten_requests(command, server, tmp_path):
    server.answer = lambda message: reply({"Sure": 0.7, "The": 0.2})
    source = whyword.Prompted("mock", "Rate: {text}", ["bad", "good"], server=server.url, cache=tmp_path)
    with pytest.raises(whyword.WhywordError, match="Sure"):
        COMMANDS[command](source)
    assert len(server.bodies) <= 10


def test_max_requests_limits_an_audit_of_two_prompts_as_a_whole(server, tmp_path, capsys):
    data = tmp_path / "texts.csv"
    data.write_text("\n".join(["text", *TEXTS]))
    # Enough for either prompt to predict the texts, but not for both.
    limit = len(TEXTS) + 20
    command = ["audit", "mock", str(data), "--out", str(tmp_path / "audit"), "--second-opinion", "none"]
    command += ["--server", server.url, "--cache", str(tmp_path / "cache"), "--max-requests", str(limit)]
    command += ["--classes", "bad,good", "--prompt", "Rate: {text}", "--against-prompt", "Judge: {text}"]
    assert main(command) == 2
    assert "max-requests" in capsys.readouterr().err
    assert {message.partition(":")[0] for message in server.messages} == {"Rate", "Judge"}
    assert len(server.bodies) <= limit
