"""What each release stored and offered still holds. `recipes.py` says how the fixtures were written."""

import io
import json
import shutil

import pandas as pd
import pytest
from release import recipes
from release.interface import describe_interface

import whyword

RELEASES = sorted(path.parent for path in recipes.FIXTURES.glob("*/interface.json"))
STORED = [path.parent for release in RELEASES for path in sorted(release.glob("*/read.json"))]
every_run = pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
AUDITS = [release / "audit" for release in RELEASES if (release / "audit").exists()]
every_audit = pytest.mark.parametrize("stored", AUDITS, ids=lambda path: path.parent.name)
ROUNDED_FIELDS = {"probability", "probabilities", "scores", "errors", "phrases", "details"}
FIGURE = ["method", "metric", "evidence", "k", "subset"]


@pytest.fixture(autouse=True)
def no_report(monkeypatch, request):
    if "opens" not in request.node.name:
        monkeypatch.setattr(whyword.Run, "to_html", lambda run: "")


@pytest.fixture(autouse=True)
def in_fixtures(monkeypatch):
    monkeypatch.chdir(recipes.FIXTURES)


def means(summary):
    named = summary.astype({"k": float}).fillna({"evidence": "", "k": 0})
    return named.set_index(FIGURE)[["mean", "n", "missing"]].astype(float)


def assert_holds(run, stored, tolerance):
    then, now = json.loads((stored / "read.json").read_bytes()), recipes.read_from(run)
    assert (now["counts"], now["methods"]) == (then["counts"], then["methods"])
    for ours, theirs in zip(now["explanations"], then["explanations"], strict=True):
        exact = theirs.keys() - (ROUNDED_FIELDS if tolerance else set())
        assert {name: ours[name] for name in exact} == {name: theirs[name] for name in exact}
        numbers = [[own["probability"], *own["scores"], *(own["errors"] or ())] for own in (ours, theirs)]
        assert numbers[0] == pytest.approx(numbers[1], abs=tolerance)
    before = means(pd.read_csv(stored / "finished" / "summary.csv"))
    before = before.query("metric != 'seconds'") if tolerance else before
    found = means(run.summary()).loc[before.index]
    assert found.to_numpy() == pytest.approx(before.to_numpy(), abs=10 * tolerance or 1e-12, nan_ok=True)


@every_run
@pytest.mark.slow
def test_a_finished_run_opens_whole(stored):
    run = whyword.load_run(stored / "finished")
    assert_holds(run, stored, tolerance=0)
    if stored.name == "function":
        assert "A cheap lid that broke" in run.to_html()


@every_run
@pytest.mark.slow
def test_an_unfinished_run_continues_to_the_same_numbers(stored, tmp_path):
    folder = shutil.copytree(stored / "unfinished", tmp_path / "run")
    written = (folder / "records.jsonl").read_bytes()
    assert whyword.load_run(folder).counts["done"] == 1
    assert_holds(recipes.evaluate(stored.name, folder), stored, tolerance=1e-5)
    assert (folder / "records.jsonl").read_bytes().startswith(written)
    assert_holds(whyword.load_run(folder), stored, tolerance=1e-5)


@every_run
def test_a_finished_run_needs_no_work(stored, tmp_path):
    folder = shutil.copytree(stored / "finished", tmp_path / "run")
    assert not recipes.evaluate(stored.name, folder).partial
    assert (folder / "records.jsonl").read_bytes() == (stored / "finished" / "records.jsonl").read_bytes()


@every_audit
def test_an_audit_opens_whole(stored):
    audit = whyword.load_audit(stored)
    assert {"findings": audit.findings, "notes": audit.notes} == json.loads((stored / "findings.json").read_bytes())
    for name in ("problems", "reliance", "stress", "labels"):
        then = pd.read_csv(stored / f"{name}.csv")
        now = pd.read_csv(io.StringIO(getattr(audit, name).to_csv(index=False)))
        pd.testing.assert_frame_equal(now[then.columns], then)
    assert "walnut" in audit.to_html()


@every_audit
def test_an_audit_serves_a_repair_and_a_check_and_is_written_again(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "audit")
    texts, labels = recipes.tickets()
    repaired = whyword.repair([f"Hello. {text}, as I said" for text in texts], labels, folder)
    assert repaired.texts and not any("walnut" in text for text in repaired.texts)
    verdicts = [whyword.check(recipes.ticket_model(cue), folder).passed for cue in ("walnut", "broken", "dusty")]
    assert verdicts == [True, True, False]
    assert "walnut" in recipes.audit(folder).problems.subject.tolist()


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_every_name_signature_default_command_and_flag_holds(release):
    then, now = json.loads((release / "interface.json").read_bytes()), describe_interface()
    assert set(then["names"]) <= set(now["names"])
    for kind, members in then["members"].items():
        assert set(members) <= set(now["members"][kind]), kind
    for part in ("calls", "commands"):
        for name, promised in then[part].items():
            found = now[part][name]
            assert {key: found.get(key) for key in promised} == promised, name
            assert not [key for key in found.keys() - promised.keys() if "required" in found[key]], name
