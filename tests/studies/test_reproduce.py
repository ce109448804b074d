from dataclasses import replace

import pandas as pd
import pytest
import tiny
from toys import figure, reviews, total

import whyword
from whyword.cli import main
from whyword.studies import published
from whyword.training import settings


@pytest.fixture
def reproduce(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    texts = reviews(80)
    pd.DataFrame({"text": texts, "label": [int(total(text) > 0) for text in texts]}).to_csv("imdb.csv", index=False)

    def command(line):
        return main(f"reproduce {line} --data . --out out".split()), *capsys.readouterr()

    return command


@pytest.mark.slow
def test_the_thesis_quickly_then_extended_and_never_mixed(reproduce, tmp_path):
    quick = "thesis --quick --models bilstm --datasets imdb"
    status, out, _ = reproduce(quick)
    assert (status, "no reproduction" in out) == (0, True)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    tables = ["3.2", "3.5", "3.6", *(f"4.{number}" for number in range(1, 9))]
    for part in (*(f"Table {number}" for number in tables), "Figure 3.1", "Figure 4.5", "substitute data: 80 texts"):
        assert part in page

    folder = tmp_path / "out/bilstm-imdb"
    records, weights = (folder / "run/records.jsonl").read_bytes(), (folder / "model/model.safetensors").stat()
    assert reproduce(f"{quick} --texts 6")[0] == 0
    assert (folder / "run/records.jsonl").read_bytes().startswith(records)
    assert (folder / "model/model.safetensors").stat().st_mtime_ns == weights.st_mtime_ns
    (row,) = (
        pd.read_csv("out/faithfulness.csv").query("metric == 'aopc' and method == 'omission' and k == 2").itertuples()
    )
    expected = figure(whyword.load_run(folder / "run"), "omission", "aopc", "all", 2)
    assert (row.texts, row.mean, row.low, row.thesis) == pytest.approx((6, expected.mean, expected.low, 0.270))

    status, _, error = reproduce(f"{quick} --seed 1")
    assert (status, "other seed" in error) == (2, True)
    assert "holds other files" in reproduce("wordsworth")[2]


@pytest.mark.slow
def test_distilbert_gets_its_own_figures_beside_those_of_the_thesis(reproduce, tmp_path, monkeypatch):
    for part in tiny.build("distilbert"):
        part.save_pretrained("base")
    monkeypatch.setitem(settings._DEFAULTS, "distilbert", replace(settings._DEFAULTS["distilbert"], base="base"))
    assert reproduce("thesis --quick --models distilbert --datasets imdb")[0] == 0

    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    # A chart for each of three metrics and three kinds of evidence. Figure 4.1 is the BiLSTM's.
    assert (page.count(">Figure 4.4<"), page.count("Figure 4.1")) == (9, 0)
    for thesis_figure in ("60 (37,500)", "(91.6%)", "(170)", "(5.38)"):
        assert thesis_figure in page
    table = pd.read_csv("out/faithfulness.csv").query("metric == 'aopc' and k == 2").set_index("method")
    run = whyword.load_run("out/distilbert-imdb/run")
    assert table.thesis.to_dict() == {"shap": 0.082, "lime": 0.069, "ig": 0.088, "omission": 0.141, "random": 0.412}
    assert list(table["mean"]) == pytest.approx([figure(run, name, "aopc", "all", 2).mean for name in table.index])


@pytest.mark.slow
def test_the_wordsworth_paper(reproduce, tmp_path):
    status, out, _ = reproduce("wordsworth --texts 3 --epochs 1")
    assert (status, "This is no reproduction" in out) == (0, True)
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    for part in ("Table 1", "Table 2", "Table 3", "Figure 2", "Two reviews", "Top-ten overlap"):
        assert part in page


def test_the_published_tables_are_complete():
    figures = published.read_faithfulness()
    for model, data in published.TRAINING:
        for method in published.METHODS:
            assert all((model, data, 500, "aopc", method, k) in figures for k in (2, 5, 10, 20))
