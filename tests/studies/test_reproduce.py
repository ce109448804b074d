import pandas as pd
import pytest
from toys import figure, reviews, total

import whyword
from whyword.cli import main
from whyword.studies import published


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
