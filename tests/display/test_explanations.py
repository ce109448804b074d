from dataclasses import replace
from pathlib import Path

import matplotlib
import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient
from samples import prose, sentiment

import whyword
from whyword.display import charts
from whyword.display.blocks import Chart, Heading, Paragraph, SideBySide, Table
from whyword.display.canvas import to_png, to_svg
from whyword.display.document import render_page
from whyword.display.highlighting import UNSEEN, split_by_units
from whyword.explainers.catalogue import method_styles
from whyword.explanations.api import compare
from whyword.text.units import Span

TEXT = "A great cast but slow"


def bars_of(words):
    record = whyword.explain(sentiment, "great", method="omission").to_dict()
    return charts.top_words_chart(record | {"words": words, "scores": [1] * len(words)}, len(words))


def test_repeated_words_share_a_unit_and_the_tail_is_marked() -> None:
    seen = whyword.explain(sentiment, "great or great", method="omission", units="types")
    cut = replace(seen, text="great or great <end>", unseen=[Span(15, 20)])
    expected = [("great", 0), (" ", None), ("or", 1), (" ", None), ("great", 0), (" ", None), ("<end>", UNSEEN)]
    assert split_by_units(cut.to_dict()) == [expected]
    assert 'length limit">&lt;end&gt;</span>' in cut._repr_html_()


def test_compare() -> None:
    first, second = (whyword.explain(sentiment, TEXT, method=method) for method in ("omission", "shap"))
    assert compare([first, second])._repr_html_().count('data-score="-0.1">slow') == 2
    assert 'mainly because of "great"' in prose(first.to_html())
    assert "Model: sentiment" in prose(first.to_html())
    for wrong in ([], first, ["shap"]):
        with pytest.raises(whyword.WhywordError, match="a list of explanations"):
            compare(wrong)


def test_plot_shows_the_largest_scores_with_their_errors() -> None:
    plain = whyword.explain(sentiment, TEXT, method="omission")
    axes = replace(plain, errors=np.arange(5) / 100).plot(top=2).axes[0]
    assert [name.get_text() for name in axes.get_yticklabels()] == ["great", "slow"]
    assert [bar.get_width() for bar in axes.patches] == pytest.approx([0.2, -0.1])
    ends = [segment[:, 0] for segment in axes.collections[0].get_segments()]
    np.testing.assert_allclose(ends, [[0.19, 0.21], [-0.14, -0.06]])
    assert not plain.plot().axes[0].collections
    assert to_png(whyword.explain(sentiment, "").plot())


def test_hierarchy_has_a_row_per_cut() -> None:
    explanation = whyword.explain(sentiment, TEXT, method="hedge")
    rows = explanation.plot_hierarchy().axes[0].containers
    assert [len(row) for row in rows] == [1, 2, 3, 4, 5]
    for phrase in explanation.phrases:
        assert (phrase.start, phrase.end - phrase.start) in [(b.get_x(), b.get_width()) for b in rows[phrase.step]]
    assert all(sum(bar.get_width() for bar in row) == 5 for row in rows)
    with pytest.raises(whyword.WhywordError, match="no hierarchy"):
        whyword.explain(sentiment, TEXT).plot_hierarchy()


def test_charts_ignore_and_keep_the_users_settings() -> None:
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        before = dict(matplotlib.rcParams)
        svg = to_svg(bars_of([r"$\frac$", r"\$", "a\x00\ud83d", "汤"]))
        assert dict(matplotlib.rcParams) == before
    assert all(f">{word}</text>" in svg for word in (r"$\frac$", r"\$", "a\ufffd\ufffd", "汤"))


def test_boxes_and_histograms_hold_the_data() -> None:
    (box,) = (
        charts.switching_boxes({"a": [0, 0.1, 0.2, 0.5, 1, np.nan], "b": []}, method_styles("ab"), "").axes[0].patches
    )
    assert (box.get_x(), box.get_width()) == pytest.approx((0.1, 0.4))
    outline = charts.length_histogram({"a": [1] * 150 + [3] * 49 + [900]}).axes[0].patches[0]
    assert outline.get_data().values.tolist() == [0, 150, 0, 50]


def test_document() -> None:
    blocks = [
        Heading("<h>"),
        Paragraph("a & b \ud83d"),
        Table(pd.DataFrame({"<n>": ["<c>"], "count": [1200], "share": [np.nan]}), "<t>"),
        Chart(bars_of(["<w>"]), "<f>"),
        SideBySide([whyword.explain(sentiment, "great").to_dict()], method_styles(["auto"]), "<s>"),
    ]
    page_text = prose(render_page("<title>", blocks))
    assert "<title> <h> a & b \ufffd <t> <n> count share <c> 1,200 –" in page_text
    assert all(part in page_text for part in ("<w>", "<f>", "<s>", "great"))


@pytest.mark.slow
def test_the_example_notebook_runs(tmp_path: Path) -> None:
    notebook = nbformat.read(Path(__file__).parents[2] / "examples" / "tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    output_kinds = [
        kind for cell in notebook.cells for output in cell.get("outputs", ()) for kind in output.get("data", ())
    ]
    assert output_kinds.count("image/png") == 2
    assert output_kinds.count("text/html") >= 4
    assert (tmp_path / "tour-run" / "report.html").exists()
