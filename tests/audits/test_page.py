"""The audit's page in a real browser."""

import pandas as pd
import pytest
from invented import fires_on, texts_with
from playwright.sync_api import expect

from whyword.cli import main

model = fires_on("zorp")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    texts, labels = texts_with("zorp", "quux", count=200)
    texts[0] += "\nover two lines"
    texts[3] += " <img src=x onerror=alert(1)> rareword"
    labels[:30] = 0
    pd.DataFrame({"text": texts, "label": labels}).to_csv(folder / "data.csv", index=False)
    arguments = [f"{__file__}:model", str(folder / "data.csv"), "--out", str(folder), "--second-opinion", "none"]
    assert main(["audit", *arguments]) == 0
    return folder


@pytest.fixture
def audit_page(tab, folder):
    tab.set_viewport_size({"width": 320, "height": 800})
    tab.goto((folder / "audit.html").as_uri())
    return tab


def test_any_word_can_be_looked_up_and_a_mistake_shows_its_own_words(audit_page):
    for word, verdict in (("Zorp", "Used for 1"), ("rareword", "Not tested")):
        audit_page.fill("#lookup input", word)
        assert verdict in audit_page.inner_text("#looked-up")
    audit_page.click("#looked-up button")
    assert "<img src=x" in audit_page.inner_text("#viewer")
    assert audit_page.locator("img").count() == 0
    assert audit_page.locator("#viewer .deciding").all_inner_texts() == ["zorp"]


def test_the_page_and_the_tables_name_a_text_by_its_line_in_the_file(audit_page, folder):
    audit_page.fill("#lookup input", "rareword")
    audit_page.click("#looked-up button")
    assert "Line 6 · labelled 0 · predicted 1" in audit_page.inner_text("#viewer")
    assert "rareword" in (folder / "data.csv").read_text().splitlines()[6 - 1]
    for name in ("labels.csv", "mistakes.csv"):
        assert "rareword" in pd.read_csv(folder / name).set_index("line").text[6]


def test_a_cell_opens_all_its_texts_and_the_page_fits_a_phone(audit_page):
    assert audit_page.evaluate("document.documentElement.scrollWidth == document.documentElement.clientWidth")
    audit_page.locator(".matrix").get_by_role("button", name="30", exact=True).click()
    assert audit_page.inner_text("#viewer-pager span") == "1 to 20 of 30"
    audit_page.click("#viewer-pager :text('Next')")
    assert audit_page.locator("#viewer article").count() == 10
    assert audit_page.is_disabled("#viewer-pager :text('Next')")


def test_back_and_a_click_outside_close_the_dialog(audit_page):
    for close in (audit_page.go_back, lambda: audit_page.mouse.click(2, 2)):
        audit_page.locator(".matrix button").first.click()
        audit_page.click("#viewer-title")
        expect(audit_page.locator("#viewer")).to_be_visible()
        close()
        expect(audit_page.locator("#viewer")).to_be_hidden()
        assert audit_page.url.endswith("audit.html")


def test_a_long_table_is_sorted_and_searched_beyond_the_rows_that_are_drawn(audit_page, folder):
    reliance = pd.read_csv(folder / "reliance.csv")
    table = audit_page.locator("figure", has_text="reliance.csv")
    assert table.locator("tbody tr").count() == 10 < len(reliance)
    for counts in (reliance.texts.nlargest(10), reliance.texts.nsmallest(10)):
        table.get_by_role("button", name="Texts").click()
        assert table.locator("td:nth-child(3)").all_inner_texts() == list(map(str, counts))
    table.get_by_role("searchbox").fill("ZORP")
    found = table.locator("td:first-child").all_inner_texts()
    assert "zorp" in found and all("zorp" in name for name in found)


def test_a_suspects_command_is_copied(audit_page):
    audit_page.locator(".suspects").get_by_role("button", name="Copy").first.click()
    audit_page.press("#lookup input", "ControlOrMeta+v")
    expect(audit_page.locator("#lookup input")).to_have_value("--reject zorp")
