from pathlib import Path

import pytest

from whyword.data.reader import read_data
from whyword.errors import WhywordError


def write(folder: Path, files: dict[str, str]) -> Path:
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return folder


def test_a_sub_folder_per_class(tmp_path):
    data = read_data(write(tmp_path, {"ham/a": "Hi,\nAnn\n", "spam/b.txt": "£5", "spam/.DS_Store": "x"}))
    assert (data.texts, data.labels, data.splits) == (["Hi,\nAnn\n", "£5"], ["ham", "spam"], None)
    assert read_data(tmp_path, label_column="none").labels is None


def test_imdb_as_it_ships(tmp_path):
    strays = ["README", "imdb.vocab", "imdbEr.txt", "train/urls_pos.txt", "test/labeledBow.feat"]
    reviews = ["test/neg/0_2", "test/pos/0_9", "train/neg/0_1", "train/pos/0_8", "train/unsup/0_0"]
    write(tmp_path, dict.fromkeys(strays, "stray") | {f"{name}.txt": name for name in reviews})
    data = read_data(tmp_path)
    assert (data.texts, data.labels) == (reviews, ["neg", "pos", "neg", "pos", None])
    assert data.splits == ["test"] * 2 + ["train"] * 3
    assert read_data(tmp_path, split="test").texts == read_data(tmp_path / "test").texts == reviews[:2]


def test_a_file_per_class_takes_no_labels_from_its_columns(tmp_path):
    header = "title,text,subject,date\n"
    fake, true = 'A,"Made, up",News,"May 1, 2017"\n', "B,Reported,politicsNews,2017\n"
    data = read_data(write(tmp_path, {"Fake.csv": header + fake * 2, "True.csv": header + true}))
    assert (data.texts, data.labels) == (["Made, up", "Made, up", "Reported"], ["Fake", "Fake", "True"])
    assert read_data(tmp_path, label_column="subject").labels == ["News", "News", "politicsNews"]


def test_a_file_of_lines_per_class(tmp_path):
    data = read_data(write(tmp_path, {"neg.txt": "Dull\nSlow, too\n", "pos.txt": "Fine\n"}))
    assert (data.texts, data.labels) == (["Dull", "Slow, too", "Fine"], ["neg", "neg", "pos"])


def test_numbered_files_are_one_text_each(tmp_path):
    data = read_data(write(tmp_path, {"1.txt": "One\ntext", "2.txt": "Another"}))
    assert (data.texts, data.labels) == (["One\ntext", "Another"], None)


def test_a_file_per_split(tmp_path):
    write(tmp_path, {"train.csv": "text,label\nGood,1\n", "test.jsonl": '{"text": "Bad"}\n'})
    data = read_data(tmp_path)
    assert (data.texts, data.labels, data.splits) == (["Bad", "Good"], [None, "1"], ["test", "train"])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no rows"),
        ({"a.csv": "text\nHi\n", "old/b.txt": "Hi"}, "both sub-folders"),
        ({"pos/a.txt": "Hi", "pos/scores.csv": "text\nHi\n"}, "among other files"),
        ({"pos.txt": "Hi", "neg.txt": "Ho", "notes.md": "So"}, "differ in kind"),
        ({"set/pos/a.txt": "Hi"}, "taken as a class"),
    ],
)
def test_unclear_folders_are_refused(tmp_path, files, message):
    with pytest.raises(WhywordError, match=message):
        read_data(write(tmp_path, files))


TABLE = "text\nHi\n"


@pytest.mark.parametrize(
    ("files", "side_file"),
    [
        ({"train.csv": TABLE, "test.csv": TABLE}, "stopwords.csv"),
        ({"train.csv": TABLE}, "sample_submission.csv"),
        ({"Fake.csv": TABLE, "True.csv": TABLE}, "dataset_info.json"),
        ({"neg.txt": "Dull", "pos.txt": "Fine"}, "labels.txt"),
        ({"neg.txt": "Dull", "pos.txt": "Fine"}, "download.py"),
        ({"1.txt": "One\ntext", "2.txt": "Another"}, "metadata.csv"),
        ({"pos/a.txt": "Fine", "pos/b.txt": "Good", "neg/a.txt": "Dull"}, "pos/index.csv"),
        ({"pos/a.txt": "Fine", "neg/a.txt": "Dull"}, "label2id.json"),
        ({"train/a.csv": TABLE, "test/a.csv": TABLE}, "scripts/prepare.py"),
    ],
)
def test_a_side_file_changes_nothing_but_a_note(tmp_path, files, side_file):
    before = read_data(write(tmp_path, files))
    after = read_data(write(tmp_path, {side_file: "text\nstray\n"}))
    assert (after.texts, after.labels, after.splits) == (before.texts, before.labels, before.splits)
    (note,) = set(after.notes) - set(before.notes)
    assert any(part in note for part in Path(side_file).parts)


def test_a_lone_file_is_data_whatever_its_name(tmp_path):
    assert read_data(write(tmp_path, {"labels.csv": TABLE})).texts == ["Hi"]


def test_a_file_beside_one_split_is_not_taken_for_a_class(tmp_path):
    with pytest.raises(WhywordError, match="may be classes or no data"):
        read_data(write(tmp_path, {"train.csv": TABLE, "extra.csv": TABLE}))
