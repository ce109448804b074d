"""Empty labels, nested cells and workbooks mean what their writers meant, and an error's advice works."""

import datetime
import json
import shlex
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from whyword.data.reader import read_data
from whyword.data.rewriting import DataFile
from whyword.errors import WhywordError
from whyword.text.inputs import as_labels
from whyword.text.labels import match_labels


def save(path, records, features=None):
    if path.suffix == ".parquet":
        metadata = features and {"huggingface": json.dumps({"info": {"features": features}})}
        pq.write_table(pa.Table.from_pylist(records).replace_schema_metadata(metadata), path)
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in records:
            book.active.append(row)
        book.save(path)
    else:
        path.write_text(records if isinstance(records, str) else "\n".join(map(json.dumps, records)))
    return path


def task(*answers):
    return {"data": {"text": "x"}, "annotations": [{"result": [{"value": {"choices": [a]}}]} for a in answers]}


@pytest.mark.parametrize(
    ("name", "records", "label_column", "last"),
    [
        ("a.csv", "text,label\nx,a\ny,\n", None, ()),
        ("a.csv", "text,a,b\nx,1,\ny,,\n", "a,b", ()),
        ("a.xlsx", [["text", "label"], ["x", "a"], ["y"]], None, ()),
        ("a.parquet", [{"text": "x", "label": ["a"]}, {"text": "y", "label": None}], None, ()),
        ("a.txt", "__label__a x\ny\n", None, ()),
        ("a.csv", "text,a,b\nx,1,0\ny,-1,-1\n", "a,b", None),
        ("a.csv", "id,annotator,annotation_id,text,label\n1,1,1,x,a\n2,,,y,\n", None, None),
        ("a.jsonl", [task("a"), task("a", "b")], None, None),
        ("a.jsonl", [task("a"), task()], None, None),
        ("a.jsonl", [{"text": "x", "label": "a", "answer": answer} for answer in ("accept", "ignore")], None, None),
    ],
)
def test_an_empty_cell_has_no_class_but_an_unlabelled_text_stays_unknown(tmp_path, name, records, label_column, last):
    labels = read_data(save(tmp_path / name, records), label_column=label_column).labels
    assert match_labels(as_labels(labels, 2), ["a", "b"], several=True) == [(0,), last]


CLASSES = {"_type": "ClassLabel", "names": ["praise", "billing"]}


@pytest.mark.parametrize(
    ("feature", "cells", "column", "labels"),
    [
        (CLASSES, [1, -1], None, ["billing", None]),
        ({"_type": "List", "feature": CLASSES}, [[0, 1], []], None, ['["praise", "billing"]', "[]"]),
        ([CLASSES], [[1], [0]], None, ["billing", "praise"]),
        ({"topic": CLASSES}, [{"topic": 0}, None], "label.topic", ["praise", None]),
    ],
)
def test_parquet_gives_class_names(tmp_path, feature, cells, column, labels):
    path = save(tmp_path / "a.parquet", [{"text": "x", "label": cell} for cell in cells], {"label": feature})
    assert read_data(path, label_column=column).labels == labels


def test_a_class_without_a_name_is_refused(tmp_path):
    with pytest.raises(WhywordError, match="holds 2, but names only 2"):
        read_data(save(tmp_path / "a.parquet", [{"text": "x", "label": 2}], {"label": CLASSES}))


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_paths_and_chats(tmp_path, name):
    turns = [("user", "Wrong invoice"), ("assistant", None), ("assistant", "billing")]
    messages = [{"role": role, "content": content} for role, content in turns]
    parts = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "See this"}]}]
    path = save(tmp_path / name, [{"messages": messages, "label": "a"}] * 2)
    assert read_data(path).texts == ["user: Wrong invoice\nassistant: billing"] * 2
    data = read_data(path, text_column="messages.0.content", label_column="messages.-1.content")
    assert (data.texts[0], data.labels[0]) == ("Wrong invoice", "billing")
    for column in ("messages", "messages.0.content"):
        with pytest.raises(WhywordError, match="cannot be rewritten"):
            DataFile(path, text_column=column).check_target(tmp_path / f"new{path.suffix}")

    path = save(tmp_path / name, [{"data": {"text": "Hi", "chat": parts}}] * 2)
    assert read_data(path, text_column="data.text", pair_column="data.chat").texts[0] == ("Hi", "user: See this")
    with pytest.raises(WhywordError, match="names no column"):
        read_data(path, text_column="data.text.body")


@pytest.mark.parametrize("is_shared", [True, False])
def test_a_workbook_is_unescaped_once(tmp_path, is_shared):
    stored = "Due_x005F_x0020_Date _x005F_x000D_ x005F_ a_x000D_b"
    path = save(tmp_path / "a.xlsx", [["text"], [stored]])
    with zipfile.ZipFile(path) as book:
        parts = {name: book.read(name).decode() for name in book.namelist()}
    main = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
    cell = '<c t="s"><v>0</v></c>' if is_shared else f'<c t="inlineStr"><is><t>{stored}</t></is></c>'
    parts["xl/worksheets/sheet1.xml"] = (
        f'<worksheet xmlns="{main}"><sheetData><row>{cell}</row></sheetData></worksheet>'
    )
    parts["xl/sharedStrings.xml"] = f'<sst xmlns="{main}"><si><t>{stored}</t></si></sst>'
    if "sharedStrings" not in parts["[Content_Types].xml"]:
        kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
        entry = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
        parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace("</Types>", entry)
    with zipfile.ZipFile(path, "w") as book:
        for name, content in parts.items():
            book.writestr(name, content)
    assert read_data(path, header=False).texts == ["Due_x0020_Date _x000D_ x005F_ a\rb"]


@pytest.mark.parametrize("header", [["day", "amount", "region"], ["day", "region"], ["text", "amount"], ["day"]])
def test_a_workbook_without_texts_is_refused(tmp_path, header):
    days = [datetime.datetime(2024, 1, day) for day in range(1, 9)]
    rows = [{"day": day, "text": day, "amount": day.day * 1.5, "region": "north"} for day in days]
    path = save(tmp_path / "a.xlsx", [header, *([row[name] for name in header] for row in rows)])
    with pytest.raises(WhywordError, match=r"holds (the|no) texts"):
        read_data(path, header=True)


@pytest.mark.parametrize("units", ["free text,category,seconds", ",,s", "(words),0/1,"])
def test_a_row_of_units_is_refused_unless_it_is_said_to_be_data(tmp_path, units):
    path = save(tmp_path / "a.csv", f"text,label,time\n{units}\nGood,1,2.5\nBad,0,3\n")
    with pytest.raises(WhywordError, match="If it gives units"):
        read_data(path)
    assert len(read_data(path, header=True).texts) == 3


def test_a_first_row_with_a_usual_label_is_data(tmp_path):
    assert len(read_data(save(tmp_path / "a.csv", "text,label,time\nFine,1,n/a\nGood,1,2.5\nBad,0,3\n")).texts) == 3


@pytest.mark.parametrize(("header", "classes"), [("text,is spam,R&D\n", '["is spam", "R&D"]'), ("", '["2", "3"]')])
def test_the_advised_class_columns_work_in_a_shell(tmp_path, header, classes):
    path = save(tmp_path / "a.csv", header + "A fine lamp,1,1\nIt broke at once,0,1\nNot bad at all,1,0\n")
    (note,) = (note for note in read_data(path).notes if "list them" in note)
    _, columns = shlex.split(note.partition("list them: ")[2].removesuffix("."))
    assert read_data(path, label_column=columns).labels[0] == classes
