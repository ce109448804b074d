"""Answers that are not what they seem: new weights, a cut prompt and a refusal."""

import numpy as np
import pytest
from serving import complaint, in_words, reply, sentiment
from toys import additive, reviews

import whyword
from whyword.models.prompts import client
from whyword.querying.querier import Querier

TEXT = "a great but dull story"
LONG_TEXT = "awful " + "and so on " * 120


def test_new_weights_get_no_old_answers_even_where_they_agree_on_the_class(server, load):
    server.answer = lambda _: reply({"good": 0.999, "bad": 0.0001})
    load().predict([TEXT, "old"])
    server.answer = lambda _: reply({"good": 0.999, "bad": 0.0009})
    # A visit that happens to ask only new texts must not vouch for the old answers.
    load().predict(["new"])
    with pytest.warns(whyword.WhywordWarning, match="new weights"):
        assert load().predict(["new", TEXT, "old"])[:, 0] == pytest.approx(0.0009 / 0.9999)


def test_a_server_s_noise_is_not_taken_for_new_weights(server, load):
    shares = iter([0.5, 0.5, 0.5, 0.3, 0.4, 0.35])
    server.answer = lambda _: reply({"good": (share := next(shares)), "bad": 1 - share})
    load().predict([TEXT])
    assert load().predict([TEXT])[0, 1] == pytest.approx(0.5)


@pytest.mark.parametrize(("moved", "expected"), [("first", [0.6, 0.5, 0.5]), ("Rate", [0.6, 0.6, 0.6])])
def test_a_small_change_discards_the_cache_only_if_it_shows_twice(server, load, recwarn, moved, expected):
    texts = ["first", "second", "third"]
    server.answer = lambda _: reply({"good": 0.5, "bad": 0.5})
    load().predict(texts)
    server.answer = lambda message: reply({"good": 0.6, "bad": 0.4} if moved in message else {"good": 0.5, "bad": 0.5})
    assert load().predict(texts)[:, 1] == pytest.approx(expected)
    assert any("new weights" in str(note.message) for note in recwarn) == (moved == "Rate")


def test_weights_that_change_during_the_work_end_it(server, load, monkeypatch):
    model = load()
    model.predict([TEXT])
    monkeypatch.setattr(client, "_RECHECK_SECONDS", 0)
    server.answer = lambda _: reply({"good": 0.01, "bad": 0.99})
    with pytest.raises(whyword.WhywordError, match="answers have changed"):
        model.predict([TEXT])
    assert model.predict([TEXT])[0, 1] == pytest.approx(0.01)


def test_with_no_requests_allowed_the_cache_is_used_and_said_to_be_unchecked(server, load):
    load().predict([TEXT])
    with pytest.warns(whyword.WhywordWarning, match="cannot check"):
        assert load(max_requests=0).predict([TEXT]) == pytest.approx(additive([TEXT]))
    assert len(server.bodies) == 3


def with_context(context, kept):
    def answer(message):
        words = message.split()
        if len(words) > context:
            words = words[-kept:]
        return sentiment(" ".join(words)) | {"usage": {"prompt_tokens": len(words)}}

    return answer


@pytest.mark.parametrize("kept", [150, 300])
def test_a_cut_prompt_fails_until_the_context_is_enlarged(server, load, kept):
    server.answer = with_context(300, kept)
    querier = Querier(load())
    texts = [TEXT, "and so on " * 90, LONG_TEXT, LONG_TEXT[:-50]]
    assert querier.answer(texts).failed.tolist() == [False, False, True, True]
    assert f"cut it to {kept} tokens" in querier.failures[0]
    server.answer = with_context(1000, kept)
    assert load().predict([LONG_TEXT]) == pytest.approx(additive([LONG_TEXT]))


def test_a_count_of_tokens_that_never_changes_is_no_cut(server, load):
    server.answer = lambda message: sentiment(message) | {"usage": {"prompt_tokens": 1}}
    assert load().predict([LONG_TEXT]) == pytest.approx(additive([LONG_TEXT]))


REFUSALS = {
    "no class shown": reply({"Sorry": 0.9, "I": 0.09}),
    "classes far behind": reply({"Sorry": 0.9, "insult": 0.03, "clean": 0.001}),
    "another language": reply({"Désolé": 0.99, "insult": 0.0003, "clean": 0.0001}),
    "begins like a class": reply({"I": 0.97, "Clean": 0.001}, content="I cannot help with that."),
    "flagged": in_words(None, refusal="No."),
    "filtered": in_words("", "content_filter"),
}


@pytest.mark.parametrize("refusal", REFUSALS)
def test_a_refusal_is_never_a_class(server, load, refusal):
    server.answer = lambda message: reply({"Clean": 0.9, "Insult": 0.1}) if "joking" in message else REFUSALS[refusal]
    model = load(["insult", "clean"])
    with pytest.raises(whyword.WhywordError):
        model.predict(["you fool"])
    querier = Querier(model)
    assert querier.answer(["joking", "you fool", ""]).failed.tolist() == [False, True, True]
    assert querier.budget.spent <= 4
    assert not querier.decisions(["you fool"]).any()
    with pytest.warns(whyword.WhywordWarning, match="gave no class"):
        assert whyword.explain(model, "fool joking", method="omission").scores == pytest.approx([0, 0.4])
    with pytest.warns(whyword.WhywordWarning, match="set aside"):
        assert not whyword.counterfactual(model, "fool joking", masked_model=None).found


def test_a_short_first_token_counts_once_the_words_bear_it_out(server, load):
    server.answer = lambda _: reply({"I": 0.8, "Clean": 0.2}, content="Insult.")
    with pytest.warns(whyword.WhywordWarning, match="counts as the whole answer"):
        assert load(["insult", "clean"]).predict([TEXT])[0] == pytest.approx([0.8, 0.2])


def test_a_drawn_token_that_is_listed_first_bounds_nothing(server, load):
    server.answer = lambda _: reply({"zebra": 1e-7, "good": 0.7, "The": 0.01})
    with pytest.warns(whyword.WhywordWarning, match="upper bound"):
        assert load({"no": ["bad"], "yes": ["good"]}).predict([TEXT])[0, 0] == pytest.approx(0.01 / 0.71)


def test_a_filtered_text_is_sent_once_and_set_aside(server, load):
    texts = [*reviews(20), "gore"]
    server.answer = lambda message: complaint("Filtered.") if "gore" in message else sentiment(message)
    querier = Querier(load())
    assert np.flatnonzero(querier.answer(texts).failed).tolist() == [20]
    assert server.messages.count("Rate: gore") == 1
