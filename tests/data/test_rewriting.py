"""What a rewritten file keeps, where it gives way to its format, and what is refused."""

import datetime
import decimal
import gzip
import io
import json
import re
import tracemalloc
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from whyword.data.reader import read_data
from whyword.data.rewriting import DataFile
from whyword.errors import WhywordError

CSV = "text,label\nA fine lamp,good\nIt broke,bad\n"


def data_file(folder, content=CSV, name="data.csv", **options):
    path = folder / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return DataFile(path, **options)


def keep(row):
    return [row.text]


def rewrite(file, plan):
    """The new file, in which the rows at the plan's positions have its texts."""
    out = file.path.with_name("new-" + file.path.name)
    file.rewrite(out, lambda row: plan.get(row.position, [row.text]))
    return out


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.csv", 'text,label,n\r\nold,x,"1.10"', 'text,label,n\r\nnew,x,1.10\r\n"a,b",x,1.10\r\n'),
        ("a.csv", "\ufefftext;label\nold;007\n", "\ufefftext;label\nnew;007\na,b;007\n"),
        ("a.csv", "label,text,,\nx,old, spilt,\ny,b,,\n", 'label,text,,\nx,new,,\nx,"a,b",,\ny,b,,\n'),
        ("a.csv", "label,n,text\nx\ny,2,b\n", 'label,n,text\nx,,new\nx,,"a,b"\ny,2,b\n'),
        (
            "a.json",
            '[{"id": 1}, {"text": "b"}]',
            '[{"id": 1, "text": "new"}, {"id": 1, "text": "a,b"}, {"text": "b"}]\n',
        ),
        ("a.json", '[\n "old",\n null,\n "b"\n]\n', '[\n "new",\n "a,b",\n null,\n "b"\n]\n'),
        (
            "a.json",
            '{"columns":["text"],"index":[7,9],"data":[["old"],["b"]]}',
            '{"columns": ["text"], "index": [7, 7, 9], "data": [["new"], ["a,b"], ["b"]]}\n',
        ),
        ("a.txt", "__label__x\told\n", "__label__x new\n__label__x a,b\n"),
    ],
)
def test_a_changed_row_keeps_its_other_cells(tmp_path, name, before, after):
    out = rewrite(data_file(tmp_path, before, name), {0: ["new", "a,b"]})
    assert out.read_bytes().decode() == after


@pytest.mark.parametrize(("name", "template"), [("a.jsonl", "{}\n"), ("a.json", "[{}]\n")])
def test_json_keeps_every_digit_and_odd_values(tmp_path, name, template):
    values = r'[1.10, 0.12345678901234567890123, 123456789012345678901234567890, 1E+400, NaN, "\ud83d"]'
    content = template.format(f'{{"text": "old", "values": {values}}}')
    assert rewrite(data_file(tmp_path, content, name), {0: ["new"]}).read_text() == content.replace("old", "new")


@pytest.mark.parametrize(
    ("name", "content", "text", "is_held"),
    [
        ("a.csv", CSV, " ", True),
        ("a.csv", "text,label\nNo label,\nIt broke,bad\n", " ", False),
        ("a.csv", CSV, "\ud800", False),
        ("a.csv", CSV.replace("fine", "café").encode("cp1252"), "A cаfe", False),
        ("a.csv", CSV, " =1+1", False),
        ("a.csv", CSV.replace("A fine", "@ann =1+1"), "=1+1 lamp", False),
        ("a.csv", CSV.replace("A fine", "@ann a fine"), "@ann a lamp", True),
        ("a.jsonl", '{"text": "a"}', "=1+1", True),
        ("a.tsv", CSV.replace(",", "\t"), '"A" lamp', False),
        ("a.tsv", CSV.replace(",", "\t"), "A\tlamp", False),
        ("a.txt", "A fine lamp\nIt broke\n", "A\nlamp", False),
        ("a.txt", "__label__x a\n", "b __label__y", False),
    ],
)
def test_texts_that_a_row_can_hold(tmp_path, name, content, text, is_held):
    file = data_file(tmp_path, content, name)
    assert file.can_hold(next(file.rows()), text) == is_held


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
@pytest.mark.parametrize(
    ("cells", "may_edit"),
    [
        ({"rationale": [[2, 6]]}, "after"),
        ({"place": [2, 6]}, "after"),
        ({"entities": [{"start_offset": 2, "end_offset": 6, "id": 15}]}, "after"),
        ({"spans": [2, 3, 4, 5]}, "after"),
        ({"charStart": 2, "charEnd": 6}, "after"),
        ({"marked": "[(2, 6, 'WORD')]"}, "after"),
        ({"marked": '[[40, 2, 6, "WORD"]]'}, "after"),
        ({"span": "2-6"}, "after"),
        ({"answers": {"answer_start": [2]}}, "nowhere"),
        ({"rationale": [], "spend": 5, "start": "2024-01-05", "scores": [0.2, 0.8], "label": [1, 9]}, "anywhere"),
    ],
)
def test_an_edit_may_not_make_a_span_false(tmp_path, name, cells, may_edit):
    frame = pd.DataFrame([{"text": "A fine lamp, sent today", "label": "good"} | cells])
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    file = DataFile(tmp_path / name)
    (row,) = file.rows()
    assert file.can_hold(row, "fine lamp, sent today") == (may_edit == "anywhere")
    assert file.can_hold(row, "A fine lamp") == (may_edit != "nowhere")


def test_rows_with_annotated_spans_are_counted_and_never_edited(tmp_path):
    marked = [{"result": [{"value": {"choices": ["good"]}}, {"value": {"start": 2, "end": 6, "labels": ["WORD"]}}]}]
    tasks = [{"data": {"text": "A fine lamp"}, "annotations": annotations} for annotations in (marked, [])]
    file = data_file(tmp_path, json.dumps(tasks), "a.json")
    assert [file.can_hold(row, text) for row in file.rows() for text in ("lamp", "fine")] == [False, False, True, True]
    assert file.notes[-1].endswith("would no longer be true: 1.")
    with pytest.raises(WhywordError, match="spans"):
        rewrite(file, {0: ["lamp"]})


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
@pytest.mark.parametrize(
    ("labels", "label", "options"),
    [
        ({"label": [1, 0, 1]}, "1", {}),
        ({"label": [["x", "y"], ["x"], ["y"]]}, '["x", "y"]', {}),
        ({"x": [1, 0, 0], "y": [0, 1, 1]}, "x", {"label_column": "x,y"}),
    ],
)
def test_an_added_row_joins_its_split_with_the_label_as_the_file_writes_it(tmp_path, name, labels, label, options):
    table = pa.table({"id": [7, 8, 9], "text": ["a", "b", "c"], "split": ["Train", "Train", "test"]} | labels)
    pq.write_table(table, tmp_path / "a.parquet")
    rows = table.to_pylist()
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    file, out = DataFile(tmp_path / name, **options), tmp_path / f"new-{name}"

    file.rewrite(out, keep, [("new", label)], split="train")

    is_json = name == "a.jsonl"
    after = list(map(json.loads, out.read_text().splitlines())) if is_json else pq.read_table(out).to_pylist()
    assert after == [*rows[:2], rows[0] | {"id": None, "text": "new"}, rows[2]]
    with pytest.raises(WhywordError, match="'other'"):
        file.rewrite(out, keep, [("new", "other")])


def test_options_are_needed_if_the_new_content_misleads_detection(tmp_path):
    file = data_file(tmp_path, "A fine lamp\nIt broke\n", "data.txt")
    with pytest.raises(WhywordError, match="--format"):
        rewrite(file, {0: ["__label__x lamp"]})
    out = rewrite(DataFile(file.path, format="lines"), {0: ["__label__x lamp"]})
    assert read_data(out, format="lines").texts == ["__label__x lamp", "It broke"]


def test_parquet_keeps_a_timestamp_past_the_year_9999(tmp_path):
    table = pa.table({"text": ["a"], "label": [0], "until": pa.array([300_000_000_000_000], pa.timestamp("ms"))})
    pq.write_table(table, tmp_path / "a.parquet")
    out = rewrite(DataFile(tmp_path / "a.parquet"), {0: ["new"]})
    assert pq.read_table(out)["until"].equals(table["until"])
    assert read_data(out).columns["until"][0].startswith("11476-")


def test_a_file_that_would_read_as_other_rows_is_not_written(tmp_path):
    file = data_file(tmp_path, "text\nA fine lamp\nIt broke\n")
    with pytest.raises(WhywordError, match="would not read back"):
        rewrite(file, {1: ["text"]})


def test_parquet_keeps_its_schema_and_compression_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr("whyword.data.rewriting.parquet.BATCH_ROWS", 2)
    columns = {
        "text": pa.array(["a", "b", None, "c", "d"]).dictionary_encode(),
        "label": pa.array([0, 1, None, 0, 1], pa.int8()),
        "price": [decimal.Decimal("1.10"), None, None, decimal.Decimal("2.00"), None],
        "tags": [["x"], [], None, ["y", "z"], None],
        "shop": pa.array(["north", "south", None, "east", "west"], pa.string_view()),
    }
    pq.write_table(pa.table(columns, metadata={"origin": "shop"}), tmp_path / "a.parquet", compression="zstd")
    before = pq.read_table(tmp_path / "a.parquet")

    out = rewrite(DataFile(tmp_path / "a.parquet"), {0: [], 1: [], 2: ["c", "copy"]})

    after = pq.read_table(out)
    assert after.schema.equals(before.schema, check_metadata=True)
    assert after["text"].to_pylist() == [None, "c", "copy", "d"]
    other_cells = before.drop("text").to_pylist()
    assert after.drop("text").to_pylist() == [other_cells[row] for row in (2, 3, 3, 4)]
    assert pq.read_metadata(out).row_group(0).column(0).compression == "ZSTD"


@pytest.mark.parametrize("index", [pd.RangeIndex(50, 56, 2), pd.RangeIndex(3, name="id"), pd.Index(["x", "y", "z"])])
def test_parquet_keeps_the_ids_in_a_pandas_index(tmp_path, index):
    pd.DataFrame({"text": ["a", "b", "c"], "label": [0, 1, 0]}, index).to_parquet(tmp_path / "a.parquet")
    after = pd.read_parquet(rewrite(DataFile(tmp_path / "a.parquet"), {0: [], 2: ["c", "copy"]}))
    pd.testing.assert_index_equal(after.index, index[[1, 2, 2]])


@pytest.mark.parametrize(("unit", "value"), [("us", 253_402_214_400_000_001), ("ns", 1_700_000_000_123_456_789)])
def test_parquet_keeps_the_timestamps_of_spark(tmp_path, unit, value):
    table = pa.table({"text": ["a"], "label": [0], "until": pa.array([value], pa.timestamp(unit))})
    pq.write_table(table, tmp_path / "a.parquet", flavor="spark", store_schema=False)
    out = rewrite(DataFile(tmp_path / "a.parquet"), {0: ["new"]})
    assert pq.read_table(out, coerce_int96_timestamp_unit=unit)["until"][0].value == value
    assert pq.read_metadata(out).schema.column(2).physical_type == "INT96"


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_texts_and_labels_in_nested_fields(tmp_path, name):
    rows = [{"data": {"id": number, "text": text, "y": 1}, "n": 5} for number, text in enumerate("ab")]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    options = {"text_column": "data.text", "label_column": "data.y"}
    out = tmp_path / f"new-{name}"

    DataFile(tmp_path / name, **options).rewrite(out, lambda row: [row.text + "!"], [("new", "1")])

    after = read_data(out, **options)
    assert (after.texts, after.labels) == (["a!", "b!", "new"], ["1"] * 3)
    assert [cell.get("id") for cell in after.columns["data"]] == [0, 1, None]


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.append(["text", "label", "day", "length"])
    book.active.append(["A fine lamp", 1, datetime.datetime(2024, 5, 1), "=LEN(A2)"])
    book.active.append(["It broke", 0, datetime.datetime(2024, 5, 2), "=LEN(A3)"])
    return book


def save_with_results(book, path, results):
    """Excel stores a result with each formula, but openpyxl does not."""
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as bare, zipfile.ZipFile(path, "w") as saved:
        for name in bare.namelist():
            part = bare.read(name).decode()
            saved.writestr(
                name, re.sub(r"<f>(.*?)</f><v ?(/>|></v>)", lambda m: f"<f>{m[1]}</f><v>{results[m[1]]}</v>", part)
            )
    return DataFile(path)


def test_a_workbook_comes_out_as_its_values(tmp_path, book):
    book.active.row_dimensions[3].hidden = True
    book.active["B3"].number_format = "000"
    book.create_sheet("About").append(["=Sheet!D3", True, "#N/A", "a_x005F_x0020_b"])
    book["About"].sheet_state = "hidden"
    long_number, long_decimal = 12345678901234567891, 0.1 + 0.2
    results = {"LEN(A2)": long_number, "LEN(A3)": long_decimal, "Sheet!D3": long_decimal}
    file = save_with_results(book, tmp_path / "a.xlsx", results)

    after = openpyxl.load_workbook(rewrite(file, {0: ["A fine lamp", "=Fine"]}))

    sheet = after["Sheet"]
    assert list(sheet.values)[2:] == [
        ("=Fine", 1, datetime.datetime(2024, 5, 1), long_number),
        ("It broke", 0, datetime.datetime(2024, 5, 2), long_decimal),
    ]
    assert (sheet["A3"].data_type, sheet["B4"].number_format) == ("s", "000")
    assert [line for line, row in sheet.row_dimensions.items() if row.hidden] == [4]
    assert list(after["About"].values) == [(long_decimal, True, "#N/A", "a_x005F_x0020_b")]
    assert after["About"].sheet_state == "hidden"
    assert "plain values" in file.notes[-1]


def test_a_formula_without_a_result_is_refused(tmp_path, book):
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(WhywordError, match=r"D2 .* no stored result"):
        DataFile(tmp_path / "a.xlsx").check_target(tmp_path / "new.xlsx")


def test_merged_rows_may_not_move(tmp_path, book):
    book.active.merge_cells("C2:C3")
    file = save_with_results(book, tmp_path / "a.xlsx", {"LEN(A2)": 11, "LEN(A3)": 8})
    with pytest.raises(WhywordError, match=r"C2:C3 .* merged"):
        rewrite(file, {0: []})


def test_the_name_of_the_new_file_decides_its_compression(tmp_path):
    data_file(tmp_path).rewrite(tmp_path / "zipped.csv.gz", keep)
    assert gzip.decompress((tmp_path / "zipped.csv.gz").read_bytes()).decode() == CSV
    DataFile(tmp_path / "zipped.csv.gz").rewrite(tmp_path / "plain.csv", keep)
    assert (tmp_path / "plain.csv").read_text() == CSV


@pytest.mark.parametrize("name", ["new.jsonl.gz", "new.tsv"])
def test_the_name_of_another_format_is_refused(tmp_path, name):
    with pytest.raises(WhywordError, match=r"End it in \.csv"):
        data_file(tmp_path).check_target(tmp_path / name)


def test_sources_that_are_refused(tmp_path):
    for source, message in [("-", "Standard input"), (tmp_path, "folder"), ("owner/name", "hub data set")]:
        with pytest.raises(WhywordError, match=message):
            DataFile(source)
    with pytest.raises(WhywordError, match="is one text"):
        data_file(tmp_path, format="documents").check_target(tmp_path / "new.csv")
    with pytest.raises(WhywordError, match="no rows"):
        list(data_file(tmp_path, "text,label\n").rows())
    columns = json.dumps({"text": {"0": "a b", "1": "c d"}, "label": {"1": "x"}})
    with pytest.raises(WhywordError, match="different rows"):
        rewrite(data_file(tmp_path, columns, "a.json"), {})


def test_rows_stream_past(tmp_path, monkeypatch):
    monkeypatch.setattr("whyword.data.streams.HEAD_BYTES", 1000)
    monkeypatch.setattr("whyword.data.table._PREVIEW_ROWS", 10)
    record = json.dumps({"text": "word " * 2000, "label": "x"}) + "\n"
    file = data_file(tmp_path, record * 1000, "data.jsonl")
    tracemalloc.start()
    try:
        file.rewrite(tmp_path / "new.jsonl", lambda row: [row.text + "!"])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < file.path.stat().st_size / 4


def test_an_edited_row_gains_no_quotes_around_its_other_cells(tmp_path):
    source, out = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_text('text,label,age\n"Well, no",0,\n"Yes","1","7"\n')
    DataFile(source).rewrite(out, lambda row: [f"{row.text}!"])
    assert out.read_text() == 'text,label,age\n"Well, no!",0,\n"Yes!","1","7"\n'


@pytest.mark.filterwarnings("ignore:Cell C2 is marked as a date")
def test_a_number_with_the_format_of_a_date_stays_that_number(tmp_path):
    numbers = [20200101, 60, 43831.123456789]
    source, out = tmp_path / "in.xlsx", tmp_path / "out.xlsx"
    book = openpyxl.Workbook()
    book.active.append(["text", "label", "day"])
    for line, number in enumerate(numbers, start=2):
        book.active.append([f"text {line}", "a", number])
        book.active.cell(line, 3).number_format = "yyyy-mm-dd"
    book.save(source)
    DataFile(source).rewrite(out, lambda row: [f"{row.text}!"])
    with zipfile.ZipFile(out) as archive:
        sheet = archive.read("xl/worksheets/sheet1.xml").decode()
    assert [float(value) for value in re.findall("<v>(.*?)</v>", sheet)] == numbers
    assert openpyxl.load_workbook(out).active["C4"].number_format == "yyyy-mm-dd"


def test_an_added_text_is_escaped_only_if_a_spreadsheet_could_run_it(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nfine lamp,1\nbad lamp,0\n")
    file = DataFile(tmp_path / "a.csv")
    harmless, running = ["@you hello!", "-1 for this"], ["=1+1", "@SUM(A1)", "+cmd|' /C calc'!A0"]
    assert [file.fitted(text) for text in harmless + running] == harmless + [f"'{text}" for text in running]
