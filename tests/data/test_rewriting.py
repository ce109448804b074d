"""What a rewritten file keeps, where it gives way to its format, and what is refused."""

import datetime
import decimal
import gzip
import json
import re
import tracemalloc
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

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
        ("a.csv", 'text,label,n\r\n"old",x,"1.10"', 'text,label,n\r\n"new",x,"1.10"\r\n"a,b",x,"1.10"'),
        ("a.csv", "label, text\nx, old\n", 'label, text\nx, new\nx, "a,b"\n'),
        ("a.csv", "label,text,,\nx,old, spilt,\ny,b,,\n", 'label,text,,\nx,new,,\nx,"a,b",,\ny,b,,\n'),
        ("a.csv", "label,n,text\nx\ny,2,b\n", 'label,n,text\nx,,new\nx,,"a,b"\ny,2,b\n'),
        ("a.jsonl", '{"n":1.10, "text" :"old"}\n', '{"n":1.10, "text" :"new"}\n{"n":1.10, "text" :"a,b"}\n'),
        ("a.json", '[{"n": 1}, {"text": "b"}]', '[{"n": 1, "text": "new"}, {"n": 1, "text": "a,b"}, {"text": "b"}]'),
        ("a.json", '[\n "old",\n null,\n "b"\n]\n', '[\n "new",\n "a,b",\n null,\n "b"\n]\n'),
        (
            "a.json",
            '{"columns":["text"],"index":[7,9],"data":[["old"],["b"]]}',
            '{"columns":["text"],"index":[7,7,9],"data":[["new"],["a,b"],["b"]]}',
        ),
        ("a.txt", "__label__x\told\n", "__label__x\tnew\n__label__x\ta,b\n"),
    ],
)
def test_a_changed_row_keeps_the_spelling_of_its_other_cells(tmp_path, name, before, after):
    out = rewrite(data_file(tmp_path, before, name), {0: ["new", "a,b"]})
    assert out.read_bytes().decode() == after


def test_texts_that_the_encoding_lacks_are_left_out_and_counted(tmp_path):
    file = data_file(tmp_path, "text,label\nA café,good\nIt broke,bad\n".encode("cp1252"))
    out = rewrite(file, {0: ["A cаfé", "A cafe"], 1: ["It broke", "It brоke", "It brоke!"]})
    assert read_data(out).texts == ["A café", "A cafe", "It broke"]
    assert file.notes[-2:] == [
        "Rows that keep their text, because the file cannot hold the new one: 1.",
        "Copies left out, because the file cannot hold their text: 2.",
    ]


def test_a_line_break_becomes_a_space_where_a_text_is_a_line(tmp_path):
    file = data_file(tmp_path, "A fine lamp\nIt broke\n", "data.txt")
    assert rewrite(file, {0: ["Fine\r\nAnn"]}).read_text() == "Fine Ann\nIt broke\n"
    assert file.notes[-1].endswith("to fit the format: 1.")


@pytest.mark.parametrize(
    ("name", "content", "text", "stored"),
    [
        ("a.csv", CSV, " ", " "),
        ("a.csv", CSV + "No label,\n", " ", None),
        ("a.csv", CSV, "\ud800", None),
        ("a.tsv", CSV.replace(",", "\t"), '"a"\tb\nc', ' "a" b c'),
        ("a.txt", "__label__x a\n", " b ", "b"),
        ("a.txt", "__label__x a\n", "b __label__y", None),
    ],
)
def test_storable(tmp_path, name, content, text, stored):
    assert data_file(tmp_path, content, name).storable(text) == stored


def test_options_are_named_if_the_new_content_misleads_detection(tmp_path):
    file = data_file(tmp_path, "A fine lamp\nIt broke\n", "data.txt")
    out = rewrite(file, {0: ["__label__x lamp"]})
    assert "only with these options: --format lines" in file.notes[-1]
    assert read_data(out, format="lines").texts == ["__label__x lamp", "It broke"]


def test_a_file_that_would_read_as_other_rows_is_not_written(tmp_path):
    file = data_file(tmp_path, "text\nA fine lamp\nIt broke\n")
    with pytest.raises(WhywordError, match="would not read back"):
        rewrite(file, {1: ["text"]})
    assert list(tmp_path.iterdir()) == [file.path]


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


@pytest.fixture
def book():
    book = openpyxl.Workbook()
    book.active.append(["text", "label", "day", "length"])
    book.active.append(["A fine lamp", 1, datetime.datetime(2024, 5, 1), "=LEN(A2)"])
    book.active.append(["It broke", 0, datetime.datetime(2024, 5, 2), "=LEN(A3)"])
    return book


def test_xlsx_keeps_sheets_types_styles_and_formulas(tmp_path, book):
    book.active["A3"].font = Font(bold=True)
    book.active["B2"].hyperlink = "https://example.org/"
    book.active.add_table(Table(displayName="reviews", ref="A1:D3"))
    book.create_sheet("About")["A1"] = "=1+1"
    book.save(tmp_path / "a.xlsx")

    after = openpyxl.load_workbook(rewrite(DataFile(tmp_path / "a.xlsx"), {0: ["A fine lamp", "=Fine"]}))

    sheet = after.active
    assert list(sheet.values)[2:] == [
        ("=Fine", 1, datetime.datetime(2024, 5, 1), "=LEN(A3)"),
        ("It broke", 0, datetime.datetime(2024, 5, 2), "=LEN(A4)"),
    ]
    assert sheet["A3"].data_type == "s"
    assert [cell.font.bold for cell in sheet["A"]] == [False, False, False, True]
    assert [bool(cell.hyperlink) for cell in sheet["B"]] == [False, True, True, False]
    assert sheet.tables["reviews"].ref == "A1:D4"
    assert after["About"]["A1"].value == "=1+1"


def test_a_label_from_a_formula_is_written_as_its_result(tmp_path, book):
    book.active["B2"] = "=3-2"
    book.save(tmp_path / "bare.xlsx")
    # Excel stores a result with each formula, but openpyxl does not.
    with zipfile.ZipFile(tmp_path / "bare.xlsx") as bare, zipfile.ZipFile(tmp_path / "a.xlsx", "w") as saved:
        for name in bare.namelist():
            saved.writestr(name, re.sub(rb"3-2</f><v ?(/>|></v>)", b"3-2</f><v>1</v>", bare.read(name)))
    assert read_data(rewrite(DataFile(tmp_path / "a.xlsx"), {})).labels == ["1", "0"]


def test_merged_data_cells_are_refused(tmp_path, book):
    book.active.merge_cells("C2:C3")
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(WhywordError, match=r"C2:C3 .* merged"):
        rewrite(DataFile(tmp_path / "a.xlsx"), {})


def test_the_name_of_the_new_file_decides_its_compression(tmp_path):
    data_file(tmp_path).rewrite(tmp_path / "zipped.csv.gz", keep)
    assert gzip.decompress((tmp_path / "zipped.csv.gz").read_bytes()).decode() == CSV
    DataFile(tmp_path / "zipped.csv.gz").rewrite(tmp_path / "new" / "plain.csv", keep)
    assert (tmp_path / "new" / "plain.csv").read_text() == CSV


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("data.csv", "is the input"),
        ("folder/../data.csv", "is the input"),
        ("missing/../data.csv", "is the input"),
        ("soft.csv", "is the input"),
        ("hard.csv", "is the input"),
        ("folder", "is a folder"),
        ("new.jsonl.gz", r"End it in \.csv"),
        ("new.tsv", r"End it in \.csv"),
        ("data.csv/new.csv", "Cannot write"),
    ],
)
def test_targets_that_are_refused(tmp_path, name, message):
    file = data_file(tmp_path)
    (tmp_path / "folder").mkdir()
    (tmp_path / "soft.csv").symlink_to(file.path)
    (tmp_path / "hard.csv").hardlink_to(file.path)
    with pytest.raises(WhywordError, match=message):
        file.rewrite(tmp_path / name, lambda row: ["changed"])
    assert file.path.read_text() == CSV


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


def test_an_interruption_leaves_the_folder_as_it_was(tmp_path):
    file = data_file(tmp_path)
    (tmp_path / "new.csv").write_text("earlier")
    (tmp_path / "new.csv.unfinished").write_text("the user's")
    before = {path: path.read_text() for path in tmp_path.iterdir()}

    def interrupt(row):
        if row.position == 1:
            raise KeyboardInterrupt
        return [row.text]

    with pytest.raises(KeyboardInterrupt):
        file.rewrite(tmp_path / "new.csv", interrupt)
    assert {path: path.read_text() for path in tmp_path.iterdir()} == before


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
