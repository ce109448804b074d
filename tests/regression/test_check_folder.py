"""The stored cases, the baseline's update, and the command with its reports."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import joblib
import pytest
from filelock import FileLock
from invented import audit, fires_on, texts_with
from markdown_it import MarkdownIt
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import whyword
from whyword import storage
from whyword.audits import store
from whyword.audits.cases import LIVE
from whyword.audits.live.labels import read_live, store_label
from whyword.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
SOUND = fires_on("(?i)blix")
MISLED = fires_on("(?i)zorp")
MODELS = "from invented import fires_on\nsound = fires_on('(?i)blix')\nmisled = fires_on('(?i)zorp')\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A copy of an audit of SOUND, in which "zorp" is rejected. The fixture is never written anew."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("checked_models.py").write_text(MODELS)
    return Path(shutil.copytree(FIXTURES / "cases-1", "audit"))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_stored_cases_of_format_1_replay_exactly_and_a_check_writes_nothing(folder):
    before = contents(folder)
    table = whyword.check(SOUND, folder).table
    stored = table[table.test != "texts that must be right"]
    assert (stored.before == stored.after).all() and table.cases.sum() == 209
    assert not whyword.check(MISLED, folder).passed
    assert contents(folder) == before


def test_a_new_audit_keeps_the_baseline_and_adds_its_new_tests_unless_told(folder):
    before = whyword.check(MISLED, folder).table.set_index("test").before
    other_texts = [f"{text} more" for text in texts_with("zorp", count=40)[0]], texts_with("zorp", count=40)[1]
    assert "--new-baseline" in str(audit(MISLED, *other_texts, reject=["more"], out=folder, budget=600))
    report = whyword.check(MISLED, folder)
    after = report.table.set_index("test").before
    assert not report.passed and after[before.index].equals(before) and len(after) > len(before)
    audit(MISLED, *other_texts, out=folder, new_baseline=True, budget=300)
    assert whyword.check(MISLED, folder).passed


def test_small_losses_do_not_add_up_over_updates(tmp_path):
    texts, labels = texts_with("blix", count=400)
    audit(SOUND, texts, labels, out=tmp_path, budget=100)

    def missing(count):
        missed = [text for text in texts if "blix" in text][:count]
        return lambda batch: SOUND(["" if text in missed else text for text in batch])

    passed = [whyword.check(missing(count), tmp_path, update=True).passed for count in (4, 8, 12, 12)]
    assert passed == [True, True, False, True]


def test_a_floor_is_kept_and_no_update_excuses_it(folder):
    before = contents(folder)[store.CASES]
    assert main(["check", "checked_models:sound", "audit", "--min", '"zorp" moved=0.9']) == 0
    assert main(["check", "checked_models:misled", "audit", "--update"]) == 1
    assert contents(folder)[store.CASES] == before
    assert main(["check", "checked_models:misled", "audit", "--update", "--min", '"zorp" moved=0']) == 0
    assert main(["check", "checked_models:sound", "audit", "--min", "capitals"]) == 2


def test_held_out_live_texts_are_a_test_as_soon_as_they_are_labelled(tmp_path):
    live = [f"live {number} blix" for number in range(80)]
    audit(SOUND, *texts_with("blix", count=40), live=live, encoder=lengths, out=tmp_path, budget=100)
    held_out = [record for record in read_live(tmp_path) if record.is_held_out]
    for row in [record.row for record in held_out[:6]] + [
        next(one.row for one in read_live(tmp_path) if not one.is_held_out)
    ]:
        store_label(tmp_path, row, "1")
    table = whyword.check(lambda batch: SOUND([text * ("live" not in text) for text in batch]), tmp_path).table
    assert table[table.failed][["test", "cases", "before", "after"]].to_numpy().tolist() == [[LIVE, 6, 1, 0]]


def test_a_live_text_counts_as_labelled_if_any_of_its_copies_is(tmp_path):
    texts = [f"live {number} blix" for number in range(60)]
    live = texts * 2, [None] * len(texts) + ["1"] * len(texts)
    audit(SOUND, *texts_with("blix", count=40), live=live, encoder=lengths, out=tmp_path, budget=100)
    held_out = {record.text for record in read_live(tmp_path) if record.is_held_out}
    assert whyword.check(SOUND, tmp_path).table.set_index("test").cases[LIVE] == len(held_out)


def missing_live(missed):
    return lambda batch: SOUND(["" if text in missed else text for text in batch])


def held_out_after_labelling(folder, budget):
    """Audit SOUND with live texts, and label 29 of those that are held out."""
    live = [f"live {number} blix" for number in range(200)]
    audit(SOUND, *texts_with("blix", count=40), live=live, encoder=lengths, out=folder, budget=budget)
    held_out = [record for record in read_live(folder) if record.is_held_out][:29]
    for record in held_out:
        store_label(folder, record.row, "1")
    return [record.text for record in held_out]


def test_an_audit_of_another_model_keeps_the_baseline_of_live_texts_that_were_labelled_before(tmp_path):
    worse = missing_live(held_out_after_labelling(tmp_path, budget=100))
    audit(worse, *texts_with("blix", count=40), encoder=lengths, out=tmp_path, budget=100)
    table = whyword.check(worse, tmp_path).table
    assert table[table.failed][["test", "cases", "before", "after"]].to_numpy().tolist() == [[LIVE, 29, 1, 0]]


def test_other_tests_do_not_hide_a_loss_on_the_live_texts(tmp_path):
    worse = missing_live(held_out_after_labelling(tmp_path, budget=2000)[:8])
    table = whyword.check(worse, tmp_path).table
    assert table[table.failed].test.tolist() == [LIVE]


def lengths(texts):
    return [[len(text), 1.0] for text in texts]


def test_a_merge_may_take_the_cases_from_one_branch_and_the_audit_from_another(folder):
    theirs = Path(shutil.copytree(folder, "theirs"))
    audit(MISLED, *texts_with("zorp", count=30), out=theirs, budget=100)
    whyword.check(MISLED, folder, update=True)
    shutil.copy(folder / store.CASES, theirs)
    assert whyword.check(MISLED, theirs).passed

    (theirs / store.CASES).write_bytes(b"<<<<<<< HEAD\n" + contents(folder)[store.CASES])
    with pytest.raises(whyword.WhywordError, match="move it away and audit again"):
        whyword.check(MISLED, theirs)
    (theirs / store.CASES).unlink()
    audit(SOUND, *texts_with("blix", count=30), out=theirs, budget=100)
    assert whyword.check(SOUND, theirs).passed


def test_cases_are_stable_and_do_not_repeat_long_texts(tmp_path):
    texts, labels = texts_with("zorp", count=12)
    for name in "ab":
        audit(MISLED, [f"{text} " * 5 for text in texts], labels, out=tmp_path / name, budget=500)
    lines = (tmp_path / "a" / store.CASES).read_text().splitlines()
    assert lines == (tmp_path / "b" / store.CASES).read_text().splitlines()
    capitals = [line for line in lines if json.loads(line).get("tests") == ["capitals"]]
    assert capitals and max(map(len, capitals)) < 150


def test_an_update_migrates_format_1_and_changes_only_the_cases(folder):
    before, old = contents(folder), store.read_cases(folder)
    assert not whyword.check(MISLED, folder, update=True).passed
    assert [name for name, content in before.items() if contents(folder)[name] != content] == [store.CASES]
    assert json.loads(contents(folder)[store.CASES].splitlines()[0])["format"] == 2
    new = store.read_cases(folder)
    assert (new.tests, new.cues) == (old.tests, old.cues)
    assert [(case.asked, case.label) for case in new.cases] == [(case.asked, case.label) for case in old.cases]
    assert whyword.check(MISLED, folder).passed and whyword.load_audit(folder).findings

    audit(SOUND, *texts_with("zorp", "blix", count=40), out=folder, budget=300)
    assert contents(folder)[store.REQUIRED] == before[store.REQUIRED]


def test_an_update_that_cannot_finish_leaves_the_baseline(folder, monkeypatch):
    def picky(texts):
        return [float("nan") if text.isupper() else 0.5 for text in texts]

    def full_disk(path, pieces, write=storage.fill):
        if path.name == store.CASES:
            raise OSError(28, "No space left on device")
        write(path, pieces)

    before = contents(folder)
    with pytest.raises(whyword.WhywordError, match="no answer"):
        whyword.check(picky, folder, update=True)
    with FileLock(folder / storage.LOCK), pytest.raises(whyword.WhywordError, match="is writing"):
        whyword.check(MISLED, folder, update=True)
    monkeypatch.setattr(storage, "fill", full_disk)
    with pytest.raises(whyword.WhywordError, match="No space"):
        whyword.check(MISLED, folder, update=True)
    assert contents(folder) | {storage.LOCK: b""} == before | {storage.LOCK: b""}


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        (store.CASES, lambda content: content.replace('"answer": "1"', '"answer": "0"', 1), "missing or damaged"),
        (store.TEXTS, lambda content: content.replace("blix", "zorp"), "missing or damaged"),
        (store.REQUIRED, lambda content: content + '{"text": "no label"}\n', "Line 2 of"),
    ],
)
def test_a_damaged_folder_is_an_error(folder, capsys, name, damage, message):
    (folder / name).write_text(damage((folder / name).read_text()))
    assert main(["check", "checked_models:sound", "audit"]) == 2
    assert message in capsys.readouterr().err


def test_a_folder_without_cases_or_with_newer_ones_is_refused(folder, monkeypatch):
    with pytest.raises(whyword.WhywordError, match="Run the audit again"):
        whyword.check(SOUND, FIXTURES / "audit-1")
    monkeypatch.setattr(store, "CASES_FORMAT", 0)
    with pytest.raises(whyword.WhywordError, match="Upgrade"):
        whyword.check(SOUND, folder)


def test_the_exit_status_follows_the_result_and_no_update_excuses_a_required_text(folder):
    assert main(["check", "checked_models:sound", "audit"]) == 0
    assert main(["check", "checked_models:misled", "audit"]) == 1
    assert main(["check", "checked_models:misled", "audit", "--update"]) == 0
    (folder / store.REQUIRED).write_text('\n{"text": "zorp", "label": 0, "why": "a complaint"}\n')
    before = contents(folder)
    assert main(["check", "checked_models:misled", "audit", "--update"]) == 1
    assert contents(folder) == before


def test_reports_keep_hostile_texts_as_text(folder):
    hostile = "<img src=x> | [a](http://example.com) **b** \x00\x1b\ufffe ]]>"
    Path("must.jsonl").write_text(json.dumps({"text": hostile, "label": "1"}))
    flags = ["--cases", "must.jsonl", "--junit", "out/check.xml", "--markdown", "check.md"]
    assert main(["check", "checked_models:misled", "audit", *flags]) == 1
    suite = ElementTree.parse("out/check.xml").find("testsuite")
    failures = {case.get("name"): failure.text for case in suite for failure in case.findall("failure")}
    assert int(suite.get("failures")) == len(failures) and '"zorp" moved' in failures
    assert "<img src=x>" in failures["texts that must be right"]
    assert all(result.get("message") in result.text for result in suite.iter("failure"))
    assert set(ElementTree.parse("out/check.xml").getroot().attrib) == {"name", "tests", "failures", "errors"}
    page = MarkdownIt().enable("table").render(Path("check.md").read_text(encoding="utf-8"))
    assert "<table>" in page and "&lt;img src=x&gt; | [a](http://example.com) **b**" in page


@pytest.mark.parametrize(
    "name", ["must.csv", "checked_models.py", "audit/../audit/audit.json", "audit/audit-required.jsonl", "check.md"]
)
def test_a_report_never_replaces_an_input_or_a_file_of_the_audit(folder, name):
    Path("must.csv").write_text("text,label\nblix,1\n")
    Path("check.md").write_text("earlier")
    before = Path(name).read_bytes()
    flags = ["--cases", "must.csv", "--junit", name, "--markdown", "check.md"]
    assert main(["check", "checked_models:sound", "audit", *flags]) == 2
    assert Path(name).read_bytes() == before


@pytest.mark.slow
def test_checking_a_scikit_learn_model_imports_no_torch(folder):
    joblib.dump(make_pipeline(CountVectorizer(), LogisticRegression()).fit(*texts_with("blix")), "model.joblib")
    command = "['check', 'model.joblib', 'audit', '--allow-pickle']"
    script = f"import sys; from whyword.cli import main; assert main({command}) == 0; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
