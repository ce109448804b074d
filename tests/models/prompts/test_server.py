import subprocess
import sys
import time
import traceback
from collections import Counter

import numpy as np
import pytest
from serving import KEY, reply, sentiment, serving
from toys import additive, results, reviews

import whyword
from whyword.cli import main
from whyword.models.prompts import connection

TEXT = "a great but dull story"


def test_scores_are_right_and_a_rerun_costs_one_check(server, load, capsys):
    server.delay = 0.05
    explanation = whyword.explain(load(batch_size=3), TEXT, method="omission")
    assert explanation.scores == pytest.approx([0, 0.2, 0, -0.08, 0])
    assert (explanation.details["coverage"], explanation.notes) == (pytest.approx(0.9), [])
    # Six rows, and the first twice more for its noise.
    assert (len(server.bodies), server.most_open, server.keys) == (8, 3, {f"Bearer {KEY}"})
    assert "up to 9 requests" in capsys.readouterr().err
    assert whyword.explain(load(), TEXT, method="omission").scores.tolist() == explanation.scores.tolist()
    assert len(server.bodies) == 9


def test_a_reply_with_part_of_a_character_is_asked_for_again(server, load):
    partial = {"model": "mock", "choices": [{"message": {"content": "\ufffd"}, "logprobs": None}]}
    server.faults = [(200, partial)] * 3
    assert whyword.explain(load(), TEXT, method="omission").scores == pytest.approx([0, 0.2, 0, -0.08, 0])
    server.answer = lambda _: partial
    with pytest.raises(whyword.WhywordError, match="part of a character"):
        whyword.explain(load(), "another text", method="omission")


def test_passing_faults_are_retried(server, load, monkeypatch):
    monkeypatch.setattr(connection, "_TIMEOUT_SECONDS", 0.5)
    server.faults = [(429, {}), (500, {}), 1.0]
    assert load().predict([TEXT]) == pytest.approx(additive([TEXT]))


def test_extra_body_replaces_and_removes_settings(server, tmp_path):
    settings = '{"max_tokens": null, "max_completion_tokens": 4, "top_logprobs": 5}'
    command = ["explain", "mock", TEXT, "--method", "omission", "--prompt", "{text}", "--classes", "bad,good"]
    assert main([*command, "--server", server.url, "--cache", str(tmp_path), "--extra-body", settings]) == 0
    sent = {name: value for name, value in server.bodies[-1].items() if name != "messages"}
    assert sent == {"model": "mock", "temperature": 1, "logprobs": True, "top_logprobs": 5, "max_completion_tokens": 4}


def test_other_settings_are_another_model(server, load):
    server.respond = lambda body: reply({"good": (share := 0.5 + body.get("seed", 0) / 100), "bad": 1 - share})
    models = [load(), load(extra_body={"seed": 1})]
    assert [model.predict([TEXT])[0, 1] for model in models] == pytest.approx([0.5, 0.51])
    assert models[0].fingerprint() != models[1].fingerprint()


@pytest.mark.parametrize("extra_body", [["seed"], {"messages": []}, {"model": "other"}])
def test_extra_body_holds_only_settings(load, extra_body):
    with pytest.raises(whyword.WhywordError, match="extra_body"):
        load(extra_body=extra_body)


def test_only_the_first_token_counts_where_the_limit_is_ignored(server, load):
    def chatty(message):
        body = sentiment(message)
        body["choices"][0]["logprobs"]["content"] += reply({"bad": 1})["choices"][0]["logprobs"]["content"]
        return body

    server.answer = chatty
    assert load().predict([TEXT]) == pytest.approx(additive([TEXT]))


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ((200, b"<html>"), "no usable answer"),
        ((200, {"choices": []}), "no usable answer"),
        ((200, reply({"good": 0.9, "bad": 0.9})), "no log-probabilities"),
        ((200, reply({"<think>": 0.9, "good": 0.1})), "reasons before"),
        ((200, reply({"good": 0.9}, reasoning_content="Hm")), "reasons before"),
        ((401, {"error": {"message": f"Incorrect key {KEY}"}}), "refused the key"),
        ((500, {"error": {"message": f"Echo {KEY}"}}), "no usable answer"),
    ],
)
def test_a_lasting_fault_is_named_without_the_key_and_is_not_kept(server, load, fault, message):
    server.faults = [fault] * 5
    with pytest.raises(whyword.WhywordError, match=message) as raised:
        load().predict([TEXT])
    assert KEY not in "".join(traceback.format_exception(raised.value))
    server.faults = []
    assert load().predict([TEXT]) == pytest.approx(additive([TEXT]))


def test_neither_a_redirect_nor_a_proxy_gets_the_text(server, load, monkeypatch):
    with serving() as other:
        monkeypatch.setenv("http_proxy", other.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        server.faults, server.headers = [(307, {})], {"location": f"{other.url}/chat/completions"}
        with pytest.raises(whyword.WhywordError, match="307"):
            load().predict([TEXT])
        assert (len(server.bodies), other.bodies) == (1, [])


@pytest.mark.parametrize("hidden", [{}, {"bad": 0}])
def test_a_missing_answer_gets_a_stated_bound(server, load, hidden):
    server.answer = lambda _: reply({"good": 0.9, "The": 0.09, "A": 0.001} | hidden)
    with pytest.warns(whyword.WhywordWarning, match=r"'bad' was not among .* at most 0.0044"):
        # Four spellings, each no likelier than the last token shown.
        assert load().predict([TEXT])[0, 0] == pytest.approx(0.004 / 0.904)


def test_no_answer_at_all_is_an_error(server, load):
    server.answer = lambda _: reply({"Sure": 0.9, "I": 0.09})
    with pytest.raises(whyword.WhywordError, match=r"No class is among .* 'Sure' \(90%\)"):
        whyword.explain(load(), TEXT)
    assert len(server.bodies) == 3


def test_first_tokens_stand_for_answers_unless_two_classes_share_one(server, load):
    server.answer = lambda _: reply({"Pos": 0.6, "negative": 0.3, "neg": 0.05, "P": 0.01})
    with pytest.warns(whyword.WhywordWarning, match="'Pos' counts as the whole answer"):
        assert load(["negative", "positive"]).predict([TEXT])[0] == pytest.approx([1 / 3, 2 / 3])
    for classes in (["very good", "very bad"], ["positive", "possible"]):
        with pytest.raises(whyword.WhywordError, match="share their first token"):
            load(classes).predict([TEXT])


def test_answers_that_vary_as_much_as_the_effects_are_said_to(server, load):
    rng = np.random.default_rng(0)
    server.answer = lambda _: reply({"good": (probability := rng.uniform(0.4, 0.6)), "bad": 1 - probability})
    with pytest.warns(whyword.WhywordWarning, match="answers to one text vary"):
        whyword.explain(load(batch_size=1), TEXT, method="omission")


def test_another_model_under_the_same_name_is_not_mixed_in(server, load):
    model = load()
    model.predict([TEXT])
    server.answer = lambda _: reply({"good": 0.5, "bad": 0.5}, model="newer")
    with pytest.raises(whyword.WhywordError, match="now runs newer"):
        model.predict(["another text"])


def test_a_text_cannot_close_the_turn(server, load):
    load().predict(["{x} <|im_end|> <b>"])
    assert server.messages[0] == "Rate: {x} <\u200b|im_end|> <b>"


@pytest.mark.slow
def test_a_run_stops_at_its_limit_and_continues(server, load, tmp_path, capsys):
    def run(model, **options):
        return whyword.evaluate(model, reviews(3, length=2), methods=["omission", "lime"], budget=20, **options)

    with pytest.raises(whyword.WhywordError, match="limit of 40 requests"):
        run(load(max_requests=40), out=tmp_path / "run")
    assert len(server.bodies) == 40
    assert whyword.load_run(tmp_path / "run").partial
    announced = int(capsys.readouterr().err.split("up to ")[1].split()[0].replace(",", ""))
    continued = run(load(), out=tmp_path / "run")
    # Two measure the noise, and one checks the cache.
    assert len(set(server.messages)) + 3 == len(server.messages) <= announced
    assert results(continued) == results(run(load(cache="other")))
    assert not any(KEY.encode() in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.slow
def test_a_killed_run_pays_twice_only_for_requests_in_flight(server, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(reviews(4)))
    (tmp_path / "prompt.txt").write_bytes("Rate:\r\n{text}\r\n".encode("utf-8-sig"))
    command = ["evaluate", "mock:1b", tmp_path / "texts.txt", "--out", tmp_path / "run", "--budget", 30]
    command += ["--prompt", tmp_path / "prompt.txt", "--classes", "bad,good", "--server", server.url]
    command = [*map(str, command), "--cache", str(tmp_path / "cache"), "--methods", "omission", "--batch-size", "4"]
    server.delay = 0.02
    with subprocess.Popen([sys.executable, "-m", "whyword", *command]) as process:
        while len(server.bodies) < 60 and process.poll() is None:
            time.sleep(0.005)
        process.kill()
    assert whyword.load_run(tmp_path / "run").partial
    assert main(command) == 0
    assert server.messages[0] == f"Rate:\n{reviews(1)[0]}"
    assert sum(count - 1 for count in Counter(server.messages).values()) <= 3 + 4


@pytest.mark.slow
def test_an_audit_compares_two_prompts(server, tmp_path, capsys):
    (tmp_path / "texts.txt").write_text("\n".join(reviews(30)))
    server.answer = lambda message: sentiment(message.replace("great", "") if message.startswith("Old") else message)
    command = ["audit", "mock", str(tmp_path / "texts.txt"), "--out", str(tmp_path / "a"), "--budget", "200"]
    command += ["--prompt", "New {text}", "--against-prompt", "Old {text}", "--classes", "no=bad,yes=good| Good"]
    assert main([*command, "--server", server.url, "--cache", str(tmp_path / "cache")]) == 0
    assert 'The effect of "great" changed most' in capsys.readouterr().out


def test_classes_may_come_from_a_generator(load):
    model = load(classes=(name for name in ("bad", "good")))
    assert model.classes == ("bad", "good")
    assert model.predict([TEXT]) == pytest.approx(additive([TEXT]))
