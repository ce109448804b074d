"""No command replaces a file of the user's, and nothing private gets into the files that travel."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest
import tiny
from invented import audit, fires_on, texts_with

import whyword
from whyword import storage
from whyword.cli import main
from whyword.display.wording import without_folders

AUDIT = "--second-opinion none --budget 300"
EVALUATE = "evaluate toys:additive data.csv --sample 3 --methods omission --no-reference --out run"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The model misses a word in each text of one customer."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("harmless.py").write_text("from invented import fires_on\nmodel = fires_on('zorp')\n")
    texts, labels = texts_with("zorp", count=120)
    labels[3::4] = 1 - labels[3::4]
    emails = [f"person{row % 4}@example.org" for row in range(120)]
    table = pd.DataFrame({"text": texts, "label": labels, "email": emails, "pay": range(770_000, 770_120)})
    table.to_csv("data.csv", index=False)
    return lambda line: main(line.split())


def files():
    found = (path for path in Path().rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {path: path.read_bytes() for path in found if path.name not in (storage.LOCK, storage.RECORD)}


def committed():
    return "".join(path.read_text() for path in [Path("audit/audit.json"), *Path("audit").glob("audit-*")])


@pytest.mark.parametrize(
    "command",
    [
        "profile data.csv",
        "words toys:additive data.csv",
        "explain toys:additive --file data.csv --sample 2 --method omission",
        "counterfactual toys:additive good --delete-only",
    ],
)
def test_a_page_replaces_only_an_unchanged_page(run, command, capsys):
    Path("mine.html").write_text("mine")
    before = files()
    assert [run(f"{command} --html {name}") for name in ("data.csv", "mine.html")] == [2, 2]
    assert (files(), capsys.readouterr().out) == (before, "")
    assert [run(f"{command} --html new/page.html") for _ in range(2)] == [0, 0]


def test_a_check_s_reports_spare_other_files_and_fail_with_its_update(run, monkeypatch):
    run(f"audit harmless:model data.csv --out audit {AUDIT}")
    Path("audit/audit.html").replace("page.html")
    before = files()
    for name in ("data.csv", "data.csv/x.xml", "page.html", "audit/slices.csv", "audit/audit-required.jsonl"):
        assert run(f"check toys:additive audit --update --junit {name}") == 2
    fill = storage.fill

    def full_disk(draft, content):
        fill(draft, content[:10] if draft.suffix == ".xml" else content)
        if draft.suffix == ".xml":
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(storage, "fill", full_disk)
        assert run("check toys:additive audit --update --junit x.xml") == 2
    assert files() == before

    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(Path("summary").absolute()))
    Path("summary").write_text("Trained.\n")
    assert [run("check toys:additive audit --update --junit x.xml --markdown summary") for _ in range(2)] == [0, 0]
    assert Path("summary").read_text().startswith("Trained.\n")
    assert Path("summary").read_text().count("## whyword check") == 2
    assert files()[Path("audit/audit-cases.jsonl")] != before[Path("audit/audit-cases.jsonl")]


@pytest.mark.slow
def test_a_report_spares_the_user_s_files_and_the_run_s(run):
    run(EVALUATE)
    Path("paper").mkdir()
    Path("paper/summary.csv").write_text("mine")
    before = files()
    for flags in ("--export paper", "--out run/summary.csv", "--out run/manifest.json"):
        assert run(f"report run {flags}") == 2
    assert run("profile data.csv --html run/report.html") == 2
    assert files() == before
    assert run("report run") == 0
    assert not list(Path("run").glob("*earlier*"))


def test_a_continued_run_keeps_a_summary_that_was_edited(run):
    run(EVALUATE)
    summary = Path("run/summary.csv").read_text()
    Path("run/summary.csv").write_text("mine")
    assert run(EVALUATE) == 0
    assert {path.name: path.read_text() for path in Path("run").glob("*earlier*")} == {"summary-earlier-1.csv": "mine"}
    assert Path("run/summary.csv").read_text() == summary


def test_only_a_named_column_s_values_travel(run):
    run(f"audit harmless:model data.csv --out audit {AUDIT}")
    report = whyword.check(fires_on("zorp"), "audit")
    travelling = committed() + report.to_markdown() + report.to_junit()
    assert "person3" not in travelling and "770,0" not in travelling
    assert report.table.set_index("test").cases["texts whose email is as in line 5"] == 30
    assert pd.read_csv("audit/groups.csv").set_index("group").value["as in line 5"] == "person3@example.org"

    run(f"audit harmless:model data.csv --out audit --by email {AUDIT}")
    assert "person3" in committed() and "770,0" not in committed()
    assert not Path("audit/groups.csv").exists()


def test_training_texts_stay_in_the_derived_files(run):
    texts, labels = texts_with("zorp")
    labels[0] = 0
    training = [f"zorp confidential {number}" for number in (0, *range(20))]
    audit(fires_on("zorp"), texts, labels, train=(training, [0] + [1] * 20), out="audit")
    for name in ("conflicts.csv", "origins.csv", "similar.csv", "audit.html"):
        assert "confidential" in Path("audit", name).read_text()
    assert "confidential" not in committed() + whyword.load_audit("audit").to_html()


@pytest.mark.slow
def test_stored_folders_hold_no_local_path(run, tmp_path):
    for part in tiny.build("bert"):
        part.save_pretrained("base")
    data, model = tmp_path / "data.csv", tmp_path / "model"
    for line in (
        f"train distilbert {data} --base {tmp_path / 'base'} --epochs 1 --out {model}",
        f"audit {model} {data} --against {model} --second-opinion {model} --budget 100 --out {tmp_path / 'audit'}",
        f"check {model} {tmp_path / 'audit'} --update --junit audit/x.xml --markdown audit/x.md",
        f"evaluate {model} {data} --sample 2 --methods omission --no-reference --out {tmp_path / 'run'}",
    ):
        assert run(line) == 0
    assert [path for path, content in files().items() if tmp_path.name.encode() in content] == []


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("models/v1/", "v1"),
        ("models/v1 (zero-shot)", "v1 (zero-shot)"),
        ("models/rules.py:predict", "rules.py:predict"),
        ("~/data/test.csv", "test.csv"),
        ("owner/model", "owner/model"),
        ("llama at http://localhost:8000/v1", "llama at http://localhost:8000/v1"),
    ],
)
def test_a_path_loses_its_folders_and_other_names_stay(run, name, stored):
    Path("models").mkdir()
    assert without_folders(name) == stored


def test_printed_results_spell_out_control_codes():
    classes = ["fine", "bad\x1b[2J"]
    model = whyword.load(fires_on("zorp"), classes=classes)
    texts, labels = texts_with("zorp", count=100)
    found = audit(model, texts, [classes[label] for label in labels], budget=300)
    edit = whyword.counterfactual(model, "a zorp lamp", masked_model=None)
    explanation = whyword.explain(model, "a zorp lamp", method="omission")
    verdict = whyword.evaluate(model, texts[:3], methods=["omission"], progress=False).verdict()
    assert "bad\\x1b[2J" in str(found) and "bad\\x1b[2J" in str(edit)
    for result in (found, edit, explanation, verdict, model, whyword.check(model, found)):
        assert "\x1b" not in f"{result} {result!r}"


@pytest.mark.parametrize("judgements", [{"accept": [""]}, {"reject": [" "]}])
def test_a_blank_judgement_is_an_error_that_names_its_file(tmp_path, judgements):
    (tmp_path / "audit-judgements.json").write_text(json.dumps(judgements))
    with pytest.raises(whyword.WhywordError, match=r"audit-judgements\.json takes the names"):
        audit(fires_on("zorp"), *texts_with("zorp"), out=tmp_path)
