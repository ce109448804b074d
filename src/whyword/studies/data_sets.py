"""The papers' four data sets, found as their publishers ship them, as CSV files, or on the hub."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from whyword.data.reader import Dataset, read_data
from whyword.errors import WhywordError

HUB = "hub"
# A copy with fewer rows than this share of the thesis's is called a substitute.
_COMPLETE = 0.9


@dataclass(frozen=True)
class Source:
    title: str
    # The names of the labels 0 and 1, then their sizes in the thesis and its length for the data set.
    classes: tuple[str, str]
    published: tuple[int, int]
    length: int
    hub: str
    # File patterns under the data folder, with what reading each takes.
    files: dict[str, dict[str, Any]]
    # The thesis trains on a sample of this size.
    most: int | None = None
    aliases: dict[str, str] = field(default_factory=dict)


_YELP_ORIGINAL = {"header": False, "label_column": "1", "text_column": "2"}
_SMS_FILES: dict[str, dict[str, Any]] = {"spam.csv": {}, "SMSSpamCollection": {"delimiter": "tab"}}
_IMDB_FILES: dict[str, dict[str, Any]] = {"imdb.csv*": {}, "IMDB Dataset.csv": {}, "aclImdb": {}}
_YELP_FILES = {"yelp_review_polarity_csv/train.csv": _YELP_ORIGINAL, "yelp_polarity.csv*": {}}
_NEWS_FILES: dict[str, dict[str, Any]] = {"Fake.csv": {}, "isot_fake_news.csv*": {}}
_POLARITY, _SHORT = ("negative", "positive"), {"neg": "negative", "pos": "positive"}
SOURCES = {
    "sms": Source("SMS Spam", ("ham", "spam"), (4825, 747), 100, "ucirvine/sms_spam", _SMS_FILES),
    "imdb": Source("IMDB", _POLARITY, (25_000, 25_000), 250, "stanfordnlp/imdb", _IMDB_FILES, aliases=_SHORT),
    "yelp": Source("Yelp Polarity", _POLARITY, (42_993, 49_926), 300, "fancyzhx/yelp_polarity", _YELP_FILES, 50_000),
    "fake_news": Source("Fake News", ("real", "fake"), (21_417, 23_481), 400, "GonzaloA/fake_news", _NEWS_FILES),
}


@dataclass(frozen=True)
class StudyData:
    source: Source
    origin: str
    texts: list[Any]
    labels: list[str]
    splits: list[str] | None
    # Empty where the data is the thesis's.
    caveat: str


def find_data_set(name: str, data: str, sample: int | None = None) -> StudyData:
    source = SOURCES[name]
    origin, read = _read(source, data, sample or source.most)
    found = set(read.labels or ()) - {None}
    # Yelp's own files count their classes from 1, and the hub's fake news calls fake 0.
    codes = ("1", "2") if found == {"1", "2"} else ("1", "0") if origin == SOURCES["fake_news"].hub else ("0", "1")
    names = dict(zip(codes, source.classes, strict=True)) | {own: own for own in source.classes} | source.aliases
    if not found or {str(label).lower() for label in found} - names.keys():
        raise WhywordError(f"{origin} has the labels {sorted(map(str, found))[:5]}; expected: {', '.join(names)}.")
    rows = [row for row, label in enumerate(read.labels or ()) if label is not None]
    published = sum(source.published)
    caveat = ""
    if read.rows < _COMPLETE * published:
        caveat = f"substitute data: {read.rows:,} texts, where the thesis has {published:,}"
    elif origin == SOURCES["fake_news"].hub:
        caveat = "substitute data: not known to hold the thesis's rows"
    if len(read.texts) < read.rows:
        origin += f", a sample of {len(read.texts):,} of its {read.rows:,} texts"
    labels = [names[str((read.labels or [])[row]).lower()] for row in rows]
    splits = [read.splits[row] for row in rows] if read.splits else None
    return StudyData(source, origin, [read.texts[row] for row in rows], labels, splits, caveat)


def _read(source: Source, data: str, sample: int | None) -> tuple[str, Dataset]:
    if data == HUB and not Path(data).is_dir():
        return source.hub, read_data(source.hub, sample=sample)
    for pattern, options in source.files.items():
        for path in (*Path(data).glob(pattern), *Path(data).glob(f"*/{pattern}")):
            if path.name != "Fake.csv":
                return path.name, read_data(path, sample=sample, **options)
            halves = {
                label: read_data(
                    path.with_name(file), text_column="text", label_column="none", sample=sample and sample // 2
                )
                for label, file in (("real", "True.csv"), ("fake", "Fake.csv"))
            }
            return "Fake.csv and True.csv", Dataset(
                texts=[text for half in halves.values() for text in half.texts],
                labels=[label for label, half in halves.items() for _ in half.texts],
                rationales=None,
                splits=None,
                rows=sum(half.rows for half in halves.values()),
                notes=[],
            )
    raise WhywordError(
        f"{data} holds no {source.title} data. Expected one of: {', '.join(source.files)}. "
        f"Or give --data {HUB}, or choose other data sets with --datasets."
    )
