"""One table, saved in many ways, reads the same."""

import csv
import gzip
import io
import json
import sys
from collections.abc import Callable
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from whyword.data.reader import Dataset, read_data
from whyword.errors import WhywordError

TEXTS = ["Slow start, wonderful ending.", 'It cost £5; the café was "fine"', "NA", "Two\nlines", " it's ok "]
LABELS = ["1", "0", "0", "1", "0"]
FRAME = pd.DataFrame({"text": TEXTS, "label": [1, 0, 0, 1, 0]})
CSV = FRAME.to_csv(index=False, lineterminator="\n")
ROWS = CSV.partition("\n")[2]


def read(folder: Path, content: str | bytes, name: str = "data.csv", **options) -> Dataset:
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_data(path, **options)


SAVED = {
    "plain": CSV,
    "fenced": f"```csv\n{CSV}```\n",
    "semicolons": FRAME.to_csv(index=False, sep=";"),
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "bars": FRAME.to_csv(index=False, sep="|"),
    "all quoted": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "backslashes": FRAME.to_csv(index=False, quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "with index": FRAME.to_csv(),
    "float labels": FRAME.astype({"label": float}).to_csv(index=False),
    "crlf": FRAME.to_csv(index=False, lineterminator="\r\n"),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16": CSV.encode("utf-16"),
    "windows-1252": CSV.encode("cp1252"),
    "gzip": gzip.compress(CSV.encode()),
    "header case": " Text ,LABEL\n" + ROWS,
    "unknown names": "Meinung,Note\n" + ROWS,
    "no header": ROWS,
    "title": "Film reviews\n\n" + CSV,
    "title and no header": "Film reviews\n" + ROWS,
    "export details": "Exported,2024-01-01\n" + CSV,
    "empty rows": CSV.replace("NA,0\n", "\n,\nNA,0\n") + " , \n",
    "repeated header": CSV.replace("NA,0\n", "text,label\nNA,0\n"),
}


@pytest.mark.parametrize("way", SAVED)
def test_delimited_files(tmp_path, way):
    data = read(tmp_path, SAVED[way])
    assert (data.texts, data.labels, data.rows) == (TEXTS, LABELS, 5)
    assert data.splits is None and data.rationales is None


WRITERS: dict[str, Callable[[Path], object]] = {
    **{
        f"{orient}.json": lambda path, orient=orient: FRAME.to_json(path, orient=orient, indent=1)
        for orient in ("records", "columns", "split", "index", "table", "values")
    },
    "lists.json": lambda path: path.write_text(json.dumps(FRAME.to_dict("list"))),
    "data.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "data.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "lines.json": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "data.parquet": FRAME.to_parquet,
    "data.xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1, index=False),
    "data.csv": FRAME.to_csv,
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats_from_a_file_and_from_standard_input(tmp_path, monkeypatch, name):
    path = tmp_path / name
    WRITERS[name](path)
    data = read_data(path)
    assert (data.texts, data.labels) == (TEXTS, LABELS)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    data = read_data("-")
    assert (data.texts, data.labels) == (TEXTS, LABELS)


def test_one_text_a_line_keeps_commas_and_quotes(tmp_path):
    data = read(tmp_path, '"Good", I said\r\n\r\nSlow, but fine\r\n', "texts.txt")
    assert (data.texts, data.labels) == (['"Good", I said', "Slow, but fine"], None)


def test_one_column_keeps_its_punctuation(tmp_path):
    data = read(tmp_path, 'text\nA; b\n"C, d; e"\nf, g; h\n')
    assert data.texts == ["A; b", "C, d; e", "f, g; h"]


def test_one_column_keeps_semicolons_that_look_like_delimiters(tmp_path):
    texts = ["a &amp; b &amp;", "fine; really;", "so; so"] * 5
    assert read(tmp_path, "\n".join(["text", *texts])).texts == texts


def test_bare_quotes_between_tabs_stay_in_the_text(tmp_path):
    texts = ['"Open and never shut', "Plain words here", '"Hi" she said', 'Shut only"']
    content = "".join(f"{label}\t{text}\n" for label, text in zip("abab", texts, strict=True))
    data = read(tmp_path, content, "messages")
    assert (data.texts, data.labels) == (texts, list("abab"))


def test_two_bare_quotes_do_not_swallow_the_rows_between(tmp_path):
    content = "label\ttext\n" + 'a\t"Hi ""Ann"""\n' * 5000 + 'b\t"Open\nb\tShut"\n'
    with pytest.raises(WhywordError, match="line 5,002 encloses"):
        read(tmp_path, content)
    assert read(tmp_path, content, format="unquoted").texts[-2:] == ['"Open', 'Shut"']
    assert read(tmp_path, content, format="tsv").texts[-1] == "Open\nb\tShut"


def test_quotes_that_first_appear_late_are_understood(tmp_path):
    content = "text\tlabel\n" + "some plain words\t0\n" * 4000 + '"say ""hi""\tthere"\t1\n'
    assert read(tmp_path, content, "data.tsv").texts[-1] == 'say "hi"\tthere'


def test_backslashes_before_doubled_quotes_are_text(tmp_path):
    data = read(tmp_path, '"1","A \\""fine\\"" place.\\nReally"\n"2","Not good at all"\n"1","So, so"\n')
    assert data.texts == ['A \\"fine\\" place.\\nReally', "Not good at all", "So, so"]


def test_single_quotes_may_enclose_cells(tmp_path):
    assert read(tmp_path, "text,label\n'Slow, but fine',1\n'Dull',0\n").texts == ["Slow, but fine", "Dull"]


def test_spaces_typed_after_delimiters(tmp_path):
    assert read(tmp_path, 'label, text\n1, "Slow, but fine"\n0, Dull\n').texts == ["Slow, but fine", "Dull"]


def test_cells_past_the_text_are_joined_back(tmp_path):
    data = read(tmp_path, "v1,v2,,\nham,Fine,,\nspam,Win, now, please\nham,Yes,,\n")
    assert data.texts == ["Fine", "Win, now, please", "Yes"]
    assert any("spill" in note and note.endswith(": 1.") for note in data.notes)


def test_a_label_that_reads_like_a_column_name_is_data(tmp_path):
    data = read(tmp_path, "review,Not bad at all\nquery,Where is my order\nreview,Too slow for me\n")
    assert data.labels == ["review", "query", "review"]


def test_blank_texts_and_missing_labels_are_kept(tmp_path):
    data = read(tmp_path, "text,label\n,1\nGood,\nBad,0\n")
    assert (data.texts, data.labels) == (["", "Good", "Bad"], ["1", None, "0"])


def test_a_key_may_first_appear_in_the_last_record(tmp_path):
    data = read(tmp_path, '{"text": "a"}\n' * 1200 + '{"text": "b", "label": ["x", 2]}\n', "data.jsonl")
    assert data.labels[-2:] == [None, '["x", "2"]']


def test_the_sheet_with_a_header_is_read(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    sheet = book.create_sheet("Reviews")
    for row in (["text", "label"], ["Good", 1.0], [42, 0]):
        sheet.append(row)
    book.save(tmp_path / "data.xlsx")
    data = read_data(tmp_path / "data.xlsx")
    assert (data.texts, data.labels) == (["Good", "42"], ["1", "0"])


def test_columns_by_name_and_by_number(tmp_path):
    content = "id,Short Title,text,stars\n1,Fine,It was fine,4\n2,Bad,It was bad,1\n"
    assert read(tmp_path, content).labels is None
    data = read(tmp_path, content, text_column="shorttitle", pair_column="TEXT", label_column="4")
    assert (data.texts, data.labels) == ([("Fine", "It was fine"), ("Bad", "It was bad")], ["4", "1"])
    assert read(tmp_path, CSV, label_column="none").labels is None


def test_usual_pair_columns_are_detected(tmp_path):
    assert read(tmp_path, "hypothesis,premise,label\nWet,It rains,0\n").texts == [("It rains", "Wet")]


def test_rationales_are_read_only_when_asked_for(tmp_path):
    content = 'text,rationale\nGood film,"[[0, 4]]"\nHm,[]\nSo,\n'
    assert read(tmp_path, content).rationales is None
    assert read(tmp_path, content, rationale_column="rationale").rationales == [[(0, 4)], [], None]


SPLITS = "text,split\n" + "".join(f"text {n},{'test' if n % 3 else 'train'}\n" for n in range(900))


def test_a_split_selects_rows(tmp_path):
    data = read(tmp_path, SPLITS, split="Train")
    assert (data.texts, data.rows) == ([f"text {n}" for n in range(0, 900, 3)], 900)
    everything = read(tmp_path, SPLITS)
    assert everything.splits[:2] == ["train", "test"]
    assert any("--split" in note for note in everything.notes)


def test_samples_are_seeded_nested_and_spread(tmp_path):
    small, large, whole = (read(tmp_path, SPLITS, sample=size).texts for size in (100, 200, 5000))
    assert small == large[:100] and large == whole[:200]
    assert sorted(whole) == sorted(f"text {n}" for n in range(900))
    assert small != read(tmp_path, SPLITS, sample=100, seed=1).texts
    assert 35 <= sum(int(text.split()[1]) < 450 for text in small) <= 65


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows"),
        ("text,label\n", {}, "no rows"),
        ("title,review,comment\na,b,c\n", {}, "2 'review', 3 'comment'. Choose with --text-column"),
        ("id,label,author\n1,0,ann\n2,1,bob\n", {}, "--text-column"),
        ("text,class,sentiment\na,b,c\n", {}, "--label-column"),
        ("Meinung\nGar nicht gut\nSehr schön\n", {}, "--header or --no-header"),
        ("text,label\nGood,1\nSlow, but fine,1\nBad,0\n", {}, "has 3 cells, but there are 2 columns"),
        ('text,label\nGood,1\n"Open,1\nBad,0\n', {}, "line 3 .* --format unquoted"),
        ('"text","label"\n"1","a b",0\n"2","c d",1\n"3","e f",0\n', {}, "one more cell than the header"),
        (CSV.encode("utf-16-le"), {}, "--encoding"),
        (CSV.encode("cp1252"), {"encoding": "utf-8"}, "not all utf-8"),
        (gzip.compress(CSV.encode())[:-20], {}, "Cannot read"),
        (b"PAR1 and no more", {}, "Cannot read"),
        ('{"text": "a"}\n{"text": \n', {"format": "jsonl"}, "Line 2 is not valid JSON"),
        ('[{"text": ["a", "b"]}]', {"format": "json"}, "holds the list"),
        (CSV, {"text_column": "body"}, "--text-column 'body' names no column.*1 'text', 2 'label'"),
        (CSV, {"split": "test"}, "no column or sub-folders that name splits"),
        (SPLITS, {"split": "dev"}, r"'train' \(300\), 'test' \(600\)"),
        ('text,why\nGood,"[[0, 9]]"\n', {"rationale_column": "why"}, "4 characters"),
        (CSV, {"sample": 0}, "--sample"),
        (CSV, {"format": "xml"}, "--format"),
        (CSV, {"encoding": "nope"}, "--encoding"),
        (CSV, {"delimiter": ";;"}, "--delimiter"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_errors_name_the_cause_in_one_line(tmp_path, content, options, message):
    with pytest.raises(WhywordError, match=message) as caught:
        read(tmp_path, content, **options)
    assert "\n" not in str(caught.value)


def test_flags_settle_what_is_ambiguous(tmp_path):
    assert read(tmp_path, "Meinung\nSehr schön\n", header=True).texts == ["Sehr schön"]
    assert read(tmp_path, "Meinung\nSehr schön\n", header=False).texts == ["Meinung", "Sehr schön"]
    assert read(tmp_path, 'text,label\n"Open,1\nBad,0\n', format="unquoted").texts == ['"Open', "Bad"]
    assert read(tmp_path, "text~label\nA, b~1\n", delimiter="~").texts == ["A, b"]
    assert read(tmp_path, CSV.encode("utf-16-le"), encoding="utf-16-le").texts == TEXTS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("size", [100, 102, 104, 106])
def test_the_encoding_is_detected_from_a_head_that_cuts_a_character(tmp_path, monkeypatch, encoding, size):
    monkeypatch.setattr("whyword.data.streams.HEAD_BYTES", size)
    assert read(tmp_path, ("好 ok 😀\n" * 40).encode(encoding), "a.txt").texts == ["好 ok 😀"] * 40


@pytest.mark.parametrize("columns", [None, [2023, 2024]], ids=["unnamed", "years"])
def test_json_columns_may_be_integers(tmp_path, columns):
    rows = [[f"a lamp that gave light for {days} days", "yes" if days > 4 else "no"] for days in range(10)]
    data = read(tmp_path, pd.DataFrame(rows, columns=columns).to_json(orient="split"), "data.json")
    assert [list(row) for row in zip(data.texts, data.labels, strict=True)] == rows


def test_json_columns_that_are_no_list_are_refused(tmp_path):
    with pytest.raises(WhywordError, match="list of their names"):
        read(tmp_path, '{"columns": 2, "data": [["a lamp", 1]]}', "data.json")
