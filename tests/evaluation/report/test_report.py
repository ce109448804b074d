import base64
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from samples import CLASSES, ODD_NAME, TEXTS, embedded, prose, sentiment

import whyword
from whyword.cli import main
from whyword.evaluation.report import comparison, text_browser
from whyword.evaluation.report.contents import ReportContents
from whyword.evaluation.report.top_words import top_words
from whyword.metrics.catalogue import METRICS

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")


def small(model: object = sentiment, texts: object = TEXTS[:3], **options: object) -> whyword.Run:
    return whyword.evaluate(model, texts, **{"methods": ["omission"], "k": [2], "budget": 30, **options})


def test_sections_come_in_order_and_names_stay_text(run: whyword.Run) -> None:
    page = (run.folder / "report.html").read_text(encoding="utf-8")
    sections = ["Verdict", "Faithfulness against cost", "Metrics", "Words", "Texts", "What was run"]
    places = [page.index(f">{section}</h2>") for section in sections]
    assert places == sorted(places)
    assert not any(markup in page for markup in ("<b>cold", "<i>bad", "<b>$x", "<!-- awful"))
    page_text = prose(page)
    assert all(
        sentence.replace("`", "").rstrip(".") in page_text
        for sentence in [*run.verdict().sentences, *run.notes, *CLASSES, ODD_NAME]
    )
    assert "Skipped texts #15" in page_text
    assert "partial" not in page_text
    assert page_text.index("has an accuracy of 88.9% here: 16 of 18") < page_text.index(run.verdict().sentences[0])
    assert "area over the perturbation curve" in page_text
    assert run.verdict().sentences[0] in prose(run._repr_html_())


def test_embedded_scores_are_the_explanations(run: whyword.Run) -> None:
    texts = embedded((run.folder / "report.html").read_text(encoding="utf-8"))["texts"]
    unpacked = [np.frombuffer(base64.b64decode(scores), "<f4") for text in texts for scores in text["scores"][:3]]
    for scores, explanation in zip(unpacked, run.explanations(), strict=True):
        np.testing.assert_allclose(scores, explanation.scores, rtol=1e-6, atol=1e-30)


def test_charts_hold_the_summary(run: whyword.Run) -> None:
    contents = ReportContents(run._results)
    summary = run.summary().query("subset == 'all' and method == 'shap'")
    figures = contents.draw_charts(panel=True)
    for (metric, evidence), rows in summary.dropna(subset="k").groupby(["metric", "evidence"]):
        axes = figures[f"{metric}_{evidence}"].axes[0]
        place = contents.methods.index("shap")
        assert axes.lines[place].get_color() == "#0072b2"
        np.testing.assert_allclose(axes.lines[place].get_xydata(), rows[["k", "mean"]].to_numpy(float))
        assert set(axes.collections[place].get_paths()[0].vertices[:, 1]) == {*rows.low, *rows.high}
    assert figures["aopc_negative"].axes[0].get_title("left").endswith("lower is better")
    assert figures["log_odds_negative"].axes[0].get_title("left").endswith("higher is better")


def test_top_words() -> None:
    run = small(texts=["great but slow", "Great great day", "fine day", "awful"])
    top = top_words(run._stored, ["omission"])[["Word", "Mean share", "Texts"]].to_numpy().tolist()
    # "Great" has no weight, but is counted with "great": 2/3 of the first text and all of the second.
    assert top == [["awful", 1, 1], ["great", pytest.approx(5 / 9), 2], ["fine", pytest.approx(1 / 3), 1]]


def test_the_terminal_and_every_later_page_give_the_verdict_by_one_metric(tmp_path, capsys) -> None:
    data, folder = tmp_path / "data.csv", tmp_path / "run"
    data.write_text("text\n" + "".join(f"a great lamp number {number}\n" for number in range(12)))
    evaluate = ["evaluate", "samples:sentiment", data, "--methods", "omission", "--out", folder]
    for command, metric in (
        (evaluate, "area"),
        ([*evaluate, "--metric", "switching_point"], "switching_point"),
        (["report", folder], "switching_point"),
    ):
        assert main(list(map(str, command))) == 0
        advice = whyword.load_run(folder).verdict(metric=metric).sentences[0]
        assert advice in " ".join(capsys.readouterr().out.split())
        page = prose((folder / "report.html").read_text(encoding="utf-8"))
        assert advice in page and f"Verdict by {METRICS[metric].title}" in page
        assert page.partition("What the terms")[0].count(METRICS[metric].description) == 1


def test_a_large_run_shows_a_stated_sample(run: whyword.Run, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(text_browser, "MAX_BYTES", 5000)
    page = run.to_html()
    count = len(embedded(page)["texts"])
    assert 0 < count < 18
    assert f"holds {count} of the 18 explained texts" in prose(page)


def test_one_text_without_labels_or_references() -> None:
    page_text = prose(small(texts=["great"], reference=False).to_html())
    assert "Too few texts for a verdict" in page_text
    assert "omission 0.200 –" in page_text
    assert " nan" not in page_text


def test_only_a_reference_line() -> None:
    assert "No method competes" in prose(small(methods=["random"]).to_html())


def test_regression() -> None:
    page = small(whyword.load(lambda texts: 1000 * sentiment(texts), outputs="regression")).to_html()
    assert "Log-odds" not in page
    assert "Switching point" not in page
    curve = np.frombuffer(base64.b64decode(embedded(page)["texts"][0]["curves"][0]), "<f4")
    assert curve[:2] == pytest.approx([590, 390])


def test_multilabel_pairs() -> None:
    def both(pairs: list[tuple[str, str]]) -> np.ndarray:
        return np.array([sentiment(list(pair)) for pair in pairs])

    model = whyword.load(both, outputs="multilabel", classes=["first", "second"])
    first, second = embedded(small(model, [("a great", "fine b"), ("slow", "awful")]).to_html())["texts"]
    assert (first["predicted"], second["predicted"]) == ([0, 1], [])
    assert first["segments"] == [[["a", 0], " ", ["great", 1]], [["fine", 2], " ", ["b", 3]]]


def test_failed_texts_make_a_partial_report(tmp_path: Path) -> None:
    def fragile(texts: list[str]) -> np.ndarray:
        if any("film" in text for text in texts):
            raise RuntimeError("<no films>")
        return sentiment(texts)

    run = small(fragile, out=tmp_path)
    page_text = prose((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "This run is partial: 1 of 3 texts" in page_text
    assert "Failed texts #1" in page_text
    assert "<no films>" in page_text
    assert all(table.caption.endswith("(partial run)") for table in ReportContents(run._results).tables.values())


def test_a_run_with_no_record_yet(run: whyword.Run, tmp_path: Path) -> None:
    for name in ("manifest.json", "texts.jsonl"):
        (tmp_path / name).write_bytes((run.folder / name).read_bytes())
    assert main(["report", str(tmp_path), "--export", str(tmp_path / "out")]) == 0
    assert "18 of 19 texts are not finished" in prose((tmp_path / "report.html").read_text(encoding="utf-8"))


@pytest.mark.slow
def test_runs_side_by_side(run: whyword.Run, tmp_path: Path) -> None:
    other = small(out=tmp_path / "other", units="types")
    tables = comparison.tables_to_export(comparison.name_runs([run._results, other._results]))
    areas = tables["area"].frame.set_index("Method")
    assert areas["other"]["omission"].mean == other.summary()["mean"][0]
    assert np.isnan(areas["other"]["shap"].mean)
    assert list(tables["aopc_all"].frame.columns) == ["Run", "Method", "K = 1", "K = 2", "K = 3"]
    page = tmp_path / "both.html"
    assert main(["report", str(run.folder), str(other.folder), "--out", str(page)]) == 0
    page_text = prose(page.read_text(encoding="utf-8"))
    assert "Units words types" in page_text
    assert " nan" not in page_text


@pytest.mark.slow
def test_the_command_needs_only_the_folder(run: whyword.Run, tmp_path: Path) -> None:
    script = "import sys, whyword.cli as cli; cli.main(); assert not {'torch', 'matplotlib.pyplot'} & set(sys.modules)"
    page = tmp_path / "new" / "page.html"
    subprocess.run([sys.executable, "-c", script, "report", run.folder, "--out", page], check=True)
    assert run.verdict().sentences[0] in prose(page.read_text(encoding="utf-8"))


def test_the_command_refuses_bad_places(run: whyword.Run, tmp_path: Path, capsys: pytest.CaptureFixture[str]) -> None:
    assert main(["report", str(tmp_path)]) == 2
    assert "is not a run" in capsys.readouterr().err
    assert main(["report", str(run.folder), "--out", str(tmp_path)]) == 2
    assert "is a folder" in capsys.readouterr().err
