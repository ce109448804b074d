import pytest

from whyword.text.search import find_whole_words, phrase_pattern
from whyword.text.units import Span


@pytest.mark.parametrize(
    ("text", "phrase", "expected"),
    [
        ("Cheers\n  Sent from", "cheers sent", [Span(0, 13)]),
        ("Straße", "STRASSE", [Span(0, 6)]),
        ("a film", "fil", []),
        ("don't", "don", []),
        ("so so so", "so so", [Span(0, 5), Span(3, 8)]),
        (("a (b)", "(B)"), "(b)", [Span(2, 5, 0), Span(0, 3, 1)]),
        ("这汤太咸", "汤太", [Span(1, 3)]),
    ],
)
def test_whole_words_are_found_in_any_case_and_spacing(text, phrase, expected):
    assert find_whole_words(text, phrase) == expected


def test_the_pattern_also_matches_inside_words():
    assert phrase_pattern("ERS sen").search("Cheers\nSent").span() == (3, 10)
