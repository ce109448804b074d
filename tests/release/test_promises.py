"""What each release stored still opens. `recipes.py` says how the fixtures were written."""

import io
import json
import shutil

import pandas as pd
import pytest
from release import recipes
from samples import embedded, text_on_page

import whyword

RELEASES = sorted(recipes.FIXTURES.glob("[0-9]*"))
STORED = [path.parent for release in RELEASES for path in sorted(release.glob("*/read.json"))]
every_run = pytest.mark.parametrize("stored", STORED, ids=lambda path: f"{path.parent.name}-{path.name}")
# The latest release that stored each recipe.
CONTINUING = list({path.name: path for path in STORED}.values())
every_latest_run = pytest.mark.parametrize("stored", CONTINUING, ids=lambda path: path.name)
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
        assert "A cheap lid that broke" in "\n".join(map(text_on_page, embedded(run.to_html())["texts"]))


@every_latest_run
@pytest.mark.slow
def test_an_unfinished_run_continues_to_the_same_numbers(stored, tmp_path):
    folder = shutil.copytree(stored / "unfinished", tmp_path / "run")
    written = (folder / "records.jsonl").read_bytes()
    assert whyword.load_run(folder).counts["done"] == 1
    assert_holds(recipes.evaluate(stored.name, folder), stored, tolerance=1e-5)
    assert (folder / "records.jsonl").read_bytes().startswith(written)
    assert_holds(whyword.load_run(folder), stored, tolerance=1e-5)


@pytest.mark.parametrize(
    ("stored", "changed"),
    [("0.1.0/function", "search, the splitting"), ("0.2.0/long", "auto, xprob"), ("0.3.0/gates", "auto")],
)
def test_a_run_whose_methods_have_changed_is_refused_by_name(stored, changed, tmp_path):
    stored = recipes.FIXTURES / stored
    folder = shutil.copytree(stored / "unfinished", tmp_path / "run")
    with pytest.raises(whyword.WhywordError, match=f"differs in: {changed}"):
        recipes.evaluate(stored.name, folder)
    for file in (stored / "unfinished").iterdir():
        assert (folder / file.name).read_bytes() == file.read_bytes()


def test_an_older_run_continues_if_its_methods_have_not_changed(tmp_path):
    stored = recipes.FIXTURES / "0.2.0/scikit-learn"
    folder = shutil.copytree(stored / "unfinished", tmp_path / "run")
    assert_holds(recipes.evaluate(stored.name, folder), stored, tolerance=1e-5)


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


def test_an_audit_of_format_2_keeps_its_live_labels_its_floor_and_its_baseline(tmp_path):
    stored = recipes.FIXTURES / "0.4.0" / "live-audit"
    folder = shutil.copytree(stored, tmp_path / "audit")
    live = whyword.load_audit(folder).live.set_index("measure").value
    assert (live["labels"], live["accuracy"]) == (60, 0)

    report = whyword.check(recipes.ticket_model("walnut"), folder)
    now, then = report.table, pd.read_csv(stored.with_suffix(".csv"))
    figures = ["test", "cases", "before", "after"]
    pd.testing.assert_frame_equal(now[figures], then[figures])
    assert "under its floor of 90%" in now.verdict[0]
    assert whyword.check(recipes.ticket_model("broken"), folder).passed
    assert "live" in whyword.repair(*recipes.tickets(), folder).origins
