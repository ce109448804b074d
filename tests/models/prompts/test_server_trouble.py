"""A server's ordinary trouble: thinking, rate limits, empty draws, a hang and a full disk."""

import json
import signal
import sqlite3
import threading
from functools import partial

import pytest
from serving import complaint, in_words, reply, sentiment
from toys import additive

import whyword
from whyword.errors import LimitError

TEXT = "a great but dull story"


def ollama(body):
    return sentiment(TEXT) if body.get("reasoning_effort") == "none" else reply({"<think>": 0.999})


def vllm(body):
    thinks = body.get("chat_template_kwargs", {}).get("enable_thinking", True)
    return reply({"Okay": 0.9}, reasoning_content="Okay") if thinks else sentiment(TEXT)


@pytest.mark.parametrize(
    ("service", "extra_body"),
    [(ollama, {"reasoning_effort": "none"}), (vllm, {"chat_template_kwargs": {"enable_thinking": False}})],
)
def test_thinking_is_refused_with_the_setting_that_turns_it_off(server, load, service, extra_body):
    server.respond = service
    with pytest.raises(whyword.WhywordError) as raised:
        load().predict([TEXT])
    assert json.dumps(extra_body) in str(raised.value)
    assert load(extra_body=extra_body).predict([TEXT]) == pytest.approx(additive([TEXT]))


@pytest.mark.parametrize("earlier_answers", [0, 1])
def test_an_empty_draw_is_asked_again_and_is_no_sign_of_labels(server, load, earlier_answers):
    server.faults = [*[None] * earlier_answers, (200, in_words(""))]
    assert load().predict([TEXT]) == pytest.approx(additive([TEXT]))


def test_a_rate_limit_that_outlasts_the_retries_ends_the_work(server, load):
    server.faults = [complaint("Slow down.", 429)] * 5
    with pytest.raises(LimitError, match="--batch-size"):
        load().predict([TEXT])
    assert len(server.bodies) == 5


def test_max_requests_counts_retries(server, load):
    server.faults = [(500, {}), (429, {}), (503, {}), (500, {})]
    with pytest.raises(LimitError, match="limit of 3"):
        load(max_requests=3).predict([TEXT])
    assert len(server.bodies) == 3


def test_ctrl_c_does_not_wait_for_a_server_that_hangs(server, load):
    released, answered = threading.Event(), []

    def hang(message):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(30)
        answered.append(message)
        return sentiment(message)

    server.answer = hang
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            load().predict([TEXT])
        assert (len(server.bodies), answered) == (1, [])
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        released.set()


def test_a_full_disk_is_not_blamed_on_the_model(server, load, monkeypatch):
    class FullDisk(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement.startswith("REPLACE"):
                raise sqlite3.OperationalError("database or disk is full")
            return super().execute(statement, *values)

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=FullDisk))
    model = load()
    with pytest.raises(whyword.WhywordError, match=r"^Cannot keep answers in .* disk is full"):
        model.predict([TEXT])
