"""Reading the papers' four data sets as their publishers ship them, as CSV files, or from the hub."""

from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Any

from whyword.data.reader import Dataset, read_data
from whyword.errors import WhywordError, quoted_list

# What --data takes in the place of a folder.
HUB = "hub"
# Data with fewer rows than this share of the thesis's is reported as smaller.
COMPLETE_SHARE = 0.9


@dataclass(frozen=True, kw_only=True)
class StudySource:
    """Where to look for one data set, and how the thesis used it."""

    title: str
    # The names of the labels 0 and 1.
    classes: tuple[str, str]
    thesis_class_sizes: tuple[int, int]
    # The most tokens that the thesis's models read.
    length: int
    hub_id: str
    # File patterns under the data folder, with the options that `read_data` needs for each.
    files: dict[str, dict[str, Any]]
    # The thesis trains on a sample of this size.
    thesis_sample: int | None = None


SOURCES = {
    "sms": StudySource(
        title="SMS Spam",
        classes=("ham", "spam"),
        thesis_class_sizes=(4825, 747),
        length=100,
        hub_id="ucirvine/sms_spam",
        files={"spam.csv": {}, "SMSSpamCollection": {"delimiter": "tab"}},
    ),
    "imdb": StudySource(
        title="IMDB",
        classes=("negative", "positive"),
        thesis_class_sizes=(25_000, 25_000),
        length=250,
        hub_id="stanfordnlp/imdb",
        files={"imdb.csv*": {}, "IMDB Dataset.csv": {}, "aclImdb": {}},
    ),
    "yelp": StudySource(
        title="Yelp Polarity",
        classes=("negative", "positive"),
        thesis_class_sizes=(42_993, 49_926),
        length=300,
        hub_id="fancyzhx/yelp_polarity",
        files={
            "yelp_review_polarity_csv/train.csv": {"header": False, "label_column": "1", "text_column": "2"},
            "yelp_polarity.csv*": {},
        },
        thesis_sample=50_000,
    ),
    "fake_news": StudySource(
        title="Fake News",
        classes=("real", "fake"),
        thesis_class_sizes=(21_417, 23_481),
        length=400,
        hub_id="GonzaloA/fake_news",
        files={"Fake.csv": {}, "isot_fake_news.csv*": {}},
    ),
}
_FAKE_NEWS_HUB_ID = SOURCES["fake_news"].hub_id


@dataclass(frozen=True)
class StudyData:
    """The labelled rows of one data set, under the class names of its source."""

    source: StudySource
    # The file or hub id that was read, as the report names it.
    origin: str
    texts: list[Any]
    labels: list[str]
    splits: list[str] | None
    # How the data differs from the thesis's. Empty where it does not.
    caveat: str


def read_study_data(name: str, location: str, sample: int | None = None) -> StudyData:
    """Read one of `SOURCES` from `location`, which is a folder or "hub". Rows without a label are left out."""
    source = SOURCES[name]
    origin, data = _read_source(source, location, sample or source.thesis_sample)
    rows = [row for row, label in enumerate(data.labels or ()) if label is not None]
    labels = _name_classes(source, origin, [label.lower() for label in data.labels or () if label is not None])
    thesis_size = sum(source.thesis_class_sizes)
    caveat = ""
    if data.rows < COMPLETE_SHARE * thesis_size:
        caveat = f"substitute data: {data.rows:,} texts, where the thesis has {thesis_size:,}"
    elif origin == _FAKE_NEWS_HUB_ID:
        caveat = "substitute data: not known to hold the thesis's rows"
    if len(data.texts) < data.rows:
        origin += f", a sample of {len(data.texts):,} of its {data.rows:,} texts"
    splits = [data.splits[row] for row in rows] if data.splits else None
    return StudyData(source, origin, [data.texts[row] for row in rows], labels, splits, caveat)


def _name_classes(source: StudySource, origin: str, labels: list[str]) -> list[str]:
    """The class of each label, under any of the codes that the copies of the data use."""
    # The hub's copy calls fake news 0, and Yelp's original files count their classes from 1.
    numbers = ("1", "0") if origin == _FAKE_NEWS_HUB_ID else ("0", "1")
    if set(labels) == {"1", "2"}:
        numbers = ("1", "2")
    first, second = source.classes
    # IMDB's folders are called "neg" and "pos".
    class_of = dict(zip((first, second, first[:3], second[:3], *numbers), cycle(source.classes)))
    if not labels or not set(labels) <= class_of.keys():
        raise WhywordError(f"{origin} has the labels {quoted_list(sorted(set(labels)))}, not {first} and {second}.")
    return [class_of[label] for label in labels]


def _read_source(source: StudySource, location: str, sample: int | None) -> tuple[str, Dataset]:
    """Read the first matching file in the folder or one level below it, and return its name and contents."""
    folder = Path(location)
    if location == HUB and not folder.is_dir():
        return source.hub_id, read_data(source.hub_id, sample=sample)
    for pattern, options in source.files.items():
        for path in [*folder.glob(pattern), *folder.glob(f"*/{pattern}")]:
            if path.name == "Fake.csv":
                return "Fake.csv and True.csv", _read_news_files(path.parent, sample)
            return path.name, read_data(path, sample=sample, **options)
    raise WhywordError(
        f"{location} holds no {source.title} data. Expected one of: {', '.join(source.files)}. "
        f"Or give --data {HUB}, or choose other data sets with --datasets."
    )


def _read_news_files(folder: Path, sample: int | None) -> Dataset:
    """Read the fake news as published: a file for each class, and no label column."""
    sample_per_class = None if sample is None else sample // 2
    real = read_data(folder / "True.csv", text_column="text", label_column="none", sample=sample_per_class)
    fake = read_data(folder / "Fake.csv", text_column="text", label_column="none", sample=sample_per_class)
    labels: list[str | None] = [*["real"] * len(real.texts), *["fake"] * len(fake.texts)]
    return replace(real, texts=real.texts + fake.texts, labels=labels, splits=None, rows=real.rows + fake.rows)
