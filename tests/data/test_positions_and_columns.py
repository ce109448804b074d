"""Each text can be traced to its row and line, and keeps the source's other columns."""

import gzip
import io
import json
import sys
import tracemalloc
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from whyword.data.reader import Dataset, read_data

FRAME = pd.DataFrame(
    {
        "shop": [f"shop {n}" for n in range(60)],
        "text": [f"text\n{n}" if n % 4 else f"text {n}" for n in range(60)],
        "label": [n % 2 for n in range(60)],
        "split": ["test" if n % 3 else "train" for n in range(60)],
    }
)
WRITERS = {
    "data.csv": lambda path: FRAME.to_csv(path, index=False),
    "data.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "data.tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "data.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "data.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "data.json": lambda path: FRAME.to_json(path, orient="records", indent=1),
    "columns.json": FRAME.to_json,
    "data.parquet": FRAME.to_parquet,
}
WITHOUT_LINES = ("data.json", "columns.json", "data.parquet")


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return folder


def read(folder: Path, content: str, name: str = "data.csv", **options) -> Dataset:
    return read_data(write(folder, {name: content}) / name, **options)


def test_a_dataset_is_built_without_the_new_fields():
    data = Dataset(["a"], None, None, None, 1, [])
    assert (data.positions, data.lines, data.columns) == ([], None, {})


@pytest.mark.parametrize("name", WRITERS)
def test_positions_and_columns_survive_a_split_and_a_sample(tmp_path, name):
    WRITERS[name](tmp_path / name)
    whole = read_data(tmp_path / name)
    assert whole.positions == list(range(60))
    data = read_data(tmp_path / name, split="test", sample=10)
    rows = FRAME.iloc[data.positions]
    assert data.texts == list(rows["text"])
    assert data.columns == {"shop": list(rows["shop"]), "split": ["test"] * 10}
    if name in WITHOUT_LINES:
        assert data.lines is None
    else:
        assert data.lines == [whole.lines[position] for position in data.positions]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
def test_lines_count_titles_blank_lines_and_breaks_in_cells(tmp_path, delimiter, line_end):
    content = '\ufeffFilm reviews\n\ntext,label\nGood,1\n"Three\n\nlines",0\n\ntext,label\n,\nBad,0\n'
    data = read(tmp_path, content.replace(",", delimiter).replace("\n", line_end))
    assert (data.positions, data.lines, data.columns) == ([0, 1, 2], [4, 5, 11], {})


def test_lines_from_compressed_standard_input(monkeypatch):
    content = gzip.compress(b"text,label\n\nGood,1\nBad,0\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read_data("-").lines == [3, 4]


def test_json_lines(tmp_path):
    data = read(tmp_path, '\n{"text": "a", "stars": 0}\n\n{"text": "b", "tags": ["x"]}\n', "data.jsonl")
    assert (data.positions, data.lines) == ([0, 1], [2, 4])
    assert data.columns == {"stars": [0, None], "tags": [None, ["x"]]}


def test_one_line_of_json_has_a_line_only_if_it_is_a_record(tmp_path):
    assert read(tmp_path, '\n{"text": "a"}\n', "data.jsonl").lines == [2]
    assert read(tmp_path, '[{"text": "a"}]', "data.json").lines is None


def test_plain_text(tmp_path):
    content = "\nMeinung\nGut\u2028so\n\nSchlecht\n"
    data = read(tmp_path, content, "texts.txt")
    assert (data.positions, data.lines, data.columns) == ([0, 1, 2], [2, 3, 5], {})
    assert read(tmp_path, content, "texts.txt", header=True).lines == [3, 5]
    assert read(tmp_path, content, "texts.txt", format="documents").lines is None


def test_fasttext(tmp_path):
    data = read(tmp_path, "__label__good warm bread\n\n__label__bad cold soup\n", "food.valid")
    assert (data.positions, data.lines, data.columns) == ([0, 1], [1, 3], {})


def test_a_sheet_gives_its_row_numbers_and_no_margin(tmp_path):
    book = openpyxl.Workbook()
    rows = {2: ["Film reviews"], 4: ["text", "label", "stars"], 5: ["Two\nlines", 1, 4], 8: ["Bad", 0]}
    for row_number, cells in rows.items():
        for column, cell in enumerate(cells, start=2):
            book.active.cell(row_number, column, cell)
    book.save(tmp_path / "data.xlsx")
    data = read_data(tmp_path / "data.xlsx")
    assert (data.positions, data.lines, data.columns) == ([0, 1], [5, 8], {"stars": [4, None]})


def test_empty_cells_are_none(tmp_path):
    data = read(tmp_path, "text,label,shop,unused\na,1,north,\nb,0, ,\nc,1\n")
    assert data.columns == {"shop": ["north", None, None], "unused": [None] * 3}
    pd.DataFrame({"text": ["a", "b"], "price": [float("nan"), 0.0]}).to_parquet(tmp_path / "data.parquet")
    assert read_data(tmp_path / "data.parquet").columns == {"price": [None, 0.0]}


def test_columns_with_a_role_are_left_out(tmp_path):
    content = 'id,first,second,rude,spam,why\n7,a b,c d,1,0,"[[0, 1]]"\n'
    options = {"text_column": "first", "pair_column": "second", "rationale_column": "why"}
    assert read(tmp_path, content, label_column=["rude", "spam"], **options).columns == {"id": ["7"]}
    assert list(read(tmp_path, content, label_column="none", **options).columns) == ["id", "rude", "spam"]


def test_unnamed_and_repeated_columns(tmp_path):
    data = read(tmp_path, ",text,label,shop,shop\n0,a,1,north,south\n")
    assert data.columns == {"column 1": ["0"], "shop": ["north"], "shop (column 5)": ["south"]}
    options = {"text_column": 1, "label_column": 2}
    assert read(tmp_path, "a,1,north\n", header=False, **options).columns == {"column 3": ["north"]}
    assert read(tmp_path, json.dumps([["a", 1, "north"]]), "data.json", **options).columns == {"column 3": ["north"]}


def test_an_unnamed_column_that_is_filled_late_is_kept_in_any_sample(tmp_path):
    content = ",text,label\n" + ",a,1\n" * 1500 + "late,b,0\n"
    assert read(tmp_path, content).columns["column 1"][-2:] == [None, "late"]
    assert read(tmp_path, content, sample=2).columns == {"column 1": [None, None]}


@pytest.mark.slow
def test_only_the_sampled_rows_stay_in_memory(tmp_path):
    record = json.dumps({"text": "a", "label": 1, "padding": "x" * 2000}) + "\n"
    path = write(tmp_path, {"data.jsonl": record * 10_000}) / "data.jsonl"
    tracemalloc.start()
    try:
        data = read_data(path, sample=5, encoding="utf-8")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert data.columns == {"padding": ["x" * 2000] * 5}
    assert peak < path.stat().st_size / 3


def test_a_sub_folder_per_class(tmp_path):
    write(tmp_path, dict.fromkeys(["test/neg/1.txt", "train/neg/1.txt", "train/pos/1.txt"], "A\ntext"))
    data = read_data(tmp_path, split="train")
    assert (data.positions, data.lines, data.columns) == ([1, 2], None, {})


def test_numbered_files(tmp_path):
    data = read_data(write(tmp_path, {"1.txt": "One", "2.txt": "Two"}))
    assert (data.positions, data.lines, data.columns) == ([0, 1], None, {})


def test_a_file_per_class(tmp_path):
    files = {"Fake.csv": "text,subject\na,news\n\nb,world\n", "True.csv": "year,text,subject\n2017,c,news\n"}
    data = read_data(write(tmp_path, files))
    assert (data.positions, data.lines) == ([0, 1, 2], [2, 4, 2])
    assert data.columns == {"subject": ["news", "world", "news"], "year": [None, None, "2017"]}


def test_a_file_per_split(tmp_path):
    write(tmp_path, {"test.jsonl": '{"text": "a", "id": 1}\n', "train.csv": "id,text\n2,b\n"})
    data = read_data(tmp_path, split="train")
    assert (data.positions, data.lines, data.columns) == ([1], [2], {"id": ["2"]})
    FRAME[["text"]].to_parquet(tmp_path / "validation.parquet")
    assert read_data(tmp_path, split="train").lines is None


def test_a_saved_hub_data_set(tmp_path):
    datasets = pytest.importorskip("datasets")
    topic = datasets.ClassLabel(names=["sport", "food"])
    features = datasets.Features(text=datasets.Value("string"), label=datasets.Value("int64"), topic=topic)
    part = datasets.Dataset.from_dict({"text": ["a", "b"], "label": [0, 1], "topic": [1, -1]}, features)
    datasets.DatasetDict(train=part, test=part).save_to_disk(tmp_path)
    data = read_data(tmp_path, split="test")
    assert (data.positions, data.lines, data.columns) == ([2, 3], None, {"topic": ["food", None]})
