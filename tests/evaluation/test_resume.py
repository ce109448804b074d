import errno
import json
import multiprocessing
import os
import pickle
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import tiny
from toys import Spy, additive, findings, logistic, results, reviews

import whyword
from whyword.evaluation.report.page import render_report
from whyword.evaluation.run import Run
from whyword.evaluation.store.folder import lock_folder
from whyword.evaluation.store.records import Journal

TEXTS = reviews(8)
OPTIONS = {"methods": ["omission", "lime"], "budget": 40, "repeats": 3}


@pytest.fixture(autouse=True)
def no_report(monkeypatch):
    """Reports are tested elsewhere, and would be most of the time here."""
    monkeypatch.setattr(Run, "to_html", lambda run: "")


def evaluate(out, model=logistic, texts=TEXTS, **changes):
    return whyword.evaluate(model, texts, out=out, **OPTIONS | changes)


def lines(folder):
    return (folder / "records.jsonl").read_bytes().splitlines(keepends=True)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def test_a_finished_run_is_not_done_again(tmp_path):
    first, written = evaluate(tmp_path), lines(tmp_path)
    spy = Spy(logistic)
    assert results(evaluate(tmp_path, spy)) == results(first)
    assert lines(tmp_path) == written
    # Only the check that it is the same model: a curve on each of a few texts.
    assert len(spy.seen) <= 5 * 12


@pytest.mark.parametrize(
    "start",
    [
        {"methods": ["lime"]},
        {"k": (2,)},
        {"texts": TEXTS[:3]},
        {"repeats": 0},
        {"reference": False},
        {"metrics": []},
        {"labels": None},
    ],
    ids=lambda start: next(iter(start)),
)
@pytest.mark.slow
def test_extending_computes_only_what_is_new(tmp_path, start):
    full = {"k": (2, 7, 30), "metrics": ["naopc"], "labels": None if "texts" in start else [0, 1] * 4}
    evaluate(tmp_path, **full | start)
    written = lines(tmp_path)
    assert results(evaluate(tmp_path, **full)) == results(evaluate(None, **full))
    assert lines(tmp_path)[: len(written)] == written
    records = [json.loads(line) for line in lines(tmp_path)]
    assert sum(record["kind"] == "explanation" for record in records) == len(TEXTS) * 4


@pytest.mark.slow
def test_an_earlier_method_stays_and_gains_a_new_k(tmp_path):
    evaluate(tmp_path, methods=["omission"], k=(2,))
    run = evaluate(tmp_path, methods=["lime"], k=(5,))
    assert results(run) == results(evaluate(None, k=(2, 5)))
    more = evaluate(tmp_path, methods=["lime"], texts=reviews(12))
    assert not more.partial
    assert more.verdict().leaderboard.query("role == 'method'").method.tolist() == ["lime"]
    assert "Left out for lacking some texts or this metric: omission." in str(more.verdict())
    assert "Left out for lacking" in render_report(findings(more))


@pytest.mark.parametrize("texts_before", [0, 3])
@pytest.mark.parametrize("fault", [KeyboardInterrupt, whyword.WhywordError])
@pytest.mark.slow
def test_an_abandoned_method_does_not_harm_the_run(tmp_path, fault, texts_before):
    texts = reviews(12)

    def broken(probe, rng):
        if probe.text not in texts[:texts_before]:
            raise fault
        return np.ones(len(probe))

    before = evaluate(tmp_path, texts=texts).verdict()
    with suppress(fault):
        evaluate(tmp_path, texts=texts, methods=[broken])
    assert whyword.load_run(tmp_path).partial
    after = evaluate(tmp_path, texts=texts)
    assert not after.partial
    assert after.verdict().leaderboard.equals(before.leaderboard)


def test_a_text_past_a_limit_costs_only_itself(tmp_path):
    with pytest.warns(whyword.WhywordWarning, match=r"1 of 9 texts failed.*20,001 units"):
        assert evaluate(tmp_path, texts=["word " * 20_001, *TEXTS]).counts["done"] == 8


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"seed": 1}, "seed"),
        ({"units": "types"}, "units"),
        ({"scale": "logit"}, "scale"),
        ({"target": 0}, "target"),
        ({"budget": 41}, "lime's budget"),
        ({"methods": [whyword.Shap(name="lime")]}, "kind of method called lime"),
        ({"model": additive}, "the model's outputs"),
        ({"labels": [1] * 8}, "label"),
    ],
)
@pytest.mark.slow
def test_a_change_that_alters_results_is_refused_by_name(tmp_path, change, field):
    evaluate(tmp_path, labels=[0] * 8)
    before = contents(tmp_path)
    with pytest.raises(whyword.WhywordError, match=field):
        evaluate(tmp_path, **change)
    assert contents(tmp_path) == before


def test_another_splitter_under_the_same_name_is_refused(tmp_path):
    evaluate(tmp_path, units=lambda text: [(0, 3)])
    with pytest.raises(whyword.WhywordError, match="differs in units"):
        evaluate(tmp_path, units=lambda text: [(0, 4)])


def test_other_weights_removal_or_precision_are_refused(tmp_path):
    model = whyword.load(tiny.shared("bert"), precision="float32")
    evaluate(tmp_path, model, ["Loud fan"])
    with pytest.raises(whyword.WhywordError, match="removal"):
        evaluate(tmp_path, model, ["Loud fan"], removal="unk")
    network, tokenizer = tiny.build("bert")
    network.bert.embeddings.word_embeddings.weight.data[-1] += 1
    with pytest.raises(whyword.WhywordError, match="model weights"):
        evaluate(tmp_path, whyword.load((network, tokenizer), precision="float32"), ["Loud fan"])
    model.precision = "bfloat16"
    with pytest.raises(whyword.WhywordError, match="model precision"):
        evaluate(tmp_path, model, ["Loud fan"])


def test_a_folder_with_other_files_or_another_writer_is_refused(tmp_path):
    with lock_folder(tmp_path / "busy"), pytest.raises(whyword.WhywordError, match="Another process"):
        evaluate(tmp_path / "busy")
    for name in ("summary.csv", "manifest.json"):
        (tmp_path / name).write_text("{}")
        with pytest.raises(whyword.WhywordError, match="not a run"):
            evaluate(tmp_path)
        assert (tmp_path / name).read_text() == "{}"


def test_ctrl_c_leaves_a_partial_run(tmp_path):
    def interrupted(texts):
        if any("n5" in text for text in texts):
            raise KeyboardInterrupt
        return logistic(texts)

    with pytest.raises(KeyboardInterrupt, match="Run the same command again"):
        evaluate(tmp_path, interrupted)
    partial = whyword.load_run(tmp_path)
    assert (partial.partial, partial.counts["done"]) == (True, 5)
    assert "partial" in str(partial.verdict())
    assert results(evaluate(tmp_path)) == results(evaluate(None))


@pytest.mark.parametrize("lost", [1, 50])
@pytest.mark.slow
def test_a_torn_last_record_is_written_again(tmp_path, lost):
    expected = results(evaluate(tmp_path))
    (tmp_path / "records.jsonl").write_bytes(b"".join(lines(tmp_path))[:-lost])
    assert whyword.load_run(tmp_path).partial
    assert results(evaluate(tmp_path)) == results(whyword.load_run(tmp_path)) == expected


def test_damage_in_the_middle_is_reported(tmp_path):
    evaluate(tmp_path)
    written = lines(tmp_path)
    written[1] = written[1].replace(b'"queries":', b'"queries":1')
    (tmp_path / "records.jsonl").write_bytes(b"".join(written))
    for opening in (whyword.load_run, evaluate):
        with pytest.raises(whyword.WhywordError, match=r"Line 2 of .* is damaged"):
            opening(tmp_path)


def test_a_full_disk_gets_a_clear_error_and_loses_nothing(tmp_path, monkeypatch):
    append = Journal.append

    def until_full(journal, record):
        append(journal, record)
        if (tmp_path / "records.jsonl").stat().st_size > 9000:
            os.truncate(tmp_path / "records.jsonl", 9000)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(Journal, "append", until_full)
        with pytest.raises(whyword.WhywordError, match=r"No space left on device\. Finished work is kept"):
            evaluate(tmp_path)
    assert results(evaluate(tmp_path)) == results(evaluate(None))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.slow
def test_repeated_kills_end_in_the_results_of_an_unbroken_run(tmp_path):
    texts = reviews(20)
    records = tmp_path / "records.jsonl"

    def slow(rows):
        time.sleep(0.004)
        return logistic(rows)

    kept = b""
    for growth, delay in np.random.default_rng(0).random((6, 2)):
        child = multiprocessing.get_context("fork").Process(target=evaluate, args=(tmp_path, slow, texts))
        child.start()
        while child.is_alive() and (not records.exists() or records.stat().st_size < len(kept) + growth * 3000):
            time.sleep(0.001)
        time.sleep(delay * 0.01)
        child.kill()
        child.join()
        assert child.exitcode == -signal.SIGKILL
        assert records.read_bytes().startswith(kept)
        kept = b"".join(line for line in lines(tmp_path) if line.endswith(b"\n"))
    unbroken = tmp_path.parent / "unbroken"
    assert results(evaluate(tmp_path, texts=texts)) == results(evaluate(unbroken, texts=texts))
    assert len(lines(tmp_path)) == len(lines(unbroken))


def test_a_newer_format_is_refused(tmp_path):
    Path(tmp_path, "manifest.json").write_text('{"format": 99}')
    with pytest.raises(whyword.WhywordError, match=r"format 99.*Upgrade"):
        whyword.load_run(tmp_path)


def test_imported_scores_may_gain_texts_but_never_change(tmp_path):
    def evaluate(scores):
        return whyword.evaluate(additive, list(scores), methods=[whyword.Imported(scores)], out=tmp_path)

    evaluate({"good plot": [(0, 4, 1.0)]})
    run = evaluate({"good plot": [(0, 4, 1.0)], "dull cast": [(5, 9, 2.0)]})
    assert [explanation.scores.tolist() for explanation in run.explanations()] == [[1, 0], [0, 2]]
    with pytest.raises(whyword.WhywordError, match="imported's scores for the text 'dull cast'"):
        evaluate({"dull cast": [(5, 9, 3.0)]})


def test_an_equally_sure_model_is_refused(tmp_path):
    def sure(threshold):
        return lambda texts: [float(len(text.split()) > threshold) for text in texts]

    evaluate(tmp_path, sure(3))
    with pytest.raises(whyword.WhywordError, match="outputs with words removed"):
        evaluate(tmp_path, sure(4))


@dataclass
class Wrap:
    inner: object
    name: str = "wrap"

    def __call__(self, probe, rng):
        return self.inner(probe, rng)


def test_a_setting_inside_a_setting_counts(tmp_path):
    for _ in range(2):
        evaluate(tmp_path, methods=[Wrap(Wrap(whyword.Lime(budget=20)))])
    with pytest.raises(whyword.WhywordError, match="what wrap's inner holds"):
        evaluate(tmp_path, methods=[Wrap(Wrap(whyword.Lime(budget=40)))])


def test_a_lost_record_is_computed_again_or_refused(tmp_path):
    options = {"texts": TEXTS[:1], "repeats": 0, "reference": False}
    evaluate(tmp_path, k=(2,), **options)
    expected, written = results(evaluate(tmp_path, **options)), lines(tmp_path)
    refused = []
    for lost, line in enumerate(written):
        (tmp_path / "records.jsonl").write_bytes(b"".join(written[:lost] + written[lost + 1 :]))
        try:
            assert results(evaluate(tmp_path, **options)) == expected
        except whyword.WhywordError as error:
            assert "lacks a record" in str(error)
            refused.append(json.loads(line)["kind"])
    assert refused == ["text", "explanation", "explanation", "explanation", "measures"]


@pytest.mark.parametrize("texts", [TEXTS, [*TEXTS, TEXTS[0]]])
def test_a_file_of_texts_that_was_cut_short_is_refused(tmp_path, texts):
    evaluate(tmp_path, texts=texts)
    path = tmp_path / "texts.jsonl"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:-1]))
    for opening in (whyword.load_run, evaluate):
        with pytest.raises(whyword.WhywordError, match="lacks some of the run's texts"):
            opening(tmp_path)


def test_a_run_in_memory_can_be_pickled():
    run = evaluate(None)
    assert results(pickle.loads(pickle.dumps(run))) == results(run)


def test_a_relative_folder_outlives_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = evaluate("run")
    monkeypatch.chdir("run")
    assert results(run) == results(evaluate(None))


@dataclass
class Distilled:
    """A user's explainer with a loaded model in a public field."""

    teacher: whyword.Model
    name: str = "distilled"

    def __call__(self, probe, rng):
        return self.teacher.predict(probe.words)[:, 1]


@pytest.mark.parametrize("stored_key", ["teacher", "teacher (with a model)"])
def test_a_run_continues_whose_explainer_holds_a_loaded_model(tmp_path, stored_key):
    def run_with(teacher, texts):
        method = Distilled(whyword.load(teacher, classes=["no", "yes"]))
        return evaluate(tmp_path, texts=texts, methods=[method])

    run_with(additive, TEXTS[:4])
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    inner = manifest["methods"]["distilled"]["inner"]
    inner[stored_key] = inner.pop("teacher")
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))

    assert run_with(additive, TEXTS).counts["done"] == len(TEXTS)
    with pytest.raises(whyword.WhywordError, match="distilled's teacher"):
        run_with(logistic, TEXTS)
