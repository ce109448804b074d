"""What the page writes to an audit's folder is used by `check`, and outlives the next audit."""

import json
import shutil

import pytest
from invented import audit, by_rule, english_reviews

import whyword
from whyword.audits.cases import CaseSet, CaseTest, MovedCue
from whyword.audits.request import Judgements
from whyword.audits.store import JUDGEMENTS, REQUIRED
from whyword.explorer.open_audit import OpenAudit
from whyword.regression.judged import judged_tests
from whyword.storage import locked


def reader(rule):
    return whyword.load(by_rule(rule), classes=["bad", "good"])


SOUND = reader(lambda text: "splendid" in text.lower())
REVIEWS = english_reviews(60)


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    audit(SOUND, *REVIEWS, out=folder, budget=500)
    return folder


@pytest.fixture
def folder(audited, tmp_path):
    return shutil.copytree(audited, tmp_path / "audit")


def failed_by_test(model, folder):
    return whyword.check(model, folder, progress=False).table.set_index("test").failed


def test_a_case_and_a_judgement_reach_check_and_the_next_audit(explore, folder):
    explorer = explore(SOUND, audit=OpenAudit(folder))
    audit_folder = explorer.workbench.audit
    assert (
        audit_folder.findings[0].feature == "splendid" and "Show 30 texts" in explorer.ask("audit")["parts"]["findings"]
    )
    assert explorer.rows(problem="0")["parts"]["row-count"] == "30 of 60 texts"
    assert '"splendid" moved' in failed_by_test(SOUND, folder)

    explorer.ask("judge", feature="splendid", verdict="reject")
    explorer.ask("judge", feature="splendid", verdict="accept")
    explorer.ask("require", text="not splendid 😀", labels=["good"])
    explorer.ask("require", text="not splendid 😀", labels=["bad"])
    assert "Accepted as fair" in explorer.ask("audit")["parts"]["findings"]
    assert audit_folder.cases == {"not splendid 😀": "bad"}
    failed = failed_by_test(SOUND, folder)
    assert list(failed[failed].index) == ["texts that must be right"] and '"splendid" moved' not in failed
    report = whyword.check(SOUND, folder, progress=False)
    assert "Skipped" in str(report) and "Skipped" in report.to_markdown() and "been accepted" in report.to_junit()

    assert "splendid" not in set(audit(SOUND, *REVIEWS, out=folder, budget=500).problems.subject)
    assert failed_by_test(SOUND, folder)["texts that must be right"]
    explorer.ask("require", text="not splendid 😀", labels=None)
    explorer.ask("judge", feature="splendid", verdict=None)
    assert not failed_by_test(SOUND, folder).any() and not json.loads((folder / JUDGEMENTS).read_text())["accept"]


def test_the_users_own_lines_stay_and_a_new_label_is_written_like_theirs(explore, folder):
    lines = ['{"text": "dreadful", "label": 0,   "why": "ticket 7"}', '{"text": "splendid", "label": 0, "why": "x"}']
    (folder / REQUIRED).write_text("\n".join(lines))
    explore(SOUND, audit=OpenAudit(folder)).ask("require", text="splendid", labels=["good"])
    assert (folder / REQUIRED).read_text().splitlines() == [lines[0], '{"text": "splendid", "label": 1, "why": "x"}']
    assert not failed_by_test(SOUND, folder).any()


def test_a_removed_case_comes_back_whole_and_once(explore, folder):
    lines = ['{"text": "dreadful", "label": 0}', '{"text": "splendid", "label": 1,  "why": "ticket 7"}']
    (folder / REQUIRED).write_text("\r\n".join(lines), encoding="utf-8-sig")
    explorer = explore(SOUND, audit=OpenAudit(folder))
    explorer.ask("require", text="splendid", labels=None)
    assert (folder / REQUIRED).read_text().splitlines() == lines[:1]
    explorer.ask("restore")
    explorer.ask("restore")
    assert (folder / REQUIRED).read_text().splitlines() == lines


def test_nothing_is_written_to_a_locked_folder_over_a_damaged_file_or_with_a_wrong_label(explore, folder):
    explorer = explore(SOUND, audit=OpenAudit(folder))
    with locked(folder):
        assert "Another process is writing" in explorer.ask("judge", feature="splendid", verdict="accept")["error"]
    assert "Unknown label" in explorer.ask("require", text="a", labels=["fine"])["error"]
    assert "Choose the right label" in explorer.ask("require", text="a", labels=[])["error"]
    assert "blank" in explorer.ask("require", text=" ", labels=["bad"])["error"]
    assert "of single texts" in explorer.ask("require", text=["a", "b"], labels=["bad"])["error"]
    assert not (folder / JUDGEMENTS).exists() and not (folder / REQUIRED).exists()
    (folder / REQUIRED).write_text("half a line")
    assert "Line 1" in explorer.ask("require", text="a", labels=["bad"])["error"]
    assert (folder / REQUIRED).read_text() == "half a line"


def test_an_audit_of_other_classes_is_refused(explore, folder):
    with pytest.raises(whyword.WhywordError, match="another kind of model"):
        explore(whyword.load(by_rule(bool), classes=["ham", "spam"]), audit=OpenAudit(folder))


def judged(tests, accept=(), reject=()):
    """The type of each test that is left, and the notes. The audit knows "s" as a shortcut."""
    case_set = CaseSet(None, [MovedCue("s", "good", True, [])], [CaseTest(*test) for test in tests], [])
    left = judged_tests(case_set, Judgements(list(accept), list(reject)))
    return {test.name: test.type for test in left.tests}, left.notes


def test_a_test_is_strict_once_all_its_cues_are_shortcuts():
    cues = {"rejected": ["A"], "with a shortcut": ["a", "s"], "half judged": ["a", "b"]}
    tests = [*((name, "unjudged cues", moved) for name, moved in cues.items()), ("capitals", "stress")]
    types = {"rejected": "shortcuts", "with a shortcut": "shortcuts", "half judged": "unjudged cues"}
    assert judged(tests, reject=["a"]) == (types | {"capitals": "stress"}, [])


def test_a_skipped_test_is_named_and_one_accepted_cue_relaxes_no_test_of_a_shortcut():
    types, said = judged([("fair", "unjudged cues", ["f"]), ("mixed", "shortcuts", ["s", "f"])], accept=["f"])
    assert types == {"mixed": "shortcuts"}
    assert said == ["Skipped, since audit-judgements.json accepts their features: fair."]


def test_a_rejected_cue_without_a_strict_test_is_named():
    _, (said,) = judged([("half judged", "unjudged cues", ["a", "b"])], reject=["a", "untested"])
    assert 'no strict test: "a" and "untested".' in said


def test_a_cue_that_is_both_accepted_and_rejected_is_tested_strictly():
    assert judged([("a", "unjudged cues", ["a"])], accept=["a"], reject=["A"]) == ({"a": "shortcuts"}, [])


def test_a_cue_is_judged_under_any_name_that_an_audit_takes():
    tests = [("shape", "unjudged cues", ["[dateline]"]), ("phrase", "unjudged cues", ["going to"])]
    types, said = judged(tests, reject=['[dateline] with "reuters"', "Going  to"])
    assert types == {"shape": "shortcuts", "phrase": "shortcuts"} and not said
