"""Data sets built here stand in for the hub, so that no test needs the network."""

import sys

import pytest

from whyword.data.reader import read_data
from whyword.errors import WhywordError
from whyword.text.inputs import as_labels, as_texts

datasets = pytest.importorskip("datasets")


def build(names: list[str]):
    features = datasets.Features({"sms": datasets.Value("string"), "label": datasets.ClassLabel(names=names)})
    train = datasets.Dataset.from_dict({"sms": ["Hi", "Win"], "label": [0, 1]}, features)
    test = datasets.Dataset.from_dict({"sms": ["Hm"], "label": [-1]}, features)
    return datasets.DatasetDict(train=train, test=test)


def test_an_id_gives_class_names_and_splits(monkeypatch):
    monkeypatch.setattr(datasets, "load_dataset", lambda *id: {("me/sms", "en"): build(["ham", "spam"])}[id])
    data = read_data("me/sms:en")
    assert (data.texts, data.labels) == (["Hi", "Win", "Hm"], ["ham", "spam", None])
    assert data.splits == ["train", "train", "test"]


def test_classes_named_by_other_numbers_keep_their_indexes(tmp_path):
    build(["1", "2"]).save_to_disk(tmp_path)
    assert read_data(tmp_path, split="train").labels == ["0", "1"]


@pytest.mark.parametrize("name", ["reviews", "reviews.csv", "gone/reviews.csv.gz", "here/reviews", "./a/b"])
def test_a_mistyped_path_is_not_looked_up(tmp_path, monkeypatch, name):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(datasets, "load_dataset", lambda *_: pytest.fail("asked the hub"))
    with pytest.raises(WhywordError, match="no such file"):
        read_data(name)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "datasets", None)
    with pytest.raises(WhywordError, match=r"\.\[hub\]"):
        read_data("me/sms")


def test_columns_are_containers_but_the_data_set_is_not():
    train = build(["ham", "spam"])["train"]
    assert (as_texts(train["sms"]), as_labels(train["label"], 2)) == (["Hi", "Win"], ["0", "1"])
    with pytest.raises(WhywordError, match="one of its columns"):
        as_texts(train)
