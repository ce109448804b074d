"""The audit's folder opens without the model, is written whole or not at all, and spares other files."""

import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from filelock import FileLock
from invented import audit, fires_on, texts_with
from toys import Spy

import whyword
from whyword import storage
from whyword.audits import store
from whyword.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
TABLES = ("problems", "reliance", "slices", "stress", "labels", "changes")


def write(folder, cue="zorp", **options):
    texts, labels = texts_with("zorp", "blix", count=100)
    labels[:5] = 0
    return audit(fires_on(cue), texts, labels, out=folder, **{"budget": 500} | options)


def contents(folder):
    return {
        path.name: path.read_bytes() for path in folder.iterdir() if path.name not in (storage.LOCK, storage.RECORD)
    }


@pytest.mark.slow
def test_a_folder_gives_the_same_audit_and_the_same_page(tmp_path):
    texts, labels = texts_with("zorp\ud800", count=100)
    labels[:5] = 0
    result = audit(fires_on("zorp"), texts, labels, against=fires_on("waa"), out=tmp_path)
    loaded = whyword.load_audit(tmp_path)
    assert loaded.to_html() == result.to_html() == (tmp_path / "audit.html").read_text(encoding="utf-8")
    assert (str(loaded), loaded.notes, loaded._repr_html_()) == (str(result), result.notes, result._repr_html_())
    assert all(getattr(loaded, name).equals(getattr(result, name)) for name in TABLES)
    assert set(result.findings) <= set(result.problems.sentence)
    assert result.problems.harm.is_monotonic_decreasing


def test_the_manifest_has_the_format_and_tells_models_apart(tmp_path):
    manifests = []
    for cue in ("zorp", "zorp", "waa"):
        write(tmp_path, cue, budget=100)
        manifests.append(json.loads((tmp_path / "audit.json").read_text()))
    assert manifests[0]["format"] == 2
    assert manifests[0]["model"] == manifests[1]["model"] != manifests[2]["model"]
    assert set(manifests[2]["files"]) == contents(tmp_path).keys() - {"audit.json", "audit-cases.jsonl"}


def test_a_write_that_fails_leaves_the_earlier_audit_whole(tmp_path, monkeypatch):
    write(tmp_path)
    before = contents(tmp_path)
    fill = storage.fill

    def full_disk(path, pieces):
        if path.name == store.PAGE:
            raise OSError(28, "No space left on device")
        fill(path, pieces)

    monkeypatch.setattr(storage, "fill", full_disk)
    with pytest.raises(whyword.WhywordError, match="No space left"):
        write(tmp_path, "blix")
    assert contents(tmp_path) == before


def test_an_interrupt_among_the_moves_leaves_the_earlier_audit_whole(tmp_path, monkeypatch):
    write(tmp_path)
    before = contents(tmp_path)
    replace = Path.replace

    def interrupt(source, target):
        if source == tmp_path / "reliance.csv":
            raise KeyboardInterrupt
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", interrupt)
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path, "blix")
    assert contents(tmp_path) == before


def test_one_can_audit_again_after_pulling_a_colleague_s_files(tmp_path):
    write(tmp_path / "mine")
    write(tmp_path / "theirs", "blix")
    for path in (tmp_path / "theirs").glob("audit[-.][!h]*"):
        shutil.copy(path, tmp_path / "mine")
    assert whyword.load_audit(tmp_path / "mine").problems.subject[0] == "blix"
    assert write(tmp_path / "mine").problems.subject[0] == "zorp"


def test_an_audit_that_fails_leaves_no_folder(tmp_path):
    with pytest.raises(whyword.WhywordError, match="describe"):
        write(tmp_path / "new" / "audit", describe={"no such class": "words"})
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["mistakes.csv", "audit.html", "audit.json", "findings.json"])
def test_a_file_of_the_user_s_is_never_replaced_and_is_refused_before_any_work(tmp_path, name):
    (tmp_path / name).write_text("mine")
    spy = Spy(fires_on("zorp"))
    with pytest.raises(whyword.WhywordError, match=name):
        audit(spy, *texts_with("zorp"), out=tmp_path)
    assert (contents(tmp_path), spy.seen) == ({name: b"mine"}, [])


def test_other_files_stay_and_a_table_that_the_user_edited_is_not_replaced(tmp_path):
    for name in ("notes.txt", "changes.csv"):
        (tmp_path / name).write_text("mine")
    write(tmp_path)
    write(tmp_path, "blix")
    assert (tmp_path / "changes.csv").read_text() == (tmp_path / "notes.txt").read_text() == "mine"
    with (tmp_path / "mistakes.csv").open("a") as file:
        file.write("my remark\n")
    with pytest.raises(whyword.WhywordError, match=r"mistakes\.csv.*changed since"):
        write(tmp_path)


def test_the_command_never_writes_over_its_input_even_if_an_audit_wrote_that(tmp_path, capsys):
    texts, labels = texts_with("zorp", count=100)
    audit(fires_on("zorp"), texts, 1 - labels, out=tmp_path, budget=100)
    before = contents(tmp_path)
    assert main(["audit", "toys:additive", str(tmp_path / "mistakes.csv"), "--out", str(tmp_path)]) == 2
    assert "writes over its input" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_two_audits_cannot_write_to_one_folder(tmp_path):
    with FileLock(tmp_path / storage.LOCK), pytest.raises(whyword.WhywordError, match="Another process is writing"):
        write(tmp_path)


def test_a_folder_of_release_0_2_is_left_alone(tmp_path):
    folder = shutil.copytree(FIXTURES / "audit-0.2.0", tmp_path / "audit")
    before = (folder / "audit.html").read_bytes()
    with pytest.raises(whyword.WhywordError):
        whyword.audit(lambda texts: [0.3] * len(texts), ["a b", "b c"], out=folder, second_opinion=None)
    assert (folder / "audit.html").read_bytes() == before


def test_line_ends_that_git_changed_do_no_harm(tmp_path):
    findings = write(tmp_path).findings
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert whyword.load_audit(tmp_path).findings == write(tmp_path).findings == findings


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("audit-texts.jsonl", lambda content: content[: len(content) // 2], "missing or damaged"),
        ("audit-results.json", lambda content: content.replace("zorp", "prox"), "missing or damaged"),
        ("audit.json", lambda content: "{", "damaged"),
        ("audit.json", lambda content: '{"format": 99}', "Upgrade"),
        ("audit.json", lambda content: content.replace('"slices.csv"', '"../slices.csv"'), "outside its folder"),
    ],
)
@pytest.mark.slow
def test_a_damaged_folder_is_refused(tmp_path, name, damage, message):
    write(tmp_path, budget=300)
    (tmp_path / name).write_text(damage((tmp_path / name).read_text()))
    with pytest.raises(whyword.WhywordError, match=message):
        whyword.load_audit(tmp_path)


def test_a_stored_folder_of_format_1_opens_whole_and_is_written_again(tmp_path):
    """The fixture stands for users' folders, so it is never written anew."""
    folder = shutil.copytree(FIXTURES / "audit-1", tmp_path / "audit")
    loaded = whyword.load_audit(folder)
    assert {"findings": loaded.findings, "notes": loaded.notes} == json.loads((folder / "findings.json").read_bytes())
    for name in TABLES:
        stored = pd.read_csv(folder / f"{name}.csv")
        read_back = pd.read_csv(io.StringIO(getattr(loaded, name).to_csv(index=False)))
        pd.testing.assert_frame_equal(read_back[stored.columns], stored)
    assert "zorp" in loaded.to_html()

    write(folder)
    assert json.loads((folder / "audit-judgements.json").read_bytes())["reject"] == ["zorp"]
