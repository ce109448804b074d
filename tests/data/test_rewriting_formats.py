"""In every format, a rewritten file reads as the rows asked for, and all else stays as it was."""

import csv
import gzip
import io
import json
import tempfile
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whyword.data.reader import read_data
from whyword.data.rewriting import DataFile

FRAME = pd.DataFrame(
    {
        "id": ["007", "008", "009", "010", "011"],
        "text": ["Slow start, fine end", 'It cost £5; the café was "fine"', "NA", "Two\nlines", " it's ok "],
        "label": ["good", "bad", "bad", "good", "bad"],
        "price": ["1.10", "2,5", None, "1e3", 'a "b"'],
    }
)
RECORDS = json.loads(FRAME.to_json(orient="records"))
ONE_LINE_ROWS = [(row["label"], row["text"].replace("\n", " ")) for row in RECORDS]


def delimited(encoding="utf-8", above="", below="", **options):
    options = {"index": False, "lineterminator": "\n"} | options
    return (above + FRAME.to_csv(**options) + below).encode(encoding)


def lines(template):
    return "".join(template.format(label=label, text=text) for label, text in ONE_LINE_ROWS).encode()


def json_lines(to_record=dict, encoding="utf-8"):
    return "\n".join(json.dumps(to_record(row), ensure_ascii=False) for row in RECORDS).encode(encoding)


def label_studio_task(row):
    choice = {"value": {"choices": [row["label"]]}}
    return {"data": {"text": row["text"], "price": row["price"]}, "annotations": [{"result": [choice]}]}


def binary(save):
    content = io.BytesIO()
    save(content)
    return content.getvalue()


@dataclass
class Sample:
    name: str
    content: bytes
    holds_any_text: bool = True
    options: dict = field(default_factory=dict)


SAMPLES = [
    Sample("plain.csv", delimited()),
    Sample("zipped.csv.gz", gzip.compress(delimited())),
    Sample("excel.csv", delimited("utf-8-sig", sep=";", lineterminator="\r\n")),
    Sample("big-endian.csv", delimited("utf-16-be", above="\ufeff")),
    Sample("windows.csv", delimited("cp1252"), holds_any_text=False),
    Sample("titled.csv", delimited(above="Reviews of May\n\n", below="\nTotal,,,12\n")),
    Sample("all-quoted.csv", delimited(quoting=csv.QUOTE_ALL, sep="|")),
    Sample("escaped.csv", delimited(quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\")),
    Sample("headless.csv", delimited(header=False, columns=["label", "text"])),
    Sample("spilled.csv", b"label,text,,\n" + lines("{label},{text}\n")),
    Sample("quoted.tsv", delimited("utf-16", sep="\t"), holds_any_text=False),
    Sample("bare.tsv", lines("{label}\t{text}\n"), holds_any_text=False),
    Sample("unquoted.tsv", lines('{label}\t"{text}\n'), holds_any_text=False, options={"format": "unquoted"}),
    Sample("pairs.csv", delimited(), options={"text_column": "text", "pair_column": "price"}),
    Sample("lines.txt", lines("{text}\r\n\r\n"), holds_any_text=False),
    Sample("fasttext.txt", lines("__label__{label} {text}\n"), holds_any_text=False),
    Sample("labels-last.txt", lines("{text} __label__{label} __label__all\n"), holds_any_text=False),
    Sample("plain.jsonl", json_lines()),
    Sample("windows.jsonl", json_lines(encoding="cp1252")),
    Sample("nested.jsonl", json_lines(lambda row: {"y": 1, "data": row}), options={"text_column": "data.text"}),
    Sample("prodigy.jsonl", json_lines(lambda row: row | {"answer": "accept"})),
    Sample("studio.json", json.dumps([label_studio_task(row) for row in RECORDS], indent=2).encode()),
    Sample("lists.json", json.dumps(FRAME.to_dict("list")).encode()),
    *(
        Sample(f"{orient}.json", FRAME.to_json(orient=orient).encode())
        for orient in ("records", "columns", "index", "split", "table")
    ),
    Sample("values.json", FRAME[["label", "text"]].to_json(orient="values").encode()),
    Sample("table.parquet", binary(FRAME.to_parquet)),
    Sample("book.xlsx", binary(partial(FRAME.to_excel, index=False, startrow=2))),
]
each_sample = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)

PIECES = ["word", " ", "\n\n", "\r", "\t", '"', "'", ",", ";", "|", "=1", "\x01", "\u2028", "а", "é", "😀", "_x0041_"]
new_texts = st.lists(st.sampled_from(PIECES), max_size=4).flatmap(
    lambda pieces: st.permutations([*pieces, "new text"]).map("".join)
)
# For each row, its versions. None stands for the row's text as it is.
plans = st.lists(st.lists(st.none() | new_texts, max_size=3), min_size=4, max_size=4)


def save(sample, folder):
    source = Path(folder, sample.name)
    source.write_bytes(sample.content)
    return source, Path(folder, "new-" + sample.name)


def table_of(data):
    labels = data.labels or [None] * data.rows
    other_columns = [list(map(without_text, cells)) for cells in data.columns.values()]
    return list(zip(data.texts, labels, *other_columns, strict=True))


def without_text(cell):
    """The object around a nested text is itself a column."""
    return cell | {"text": None} if isinstance(cell, dict) else cell


@each_sample
def test_rows_are_those_of_read_data(sample, tmp_path):
    source, _ = save(sample, tmp_path)
    data = read_data(source, **sample.options)
    file = DataFile(source, **sample.options)
    nothing = [None] * data.rows
    expected = zip(data.positions, data.lines or nothing, data.texts, data.labels or nothing, nothing, strict=True)
    assert [row[:5] for row in file.rows()] == list(expected)
    assert file.notes == data.notes


@each_sample
def test_an_added_row_has_a_text_and_a_label_and_nothing_else(sample, tmp_path):
    source, out = save(sample, tmp_path)
    before = read_data(source, **sample.options)
    file = DataFile(source, **sample.options)
    text, label, *_ = table_of(before)[1]
    text = with_first_text(text, "a new text")
    added = [(text, label)] if file.can_hold(None, text) else []
    assert bool(added) == (sample.name != "studio.json")

    file.rewrite(out, lambda row: [row.text], added)

    after = table_of(read_data(out, **sample.options))
    assert after[: before.rows] == table_of(before)
    assert [row[:2] for row in after[before.rows :]] == added
    for row in after[before.rows :]:
        assert all(cell in (None, "", "accept", {"text": None}) for cell in row[2:])


@each_sample
@settings(max_examples=8)
@given(plan=plans)
def test_the_new_file_reads_as_the_rows_asked_for(sample, plan):
    # Some rows stay, so that the columns can still be told from their content.
    plan = [plan[0], [None, None, *plan[1]], plan[2], [None, None], plan[3]]
    with tempfile.TemporaryDirectory() as folder:
        source, out = save(sample, folder)
        before = read_data(source, **sample.options)
        file = DataFile(source, **sample.options)
        asked = [[with_first_text(old, new) for new in texts] for old, texts in zip(before.texts, plan, strict=True)]

        held = [[text for text in asked[row.position] if file.can_hold(row, text)] for row in file.rows()]
        if sample.holds_any_text:
            assert all("formula" in note for note in file.notes if "not made" in note)

        file.rewrite(out, lambda row: held[row.position])

        expected = [(text, *row[1:]) for row, texts in zip(table_of(before), held, strict=True) for text in texts]
        assert table_of(read_data(out, **sample.options)) == expected
        assert source.read_bytes() == sample.content


def with_first_text(old, new):
    if new is None:
        return old
    return new if isinstance(old, str) else (new, old[1])
