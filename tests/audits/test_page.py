"""The audit's page in a real browser."""

import pandas as pd
import pytest
from invented import fires_on, texts_with

from whyword.cli import main

model = fires_on("zorp")


@pytest.fixture
def audit_page(tab, tmp_path):
    texts, labels = texts_with("zorp", "quux", count=200)
    texts[3] += " <img src=x onerror=alert(1)> rareword"
    labels[:30] = 0
    pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / "data.csv", index=False)
    assert main(["audit", f"{__file__}:model", str(tmp_path / "data.csv"), "--out", str(tmp_path)]) == 0
    tab.set_viewport_size({"width": 390, "height": 800})
    tab.goto((tmp_path / "audit.html").as_uri())
    return tab


def test_any_word_can_be_looked_up(audit_page):
    for word, verdict in (("Zorp", "Used for 1"), ("quux", "Not used"), ("rareword", "Not tested")):
        audit_page.fill("#lookup input", word)
        assert verdict in audit_page.inner_text("#looked-up")
    audit_page.click("#looked-up button")
    opened = audit_page.inner_text("#viewer")
    assert "Line 5 · labelled 0 · predicted 1" in opened
    assert "<img src=x" in opened
    assert "zorp (for)" in opened
    assert audit_page.locator("#viewer img").count() == 0


def test_a_cell_opens_all_its_texts_and_the_page_fits_a_phone(audit_page):
    assert audit_page.evaluate("document.documentElement.scrollWidth") <= 390
    audit_page.locator("figure", has_text="confusion.csv").locator("button", has_text="30").click()
    assert audit_page.inner_text("#viewer-count") == "20 of 30 texts"
    audit_page.click("#viewer-more")
    assert audit_page.locator("#viewer article").count() == 30
    assert audit_page.is_hidden("#viewer-more")
