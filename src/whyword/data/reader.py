"""The one reader behind every command: find the source, select rows, draw the sample."""

import heapq
import random
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from whyword.data.arrow import read_hub_dataset
from whyword.data.columns import DataFormat, ReadContext
from whyword.data.folders import read_folder
from whyword.data.formats import format_from_suffix, read_document, read_file
from whyword.data.rows import UNLABELLED, Row, is_in_split
from whyword.data.table import MAX_LABELS_REMEMBERED
from whyword.errors import WhywordError, check_count, quoted_list
from whyword.text.inputs import ColumnLabel, as_rationales, is_empty, to_label, unwrap_single_label
from whyword.text.units import Text, is_blank

_HUB_ID = re.compile(r"(?P<owner>\w[\w.-]*)/\w[\w.-]*(:[\w.-]+)?")
_FILE_ENDING = re.compile(r"\.[A-Za-z]{2,4}$")
_MAX_SPLITS_IN_MESSAGE = 12
Item = TypeVar("Item")


@dataclass(frozen=True, repr=False)
class Dataset:
    """Texts with what is known about each, as `read_data` returns them.

    Attributes
    ----------
    texts : list of str or of (str, str)
        The texts or pairs, exactly as the source has them.
    labels : list of (str or None), or None
        Each text's label, or None for a text that has none. None where the source has no labels. To a model with
        independent labels, the None of an empty cell means that no label applies.
    rationales : list of (list of (int, int) or None), or None
        Each text's marked `[start, end)` character spans. None unless `rationale_column` was given.
    splits : list of str, or None
        Each text's split. None where the source names no splits.
    rows : int
        How many rows were read, before the split and the sample were taken.
    notes : list of str
        What the reader assumed, a sentence each.
    positions : list of int
        Each text's row among all data rows of the source, from 0, before the split and the sample were taken. In an
        ordinary file, `pandas.read_csv(file).iloc[position]` is that row. Titles, headers and empty rows do not
        count, and the count runs on through the files of a folder.
    lines : list of int, or None
        The line on which each text's record starts, from 1, as an editor shows it; in xlsx, the sheet's row number.
        In a folder it is a line of the file that holds the text. None where the source, or any file of it, has no
        lines: a JSON document, Parquet, a hub data set, or a file that is one text.
    columns : dict of str to list
        The source's other columns, by name, with a value for each text: all but the text, pair, label and rationale
        columns. Values are as the format holds them, so strings in a delimited file, and None for an empty cell. An
        unnamed column is called "column N", with N from 1, and a repeated name gains " (column N)".
    """

    texts: list[Text]
    labels: list[str | None] | None
    rationales: list[list[tuple[int, int]] | None] | None
    splits: list[str] | None
    rows: int
    notes: list[str]
    positions: list[int] = field(default_factory=list)
    lines: list[int] | None = None
    columns: dict[str, list[object]] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.texts):,} texts from {self.rows:,} rows>"


class Draw(NamedTuple, Generic[Item]):
    """A `sample` in random order, the `marked` items that were kept besides, and how many of each kind there were."""

    sample: list[Item]
    marked: list[Item]
    total: int
    marked_total: int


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
    format: DataFormat | None = None,
    header: bool | None = None,
) -> Dataset:
    """Read texts and their labels from a file, a folder or a Hugging Face data set.

    Whatever is not given is worked out, and stated in the result's `notes`. A column goes by its name, its number
    from 1, or in nested data by a path such as "data.text".

    Parameters
    ----------
    source : str or Path
        A file, a folder, a hub id (`owner/name[:config]`), or "-" for standard input.
    text_column : str or int, optional
        By default a column with a name such as "text", or the one with by far the longest cells.
    pair_column : str or int, optional
        The second text of a pair. Usual pairs, such as "premise" and "hypothesis", need no option.
    label_column : str, int or list of str, optional
        By default a column with a name such as "label", or the only other one. "none" ignores labels, and a list
        names a 0/1 column per class.
    rationale_column : str or int, optional
        A column of JSON lists of `[start, end)` character positions.
    split : str, optional
        Keep only the rows of this split, in any case. By default all rows are kept.
    sample : int, optional
        Keep this many rows, drawn at random. With one seed, a sample is the start of any larger one.
    seed : int, default 0
        The seed of the sample.
    encoding : str, optional
        Needed only for one other than UTF-8, UTF-16 with a byte-order mark, or Windows-1252.
    delimiter : str, optional
        One character, or "tab".
    format : {"csv", "tsv", "unquoted", "json", "jsonl", "parquet", "xlsx", "lines", "documents", "fasttext"}, optional
        "unquoted" is a table whose quotes are part of the texts, "lines" one text a line, and "documents" one a file.
    header : bool, optional
        Whether a row names the columns.

    Returns
    -------
    Dataset
        The texts with their labels, in the source's order unless they were sampled.

    Raises
    ------
    WhywordError
        If the source cannot be read or could mean two things. The message names the option that settles it.

    Examples
    --------
    >>> import whyword
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "reviews.csv")
    ...     _ = path.write_text("review,sentiment,shop\\nA fine lamp,good,north\\nIt broke,bad,south\\n")
    ...     data = whyword.read_data(path)
    >>> data.texts, data.labels
    (['A fine lamp', 'It broke'], ['good', 'bad'])
    >>> data.notes
    ["Texts are from column 'review'.", "Labels are from column 'sentiment'."]
    >>> data.positions, data.lines, data.columns
    ([0, 1], [2, 3], {'shop': ['north', 'south']})
    """
    if sample is not None:
        check_count("--sample", sample, 1)
    check_count("--seed", seed, 0)
    text, pair, label, rationale = map(_column_option, (text_column, pair_column, label_column, rationale_column))
    context = ReadContext(text, pair, label, rationale, encoding, delimiter, format, header)
    return read_sample(source, context, split, sample, int(seed))[0]


def read_sample(
    source: str | Path, context: ReadContext, split: str | None, sample: int | None, seed: int
) -> tuple[Dataset, Draw[Row]]:
    """`read_data`, and its draw. That of a log leaves out blank texts, and is followed by further labelled ones."""
    rows_per_split: Counter[str | None] = Counter()
    has_labels, has_lines = False, True

    def rows_of_split() -> Iterator[Row]:
        """Yield the rows, and record what a sample of them might not show."""
        nonlocal has_labels, has_lines
        for position, row in enumerate(_read_source(source, context)):
            row.position = position
            rows_per_split[row.split] += 1
            has_labels |= row.source_has_labels
            has_lines &= row.line is not None
            is_left_out = context.is_log and not isinstance(row.text, Path) and is_blank(row.text)
            if is_in_split(row.split, split) and not is_left_out:
                if len(context.numeric_labels) < MAX_LABELS_REMEMBERED and (to_label(row.label) or "").isdecimal():
                    context.numeric_labels.setdefault(str(to_label(row.label)), None)
                yield row

    try:
        result = draw(rows_of_split(), sample, seed, lambda row: context.is_log and not is_empty(row.label))
    except OSError as error:
        raise WhywordError(f"Cannot read {source}: {error}.") from error

    rows = [*result.sample, *result.marked]
    if not rows_per_split or (context.is_log and not rows):
        raise WhywordError(f"{'Standard input' if source == '-' else source} has no rows of data.")
    first_splits = list(rows_per_split.items())[:_MAX_SPLITS_IN_MESSAGE]
    splits = ", ".join(f"{name!r} ({count:,})" for name, count in first_splits if name)
    if not rows:
        advice = f"Choose from: {splits}." if splits else "It has no column or sub-folders that name splits."
        raise WhywordError(f"No row of {source} is in --split {quoted_list([split])}. {advice}")
    if splits and split is None:
        context.note(f"Rows of every split were taken: {splits}. Choose one with --split.")
    if sample is not None and sample > len(rows) and not context.is_log:
        context.note(f"The sample is all {len(rows):,} rows, fewer than the {sample:,} asked for.")

    texts = [read_document(row.text, context.encoding) if isinstance(row.text, Path) else row.text for row in rows]
    data = Dataset(
        texts=texts,
        labels=_convert_labels([row.label for row in rows], context) if has_labels else None,
        rationales=None if context.rationale_column is None else as_rationales((row.rationale for row in rows), texts),
        splits=[row.split or "" for row in rows] if splits else None,
        rows=rows_per_split.total(),
        notes=context.notes,
        positions=[row.position for row in rows],
        lines=[row.line for row in rows if row.line] if has_lines else None,
        columns={name: [_other_cell(row, name) for row in rows] for name in context.other_columns},
    )
    return data, result


def _column_option(value: object) -> str | None:
    """A column's name or number, or a list of them, as the command line would give it."""
    return None if value is None else ",".join(map(str, value if isinstance(value, list | tuple) else [value]))


def _read_source(source: str | Path, context: ReadContext) -> Iterator[Row]:
    if not isinstance(source, str | Path) or source == "":
        raise WhywordError(f"Expected a path, a hub id or '-', but got {repr(source)[:60]!r}.")
    if str(source) == "-":
        return read_file(None, context)
    path = Path(source).expanduser()
    if (path / "dataset_dict.json").exists() or (path / "state.json").exists():
        return read_hub_dataset(path, context)
    if path.exists():
        return read_folder(path, context) if path.is_dir() else read_file(path, context)
    # A mistyped path is not looked up on the hub.
    hub_id = isinstance(source, str) and not _FILE_ENDING.search(source) and _HUB_ID.fullmatch(source)
    if hub_id and not format_from_suffix(path) and not Path(hub_id["owner"]).exists():
        return read_hub_dataset(source, context)
    raise WhywordError(f"There is no such file or folder: {source}. A hub data set is named owner/name.")


def _other_cell(row: Row, name: str) -> object:
    """The row's cell in a column without a role. None if it is empty, or the row's file lacks the column."""
    column = row.table.roles.others.get(name) if row.table else None
    return None if column is None or is_empty(row.cells[column]) else row.cells[column]


def _convert_labels(cells: Sequence[object], context: ReadContext) -> list[str | None]:
    """Turn cells into labels. Lists of one class are unwrapped, unless some text has several classes."""
    labels = [to_label(cell) for cell in cells]
    if not any(map(lists_several_classes, labels)):
        # An empty list stays, because to a multi-label model it means "none of them".
        labels = [unwrap_single_label(label) or label for label in labels]
    has_unlabelled = any(cell is UNLABELLED for cell in cells)
    marked: dict[str | None, ColumnLabel] = {}
    for name in filter(None, set(labels) if has_unlabelled else context.numeric_labels):
        marked[name] = ColumnLabel(name)
        marked[name].column_numbers, marked[name].has_unlabelled = context.numeric_labels, has_unlabelled
    return [marked.get(label, label) for label in labels]


def lists_several_classes(label: str | None) -> bool:
    return label is not None and label.startswith("[") and unwrap_single_label(label) == label


def draw(
    items: Iterable[Item], size: int | None, seed: int, is_marked: Callable[[Item], bool] = lambda item: False
) -> Draw[Item]:
    """Draw `size` items, or keep all in order. Marked ones may be rare, so more are kept, up to `size` in all."""
    if size is None:
        return Draw(everything := list(items), [], len(everything), 0)
    rng = random.Random(seed)
    # Each item draws a number and the lowest win, so a sample is the start of any larger one.
    winners: list[tuple[float, int, Item]] = []
    marked_winners: list[tuple[float, int, Item]] = []
    total = marked_total = 0
    for item in items:
        entry = (-rng.random(), total, item)
        has_mark = is_marked(item)
        total += 1
        marked_total += has_mark
        for heap in (winners, marked_winners) if has_mark else (winners,):
            (heapq.heappush if len(heap) < size else heapq.heappushpop)(heap, entry)
    places = {place for _, place, _ in winners}
    marked = [item for _, place, item in sorted(marked_winners, reverse=True) if place not in places]
    return Draw([item for _, _, item in sorted(winners, reverse=True)], marked, total, marked_total)
