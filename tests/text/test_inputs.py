from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from whyword.errors import WhywordError
from whyword.text.inputs import as_labels, as_texts


@pytest.mark.parametrize("make", [list, tuple, iter, np.array, lambda items: pd.Series(items, index=[7, 3])])
def test_every_container_gives_plain_strings(make):
    texts = as_texts(make(["Good", "NA"]))
    assert texts == ["Good", "NA"] and type(texts[0]) is str
    assert as_labels(make([1.0, 0.0]), 2) == ["1", "0"]


def test_missing_entries():
    assert as_texts([None, np.nan, pd.NA, ("a", None)]) == ["", "", "", ("a", "")]
    assert as_labels([None, np.float32("nan"), pd.NA, " ", "NA"], 5) == [None, None, None, None, "NA"]


def test_rows_of_two_are_pairs():
    assert as_texts([["a", "b"]]) == as_texts(np.array([["a", "b"]])) == [("a", "b")]


def test_lists_of_labels_are_carried_as_json():
    assert as_labels([["a", 1.0], np.array([0, 1]), []], 3) == ['["a", "1"]', '["0", "1"]', "[]"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ("Good film", "in a list"),
        (Path("a.csv"), "read_data"),
        (pd.DataFrame({"text": ["a"]}), "one of its columns"),
        ({"text": ["a"]}, "one of its columns"),
        ({"a", "b"}, "no fixed order"),
        (None, "NoneType"),
        ([3], "got int"),
        ([["a", "b", "c"]], "got list"),
    ],
)
def test_what_is_not_a_list_of_texts_is_refused(texts, message):
    with pytest.raises(WhywordError, match=message):
        as_texts(texts)


def test_labels_must_be_as_many_as_texts():
    with pytest.raises(WhywordError, match="3 texts but 2 labels"):
        as_labels([0, 1], 3)
