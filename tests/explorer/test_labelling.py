"""Labelling live texts in a real browser."""

import numpy as np
import pytest
from invented import FILLERS, audit
from playwright.sync_api import expect

import whyword
from whyword.audits.live.labels import read_live
from whyword.explorer.open_audit import OpenAudit

HOSTILE = '<img src=x onerror="document.title=1">'
INTENTS = [f"card_{word}" for word in FILLERS] + ["card"]


def flat_vectors(texts):
    return np.array([[len(text), 9.0] for text in texts])


@pytest.mark.parametrize(
    ("classes", "outputs", "keys", "label"),
    [
        (["0", "1"], "probabilities", ["1"], "1"),
        (["ham", "spam"], "probabilities", ["2"], "spam"),
        (INTENTS, "probabilities", [*"wb card", "ArrowDown", "Enter"], "card_wbb"),
        (["rude", "spam", "threat"], "multilabel", ["3", "2", "1", "2", "Enter"], "rude, threat"),
    ],
)
def test_live_texts_are_labelled_by_key_and_stored_at_once(explore, browser, tmp_path, classes, outputs, keys, label):
    def predict(texts):
        return np.eye(len(classes))[[len(text.split()) % len(classes) for text in texts]]

    model = whyword.load(predict, classes=classes, outputs=outputs)
    texts = [" ".join(FILLERS[:count]) for count in range(1, 30)]
    live = [f"{HOSTILE} {word}" for word in FILLERS[:4]]
    # A key names a class, whatever the labels of the data mean.
    swap = dict(zip(classes[:2], classes[1::-1], strict=True))
    audit(model, texts, live=live, label_map=swap, encoder=flat_vectors, budget=100, out=tmp_path)
    in_order = [one.text for one in read_live(tmp_path)]
    page = browser.new_page()
    explorer = explore(model, audit=OpenAudit(tmp_path))
    outdated = {"row": 0, "text": "Of an earlier audit", "label": "skip"}
    assert "no such live text" in explorer.ask("label", answer=outdated)["error"]
    page.goto(explorer.address)
    page.click("#to-label")

    def press(keys, place):
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#text")).to_have_text(in_order[place], timeout=30_000)
        return [one.answer for one in read_live(tmp_path)]

    has_keys = len(classes) < 10
    none = "no label" if outputs == "multilabel" else "none of these"
    assert press([], 0) == [None] * 4
    assert press(keys, 1) == [label, None, None, None]
    assert press("s" if has_keys else [*"skip", "Enter"], 2) == [label, "skip", None, None]
    page.reload()
    press([], 2)
    assert press(["u" if has_keys else "Control+z"], 1) == [label, None, None, None]
    assert press("n" if has_keys else [*"none", "Enter"], 2) == [label, none, None, None]
    page.close()
