"""Labels keep their meaning, whichever tool wrote them."""

import json

import pandas as pd
import pytest
from toys import figure

import whyword
from whyword.data.rewriting.data_file import DataFile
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


def assert_rewrites(path, **options):
    """A changed text and a copy of each row keep the row's label and split."""
    before = whyword.read_data(path, **options)
    out = path.with_stem("new")
    DataFile(path, **options).rewrite(out, lambda row: [f'a "new", text {row.position}', row.text])
    after = whyword.read_data(out, **options)
    assert after.texts[::2] == [f'a "new", text {position}' for position in before.positions]
    assert (after.texts[1::2], after.labels[::2], after.labels[1::2]) == (before.texts, before.labels, before.labels)
    assert (after.splits or [])[::2] == (before.splits or [])
    return out.read_text()


@pytest.mark.parametrize("first", range(4))
def test_doccano_s_fasttext_is_a_csv_of_one_column(tmp_path, first):
    rows = [
        ("Warm soup", "good", "__comment__sure, yes"),
        ('Cold, "fresh"\nbread', "bad", ""),
        ("Not labelled", None, ""),
        ("Plain", "good", ""),
    ]
    rows = rows[first:] + rows[:first]
    records = [f"{f'__label__{label}' if label else ''} {text} {comment}" for text, label, comment in rows]
    pd.Series(records).to_csv(tmp_path / "all.txt", index=False, header=False)
    data = whyword.read_data(tmp_path / "all.txt")
    assert list(zip(data.texts, data.labels, strict=True)) == [row[:2] for row in rows]
    assert assert_rewrites(tmp_path / "all.txt").count("__comment__sure, yes") == 2


def test_a_comma_typed_into_doccano_s_fasttext_is_text(read):
    assert read('__label__a one, two \n"__label__b three, four "\n', "a.txt") == [
        ("one, two", "a"),
        ("three, four", "b"),
    ]


def test_quotes_in_plain_fasttext_are_text(read):
    assert read('" fine __label__a\nso " dull __label__b\n', "a.txt") == [('" fine', "a"), ('so " dull', "b")]


def test_prodigy_s_numbered_options_go_by_their_texts(read):
    options = [{"id": 0, "text": "good"}, {"id": 1, "text": "bad"}, {"id": "SPAM", "text": "Looks like spam"}]
    rows = [{"text": "a", "options": options, "accept": [option["id"]], "answer": "accept"} for option in options]
    assert [label for _, label in read(rows)] == ["good", "bad", "SPAM"]


@pytest.mark.parametrize("name", ["min.json", "export.csv"])
def test_label_studio_s_row_for_each_annotation(read, tmp_path, name):
    answers = [(1, "food"), (2, "food"), (3, {"choices": ["staff", "food"]}), (1, "staff"), (2, "food")]
    answers += [(task, "food") for task in range(4, 8)]
    rows = [
        {"id": task, "text": f"text {task}", "topic": answer, "annotator": 1, "annotation_id": 9, "lead_time": 2.5}
        for task, answer in answers
    ]
    table = pd.DataFrame(rows).map(lambda cell: json.dumps(cell) if isinstance(cell, dict) else cell)
    content = table.to_csv(index=False) if name.endswith("csv") else json.dumps(rows)
    labels = [label for _, label in read(content, name)]
    assert labels[:5] == [None, "food", '["food", "staff"]', None, "food"]
    assert_rewrites(tmp_path / name)


def label_studio_task(text, **answers):
    annotations = [
        {"result": [{"from_name": question, "value": {"choices": [value]}}]}
        for question, values in answers.items()
        for value in values
    ]
    return {"id": 1, "data": {"text": text}, "annotations": annotations}


def argilla_record(text, **answers):
    responses = {name: [{"value": value, "user_id": "u"} for value in values] for name, values in answers.items()}
    suggestions = {"topic": {"value": "guess", "score": None, "agent": None}}
    return {"id": "1", "fields": {"text": text}, "metadata": {}, "suggestions": suggestions, "responses": responses}


@pytest.mark.parametrize("record", [label_studio_task, argilla_record])
def test_each_question_is_a_column(read, tmp_path, record):
    records = [record("a", topic=["food", "food"]), record("b", topic=["food", "staff"]), record("c")]
    expected = [("a", "food"), ("b", None), ("c", None)]
    assert read(json.dumps(records), "export.json") == expected
    assert_rewrites(tmp_path / "export.json")

    export = json.dumps([*records, record("d", sure=["yes"])])
    assert read(export, "export.json", label_column="topic") == [*expected, ("d", None)]
    with pytest.raises(whyword.WhywordError, match="several questions: 'topic', 'sure'"):
        read(export, "export.json")


def test_argilla_s_flat_answers_are_one_for_each_annotator(read):
    def record(values, statuses):
        answers = {"topic.responses": values, "topic.responses.users": ["u", "v"], "topic.responses.status": statuses}
        return {"text": "a", **answers}

    rows = [record(["x", "y"], ["submitted"] * 2), record(["x", "y"], ["submitted", "discarded"]), record(None, None)]
    assert [label for _, label in read(rows)] == [None, "x", None]


@pytest.mark.parametrize("row", [lambda text, label: [text, label], lambda text, label: {"text": text, "label": label}])
def test_a_json_object_of_splits(read, tmp_path, row):
    splits = {"train": [row("wake me at six", "alarm")] * 4, "val": [], "oos_test": [row("sing me a song", "oos")]}
    document = json.dumps({"version": 2, **splits})
    assert read(document, "intents.json", split="oos_test") == [("sing me a song", "oos")]
    assert_rewrites(tmp_path / "intents.json")


@pytest.mark.parametrize(
    "record",
    [
        {"review": "A dim lamp", "label": "bad", "entities": [{"name": "Acme Corp"}]},
        {"review": "A dim lamp", "label": "bad", "columns": 2, "data": 1},
        ["A dim lamp", "bad"],
        label_studio_task("A dim lamp", topic=["bad"]),
    ],
)
def test_one_record_is_read_as_it_is_among_two(read, record):
    options = {"label_column": 2} if isinstance(record, list) else {}
    assert read([record], **options) * 2 == read([record] * 2, **options) == [("A dim lamp", "bad")] * 2


@pytest.mark.parametrize("first_row", ["Does it come with a bulb?,question", "Nice lamp,review"])
def test_a_class_that_could_name_a_column_is_not_taken_for_a_header(read, first_row):
    rows = "\nBroke after two days,complaint\nI love it so much,praise\n"
    with pytest.raises(whyword.WhywordError, match="--no-header"):
        read(first_row + rows, "a.csv")
    assert len(read(first_row + rows, "a.csv", header=False)) == 3
    assert len(read("What did you think?,label" + rows, "a.csv")) == 2
