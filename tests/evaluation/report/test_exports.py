import csv
import json
import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from samples import CLASSES, ODD_NAME, TEXTS
from toys import additive, findings, reviews

import whyword
from whyword import storage
from whyword.display import tables
from whyword.display.blocks import EstimateCell, Table
from whyword.display.wording import format_number
from whyword.evaluation.report import exports, metric_tables


def test_every_table_and_chart_comes_in_each_format(exported: Path) -> None:
    for folder, name, endings in (("tables", "aopc_all", "csv md tex"), ("charts", "aopc_all", "png svg")):
        names_by_format = [
            {path.stem for path in (exported / folder).glob(f"*.{ending}")} for ending in endings.split()
        ]
        assert all(name in names and names == names_by_format[0] for names in names_by_format)
    assert (exported / "charts" / "aopc_all.png").read_bytes().startswith(b"\x89PNG")


def test_csv_holds_the_summary_in_full(run: whyword.Run, exported: Path) -> None:
    table = pd.read_csv(exported / "tables" / "log_odds_positive.csv", index_col="Method")
    rows = run.summary().query("metric == 'log_odds' and evidence == 'positive' and subset == 'all'")
    for row in rows.itertuples():
        cells = [table[f"K = {row.k}{ending}"][row.method] for ending in ("", " low", " high")]
        assert cells == pytest.approx([row.mean, row.low, row.high], rel=1e-12)


def test_agreement_has_a_row_per_pair(run: whyword.Run, exported: Path) -> None:
    table = pd.read_csv(exported / "tables" / "rank_correlation.csv")
    expected = run.agreement().query("metric == 'rank_correlation'")
    np.testing.assert_allclose(table[["Mean", "Mean low", "Mean high"]], expected[["mean", "low", "high"]])
    assert table.First.tolist() == expected["first"].tolist()


def test_names_stay_text(exported: Path) -> None:
    with (exported / "tables" / "words.csv").open(encoding="utf-8") as file:
        assert {row["Target"] for row in csv.DictReader(file)} == {CLASSES[0], f"'{CLASSES[1]}"}
    assert ODD_NAME in ElementTree.parse(exported / "charts" / "switching_points.svg").getroot().itertext()


@pytest.mark.parametrize(
    ("metric", "evidence", "best"),
    [("aopc", "all", "b"), ("aopc", "negative", "a"), ("log_odds", "all", "a"), ("log_odds", "negative", "b")],
)
def test_bold_is_a_front_runner_with_the_best_mean(metric: str, evidence: str, best: str) -> None:
    means = {"random": -9.0, "a": 0.1, "b": 0.2, "search": 9.0}
    summary = pd.DataFrame({"method": list(means), "mean": list(means.values())}).assign(
        metric=metric, evidence=evidence, k=2, subset="all", low=0.0, high=1.0, n=5, missing=0
    )
    for front_runners in (["a", "b"], ["a"], []):
        ((_, table),) = metric_tables.summary_tables(summary, ["a", "b"], front_runners)
        assert {method for method, cell in table.frame.to_numpy() if cell.best} == {best} & set(front_runners)


@pytest.mark.parametrize(("text_count", "bold"), [(12, set()), (60, {"omission"})])
def test_only_a_leader_that_the_verdict_names_is_bold(tmp_path, text_count, bold):
    def rough(probe, rng):
        return probe.whole - probe(~np.eye(len(probe), dtype=bool)) + rng.normal(0, 0.06, len(probe))

    texts = [f"great good {text}" for text in reviews(text_count, length=10)]
    contents = findings(whyword.evaluate(additive, texts, methods=["omission", rough], k=[2]))
    # The rough method is not ruled out, but neither is it put first.
    assert contents.verdict.leaders == (["omission", "rough"] if bold else [])
    storage.write(exports.table_files(contents.tables, tmp_path))
    files = [path.read_text(encoding="utf-8") for path in tmp_path.glob("tables/*.md")]
    assert {line.split()[1] for file in files for line in file.splitlines() if "**" in line} == bold
    assert all(("**" in file) == ("Bold marks" in file) for file in files)


def test_markdown_and_latex() -> None:
    rows = [
        ["[a]|*b* <i>\n$5", EstimateCell(0.5, 0.25, 0.75, best=True)],
        ["\\x_{1}~^%&#", EstimateCell(*[math.nan] * 3)],
    ]
    table = Table(pd.DataFrame(rows, columns=["Method", "Area"]), "50% of it")
    assert [" ".join(line.split()) for line in tables.to_markdown(table).splitlines()[-2:]] == [
        r"| \[a\]\|\*b\* \<i\> \$5 | **0.500** (0.250 to 0.750) |",
        r"| \\x\_{1}\~^%\&\# | – |",
    ]
    latex = tables.to_latex(table).splitlines()
    assert r"\caption{50\% of it.}" in latex
    assert latex[7:9] == [
        r"{[}a{]}\textbar{}{*}b{*} \textless{}i\textgreater{} \$5 & "
        r"\shortstack[r]{\textbf{0.500}\\ \scriptsize 0.250 to 0.750} \\",
        r"\textbackslash{}x\_\{1\}\textasciitilde{}\textasciicircum{}\%\&\# & -- \\",
    ]


def test_a_table_without_rows_keeps_its_titles() -> None:
    table = Table(pd.DataFrame(columns=["Row", "Row"]))
    assert [write(table).count("Row") for write in (tables.to_csv, tables.to_markdown, tables.to_latex)] == [2, 2, 2]


def test_small_numbers_never_read_as_zero() -> None:
    values = [0.0, -0.0, 1e-10, -0.00123, 0.5, 53.21, 12345.6, math.nan]
    assert list(map(format_number, values)) == ["0.000", "0.000", "1.0e-10", "-0.0012", "0.500", "53.2", "12,346", "–"]


def test_explanations_as_json_and_as_a_frame(run: whyword.Run, exported: Path) -> None:
    explanations = json.loads((exported / "explanations.json").read_bytes())
    assert explanations == json.loads(run.to_json())
    assert explanations == [e.to_dict() | {"row": TEXTS.index(e.text)} for e in run.explanations()]
    frame = run.to_frame()
    assert len(frame) == sum(len(explanation["words"]) for explanation in explanations)
    assert all(TEXTS[row.row][row.start : row.end] == row.word for row in frame.itertuples())
    assert frame.query("row == 16 and method == 'omission'").score.tolist() == pytest.approx([0, 0.05, 0])
