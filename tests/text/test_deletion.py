import pytest
from hypothesis import given
from hypothesis import strategies as st
from toys import words_of

from whyword.text.edits import apply_edits, deletions
from whyword.text.units import Span, slice_of, split_spans


@pytest.mark.parametrize(
    ("text", "piece", "expected"),
    [
        ("a good film", "good", "a film"),
        ("good film", "good", "film"),
        ("so good, yes", "good", "so, yes"),
        ("well-made", "-", "well made"),
        ("like Amazon.com", "Amazon", "like .com"),
        ("ab12cd", "12", "abcd"),
        ("a\n\nb", "\n\n", "a b"),
        ("这汤太咸", "汤", "这太咸"),
        ("a汤b", "汤", "a b"),
    ],
)
def test_a_deletion_takes_only_a_spare_space(text, piece, expected):
    start = text.index(piece)
    assert apply_edits(text, deletions(text, [Span(start, start + len(piece))])) == expected


def test_each_text_of_a_pair_has_its_own_positions():
    pair = ("a very good film", "no cast")
    assert apply_edits(pair, deletions(pair, [Span(7, 11, 0), Span(0, 2, 1)])) == ("a very film", "cast")


@given(st.lists(st.sampled_from(["ab", "c", " ", " ", "-", ",", "\n"]), max_size=12).map("".join), st.data())
def test_deletions_leave_exactly_the_other_words(text, data):
    spans = split_spans(text, "words")
    gone = [span for span in spans if data.draw(st.booleans())]
    one_by_one = []
    for span in data.draw(st.permutations(gone)):
        one_by_one += deletions(text, [span], one_by_one)
    others = words_of(" ".join(slice_of(text, span) for span in spans if span not in gone))
    for edits in (deletions(text, gone), one_by_one):
        assert words_of(apply_edits(text, edits)) == others
