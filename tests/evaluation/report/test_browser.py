"""The pages in real Chromium. The `tab` fixture also holds that nothing is logged or requested."""

from pathlib import Path

import pytest
from playwright.sync_api import Page, expect
from samples import ARABIC, CLASSES, MARKUP, ODD_NAME, sentiment

import whyword
from whyword.display.pages import explanations_page
from whyword.explainers.catalogue import method_styles
from whyword.text.units import Span


@pytest.fixture
def report(tab: Page, run: whyword.Run) -> Page:
    tab.goto((run.folder / "report.html").as_uri())
    return tab


def rows(page: Page) -> list[int]:
    return page.eval_on_selector_all("#texts .text", "all => all.map(text => Number(text.dataset.row))")


def test_search_filters_and_pages(report: Page) -> None:
    assert rows(report) == list(range(15))
    report.click("#next")
    assert rows(report) == [16, 17, 18]
    report.fill("#search", "AWFUL h")
    assert rows(report) == [6]
    report.fill("#search", "")
    report.select_option("#outcome", "wrong")
    assert rows(report) == [1, 6]
    report.select_option("#class", label=CLASSES[0])
    assert rows(report) == [6]
    report.fill("#search", "nowhere")
    assert report.inner_text("#status") == "No text matches."


def test_scores_show_on_hover_and_focus(report: Page) -> None:
    tip = "word => getComputedStyle(word, '::after').content"
    words = report.locator("#texts .words").first.locator(".shade")
    assert words.nth(3).evaluate(tip) == "none"
    words.nth(3).hover()
    assert (words.nth(3).inner_text(), words.nth(3).evaluate(tip)) == ("great", '"+0.2"')
    words.first.focus()
    for _ in range(7):
        report.keyboard.press("ArrowRight")
    assert (words.last.inner_text(), words.last.evaluate(tip)) == ("slow", '"-0.1"')


def test_deletion_curve(report: Page) -> None:
    points = report.locator(".curve polyline").first.get_attribute("points").split()
    heights = [(150 - float(point.split(",")[1])) / 140 for point in points]
    assert heights == pytest.approx([0.59, *[0.39] * 7, 0.49], abs=1e-5)


@pytest.mark.parametrize(
    ("search", "text", "direction"),
    [
        ("</script>", MARKUP, "ltr"),
        ("الخدمة", ARABIC, "rtl"),
        ("汤", "这汤太咸了 awful", "ltr"),
        ("🦉", "🦉 great \ufffd owl =1+1", "ltr"),
    ],
)
def test_texts_stay_text(report: Page, search: str, text: str, direction: str) -> None:
    report.fill("#search", search)
    paragraph = report.locator("#texts .words").first
    assert paragraph.text_content() == text
    assert paragraph.evaluate("text => getComputedStyle(text).direction") == direction
    assert paragraph.locator("[style='--strength:1.00']").inner_text() in ("awful", "great")
    assert report.locator("#texts .name bdi").all_inner_texts() == ["omission", "shap", ODD_NAME]
    assert ODD_NAME in report.locator(".chart text").all_text_contents()


@pytest.mark.chromium
def test_fits_a_phone_and_follows_dark_mode(report: Page) -> None:
    report.set_viewport_size({"width": 360, "height": 740})
    report.emulate_media(color_scheme="dark")
    assert report.evaluate("document.body.scrollWidth") == 360
    ink = report.evaluate("getComputedStyle(document.body).color")
    assert ink == "rgb(236, 238, 242)"
    fills = report.eval_on_selector_all(".chart text", "all => all.map(text => getComputedStyle(text).fill)")
    assert set(fills) == {ink}


@pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")
def test_the_unseen_tail_is_marked(tab: Page, tmp_path: Path) -> None:
    run = whyword.evaluate(sentiment, ["great but slow"], methods=["omission"], units=lambda _: [(0, 5)], out=tmp_path)
    # What a model with a length limit records, without loading one.
    ((_, entry),) = run._stored.rows()
    entry.text_record.unseen = [Span(6, 14)]
    run._stored.journal.append(entry.text_record)
    tab.set_content(whyword.load_run(tmp_path).to_html())
    assert tab.locator("#texts .unseen").all_inner_texts() == ["but slow"]
    assert tab.locator("#texts .shade").all_inner_texts() == ["great"]
    assert tab.locator("dt:text('Cut texts') + dd").inner_text() == "#0"


def test_page_of_explanations(tab: Page, tmp_path: Path) -> None:
    groups = [
        [whyword.explain(sentiment, text, method=method).to_dict() for method in ("omission", "shap")]
        for text in (MARKUP, ARABIC, "")
    ]
    page = tmp_path / "page.html"
    page.write_text(explanations_page(groups, method_styles(["omission", "shap"])), encoding="utf-8")
    tab.goto(page.as_uri())
    assert tab.locator(".words").all_text_contents() == [MARKUP, MARKUP, ARABIC, ARABIC, "", ""]
    assert tab.locator(".words .shade", has_text="awful").first.get_attribute("data-score") == "+0.3"


def open_rows(page):
    return page.eval_on_selector_all("#texts .text[open]", "all => all.map(text => Number(text.dataset.row))")


def test_search_marks_its_matches(report):
    report.fill("#search", "SLOW T")
    assert report.locator("#texts mark").all_inner_texts() == ["slow t"] * 5
    assert report.locator("#texts .words").first.locator(".match").all_inner_texts() == ["slow", "too"]


def test_reload_and_a_copied_link_keep_the_text_and_the_filters(report):
    report.fill("#search", "awful")
    report.select_option("#match", "words")
    page_rows, before = rows(report), open_rows(report)
    report.click(f"#texts [data-row='{page_rows[2]}'] summary")
    report.wait_for_url(f"**+{page_rows[2]}")
    link = report.url
    report.reload()
    assert (rows(report), open_rows(report)) == (page_rows, [*before, page_rows[2]])
    report.goto("about:blank")
    report.goto(link)
    assert (report.input_value("#search"), rows(report), open_rows(report)) == (
        "awful",
        page_rows,
        [*before, page_rows[2]],
    )


def test_a_class_keeps_its_colour_on_every_text(report):
    def colour(search, word):
        report.fill("#search", search)
        shade = report.locator("#texts .words").first.locator(".shade", has_text=word)
        return shade.evaluate("word => getComputedStyle(word).backgroundColor").split(",")[:3]

    # "slow" speaks against the class of the first text, and for that of the second.
    assert colour("soup", "slow") == colour("queue", "slow") != colour("soup", "great")


@pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")
def test_what_is_seen_is_found_and_whole_words_can_be_asked_for(tab, tmp_path):
    texts = ["Billion  NEW\u00a0York", "Bush", "the US, again", "cafe\u0301 isn\u2019t co\u00adoperating", "这US汤太咸"]
    whyword.evaluate(sentiment, texts, methods=["omission"], k=[1], reference=False, out=tmp_path)
    tab.goto((tmp_path / "report.html").as_uri())

    def search(query):
        tab.fill("#search", query)
        return rows(tab)

    assert search("billion new york") == search("Billion   NEW") == [0]
    assert search("caf\u00e9 isn't cooperating") == [3]
    assert search("us") == [1, 2, 4]
    tab.select_option("#match", label="Whole words")
    tab.reload()
    assert rows(tab) == [2, 4]
    assert [search(query) for query in ("us,", "汤", "illion", "cafe")] == [[2], [4], [], []]


def test_a_mistake_says_what_is_true_and_what_was_predicted(report):
    report.select_option("#outcome", "wrong")
    tags = report.locator("#texts summary").first.locator(".tag").all_inner_texts()
    assert tags == [f"true {CLASSES[0]}: 0.410", f"predicted {CLASSES[1]}: 0.590"]
    legends = [legend for legend in report.locator(".legend").all_inner_texts() if "random" in legend]
    assert len(legends) > 1
    assert all("random (a baseline, not a method)" in legend for legend in legends)


def test_the_first_screen_has_the_advice_and_the_leaderboard(report, run):
    assert report.inner_text("#Verdict + p") == run.verdict().sentences[0]
    expect(report.locator(".leaderboard")).to_be_in_viewport(ratio=0.99)


def test_the_keys_are_mentioned_and_the_focus_follows(report):
    assert "arrow keys" in report.inner_text("#keys")
    for button, first_row in (("#next", "#16"), ("#previous", "#0")):
        report.press(button, "Enter")
        expect(report.locator(":focus")).to_contain_text(first_row)
        expect(report.locator(":focus")).to_be_in_viewport()
    report.fill("#search", "awful h")
    report.press("nav a:text('Words')", "Enter")
    expect(report.locator("h2:text('Words')")).to_be_in_viewport()
    assert rows(report) == [6]
