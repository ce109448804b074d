"""Every kind of page, on a phone and on paper."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from samples import CLASSES, LABELS, TEXTS, sentiment
from toys import additive, logistic, reviews, total

import whyword
from whyword.cli import main
from whyword.display.blocks import Columns, EstimateCell, Folded, Leaderboard, Table
from whyword.display.document import render_page
from whyword.explainers.catalogue import method_styles

# What reaches past the screen's edge, or holds more than it shows.
TOO_WIDE = """() => [...document.body.querySelectorAll("*")].filter((node) => {
    const box = node.getBoundingClientRect(), style = getComputedStyle(node);
    if (!node.checkVisibility() || box.width <= 1 || node.closest("svg *, select")) return false;
    // A table that sorts keeps its columns, and scrolls in a frame that the keyboard reaches.
    if (node.closest(".scrolls[tabindex]")) return false;
    return box.right > innerWidth + 1 || (style.overflowX !== "visible" && node.scrollWidth > node.clientWidth + 1);
}).map((node) => node.outerHTML.slice(0, 80))"""
OVERLAPPING = """() => [...document.querySelectorAll("svg")].flatMap((chart) => {
    const labels = [...chart.querySelectorAll("text")].map((text) => [text.textContent, text.getBoundingClientRect()]);
    const shared = (a, b, low, high) => Math.min(a[high], b[high]) - Math.max(a[low], b[low]);
    return labels.flatMap(([name, a], index) => labels.slice(0, index)
        .filter(([, b]) => shared(a, b, "left", "right") > 1 && shared(a, b, "top", "bottom") > a.height / 3)
        .map(([other]) => [name, other]));
})"""
# The columns' titles in which a word runs over two lines.
BROKEN_TITLES = r"""() => [...document.querySelectorAll("thead th")].filter(({ firstChild: text }) =>
    [...(text?.data ?? "").matchAll(/[a-z]+/gi)].some((word) => {
        const range = new Range();
        range.setStart(text, word.index);
        range.setEnd(text, word.index + word[0].length);
        return new Set([...range.getClientRects()].map((box) => box.top)).size > 1;
    })).map((title) => title.textContent)"""
UNFOLD = "document.querySelectorAll('details').forEach((details) => details.open = true)"


@pytest.fixture(scope="module")
def pages(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    texts = reviews(60)
    labels = [int(total(text) > 0.1) for text in texts]
    data = folder / "data.csv"
    data.write_text("text,label\n" + "".join(f"{text},{label}\n" for text, label in zip(texts, labels, strict=True)))
    model = whyword.load(sentiment, classes=CLASSES)
    whyword.evaluate(model, TEXTS[:12], LABELS[:12], methods=["omission"], units="types", out=folder / "other")
    whyword.audit(additive, texts, labels, against=logistic, out=folder)
    for name, *arguments in (
        ("explain", "toys:additive", texts[0], "--method", "omission,shap", "--html"),
        ("counterfactual", "toys:additive", texts[0], "--delete-only", "--html"),
        ("words", "toys:additive", data, "--html"),
        ("profile", data, "--html"),
        ("report", run.folder, folder / "other", "--out"),
    ):
        assert main([name, *map(str, arguments), str(folder / f"{name}.html")]) == 0
    return {path.stem: path for path in folder.glob("*.html")} | {"run": run.folder / "report.html"}


every_page = pytest.mark.parametrize(
    "name", ["run", "report", "audit", "explain", "counterfactual", "words", "profile"]
)


@every_page
def test_nothing_is_cut_at_any_width_and_no_labels_overlap(tab, pages, name):
    tab.goto(pages[name].as_uri())
    tab.evaluate(UNFOLD)
    for width in (1280, 768, 641, 320):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(TOO_WIDE) == tab.evaluate(BROKEN_TITLES) == [], width
    assert tab.evaluate(OVERLAPPING) == []


def test_the_words_keep_their_bars_on_a_phone(tab, pages):
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto(pages["words"].as_uri())
    assert tab.locator(".bar").last.is_visible()


def test_an_audit_tells_its_two_models_apart(tab, pages):
    tab.goto(pages["audit"].as_uri())
    assert len(set(re.findall(r"with the fingerprint (\w+)", tab.inner_text("dl")))) == 2


def test_tables_with_many_columns_and_long_names_are_never_cut(tab, run):
    names = ["integrated_gradients", "gradient_x_input", "a_method_of_my_own_with_a_long_name", *"abcdefghi"]
    estimate = EstimateCell(-0.0012, -0.00034, 12345.0, best=True)
    grid = pd.DataFrame([[name, *[estimate] * len(names)] for name in names], columns=["Method", *names])
    board = run.verdict().leaderboard
    board = board.assign(method=names[: len(board)], seconds=0.00004, queries=12345.0)
    leaderboard = Leaderboard(board, method_styles(names), "Comprehensiveness")
    blocks = [leaderboard, *(Table(grid.iloc[:, :count]) for count in (3, 4, 6, 7, 12, 13))]
    tab.set_content(render_page("Tables", [*blocks, Columns([Folded("", blocks, open=True)] * 2)]))
    for width in (320, 480, 641, 720, 768, 900, 1024, 1280):
        tab.set_viewport_size({"width": width, "height": 800})
        assert tab.evaluate(TOO_WIDE) == [], width
    assert tab.locator(".fitted thead").first.is_visible()


@pytest.mark.chromium
def test_print_is_whole(tab, pages):
    tab.goto(pages["run"].as_uri())
    hidden = "[...document.querySelectorAll('table')].filter((table) => !table.checkVisibility()).length"
    assert tab.evaluate(hidden) > 0
    tab.set_viewport_size({"width": 700, "height": 1000})
    tab.emulate_media(media="print")
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert (tab.evaluate(hidden), tab.evaluate(TOO_WIDE)) == (0, [])


def test_the_comparison_starts_with_accuracy(tab, pages):
    tab.goto(pages["report"].as_uri())
    assert tab.locator("h2").first.inner_text() == "Which model is right"
    assert "Of the 12 texts that they share, the predicted class differs on 0." in tab.inner_text("main")


def test_the_focus_follows_in_an_audit_s_texts(tab, pages):
    tab.goto(pages["audit"].as_uri())
    tab.fill("#lookup input", "film")
    tab.locator("#looked-up button").first.click()
    tab.press("#viewer-pager :text('Next')", "Enter")
    expect(tab.locator("#viewer-top")).to_be_focused()
    expect(tab.locator("#viewer article").first).to_be_in_viewport()
