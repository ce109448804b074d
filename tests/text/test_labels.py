import shlex

import pytest

from whyword.errors import WhywordError, WhywordWarning
from whyword.text.inputs import as_labels
from whyword.text.labels import match_labels

CLASSES = ["NEGATIVE", "POSITIVE"]


@pytest.mark.parametrize(
    ("labels", "classes", "mapping"),
    [
        (["positive", "Negative"], CLASSES, None),
        (["1", "0"], CLASSES, None),
        (["2", "1"], ["1", "2"], None),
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
    for part in ("'ham' (1 text), 'spam' (1 text)", "'0', '1'", "--label-map ham=CLASS,spam=CLASS", "label_map={'ham'"):
        assert part in str(caught.value)


@pytest.mark.parametrize("label", ["c,a", "a | c", "a#c", '["a", "C"]', "['a', 'c']", "[0, 2]", "[1, 0, 1]"])
def test_several_labels(label):
    assert match_labels([label], ["a", "b", "c"], several=True) == [(0, 2)]


@pytest.mark.parametrize("empty", ["", " ", None, float("nan")])
def test_an_empty_label_among_independent_ones_means_that_none_applies(empty):
    labels = as_labels(["a", "b", empty], 3)
    assert match_labels(labels, ["a", "b"], several=True) == [(0,), (1,), ()]
    assert match_labels(labels, ["a", "b"]) == [(0,), (1,), None]


@pytest.mark.parametrize("labels", [[None], ["a", "[]", None], ["[1, 0]", None]])
def test_a_missing_label_is_unknown_where_none_is_written_otherwise_or_all_are_missing(labels):
    assert match_labels(labels, ["a", "b"], several=True)[-1] is None


def test_the_advised_map_is_one_word_to_a_shell():
    with pytest.raises(WhywordError) as caught:
        match_labels(["R&D", "won't"], CLASSES)
    flag = str(caught.value).partition("--label-map ")[2].partition(", or ")[0]
    assert shlex.split(flag) == ["R&D=CLASS,won't=CLASS"]


def test_several_may_be_none_or_a_class_with_a_comma():
    assert match_labels(["[]", "a, b"], ["x", "a, b"], several=True) == [(), (1,)]


def test_a_hash_in_a_class_name_joins_nothing():
    assert match_labels(["C##Go", "Go#C#", "C#,#tag"], ["C#", "Go", "#tag"], several=True) == [(0, 1), (0, 1), (0, 2)]


def test_only_the_label_that_the_model_lacks_is_named_and_counted():
    intents = [f"intent{number}" for number in range(20)]
    with pytest.raises(WhywordError, match=r"no class named 'other' \(3 texts\)\. .* --label-map other=CLASS, or"):
        match_labels([*intents, *["other"] * 3], intents)


@pytest.mark.parametrize(
    ("labels", "classes", "mapping", "lacking"),
    [
        (["0", "1"], ["0", "2"], None, "'1'"),
        (["0", "2", "4"], ["0", "4"], None, "'2'"),
        (["0", "1"], ["1", "3", "5"], None, "'0'"),
        (["0", "1"], ["-1", "1"], None, "'0'"),
        (["0", "1", "2"], CLASSES, {"2": ""}, "'0'"),
    ],
)
def test_a_number_is_not_taken_for_another_class(labels, classes, mapping, lacking):
    with pytest.raises(WhywordError, match=f"no class named {lacking}"):
        match_labels(labels, classes, mapping)


def test_indexes_of_classes_that_count_from_one_are_read_with_a_warning():
    with pytest.warns(WhywordWarning, match="not as the classes of those names"):
        assert match_labels(["1", "0"], ["1", "2"]) == [(1,), (0,)]


@pytest.mark.parametrize("nothing", ["", None])
def test_a_label_that_is_mapped_to_nothing_is_dropped(nothing):
    assert match_labels(["positive", "neutral"], CLASSES, {"neutral": nothing}) == [(1,), None]
    assert match_labels(["0", "1", "2"], CLASSES, {0: 0, 1: nothing, 2: 1}) == [(0,), None, (1,)]
    assert match_labels(["a,x", "x"], ["a", "b"], {"x": nothing}, several=True) == [(0,), ()]
