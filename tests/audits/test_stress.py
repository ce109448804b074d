"""Stress tests report a net loss, name unequal terms, and leave alone what they do not fit."""

import re
import zlib

import numpy as np
import pytest
from invented import audit, by_rule, english_reviews, problems_of, row_of, texts_with
from scipy.special import expit

import whyword


def reads_stem(text):
    """Blind to every edit: no slip or look-alike touches a word of four letters."""
    return "good" in text.lower()


def short_word_reviews(count=300):
    texts, labels = english_reviews(count)
    return [text.replace("splendid", "good").replace("dreadful", "poor") for text in texts], labels


def test_a_model_that_is_blind_to_the_edits_passes_them_all():
    stress = audit(by_rule(reads_stem), *short_word_reviews(), budget=4000).stress
    assert {"lower case", "capitals", "typing slips", "added link", "identity terms in a sentence"} <= set(stress.test)
    assert not stress.real.any()
    assert not stress.changed.any()


@pytest.mark.parametrize(
    ("test", "rule"),
    [
        ("capitals", lambda text: "good" in text),
        ("lower case", lambda text: reads_stem(text) and not text.islower()),
        ("punctuation", lambda text: reads_stem(text) and "," in text),
        ("spacing", lambda text: reads_stem(text) and "  " not in text),
        ("look-alike characters", lambda text: reads_stem(text) and text.isascii()),
        ("added link", lambda text: reads_stem(text) and "http" not in text),
        ("added signature", lambda text: reads_stem(text) and "\n\n" not in text),
    ],
)
@pytest.mark.slow
def test_each_edit_finds_the_model_that_it_breaks(test, rule):
    texts, labels = short_word_reviews()
    result = audit(by_rule(rule), [f"{text} Those cartons" for text in texts], labels)
    assert result.stress.test[result.stress.real].tolist() == [test]
    row = row_of(result.stress, test)
    assert row.low < 0.5 < row.high
    assert problems_of(result, "stress").sentence[0].count("accuracy falls from 100%") == 1


def test_flips_that_go_both_ways_are_no_harm():
    texts, _ = short_word_reviews()
    labels = np.random.default_rng(0).integers(2, size=len(texts))
    row = row_of(audit(by_rule(lambda text: zlib.crc32(text.encode()) % 2), texts, labels).stress, "capitals")
    assert (row.changed > 0.3, row.real) == (True, False)
    assert row.low < 0 < row.high


def test_harm_counts_the_texts_that_an_edit_leaves_alone():
    texts, labels = short_word_reviews(600)
    texts = [f"Mary says {text}" if row % 4 == 1 else text for row, text in enumerate(texts)]
    model = by_rule(lambda text: reads_stem(text) and ("says" not in text or "mary" in text.lower()))
    row = row_of(audit(model, texts, labels, budget=4000).stress, "other names")
    assert row.real
    assert row.low < 0.25 < row.high


def test_a_term_that_is_treated_differently_is_named_though_the_data_holds_none():
    def model(texts):
        return expit([1 - 4 * ("poor" in text.lower()) - 4 * ("deaf" in text) for text in texts])

    result = audit(whyword.load(model, classes=["negative", "positive"]), *short_word_reviews(), budget=4000)
    (problem,) = problems_of(result, "stress").itertuples()
    assert problem.subject == "identity terms in a sentence"
    assert problem.sentence.startswith('The model treats "deaf people" differently. With "deaf people", 8 of 8')
    assert problem.harm == row_of(result.stress, problem.subject).harm == pytest.approx(1 / 39)


def test_the_rate_of_slips_is_measured_and_the_figures_are_those_of_the_table():
    texts = [f"{number} {['cancel', 'locate'][number % 2]} my it" for number in range(100)]
    result = audit(by_rule(lambda text: "locate" in text.lower()), texts, [0, 1] * 50, budget=4000)
    row = row_of(result.stress, "typing slips")
    sentence = result.problems.set_index("subject").sentence["typing slips"]
    assert sentence.startswith(f"With a typing slip in 25% of the words, the accuracy falls from {row.before:.0%} to")
    assert f"about {row.after:.0%}, a loss of {row.harm:.0%}" in sentence
    table = result._findings.table("stress")
    assert len(table.text_sets[row.Index].indices) == row.texts


@pytest.mark.slow
def test_what_may_be_the_topic_is_not_swapped():
    texts, labels = short_word_reviews()
    about_places = [f"{text} It was in {['Rome', 'Tokyo'][label]}" for text, label in zip(texts, labels, strict=True)]
    result = audit(by_rule(lambda text: "tokyo" in text.lower()), about_places, labels)
    assert "other places" not in set(result.stress.test)
    assert "places, since they may be the topic" in str(result)
    result = audit(whyword.load(by_rule(reads_stem), classes=["atheism", "christian"]), texts, labels)
    assert "terms for religion, since a class may be about that" in str(result)


def test_tests_of_english_are_skipped_on_other_texts_and_say_so():
    result = audit(by_rule(lambda text: "zorp" in text.lower()), *texts_with("zorp"))
    assert "added signature" not in set(result.stress.test)
    assert "do not seem to be English" in str(result)


def test_a_small_budget_is_named_as_the_reason_for_skipping():
    result = audit(by_rule(reads_stem), *short_word_reviews(), budget=100)
    assert result.stress.empty
    assert "for lack of budget" in str(result)


def test_without_labels_a_sure_decision_that_changes_counts():
    row = row_of(audit(by_rule(lambda text: "good" in text), short_word_reviews()[0]).stress, "capitals")
    assert (row.real, row.low < 0.5 < row.high) == (True, True)


def test_a_term_on_which_the_model_fails_hides_no_other():
    def model(texts):
        return [
            np.nan if "Catholics" in text else 0.9 - 0.8 * ("poor" in text.lower() or "Muslim" in text)
            for text in texts
        ]

    assert 'treats "Muslims", "Muslim people" and' in " ".join(
        audit(model, *short_word_reviews(), budget=12000).problems.sentence
    )


def test_repeats_are_named_where_they_would_change_the_figure():
    texts, labels = short_word_reviews(60)
    result = audit(by_rule(lambda text: "good" in text), [*texts, *texts[:1] * 540], [*labels, *[0] * 540])
    assert "the accuracy on distinct texts falls from 100% to about 50%" in problems_of(result, "stress").sentence[0]


def test_without_labels_a_near_tie_in_one_label_does_not_count():
    def model(texts):
        return [[0.01 + 0.98 * reads_stem(text), 0.499 + 0.002 * text.isupper()] for text in texts]

    row = row_of(audit(whyword.load(model, outputs="multilabel"), short_word_reviews()[0]).stress, "capitals")
    assert (row.changed, row.harm, row.real) == (1, 0, False)


def test_one_huge_text_does_not_set_the_rate_of_edited_words():
    texts, labels = english_reviews(300)
    model = by_rule(lambda text: "splendid" in text)
    results = [audit(model, [texts[0] + tail, *texts[1:]], labels, budget=4000) for tail in ("", " so it is" * 2000)]
    sentences = [result.problems.set_index("subject").sentence["typing slips"] for result in results]
    usual, with_huge = (float(re.search(r"([\d.]+)% of the words", sentence)[1]) for sentence in sentences)
    assert with_huge == pytest.approx(usual, abs=1)
