"""The one reader behind every command: find the source, select rows, draw the sample."""

import heapq
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from whyword.data.folders import folder_rows
from whyword.data.formats import FORMATS, file_rows, read_document
from whyword.data.hub import dataset_rows, is_hub_id, is_saved_dataset
from whyword.data.request import Request, Row
from whyword.errors import WhywordError, check_choice, check_count, quoted_list
from whyword.text.inputs import Label, to_label, to_rationale, unwrap_single_label
from whyword.text.units import Text, check_text

_MOST_NUMBERS = 1000


@dataclass(frozen=True, repr=False)
class Dataset:
    """Texts with what is known about each. A list is None where the source has no such column."""

    texts: list[Text]
    labels: list[str | None] | None
    rationales: list[list[tuple[int, int]] | None] | None
    splits: list[str] | None
    rows: int  # Read, before the split and the sample were taken.
    notes: list[str]

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.texts):,} texts from {self.rows:,} rows>"


def read_data(
    source: str | Path,
    *,
    text_column: str | int | None = None,
    pair_column: str | int | None = None,
    label_column: str | int | Sequence[str] | None = None,
    rationale_column: str | int | None = None,
    split: str | None = None,
    sample: int | None = None,
    seed: int = 0,
    encoding: str | None = None,
    delimiter: str | None = None,
    format: str | None = None,
    header: bool | None = None,
) -> Dataset:
    """Read a file, a folder, a hub id, or "-" for standard input.

    Columns go by name or by number from 1; `label_column="none"` ignores labels, and a list names a 0/1 column
    per class. Whatever is not given is worked out and stated in `notes`. With one seed, a sample is the start of
    any larger one.
    """
    if sample is not None:
        check_count("--sample", sample, 1)
    check_count("--seed", seed, 0)
    if format is not None:
        check_choice("--format", format, FORMATS)
    if isinstance(label_column, list | tuple):
        label_column = ",".join(map(str, label_column))
    text, pair, label, rationale = (
        None if column is None else str(column) for column in (text_column, pair_column, label_column, rationale_column)
    )
    request = Request(text, pair, label, rationale, _encoding(encoding), _delimiter(delimiter), format, header)

    counts: Counter[str | None] = Counter()
    labelled = False

    def selected() -> Iterator[Row]:
        nonlocal labelled
        for row in _source_rows(source, request):
            counts[row.split] += 1
            labelled |= row.labelled
            if split is None or (row.split or "").casefold() == str(split).strip().casefold():
                if len(request.numbers) < _MOST_NUMBERS and (label := to_label(row.label) or "").isdecimal():
                    request.numbers.setdefault(label, None)
                yield row

    # Each row draws a number and the lowest win, so samples nest and only the winners stay in memory.
    draw = random.Random(int(seed)).random
    try:
        rows = list(selected()) if sample is None else heapq.nsmallest(sample, selected(), lambda _: draw())
    except OSError as error:
        raise WhywordError(f"Cannot read {source}: {error}.") from error

    splits = ", ".join(f"{name!r} ({count:,})" for name, count in list(counts.items())[:12] if name)
    if not counts:
        raise WhywordError(f"{'Standard input' if source == '-' else source} has no rows of data.")
    if not rows:
        found = f"Choose from: {splits}." if splits else "It has no column or sub-folders that name splits."
        raise WhywordError(f"No row of {source} is in --split {quoted_list([split])}. {found}")
    if splits and split is None:
        request.note(f"Rows of every split were taken: {splits}. Choose one with --split.")
    if sample is not None and sample > len(rows):
        request.note(f"The sample is all {len(rows):,} rows, fewer than the {sample:,} asked for.")

    texts = [check_text(read_document(row.text, encoding) if isinstance(row.text, Path) else row.text) for row in rows]
    spans = (to_rationale(row.rationale, text) for row, text in zip(rows, texts, strict=True))
    return Dataset(
        texts=texts,
        labels=_labels(rows, request) if labelled else None,
        rationales=None if rationale is None else list(spans),
        splits=[row.split or "" for row in rows] if splits else None,
        rows=counts.total(),
        notes=request.notes,
    )


def _labels(rows: list[Row], request: Request) -> list[str | None]:
    found = [to_label(row.label) for row in rows]
    if all(label is None or unwrap_single_label(label) != label or label[0] != "[" for label in found):
        found = [unwrap_single_label(label) or label for label in found]
    distinct = {label: Label(label) for label in found if label in request.numbers}
    for label in distinct.values():
        label.numbers = request.numbers
    return [distinct.get(label or "", label) for label in found]


def _source_rows(source: str | Path, request: Request) -> Iterator[Row]:
    if not isinstance(source, str | Path) or source == "":
        raise WhywordError(f"Expected a path, a hub id or '-', but got {repr(source)[:60]!r}.")
    if str(source) == "-":
        return file_rows(None, request)
    path = Path(source).expanduser()
    if path.is_dir():
        return dataset_rows(path, request) if is_saved_dataset(path) else folder_rows(path, request)
    if path.exists():
        return file_rows(path, request)
    if isinstance(source, str) and is_hub_id(source):
        return dataset_rows(source, request)
    raise WhywordError(f"There is no such file or folder: {source}. A hub data set is named owner/name.")


def _encoding(encoding: str | None) -> str | None:
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise WhywordError(f"Unknown --encoding {encoding!r}. Usual ones are utf-8 and cp1252.") from None
    return encoding


def _delimiter(delimiter: str | None) -> str | None:
    if delimiter in ("tab", r"\t"):
        return "\t"
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise WhywordError(f"--delimiter must be 'tab' or one character such as ';', but is {delimiter!r}.")
    return delimiter
