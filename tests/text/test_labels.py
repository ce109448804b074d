import pytest

from whyword.errors import WhywordError
from whyword.text.labels import match_labels

CLASSES = ["NEGATIVE", "POSITIVE"]


@pytest.mark.parametrize(
    ("labels", "classes", "mapping"),
    [
        (["positive", "Negative"], CLASSES, None),
        (["1", "0"], CLASSES, None),
        (["2", "1"], ["1", "2"], None),
        (["1", "0"], ["1", "2"], None),
        (["2", "1"], ["1.0", "2.0"], None),
        (["A", "a"], ["a", "A"], None),
        (["Spam", "ham"], CLASSES, {"ham": "0", "spam": "1"}),
        (["0", "1"], CLASSES, {0: 1, 1: 0}),
        (["good", "negative"], CLASSES, {"good": "positive"}),
    ],
)
def test_by_name_by_index_and_by_map(labels, classes, mapping):
    assert match_labels([*labels, None], classes, mapping) == [(1,), (0,), None]


@pytest.mark.parametrize("labels", [["positive", "0"], ["1", "2"], ["-1", "1"], ["0,1"]])
def test_mixed_or_unknown_labels_are_refused(labels):
    with pytest.raises(WhywordError, match="neither all by name nor all by index"):
        match_labels(labels, CLASSES)


def test_an_accent_is_the_same_whether_composed_or_not():
    assert match_labels(["ne\u0301gatif", "n\xe9gatif"], ["positif", "n\xe9gatif"]) == [(1,), (1,)]


def test_the_error_shows_both_lists_and_a_map():
    with pytest.raises(WhywordError) as caught:
        match_labels(["spam", "ham"], ["0", "1"])
    for part in ("'ham', 'spam'", "'0', '1'", "--label-map ham=0,spam=1", "label_map={'ham': '0'"):
        assert part in str(caught.value)


@pytest.mark.parametrize("label", ["c,a", "a | c", '["a", "C"]', "['a', 'c']", "[0, 2]", "[1, 0, 1]"])
def test_several_labels(label):
    assert match_labels([label, None], ["a", "b", "c"], several=True) == [(0, 2), None]


def test_several_may_be_none_or_a_class_with_a_comma():
    assert match_labels(["[]", "a, b"], ["x", "a, b"], several=True) == [(), (1,)]
