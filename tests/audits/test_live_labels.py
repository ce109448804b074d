"""Live texts, the labels that users give them, and what those show."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import whyword
from whyword.audits.checks import CHECKS
from whyword.audits.live import sample
from whyword.audits.live.labels import mark_added, read_live, store_label
from whyword.cli import main
from whyword.stats import proportion

TEXTS = [f"order {n} {['arrived fine', 'broke', 'arrived', 'broke from phone'][n % 4]}" for n in range(200)]
LABELS = ["good", "bad"] * 100
# "phone" now stands in good texts, so a quarter of the decisions are wrong.
LOGS = [f"parcel {n} {['came', 'broke', 'came by phone', 'broke again'][n % 4]}" for n in range(400)]
TRUTH = ["good", "bad"] * 200
ODD = ["=1+1", "  two\nlines; é “x” ", "包裹坏了", "12345678901234567890", "1/2", "-minus", 'a \\" b', "x" * 40_000]


def predict(texts):
    return [[0.1, 0.9] if "phone" in text or "broke" in text else [0.9, 0.1] for text in texts]


def encode(texts):
    return np.array([[len(text), 10.0] for text in texts])


def run(live=None, model=predict, budget=100, **options):
    model = whyword.load(model, classes=["good", "bad"])
    quiet = {"second_opinion": None, "progress": False, "encoder": encode}
    return whyword.audit(model, TEXTS, LABELS, live=live, budget=budget, **quiet, **options)


def measures(audit):
    return (whyword.load_audit(audit) if isinstance(audit, Path) else audit).live.set_index("measure")


def labels_in(folder):
    return {record.text: record.label for record in read_live(folder) if record.label}


def sheet_of(folder):
    return pd.read_csv(folder / "to-label.csv", dtype={"label": object}, keep_default_na=False)


def fill(folder, count=100):
    """Type the true labels into the first empty rows."""
    sheet = sheet_of(folder)
    empty = sheet.index[sheet.label == ""][:count]
    sheet.loc[empty, "label"] = [TRUTH[row] for row in sheet.row[empty]]
    sheet.to_csv(folder / "to-label.csv", index=False)
    return sheet


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return run(LOGS, out=tmp_path_factory.mktemp("live") / "audit")


@pytest.fixture
def folder(original, tmp_path):
    return Path(shutil.copytree(original._folder, tmp_path / "audit"))


def test_it_asks_for_labels_in_an_order_that_the_seed_fixes(original, folder):
    assert sheet_of(folder)[["row", "text"]].values.tolist() == original.to_label.values.tolist()
    assert original.to_label.text.tolist() == [LOGS[row] for row in original.to_label.row]
    assert len(original.to_label) == 100
    assert run(iter(LOGS)).to_label.equals(original.to_label)
    assert not run(LOGS, seed=1).to_label.equals(original.to_label)
    assert "Start by labelling" in str(original)
    assert "accuracy" not in measures(original).index
    assert not any("parcel 1" in file.read_text() for file in folder.glob("audit[-.]*json*"))


def test_typed_labels_count_at_once_and_reach_the_files_to_commit(folder, tmp_path):
    sheet = fill(folder, 40)
    right = sum(row % 4 != 2 for row in sheet.row[:40])
    table = measures(folder)
    assert table.loc["accuracy"].tolist() == pytest.approx(proportion(right, 40))
    assert table.value["accuracy on bad"] == 1
    assert 110 < table.value["more labels to halve the interval"] < 140
    checkout = shutil.copytree(folder, tmp_path / "checkout", ignore=shutil.ignore_patterns("live*", "to-*"))
    assert labels_in(checkout) == dict(zip(sheet.text[:40], sheet.label[:40], strict=True))
    run(out=checkout)
    assert len(labels_in(checkout)) == 40


def test_no_audit_loses_a_label(folder):
    fill(folder, 30)
    before = (folder / "to-label.csv").read_bytes()
    assert measures(run(out=folder)).value["labels"] == 30
    assert (folder / "to-label.csv").read_bytes() == before

    fill(folder).assign(note="mine").to_csv(folder / "to-label.csv", index=False)
    result = run(LOGS, out=folder)
    assert "live accuracy" in result.problems.subject.tolist()
    assert str(result).startswith("On live texts")
    assert (sheet_of(folder).label == "").tolist() == [False] * 100 + [True] * 100
    labels = labels_in(folder)

    assert "accuracy" not in measures(run([f"other {n}" for n in range(400)], out=folder)).index
    assert labels_in(folder) == labels
    assert sheet_of(folder).note.tolist() == ["mine"] * 100 + [""] * 100
    assert measures(run(LOGS[::-1], out=folder)).value["accuracy"] == measures(result).value["accuracy"]
    assert labels_in(folder) == labels


def test_labels_typed_during_an_audit_are_kept(folder):
    def slow(texts):
        if any("other" in text for text in texts) and (sheet_of(folder).label == "").all():
            fill(folder, 5)
        return predict(texts)

    run([f"other {n}" for n in range(50)], model=slow, out=folder)
    assert len(labels_in(folder)) == 5


@pytest.mark.parametrize("saved_as", ["sorted", "excel", "no rows"])
def test_a_spreadsheet_may_save_the_file(saved_as, tmp_path):
    logs = [*ODD, *LOGS[:20]]
    run(logs, out=tmp_path)
    content = (tmp_path / "to-label.csv").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf") and b",'=1+1," in content
    sheet = sheet_of(tmp_path).sort_values("text")
    sheet["label"] = [TRUTH[row].upper() for row in sheet.row]
    options = {}
    if saved_as == "excel":
        changed = {"1/2": "2-Jan", ODD[3]: "1,23457E+19", "'=1+1": "2", "'-minus": "#NAME?"}
        sheet = sheet.assign(row=sheet.row * 1.0, text=sheet.text.replace(changed).str.strip())
        options = {"sep": ";", "encoding": "cp1252", "errors": "replace", "lineterminator": "\r\n"}
    elif saved_as == "no rows":
        sheet = sheet.drop(columns="row")
    sheet.to_csv(tmp_path / "to-label.csv", index=False, **options)
    assert labels_in(tmp_path) == dict(zip(logs, TRUTH, strict=False))


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [("label", "godo", "Line 3 .*'godo' is no class"), ("text", "something else entirely", "Line 3 .*no live text")],
)
def test_a_fault_in_the_file_is_named_and_nothing_is_written(folder, column, value, message):
    sheet = fill(folder, 5)
    sheet.loc[1, column] = value
    sheet.to_csv(folder / "to-label.csv", index=False)
    before = (folder / "to-label.csv").read_bytes()
    for action in (lambda: measures(folder), lambda: run(LOGS, out=folder)):
        with pytest.raises(whyword.WhywordError, match=message):
            action()
    assert (folder / "to-label.csv").read_bytes() == before


def test_the_later_of_the_explorer_and_the_spreadsheet_wins(folder):
    sheet = fill(folder, 1)
    store_label(folder, sheet.row[0], "skip")
    store_label(folder, sheet.row[1], "bad")
    assert labels_in(folder) == {sheet.text[1]: "bad"}
    sheet.loc[:1, "label"] = ["1", "0"]
    sheet.to_csv(folder / "to-label.csv", index=False)
    assert labels_in(folder) == {sheet.text[0]: "bad", sheet.text[1]: "good"}
    store_label(folder, sheet.row[0], None)
    assert labels_in(folder) == {sheet.text[1]: "good"}


def test_a_text_of_no_class_is_a_mistake_and_a_skipped_one_may_be(folder):
    sheet = sheet_of(folder)
    sheet["label"] = ["bad" if row % 4 else "good" for row in sheet.row]
    sheet.loc[:19, "label"] = ["Skip", "none of these"] * 10
    sheet.to_csv(folder / "to-label.csv", index=False)
    expected = [80 / 90, proportion(80, 100).low, proportion(90, 100).high]
    assert measures(folder).loc["accuracy"].tolist() == pytest.approx(expected)


def test_labels_that_are_no_random_pick_stand_only_for_themselves(tmp_path):
    complaints = [label if row % 4 == 2 else None for row, label in enumerate(TRUTH)]
    result = run((LOGS, complaints), out=tmp_path)
    assert measures(result).loc["accuracy"].tolist() == [0, 0, 1]
    assert "live accuracy" not in result.problems.subject.tolist()
    fill(tmp_path, 50)
    assert measures(result).value["accuracy"] == pytest.approx(0.75)


def test_a_frequent_text_is_asked_once_and_weighs_as_it_occurs(tmp_path):
    run(["by phone"] * 400 + [f"came {n}" for n in range(1600)], out=tmp_path)
    sheet = sheet_of(tmp_path).assign(label="good")
    sheet.to_csv(tmp_path / "to-label.csv", index=False)
    assert sheet.text.is_unique
    assert measures(tmp_path).value["accuracy"] == pytest.approx(0.8, abs=0.08)


def test_rare_labels_of_a_long_stream_are_all_used(monkeypatch):
    monkeypatch.setattr(sample, "MOST_TEXTS", 100)
    labels = (TRUTH[row % 400] if row % 101 == 0 else None for row in range(4040))
    table = measures(run(((f"{LOGS[row % 400]} {row}" for row in range(4040)), labels)))
    assert table.value[["labels", "accuracy"]].tolist() == [40, 0.75]


def test_texts_that_a_repair_added_do_not_judge_the_next_model(folder):
    fill(folder)
    mark_added(folder)
    assert measures(run(out=folder)).value["labels"] == 100
    retrained = run(model=lambda texts: [[0.2, 0.8] if "broke" in text else [0.8, 0.2] for text in texts], out=folder)
    held_out = [record for record in read_live(folder) if record.label and record.is_held_out]
    assert 10 < measures(retrained).value["labels"] == len(held_out) < 30


@pytest.mark.parametrize("evidence", ["live", "source", "neither"])
def test_a_feature_that_fails_in_another_source_is_a_shortcut(evidence):
    model = whyword.load(predict, classes=["good", "bad"])
    options = {"second_opinion": None, "progress": False, "budget": 3000}
    if evidence == "live":
        result = run((LOGS, TRUTH), budget=3000)
    else:
        columns = {evidence: ["shop"] * 200 + ["mail"] * 40}
        result = whyword.audit(model, TEXTS + LOGS[:40], LABELS + TRUTH[:40], columns=columns, **options)
    verdicts = result.reliance.drop_duplicates("pattern").set_index("pattern").live[["phone", "broke"]].tolist()
    assert verdicts == (["unclear", "unclear"] if evidence == "neither" else ["fails", "holds"])
    assert ("shortcut:phone" in result.problems.id.tolist()) == (evidence != "neither")


@pytest.mark.parametrize(
    ("live", "message"),
    [
        ([], "no live texts"),
        ([" ", None], "no live texts"),
        ("logs.csv", "list of live texts"),
        ((LOGS, TRUTH[1:]), "differ in number"),
        ((LOGS[:2], ["good", "bda"]), "live texts.*'bda'"),
        ([("a", "b")], "pairs"),
    ],
)
def test_bad_live_texts_are_refused(live, message):
    with pytest.raises(whyword.WhywordError, match=message):
        run(live)


def test_live_texts_that_were_audited_judge_no_feature():
    with pytest.warns(whyword.WhywordWarning, match="200 of 200 live texts are audited"):
        result = run((TEXTS, LABELS), budget=3000)
    assert set(result.reliance.live) == {"unclear"}
    assert measures(result).value["accuracy"] == 1


@pytest.mark.parametrize(("column", "flags"), [("truth", ["--label-column", "truth"]), ("prediction", [])])
@pytest.mark.parametrize("has_labels", [True, False])
def test_the_command_takes_only_true_labels_from_a_log(column, flags, has_labels, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("whyword.audits.api.CHECKS", [check for check in CHECKS if "live" in check.tables])
    pd.DataFrame({"text": TEXTS, "truth": LABELS}).to_csv("data.csv", index=False)
    pd.DataFrame({"text": [*LOGS, " "]} | ({column: [*TRUTH, "bad"]} if has_labels else {})).to_csv(
        "log.csv", index=False
    )
    command = f"audit {__name__}:predict data.csv --classes good,bad --live log.csv --out audit --second-opinion none"
    assert main([*command.split(), *flags]) == 0
    assert measures(Path("audit")).value.get("accuracy") == (0.75 if has_labels and flags else None)
    assert [record.row for record in read_live("audit")] == [one.row for one in sample.draw_live(LOGS, 0).given]


@pytest.mark.parametrize(
    ("outputs", "row", "answers", "labels"),
    [
        ("multilabel", lambda bad: [0.1, 0.9 * bad], ["none of these", "b", "b; a"], ["no label", "b", "a, b"]),
        ("regression", lambda bad: [5.0 * bad], ["low", "4.5", "-1"], ["low", "high", "low"]),
    ],
)
def test_pairs_and_other_kinds_of_output(outputs, row, answers, labels, tmp_path):
    classes = ["a", "b"][: len(row(0))]
    model = whyword.load(lambda pairs: [row("broke" in one) for one, _ in pairs], outputs=outputs, classes=classes)
    options = {"budget": 100, "second_opinion": None, "progress": False, "encoder": encode, "out": tmp_path}
    pairs = [(text, "why?") for text in TEXTS]
    whyword.audit(model, pairs, live=[("came", "a"), ("broke", "b"), ("broke", "c")], **options)
    sheet_of(tmp_path).sort_values("row").assign(label=answers).to_csv(tmp_path / "to-label.csv", index=False)
    assert measures(whyword.audit(model, pairs, **options)).value["accuracy"] == pytest.approx(2 / 3)
    assert [record.label for record in sorted(read_live(tmp_path), key=lambda record: record.row)] == labels
