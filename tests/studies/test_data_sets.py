"""Each publisher's layout gives the same labelled texts."""

import pytest

import whyword
from whyword.data.reader import Dataset
from whyword.studies import data_sets

FIRST = [f"first kind of text, number {number}" for number in range(4)]
SECOND = [f"second kind of text, number {number}" for number in range(4)]


def lines(form, first, second):
    labelled = [(first, text) for text in FIRST] + [(second, text) for text in SECOND]
    return "".join(form.format(label=label, text=text) + "\n" for label, text in labelled)


def articles(texts):
    return "title,text,subject,date\n" + "".join(f'A title,"{text}",news,2017\n' for text in texts)


LAYOUTS = [
    ("sms", {"SMSSpamCollection": lines("{label}\t{text}", "ham", "spam")}),
    ("sms", {"spam.csv": "v1,v2,,,\n" + lines('{label},"{text}",,,', "ham", "spam")}),
    ("imdb", {"imdb.csv": "text,label\n" + lines('"{text}",{label}', 0, 1)}),
    ("imdb", {"IMDB Dataset.csv": "review,sentiment\n" + lines('"{text}",{label}', "negative", "positive")}),
    (
        "imdb",
        {
            f"aclImdb/{'test' if number % 2 and name != 'unsup' else 'train'}/{name}/{number}_5.txt": text
            for name, texts in (("neg", FIRST), ("pos", SECOND), ("unsup", ["no label"]))
            for number, text in enumerate(texts)
        },
    ),
    ("yelp", {"yelp_review_polarity_csv/train.csv": lines('"{label}","{text}"', 1, 2)}),
    ("fake_news", {"News/True.csv": articles(FIRST), "News/Fake.csv": articles(SECOND)}),
]


def assert_labelled(data):
    first, second = data.source.classes
    label_of_text = dict(zip(data.texts, data.labels, strict=True))
    assert label_of_text == dict.fromkeys(FIRST, first) | dict.fromkeys(SECOND, second)
    assert data.caveat.startswith("substitute data")


@pytest.mark.parametrize(("name", "files"), LAYOUTS)
def test_a_publisher_s_layout(name, files, tmp_path):
    for path, content in files.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content)
    assert_labelled(data_sets.read_study_data(name, str(tmp_path)))


@pytest.mark.parametrize(("name", "labels"), [("fake_news", "10"), ("yelp", "01"), ("imdb", ("neg", "pos"))])
def test_the_hub_s_codes(name, labels, monkeypatch):
    served = Dataset(
        texts=FIRST + SECOND, labels=[labels[0]] * 4 + [labels[1]] * 4, rationales=None, splits=None, rows=8, notes=[]
    )
    monkeypatch.setattr(data_sets, "read_data", lambda *_, **__: served)
    assert_labelled(data_sets.read_study_data(name, "hub"))


def test_absent_or_foreign_data_is_refused(tmp_path):
    with pytest.raises(whyword.WhywordError, match=r"no IMDB data.*aclImdb"):
        data_sets.read_study_data("imdb", str(tmp_path))
    (tmp_path / "imdb.csv").write_text("text,label\n" + lines('"{text}",{label}', "cat", "dog"))
    with pytest.raises(whyword.WhywordError, match="has the labels"):
        data_sets.read_study_data("imdb", str(tmp_path))


def test_a_sample_is_called_one(tmp_path):
    (tmp_path / "imdb.csv").write_text("text,label\n" + lines('"{text}",{label}', 0, 1))
    assert data_sets.read_study_data("imdb", str(tmp_path), 6).origin == "imdb.csv, a sample of 6 of its 8 texts"
    assert data_sets.read_study_data("imdb", str(tmp_path), 8).origin == "imdb.csv"
