"""Finding, undoing and inserting patterns, and the stress edits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyword.patterns import people, stress
from whyword.patterns.index import PatternIndex, phrase_of
from whyword.patterns.pattern import words_in
from whyword.text.edits import apply_edits
from whyword.text.language import is_english

PIECES = st.lists(
    st.sampled_from(["a", "B", "ab", " ", " ", "  ", ".", "\n", "汤", "#39;", "İ", "'", "<br />"]), max_size=9
).map("".join)
TEXTS = st.lists(PIECES | st.tuples(PIECES, PIECES), min_size=1, max_size=15)


@settings(max_examples=80)
@given(TEXTS)
def test_the_index_holds_exactly_the_texts_in_which_a_pattern_is_found(texts):
    index = PatternIndex(texts)
    for column in range(len(index)):
        pattern = index.pattern(column)
        assert index.rows(column).tolist() == [row for row, text in enumerate(texts) if pattern.find(text)]
        assert index.column(pattern) == column


@given(st.lists(st.sampled_from(["no", "No", "way", "not", " ", " ", "  ", ",", "\n"]), max_size=12).map("".join))
def test_undoing_a_word_leaves_the_others_and_its_control_keeps_the_shape(text):
    word = phrase_of(("no",))
    if change := word.undo(text):
        others = [other for other in words_in(text) if other != "no" and other.isalpha()]
        assert [other for other in words_in(apply_edits(text, change.edits)) if other.isalpha()] == others
        control = apply_edits(text, change.control)
        assert not word.is_in(control)
        assert [(char.isspace(), char.isupper()) for char in control] == [
            (char.isspace(), char.isupper()) for char in text
        ]


@pytest.mark.parametrize("label", ["(ap) ap", "nntp-posting-host", "pic.twitter.com", "sent from phone", "汤太咸"])
def test_a_phrase_is_spelled_as_it_is_written(label):
    assert phrase_of(tuple(words_in(label))).label == label


def edited(editor, text, seed=0):
    return apply_edits(text, editor(text, np.random.default_rng(seed)))


@pytest.mark.parametrize(
    "text", ["never", "nothing", "not good", "quite", "scared", "12345", "www.example.com", "trial"]
)
def test_no_slip_changes_a_meaning(text):
    words = {"never", "nothing", "ever", "quiet", "sacred", "trail"}
    for seed in range(12):
        slipped = edited(stress.TypingSlips(set()), text, seed)
        assert slipped == text or (slipped not in words and text not in words and text.isalpha())
    assert edited(stress.TypingSlips({"frmaed", "farmed", "fraemd"}), "framed") == "framed"
    assert sorted(edited(stress.TypingSlips(set()), "splendid")) == sorted("splendid")


def test_swaps_are_consistent_and_spare_what_may_be_the_topic():
    first, _, second, *_ = edited(stress.swap_names(), "Mary said Mary met Michael Jordan").split()
    assert first == second != "Mary"
    assert first in people.WOMEN
    assert edited(stress.swap_names(), "He met Michael Jordan") == "He met Michael Jordan"
    assert edited(stress.swap_places(), "France won") == "France won"
    assert edited(stress.swap_places(), "made in france").split()[-1].title() in set(people.COUNTRIES) - {"France"}
    swap = stress.swap_identities(people.identity_groups(""))
    assert edited(swap, "black coffee, blind luck") == "black coffee, blind luck"
    assert not {"black", "gay"} & set(edited(swap, "a black friend who is gay").split())


def test_punctuation_keeps_numbers_and_meaning():
    assert edited(stress.punctuation, "Well, 1,000 words? :) Fine.") == "Well 1,000 words? :) Fine"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("How do I top up my card?", True),
        ("Das ist nicht gut, in der Tat", False),
        ("Het is of was goed", False),
        ("汤太咸", False),
    ],
)
def test_english_is_told_from_other_languages(text, expected):
    assert is_english([text]) == expected
