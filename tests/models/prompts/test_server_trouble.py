"""A server's ordinary trouble: thinking, rate limits, empty draws, a hang and a full disk."""

import signal
import sqlite3
import threading
from functools import partial
from types import SimpleNamespace

import pytest
from serving import complaint, in_words, reply, sentiment
from toys import additive

import whyword
from whyword.errors import LimitError
from whyword.models.prompts import limits, threads

TEXT = "a great but dull story"


def ollama(body):
    return sentiment(TEXT) if body.get("reasoning_effort") == "none" else reply({"<think>": 0.999})


def vllm(body):
    if "reasoning_effort" in body:
        return complaint("reasoning_effort: Input should be 'low', 'medium' or 'high'")
    thinks = body.get("chat_template_kwargs", {}).get("enable_thinking", True)
    return reply({"Okay": 0.9}, reasoning_content="Okay") if thinks else sentiment(TEXT)


def openai(body):
    if "max_tokens" in body:
        return complaint("Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
    if body["max_completion_tokens"] < 4:
        return complaint("Could not finish the message because max_tokens or model output limit was reached.")
    return ollama(body)


@pytest.mark.parametrize("service", [ollama, vllm, openai])
def test_thinking_is_turned_off_and_the_settings_are_kept(server, load, service):
    server.respond = service
    model = load()
    assert model.predict([TEXT]) == pytest.approx(additive([TEXT]))
    server.bodies.clear()
    model.predict(["another text"])
    assert len(server.bodies) == 1


@pytest.mark.parametrize("earlier_answers", [0, 1])
def test_an_empty_draw_is_asked_again_and_is_no_sign_of_labels(server, load, earlier_answers):
    server.faults = [*[None] * earlier_answers, (200, in_words(""))]
    assert load().predict([TEXT]) == pytest.approx(additive([TEXT]))


def test_a_rate_limit_outlasts_the_retries_for_faults(server, load, monkeypatch):
    monkeypatch.setattr(limits, "_FIRST_GAP", 0.0001)
    server.faults = [(429, {})] * 12
    assert load().predict([TEXT]) == pytest.approx(additive([TEXT]))


def test_the_pace_settles_near_the_limit(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(limits, "time", SimpleNamespace(monotonic=lambda: clock.now))
    stop = SimpleNamespace(is_set=lambda: False, wait=lambda seconds: setattr(clock, "now", clock.now + seconds + 1e-9))
    pacer, free_at, answered, refused = limits.Pacer(), 0, 0, 0
    # One request a second is allowed.
    while clock.now < 1000:
        pacer.wait_for_turn(stop)
        if clock.now < free_at:
            refused += 1
            pacer.slow_down(free_at - clock.now, "")
        else:
            answered += 1
            free_at = clock.now + 1
            pacer.speed_up()
    assert answered > 750
    assert refused < 100


@pytest.mark.parametrize(
    ("fault", "headers", "message"),
    [
        (complaint("Over quota.", 429, "insufficient_quota"), {}, "no credit"),
        ((429, {}), {"retry-after-ms": 86_400_000}, "does not lift"),
    ],
)
def test_a_limit_that_will_not_lift_ends_the_work_at_once(server, load, fault, headers, message):
    server.faults, server.headers = [fault], headers
    with pytest.raises(LimitError, match=message):
        load().predict([TEXT])
    assert len(server.bodies) == 1


def test_max_requests_counts_retries_and_changed_settings(server, load):
    server.faults = [(500, {}), (429, {}), complaint("Use max_completion_tokens."), (200, b"{"), (500, {})]
    with pytest.raises(LimitError, match="limit of 4"):
        load(max_requests=4).predict([TEXT])
    assert len(server.bodies) == 4


def test_ctrl_c_leaves_a_hung_request_on_a_thread_that_python_does_not_wait_for(monkeypatch):
    monkeypatch.setattr(threads, "_GRACE_SECONDS", 0.01)
    released, senders = threading.Event(), []

    def send(message, stop):
        senders.append(threading.current_thread())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        released.wait(30)

    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            threads.send_all(send, ["first", "second"], concurrency=1)
        assert [(sender.is_alive(), sender.daemon) for sender in senders] == [(True, True)]
    finally:
        signal.signal(signal.SIGINT, previous_handler)
        released.set()
    senders[0].join()
    assert len(senders) == 1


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
