from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import Spy, additive, probe_of

import whyword
from whyword.text.edits import Deleter
from whyword.text.units import clean, clean_words, group_spans, slice_of, split_spans

awkward = st.text(st.one_of(st.characters(), st.sampled_from("ab'.,!5 \n\u0301\u200d🦉这น้")), max_size=40)


def words(text, units="words"):
    return [slice_of(text, span) for span in split_spans(text, units)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't stop, it’s well-made!!", ["Don't", "stop", ",", "it’s", "well", "-", "made", "!!"]),
        ("Tasty 🥟 for 5€", ["Tasty", "🥟", "for", "5", "€"]),
        ("👩‍👩‍👧🇲🇹👍🏽!", ["👩‍👩‍👧", "🇲🇹", "👍🏽", "!"]),
        ("cafe\u0301 3.50 'so'", ["cafe\u0301", "3.50", "'", "so", "'"]),
        ("खाना अच्छा", ["खाना", "अच्छा"]),
        ("น้ำ ร้อน", ["น้ำ", "ร้", "อ", "น"]),
        ("这汤太咸了。", ["这", "汤", "太", "咸", "了", "。"]),
        ("الخدمة بطيئة", ["الخدمة", "بطيئة"]),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_sentences():
    text = 'Dr. Lee paid 3.50. "Why?" She left!\nThe end'
    assert words(text, "sentences") == ["Dr. Lee paid 3.50.", '"Why?"', "She left!", "The end"]


@given(awkward, st.sampled_from(["words", "sentences"]))
def test_units_are_ordered_slices_that_cover_all_but_white_space(text, units):
    spans = split_spans(text, units)
    assert all(left.start < left.end <= right.start for left, right in pairwise(spans))
    assert "".join("".join(words(text, units)).split()) == "".join(text.split())


@given(awkward, st.sampled_from(["words", "types", "sentences"]))
def test_keeping_every_unit_gives_the_text_back(text, units):
    grouped = group_spans(text, split_spans(text, units), units)
    assert Deleter(text, grouped)(np.ones((1, len(grouped)), bool)) == [text]


@given(st.text("ab'.,!5 -\n", max_size=30), st.randoms())
def test_neighbours_never_fuse(text, random):
    units = group_spans(text, split_spans(text, "words"), "words")
    keep = np.array([[random.random() < 0.6 for _ in units]], bool)
    assert words(Deleter(text, units)(keep)[0]) == [
        word for word, kept in zip(words(text), keep[0], strict=True) if kept
    ]


@pytest.mark.parametrize(
    ("text", "keep", "expected"),
    [
        ("a good film", [1, 0, 1], "a film"),
        ("a good film", [0, 1, 0], "good"),
        ("a good film", [0, 0, 0], ""),
        ("well-made", [1, 0, 1], "well made"),
        ("one\ntwo three", [1, 0, 1], "one\nthree"),
        ("这汤太咸", [1, 0, 1, 1], "这太咸"),
    ],
)
def test_the_model_reads_the_text_without_the_unit(text, keep, expected):
    spy = Spy(additive)
    probe_of(spy, text)(keep)
    assert spy.seen == [text, expected]


def test_types_share_one_score():
    text = "Good screen, not good sound"
    by_place = whyword.explain(additive, text, method="omission")
    by_type = whyword.explain(additive, text, method="omission", units="types")
    assert by_place.scores == pytest.approx([0.1, 0, 0, 0, 0.1, 0])
    assert by_type.words == ["Good", "screen", ",", "not", "sound"]
    assert by_type.scores == pytest.approx([0.2, 0, 0, 0, 0])
    assert by_type.spans[0] == ((0, 4, 0), (17, 21, 0))


def test_what_a_splitter_leaves_out_always_stays():
    spy = Spy(additive)
    explanation = whyword.explain(spy, "good but dull", method="omission", units=lambda text: [(0, 4), (9, 13)])
    assert explanation.words == ["good", "dull"]
    assert set(spy.seen) == {"good but dull", "but dull", "good but"}


@pytest.mark.parametrize("splitter", [str.split, lambda text: [(0, 3), (2, 4)], lambda text: [(0, 99)]])
def test_a_wrong_splitter_is_refused(splitter):
    with pytest.raises(whyword.WhywordError, match="start, end"):
        whyword.explain(additive, "ab cd", units=splitter)


def test_cleaning_strips_markup_and_signs_but_keeps_places():
    text = "It’s GREAT!<br />5 < 6 &amp; more"
    assert clean(text) == "it's great 5 6 more"
    assert [text[start:end] for _, start, end in clean_words(text)] == ["It’s", "GREAT", "5", "6", "more"]


@pytest.mark.parametrize(
    ("text", "limit"), [("a" * 1_000_001, "1,000,000"), ("a " * 20_001, "20,000")], ids=["long", "many"]
)
def test_a_text_past_a_limit_never_reaches_the_model(text, limit):
    spy = Spy(additive)
    with pytest.raises(whyword.WhywordError, match=limit):
        whyword.explain(spy, text)
    assert spy.seen == []


def test_a_line_break_is_no_word_and_ends_a_sentence():
    text = "It was bad.<br /><br />The end<BR>good"
    assert [slice_of(text, span) for span in split_spans(text, "words")] == [
        "It",
        "was",
        "bad",
        ".",
        "The",
        "end",
        "good",
    ]
    assert [slice_of(text, span) for span in split_spans(text, "sentences")] == ["It was bad.", "The end", "good"]
