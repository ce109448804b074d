import numpy as np
import pandas as pd
import pytest
from invented import audit, english_reviews, fires_on
from samples import ARABIC, prose, sentiment

import whyword
from whyword.counterfactuals.result import as_blocks
from whyword.display.blocks import Bullets, Paragraph
from whyword.display.document import render_fragment
from whyword.display.pages import counterfactuals_page, explanations_page, words_page
from whyword.explainers.catalogue import method_styles

pytestmark = pytest.mark.filterwarnings("ignore::whyword.WhywordWarning")
LONG_WORD = "antidisestablishment" * 4
SCORES = pd.DataFrame(
    [
        ("<b>", "x", 0.6, 0.1, 3, 0.25, True),
        ("#", "x", 0.5, 0.0, 9, 0.0, False),
        ("bank", "x", 0.9, 0.4, 2, np.nan, False),
        (LONG_WORD, "y", 0.3, -0.2, 1, np.nan, False),
    ],
    columns=["word", "class", "score", "lift", "texts", "flips", "shortcut"],
)

# The label is a pseudo-element, so its box is worked out from its paragraph's.
LABEL_FAULTS = """word => {
  const label = getComputedStyle(word, "::after"), frame = word.offsetParent.getBoundingClientRect();
  const left = frame.left + parseFloat(label.left), top = frame.top + parseFloat(label.top);
  const right = left + parseFloat(label.width), bottom = top + parseFloat(label.height);
  const covers = box => box.left < right && left < box.right && box.top < bottom && top < box.bottom;
  const parts = [...document.querySelectorAll(".words .shade, .name b, .name small, .reason, .key")];
  const faults = parts.filter(part => [...part.getClientRects()].some(covers)).map(part => part.textContent);
  return left >= 0 && right <= innerWidth ? faults : ["off screen"];
}"""
IS_CUT = """() => [document.documentElement, ...document.querySelectorAll(".scrolls")]
  .some(part => part.scrollWidth > part.clientWidth)"""


def page_of(*texts):
    methods = ("omission", "lime")
    groups = [[whyword.explain(sentiment, text, method=method).to_dict() for method in methods] for text in texts]
    return explanations_page(groups, method_styles(methods))


def page_of_counterfactual(text, **options):
    result = whyword.counterfactual(sentiment, text, masked_model=None, **options)
    return counterfactuals_page([as_blocks(result)], LONG_WORD)


def test_flips_and_strength_are_separate_lists_without_idle_words():
    page_text = prose(words_page(SCORES, ["A note."], "my model"))
    assert "Word Flips Class Texts <b> 25.0% x 3 The strongest" in page_text
    assert "bank 0.400 0.900 2 x <b> 0.100 0.600 3 x" in page_text
    assert all(part in page_text for part in ("A note.", "Model: my model"))
    assert "#" not in page_text
    assert "No word moves the model" in prose(words_page(SCORES[["word", "class", "score"]].assign(lift=1e-12), []))


def test_a_command_is_code_and_a_users_backticks_stay():
    html = render_fragment([Paragraph('Run `whyword audit` on "`<b>`".'), Bullets(["Pass `--out`."])])
    assert "Run <code>whyword audit</code> on &#34;`&lt;b&gt;`&#34;." in html
    assert "Pass <code>--out</code>." in html


def test_a_counterfactuals_page_names_the_model_and_keeps_the_notes():
    page_text = prose(page_of_counterfactual("a great film", keep="great"))
    assert f"Model: {LONG_WORD}" in page_text
    assert "were not edited" in page_text
    assert "limit of queries" in prose(page_of_counterfactual("great great and a fine film too", budget=3))


def test_the_key_is_true_in_dark_mode_too():
    assert "More colour is stronger" in prose(page_of("great"))


def test_labels_stay_on_screen_and_cover_nothing(tab):
    tab.set_viewport_size({"width": 320, "height": 900})
    tab.set_content(page_of("I slow it down, and then a great cast goes on and on", ARABIC))
    faults = tab.eval_on_selector_all(
        ".words .shade", f"words => words.flatMap(word => (word.focus(), ({LABEL_FAULTS})(word)))"
    )
    assert faults == []


def test_nothing_is_cut_at_any_width(tab):
    text = f"a great {LONG_WORD}"
    for page in (page_of(text, f"a slow {LONG_WORD}"), page_of_counterfactual(text), words_page(SCORES, [])):
        tab.set_content(page)
        for width in (320, 641, 768, 1280):
            tab.set_viewport_size({"width": width, "height": 900})
            assert not tab.evaluate(IS_CUT), (tab.title(), width)


@pytest.mark.parametrize("columns", [["word", "class", "score", "lift"], list(SCORES)])
def test_the_words_page_has_whole_words_and_one_scale(tab, columns):
    scores = SCORES.replace({LONG_WORD: "internationally"})[columns]
    tab.set_content(words_page(scores, []))
    for width in (320, 641, 768, 1280):
        tab.set_viewport_size({"width": width, "height": 900})
        assert tab.get_by_text("internationally").evaluate("word => word.getClientRects().length") == 1, width
        assert not tab.evaluate(IS_CUT), width
    widths = [bar.bounding_box()["width"] for bar in tab.locator("table").last.locator(".bar").all()]
    assert np.divide(widths, widths[0]) == pytest.approx([1, 0.25, 0.5], abs=0.02)


def test_a_repairs_page_marks_what_was_taken_out(tab):
    texts, labels = english_reviews(40)
    audited = audit(fires_on("splendid"), texts, labels, budget=200)
    training = ["a lantern <b>here", "a lantern there", "fine", "good"]
    tab.set_content(whyword.repair(training, [1, 1, 0, 0], audited, cues=["lantern"]).to_html())
    tab.fill("#search", "<b>")
    assert tab.inner_text("#status") == "1 to 1 of 1"
    assert tab.locator("#changes del").all_inner_texts() == ["lantern "]
