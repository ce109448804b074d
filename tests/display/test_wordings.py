import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from samples import prose, sentiment

import whyword
from whyword.display.answers import describe_change, word_edits
from whyword.text.edits import Edit, apply_edits

MODEL = whyword.load(sentiment, classes=["bad", "good"])
texts = st.text("ab, \n汤", max_size=12)


def explain(text, model=MODEL, **options):
    return whyword.explain(model, text, method="omission", **options)


def change(before, after, model=MODEL):
    return describe_change(explain(before, model).to_dict(), explain(after, model).to_dict())


@given(st.tuples(texts, texts), st.tuples(texts, texts))
def test_the_edits_give_exactly_the_other_text(before, after):
    assert apply_edits(before, word_edits(before, after)) == after


def test_edits_are_of_whole_words():
    assert word_edits("a slow, fine film", "a slower, film") == [Edit(2, 6, "slow", "slower"), Edit(8, 13, "fine ", "")]


def test_a_change_follows_one_class_though_the_targets_differ():
    assert change("a great film", "a slow film") == (
        'With "slow" in place of "great", the answer changes from good to bad: good goes from 69% to 39%.'
    )
    assert change("so great film", "great film too") == (
        'With "so" taken out and "too" added, the answer is still good: good stays at 69%.'
    )

    def three(texts):
        return np.array([[0.6, 0.3, 0.1] if "x" in text else [0.1, 0.2, 0.7] for text in texts])

    assert change("x", "y", whyword.load(three, classes=["a", "b", "c"])).endswith("a to c: a goes from 60% to 10%.")
    regression = whyword.load(sentiment, outputs="regression")
    assert change("great", "great fine", regression) == 'With "fine" added, the value goes from 0.690 to 0.740.'


def test_another_models_answer_is_not_put_down_to_the_edit():
    other = explain("slow", lambda texts: sentiment(texts)).to_dict()
    assert "another model" in describe_change(explain("great").to_dict(), other)


def test_compare_shows_wordings_with_their_edits():
    html = whyword.compare([explain("a great <b>"), explain("a slow <b>"), explain("a great <b>")]).to_html()
    assert "a <del>great</del><ins>slow</ins> &lt;b&gt;" in html
    assert "good goes from 69% to 39%" in prose(html)
    assert prose(html).count("Wording") == 2
