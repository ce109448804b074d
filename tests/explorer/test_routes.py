"""The routes give the library's answers, to their own page only."""

import json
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


def data_of(texts, labels=None, **columns):
    return Dataset(texts, labels, None, None, len(texts), [], list(range(len(texts))), None, columns)


def sentiment(function=additive):
    return whyword.load(function, classes=["bad", "good"])


def test_only_the_printed_address_is_answered_and_only_from_its_own_page(explore):
    spy = Spy(additive)
    explorer = explore(sentiment(spy))
    predict, body = f"{explorer.path}api/predict", {"text": "good"}
    refused = [
        explorer.send("/"),
        explorer.send("/api/predict", body),
        explorer.send(explorer.path[:-2] + "/api/predict", body),
        explorer.send("/%C3%A9/main.js"),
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
        first, second = (explorer.ask("explain", text=text, stage=stage, target="bad", model=model) for model in (0, 1))
        assert first["record"] == expected and first["reason"] == plain_reason(expected)
        assert second["record"]["scores"] == pytest.approx(expected["scores"])
        assert first["supports"] == second["supports"]
    assert explorer.ask("predict", text=["great", "dull"], model=1)["certainty"] == "60%"


@pytest.mark.slow
def test_a_transformer_gets_two_gates_first_and_the_same_scores_in_small_batches(explore):
    import tiny

    model = whyword.load(tiny.shared("bert"), precision="float32")
    text = "the film was not good"
    explorer = explore(model, data=data_of([text, "a story"]))
    assert explorer.wait_for_rows() == {"done": 2, "isRunning": False, "notes": []}
    for stage, method in (("quick", whyword.Gates(points=1)), ("better", "auto")):
        expected = whyword.explain(model, text, method=method, progress=False).scores
        view = explorer.ask("explain", text=text, stage=stage)
        assert view["record"]["scores"] == pytest.approx(expected, abs=1e-5)
        assert view["reason"].startswith("The model") == bool(view["record"]["tested"]) == (stage == "better")


@pytest.mark.slow
def test_flips_replace_words_and_a_masked_model_that_does_not_load_is_an_error(explore, masked, tmp_path):
    (offer, *_) = explore(masked_model=str(masked)).ask("flip", text="the film was long")["offers"]
    assert len(offer["edited"].split()) >= 4 and additive([offer["edited"]])[0, 1] > 0.5
    assert "--delete-only" in explore(masked_model=str(tmp_path)).ask("flip", text="a great film")["error"]


def test_regressions_and_independent_labels_are_answered_and_browsed(explore):
    regression = whyword.load(lambda texts: [10 * total(text) for text in texts], outputs="regression")
    explorer = explore(regression, data=data_of(["great", "dull"], ["2.5", "-1"]))
    explorer.wait_for_rows()
    assert [(row["label"], *row["answers"]) for row in explorer.ask("rows")["rows"]] == [
        ("2.5", "2.000"),
        ("-1", "-0.800"),
    ]
    assert explorer.ask("explain", text="great")["key"] == ["raises the value", "lowers it"]
    assert not any(trial["hasChanged"] for trial in explorer.ask("stress", text="great")["trials"])

    def tags(texts):
        return [[0.9 if word in text else 0.1 for word in "ab"] for text in texts]

    labels = whyword.load(tags, outputs="multilabel", classes=["A", "B"])
    explorer = explore(labels, data=data_of(["a b", "a", "c"], ["A,B", "A,B", "[]"]))
    explorer.wait_for_rows()
    assert [row["answers"] for row in explorer.ask("rows")["rows"]] == [["A and B"], ["A (90%)"], ["no label"]]
    assert [row["index"] for row in explorer.ask("rows", outcome="wrong")["rows"]] == [1]
    assert "only the likeliest label" in explorer.ask("flip", text="a b", target="B")["notes"][0]
    assert "likeliest" not in str(explorer.ask("flip", text="a b", target="A")["notes"])


def test_flips_really_flip_and_stress_edits_name_what_changed(explore):
    case_sensitive = sentiment(lambda texts: [0.9 if "great" in text else 0.2 for text in texts])
    explorer = explore(case_sensitive)
    (offer,) = explorer.ask("flip", text="a great lamp", target="good")["offers"]
    assert (offer["edited"], offer["sentence"]) == (
        "a lamp",
        'With "great" taken out, the model says bad (80%) instead of good.',
    )
    assert explorer.ask("flip", text="a lamp")["summary"].startswith("No edit was found")
    trials = explorer.ask("stress", text="a great lamp")["trials"]
    assert all(trial["hasChanged"] == ("great" not in trial["edited"]) for trial in trials)
    assert trials[0]["condition"] == "In capitals" and not trials[-1]["hasChanged"]


@pytest.fixture
def held(explore):
    """An explanation whose second batch is held until `release` is set."""
    has_begun, release = threading.Event(), threading.Event()

    def model(texts):
        if len(spy.calls) == 2:
            has_begun.set()
            release.wait(30)
        return additive(texts)

    def wait_for_jobs(count):
        scheduler = explorer.server._workbench.scheduler
        while len(scheduler._jobs) != count:
            threading.Event().wait(0.01)

    spy = Spy(model)
    explorer = explore(sentiment(spy))
    explaining = explorer.begin("explain", text="a great film with some music and a dull plot " * 3)
    assert has_begun.wait(30)
    return SimpleNamespace(
        explorer=explorer, explaining=explaining, release=release, calls=spy.calls, wait_for_jobs=wait_for_jobs
    )


def test_a_prediction_overtakes_long_work(held):
    predicting = held.explorer.begin("predict", text="urgent")
    held.wait_for_jobs(2)
    held.release.set()
    assert predicting.getresponse().status == held.explaining.getresponse().status == 200
    assert held.calls[2] == ["urgent"] and len(held.calls) > 3


def test_work_that_the_page_hangs_up_on_is_dropped(held):
    held.explaining.close()
    held.wait_for_jobs(0)
    held.release.set()
    held.explorer.ask("explain", text="next")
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
    filling = explorer.wait_for_rows()
    assert (
        filling["done"] == 251 and "without an answer: 1." in filling["notes"][0] and "it broke" in filling["notes"][0]
    )

    def indices(**wanted):
        return [row["index"] for row in explorer.ask("rows", **wanted)["rows"]]

    assert indices(outcome="wrong") == indices(label="bad", predicted="good") == [0, 50, 100, 150, 200]
    assert indices(search="GREAT film 24") == [24, 240, 242, 244, 246, 248]
    assert indices(column="shop", value="Shop 1", page=9) == [241]
    assert explorer.ask("rows", outcome="disagree")["count"] == 125
    assert explorer.ask("rows", outcome="regressed")["count"] == 125 and not indices(outcome="fixed")
    assert explorer.ask("rows", search="boom")["rows"][0]["answers"] == ["no answer", "good (90%)"]


def test_a_search_finds_and_marks_words_across_a_line_break(explore):
    (row,) = explore(data=data_of(["Cheers\r\n Sent from home", "Cheers"])).ask("rows", search="cheers  sent")["rows"]
    assert row["excerpt"] == ["", "Cheers Sent", " from home"]


def test_pairs_are_offered_only_for_a_model_that_takes_them(explore):
    single = sentiment(lambda texts: [float(text.islower()) for text in texts])
    assert explore().ask("overview")["takesPairs"] and not explore(single).ask("overview")["takesPairs"]


def test_labels_in_another_order_and_a_model_that_fails_on_all_rows_are_said(explore):
    swapped = data_of(["great", "awful"] * 20, ["0", "1"] * 20)
    assert "wrong classes" in explore(data=swapped).wait_for_rows()["notes"][0]
    filling = explore(sentiment(lambda texts: 1 / 0), data=data_of([str(row) for row in range(900)])).wait_for_rows()
    assert filling["done"] < 900 and "stopped" in filling["notes"][0] and "ZeroDivisionError" in filling["notes"][1]
    with pytest.raises(WhywordError, match="other classes"):
        explore(sentiment(), whyword.load(additive, classes=["ham", "spam"]))


def test_similar_texts_are_those_with_the_rare_words(explore):
    texts = [f"the film was {word}" for word in ("good", "dull", "fine", "long")] + ["a zither solo", "灯很好"]
    explorer = explore(training=data_of(texts, list(map(str, np.arange(6) % 2))))
    while not explorer.ask("status")["isTrainingRead"]:
        threading.Event().wait(0.02)
    (nearest,) = explorer.ask("similar", text="the zither")["texts"]
    assert (nearest["text"], nearest["label"], nearest["likeness"]) == ("a zither solo", "bad", "In common: zither")
    assert [entry["text"] for entry in explorer.ask("similar", text="很好")["texts"]] == ["灯很好"]
    assert explorer.ask("similar", text="?")["texts"] == []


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
                assert json.load(status)["filling"]["isRunning"]
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        finally:
            process.kill()
    assert process.returncode == 0 and "Traceback" not in errors
