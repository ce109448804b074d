"""Labels keep their meaning, whichever tool wrote them."""

import json

import pytest
from toys import figure

import whyword
from whyword.text.labels import match_labels


@pytest.fixture
def read(tmp_path):
    def read_rows(content, name="data.jsonl", **options):
        lines = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_text(lines, encoding="utf-8")
        data = whyword.read_data(tmp_path / name, **options)
        return list(zip(data.texts, data.labels, strict=True))

    return read_rows


def test_prodigy(read):
    rows = [{"text": answer, "label": "DOCS", "answer": answer} for answer in ("accept", "reject", "ignore")]
    rows.append({"text": "chosen", "accept": ["BUG"], "options": [{"id": "BUG"}], "answer": "accept"})
    assert read(rows) == [("accept", "DOCS"), ("reject", None), ("ignore", None), ("chosen", "BUG")]


def test_doccano(read):
    rows = read([{"id": 1, "text": "a", "label": ["bad"]}, {"id": 2, "text": "b", "label": []}])
    assert rows[0] == ("a", "bad")
    assert match_labels([label for _, label in rows], ["good", "bad"]) == [(1,), None]
    assert match_labels([label for _, label in rows], ["good", "bad"], several=True) == [(1,), ()]


@pytest.mark.parametrize("options", [{}, {"text_column": "data.text"}])
def test_label_studio(read, options):
    def task(text, *choices):
        annotations = [{"result": [{"type": "choices", "value": {"choices": [choice]}}]} for choice in choices]
        return {"id": 1, "data": {"text": text}, "annotations": annotations, "predictions": []}

    export = json.dumps([task("a", "good", "good"), task("b", "good", "bad"), task("c")], indent=1)
    assert read(export, "export.json", **options) == [("a", "good"), ("b", None), ("c", None)]


def test_fasttext(read):
    rows = read("__label__good warm bread, fresh\n__label__bad __label__cold soup again\n", "food.valid")
    assert [text for text, _ in rows] == ["warm bread, fresh", "soup again"]
    assert match_labels([label for _, label in rows], ["good", "bad", "cold"], several=True) == [(0,), (1, 2)]


@pytest.mark.parametrize("columns", ["rude,spam", ["rude", "spam"]])
def test_a_column_per_class(read, columns):
    rows = read("id,text,rude,spam\n1,a,1,1\n2,b,0,1\n3,c,0,0\n", "data.csv", label_column=columns)
    assert match_labels([label for _, label in rows], ["spam", "rude"], several=True) == [(0, 1), (0,), ()]


@pytest.mark.parametrize(
    ("last", "kept"), [(",Total,7", False), ("Total,,2", False), (",Total,", False), ("4,Total,1", True)]
)
def test_a_row_of_totals_is_no_text(read, last, kept):
    assert len(read(f"id,text,label\n1,a,1\n2,b,0\n3,c,1\n{last}\n", "data.csv")) == 3 + kept


def test_single_quotes_in_a_plain_table_are_text(read):
    texts = ["Great lamp", "'Never again'", "'Amazing' is the word"]
    assert read("text\tlabel\n" + "".join(f"{text}\t1\n" for text in texts), "a.tsv") == [(text, "1") for text in texts]


def test_json_with_columns_and_records(read):
    assert read([{"columns": ["text", "label"], "data": [{"text": "a", "label": 1}]}], "a.json") == [("a", "1")]
    for damaged in ('{"columns": ["text"], "data": [1]}', "[" * 100_000 + "]" * 100_000):
        with pytest.raises(whyword.WhywordError):
            read(damaged, "a.json")


def test_a_sample_does_not_turn_counts_from_1_into_indexes(read):
    rows = read("text,label\n" + "".join(f"t{n},{n % 4 + 1}\n" for n in range(40)), "a.csv")
    with pytest.raises(whyword.WhywordError, match="--label-map"):
        match_labels([label for _, label in rows[:3]], ["a", "b", "c", "d"])


def test_indexes_with_numbers_for_names_go_by_those_names(tmp_path):
    datasets = pytest.importorskip("datasets")
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["1", "2", "3"]))
    datasets.Dataset.from_dict({"text": ["two", "three"], "label": [1, 2]}, features).save_to_disk(tmp_path)
    data = whyword.read_data(tmp_path)
    for classes in (["1", "2", "3"], ["low", "middle", "high"]):
        model = whyword.load(lambda texts: [[0, text != "three", text == "three"] for text in texts], classes=classes)
        run = whyword.evaluate(model, data.texts, data.labels, methods=["omission"])
        assert figure(run, "omission", "area", subset="right").n == 2
