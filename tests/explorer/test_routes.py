"""The routes give the library's answers, to their own page only."""

import json
import re
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace
from urllib.request import urlopen

import numpy as np
import pytest
from toys import Spy, additive, total

import whyword
from whyword.cli import main
from whyword.data.reader import Dataset
from whyword.display.reasons import plain_reason
from whyword.errors import WhywordError
from whyword.explorer.scheduler import Job, Scheduler, Urgency


def data_of(texts, labels=None, **columns):
    return Dataset(texts, labels, None, None, len(texts), [], list(range(len(texts))), None, columns)


def sentiment(function=additive):
    return whyword.load(function, classes=["bad", "good"])


def test_only_the_printed_address_is_answered_and_only_from_its_own_page(explore):
    spy = Spy(additive)
    explorer = explore(sentiment(spy))
    predict, body = f"{explorer.path}api/ask", {"question": {"kind": "predict", "text": "good"}}
    refused = [
        explorer.send("/"),
        explorer.send("/api/ask", body),
        explorer.send(explorer.path[:-2] + "/api/ask", body),
        explorer.send("/%C3%A9/explore.js"),
        explorer.send(predict, body, Host=f"example.org:{explorer.port}"),
        explorer.send(predict, body, Origin="https://example.org"),
        explorer.send(predict, body, Origin=f"http://127.0.0.1:{explorer.port + 1}"),
        explorer.send(predict, body, Origin="null"),
    ]
    assert {connection.getresponse().status for connection in refused} == {403} and not spy.calls
    assert explorer.send(f"{explorer.path}../routes.py").getresponse().status == 404
    assert explorer.send(predict, body, Origin=f"http://{explorer.host}").getresponse().status == 200
    page = explorer.send(explorer.path).getresponse()
    assert "script-src 'self';" in page.headers["Content-Security-Policy"]
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert explorer.host.startswith("127.0.0.1:")


def test_the_explanations_are_the_librarys_for_any_target_and_either_model(explore):
    reversed_order = whyword.load(lambda texts: additive(texts)[:, ::-1], classes=["GOOD", "BAD"])
    explorer = explore(sentiment(), reversed_order)
    text = "a great but dull film \ud800"
    for stage, method in (("quick", "omission"), ("better", "auto")):
        expected = whyword.explain(sentiment(), text, method=method, target="bad", progress=False).to_dict()
        first, second = (explorer.answer(stage, text, model, "bad") for model in (0, 1))
        assert first == expected | {"sentence": plain_reason(expected)}
        assert second["scores"] == pytest.approx(expected["scores"])
    colours = re.findall(
        "--supports:[^;]+", explorer.ask("screen", screen={"text": text, "target": "bad"})["parts"]["verdicts"]
    )
    assert len(colours) == 4 and len(set(colours)) == 1
    assert explorer.answer("predict", ("great", "dull"), 1).certainty == "60%"


def test_old_answers_are_forgotten_but_for_those_on_screen(explore):
    explorer = explore()
    for text in ["pinned", "typed", "old", *map(str, range(100))]:
        explorer.answer("predict", text)
    explorer.ask("screen", screen={"text": "typed", "pins": ["pinned"]})
    kept = {question.text for question in explorer.workbench.bench.answers}
    assert kept == {"pinned", "typed", *map(str, range(100))}


@pytest.mark.slow
def test_a_transformer_gets_two_gates_first_and_the_same_scores_in_small_batches(explore):
    import tiny

    model = whyword.load(tiny.shared("bert"), precision="float32")
    text = "the film was not good"
    explorer = explore(model, data=data_of([text, "a story"]))
    assert explorer.wait_for_rows() == (2, [])
    for stage, method in (("quick", whyword.Gates(points=1)), ("better", "auto")):
        expected = whyword.explain(model, text, method=method, progress=False).scores
        view = explorer.answer(stage, text)
        assert view["scores"] == pytest.approx(expected, abs=1e-5)
        assert view["sentence"].startswith("The model") == bool(view["tested"]) == (stage == "better")


@pytest.mark.slow
def test_flips_replace_words_and_a_masked_model_that_does_not_load_is_an_error(explore, masked, tmp_path):
    offer, _ = explore(masked_model=str(masked)).answer("flip", "the film was long")
    assert len(offer.edited.split()) >= 4 and additive([offer.edited])[0, 1] > 0.5
    assert "--delete-only" in explore(masked_model=str(tmp_path)).answer("flip", "a great film")


def test_regressions_and_independent_labels_are_answered_and_browsed(explore):
    regression = whyword.load(lambda texts: [10 * total(text) for text in texts], outputs="regression")
    explorer = explore(regression, data=data_of(["great", "dull"], ["2.5", "-1"]))
    explorer.wait_for_rows()
    assert explorer.cells() == [["2.5", "2.000"], ["-1", "-0.800"]]
    explorer.answer("predict", "great")
    explorer.answer("quick", "great")
    assert "raises the value lowers it" in explorer.shown("verdicts", "great")
    assert not any(trial.has_changed for trial in explorer.answer("stress", "great").trials)

    def tags(texts):
        return [[0.9 if word in text else 0.1 for word in "ab"] for text in texts]

    labels = whyword.load(tags, outputs="multilabel", classes=["A", "B"])
    explorer = explore(labels, data=data_of(["a b", "a", "c"], ["A,B", "A,B", "[]"]))
    explorer.wait_for_rows()
    assert [answer for _, answer in explorer.cells()] == ["A and B", "A (90%) wrong", "no label"]
    assert explorer.rows(outcome="wrong")["shown"] == [1]
    assert "only the likeliest label" in explorer.answer("flip", "a b", target="B")[1][0]
    assert "likeliest" not in str(explorer.answer("flip", "a b", target="A")[1])


def test_a_model_that_gives_only_labels_is_shown_without_a_probability(explore):
    labelling = whyword.load(lambda texts: ["good"] * len(texts), classes=["bad", "good"])
    explorer = explore(labelling, data=data_of(["great"]))
    explorer.wait_for_rows()
    explorer.answer("predict", "great")
    assert explorer.cells() == [["good"]] and "%" not in explorer.shown("verdicts", "great")


def test_flips_really_flip_and_stress_edits_name_what_changed(explore):
    case_sensitive = sentiment(lambda texts: [0.9 if "great" in text else 0.2 for text in texts])
    explorer = explore(case_sensitive)
    assert explorer.answer("flip", "a great lamp", target="good")[0].edited == "a lamp"
    sentence = 'With "great" taken out, the model says bad (80%) instead of good.'
    assert sentence in explorer.shown("flips", "a great lamp", "good")
    explorer.answer("flip", "a lamp")
    assert "No edit was found" in explorer.shown("flips", "a lamp")
    trials = explorer.answer("stress", "a great lamp").trials
    assert all(trial.has_changed == ("great" not in trial.edited) for trial in trials)
    assert trials[0].condition == "In capitals" and not trials[-1].has_changed


@pytest.fixture
def held(explore):
    """An explanation whose second batch is held until `release` is set."""
    has_begun, release = threading.Event(), threading.Event()

    def model(texts):
        if len(spy.calls) == 2:
            has_begun.set()
            release.wait(30)
        return additive(texts)

    def wait_for_job(condition):
        while not any(map(condition, jobs | explorer.workbench.scheduler._jobs.copy())):
            threading.Event().wait(0.01)

    spy = Spy(model)
    explorer = explore(sentiment(spy))
    explaining = explorer.begin(
        "ask", question={"kind": "quick", "text": "a great film with some music and a dull plot " * 3}
    )
    assert has_begun.wait(30)
    jobs = explorer.workbench.scheduler._jobs.copy()
    return SimpleNamespace(
        explorer=explorer, explaining=explaining, release=release, calls=spy.calls, wait_for_job=wait_for_job
    )


def test_a_prediction_overtakes_long_work(held):
    predicting = held.explorer.begin("ask", question={"kind": "predict", "text": "urgent"})
    held.wait_for_job(lambda job: job.urgency == Urgency.PREDICTION)
    held.release.set()
    assert predicting.getresponse().status == held.explaining.getresponse().status == 200
    assert held.calls[2] == ["urgent"] and len(held.calls) > 3


def test_work_that_the_page_hangs_up_on_is_dropped(held):
    held.explaining.close()
    held.wait_for_job(lambda job: job.is_dropped)
    held.release.set()
    held.explorer.answer("quick", "next")
    assert held.calls[2:] == [["next"], [""]]


def test_rows_are_filtered_and_one_that_the_model_fails_on_is_set_aside(explore):
    def fragile(texts):
        assert "boom" not in texts, "it broke"
        return additive(texts)

    texts = [f"{['Great', 'awful'][row % 2]} film {row}" for row in range(250)] + ["boom"]
    labels = ["bad" if row % 2 or row % 50 == 0 else "good" for row in range(251)]
    shops = [f"shop {row % 12}" for row in range(251)]
    always_good = sentiment(lambda texts: [0.9] * len(texts))
    explorer = explore(sentiment(fragile), always_good, data=data_of(texts, labels, shop=shops))
    predicted, (note,) = explorer.wait_for_rows()
    assert predicted == 251 and "without an answer: 1." in note and "it broke" in note

    def indices(**wanted):
        return explorer.rows(**wanted)["shown"]

    assert indices(outcome="wrong") == indices(label="bad", predicted="good") == [0, 50, 100, 150, 200]
    assert indices(search="GREAT film 24") == [24, 240, 242, 244, 246, 248]
    assert indices(column="shop", value="Shop 1", page=9) == [241]
    assert explorer.rows(outcome="disagree")["parts"]["row-count"] == "125 of 251 texts"
    assert explorer.rows(outcome="regressed")["parts"]["row-count"] == "125 of 251 texts" and not indices(
        outcome="fixed"
    )
    assert explorer.cells(search="boom") == [["bad", "no answer", "good (90%) wrong"]]


def test_a_search_finds_and_marks_words_across_a_line_break(explore):
    view = explore(data=data_of(["Cheers\r\n Sent from home", "Cheers"])).rows(search="cheers  sent")
    assert view["shown"] == [0] and "><mark>Cheers Sent</mark> from home<" in view["parts"]["row-list"]


def test_pairs_are_offered_only_for_a_model_that_takes_them(explore):
    single = sentiment(lambda texts: [float(text.islower()) for text in texts])
    assert explore().workbench.takes_pairs() and not explore(single).workbench.takes_pairs()


def test_labels_in_another_order_and_a_model_that_fails_on_all_rows_are_said(explore):
    swapped = data_of(["great", "awful"] * 20, ["0", "1"] * 20)
    assert "wrong classes" in explore(data=swapped).wait_for_rows()[1][0]
    broken = explore(sentiment(lambda texts: 1 / 0), data=data_of([str(row) for row in range(900)]))
    predicted, notes = broken.wait_for_rows()
    assert predicted < 900 and "stopped" in notes[0] and "ZeroDivisionError" in notes[1]
    with pytest.raises(WhywordError, match="other classes"):
        explore(sentiment(), whyword.load(additive, classes=["ham", "spam"]))


def test_similar_texts_are_those_with_the_rare_words(explore):
    texts = [f"the film was {word}" for word in ("good", "dull", "fine", "long")] + ["a zither solo", "灯很好"]
    explorer = explore(training=data_of(texts, list(map(str, np.arange(6) % 2))))
    while not explorer.ask("status")["isTrainingRead"]:
        threading.Event().wait(0.02)
    assert len(explorer.answer("similar", "the zither")) == 1
    assert explorer.shown("similar", "the zither").endswith("a zither solo badIn common: zither")
    assert [entry["text"] for entry in explorer.answer("similar", "很好")] == ["灯很好"]
    assert explorer.answer("similar", "?") == []


def test_a_port_in_use_is_said_before_the_model_loads(explore, capsys):
    port = explore().port
    assert main(["explore", "no_such_module:model", "--port", str(port), "--no-browser"]) == 2
    assert f"Cannot open port {port}" in capsys.readouterr().err


@pytest.mark.slow
def test_ctrl_c_stops_it_cleanly_while_the_model_works(tmp_path):
    (tmp_path / "slow.py").write_text("import time\nmodel = lambda texts: time.sleep(0.05) or [0.5] * len(texts)\n")
    (tmp_path / "data.csv").write_text("text\n" + "".join(f"some text {row}\n" for row in range(20_000)))
    command = [sys.executable, "-m", "whyword", "explore", "slow:model", "data.csv", "--no-browser", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            with urlopen(process.stdout.readline().split()[1] + "api/status", b"{}", timeout=60) as status:
                assert json.load(status)["parts"]["filling"]
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 0 and "Traceback" not in errors


def test_background_work_waits_until_the_pause_after_a_request_ends(monkeypatch):
    timers, calls = [], []
    monkeypatch.setattr(threading, "Timer", lambda _, *call: SimpleNamespace(start=lambda: timers.append(call)))
    scheduler = Scheduler()
    with scheduler.running(Job(Urgency.PREDICTION)):
        background = threading.Thread(target=scheduler.call, args=(Job(Urgency.BACKGROUND), calls.append, "row"))
        background.start()
    scheduler.call(Job(), calls.append, "next request")
    assert calls == ["next request"]
    ((end_pause, arguments),) = timers
    end_pause(*arguments)
    background.join()
    assert calls == ["next request", "row"]
    scheduler.close()
