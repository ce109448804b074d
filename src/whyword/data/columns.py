"""The options of `read_data`, and how they and the cells decide which column holds the text, the label and the rest."""

import re
import shlex
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from statistics import fmean
from typing import Literal, NamedTuple, get_args

from whyword.errors import WhywordError, check_choice, quoted_list

DataFormat = Literal["csv", "tsv", "unquoted", "json", "jsonl", "parquet", "xlsx", "lines", "documents", "fasttext"]
# The first name of each kind wins over the others, among which a choice would be a guess. "v1" and "v2" are the
# header of the SMS spam data's spam.csv.
_TEXT_NAMES = ("text", "texts", "sentence", "review", "reviewtext", "message", "sms", "tweet", "comment", "commenttext")
_BODY_NAMES = ("content", "body", "document", "v2")
LABEL_NAMES = ("label", "labels", "class", "target", "sentiment", "category", "polarity", "goldlabel", "v1")
_PAIR_NAMES = (
    ("text", "textpair"),
    ("text1", "text2"),
    ("texta", "textb"),
    ("sentence1", "sentence2"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
    ("question", "sentence"),
)
_ID_NAMES = ("", "id", "idx", "index", "unnamed:0")
# Numbers, dates and times have none. The T and Z of an ISO date stand after a digit.
_WORD = re.compile(r"(?<!\d)[^\W\d]")
# Longer cells are prose rather than class names.
_MAX_LABEL_LENGTH = 40
# A few rows without a header may show this many classes before any of them repeats.
_FEW_CLASSES = 3
_MAX_COLUMNS_IN_MESSAGE = 20


@dataclass
class ReadContext:
    """The options of `read_data`, and the notes gathered while it reads. A copy for one file shares the notes."""

    text_column: str | None = None
    pair_column: str | None = None
    label_column: str | None = None
    rationale_column: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    format: DataFormat | None = None
    header: bool | None = None
    # The name of the file or of its folder gives the class, so no column has to.
    class_from_path: bool = False
    # Logs often lack labels and hold a model's predictions, so a label column may be missing, and is never guessed.
    is_log: bool = False
    notes: list[str] = field(default_factory=list)
    # Each label that is a number, and its class name if the source gives one.
    numeric_labels: dict[str, str | None] = field(default_factory=dict)
    # The names of the columns without a role, from every table read so far. The keys serve as an ordered set.
    other_columns: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("--format", self.format, get_args(DataFormat))
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise WhywordError(f"Unknown --encoding {self.encoding!r}. Usual ones are utf-8 and cp1252.") from None
        if self.delimiter in ("tab", r"\t"):
            self.delimiter = "\t"
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise WhywordError(f"--delimiter must be 'tab' or one character such as ';', but is {self.delimiter!r}.")
        self.ignores_labels = (self.label_column or "").strip().casefold() == "none"
        # The label option may list a column per class.
        self.label_columns = [name.strip() for name in (self.label_column or "").split(",") if name.strip()]
        options = (self.text_column, self.pair_column, self.label_column, self.rationale_column, *self.label_columns)
        self.requested_columns = list(dict.fromkeys(filter(None, options)))

    def note(self, sentence: str) -> None:
        """Tell the user, once, of something that was assumed."""
        if sentence not in self.notes:
            self.notes.append(sentence)


class ColumnRoles(NamedTuple):
    """The index of the column that plays each role, or None where none does."""

    texts: list[int]  # One, or two for a pair.
    label: int | None
    classes: dict[str, int]  # In place of `label`, a 0/1 column for each class, by its name.
    rationale: int | None
    split: int | None
    others: dict[str, int]  # Each column that is no text, label or rationale, under a name that no other has.


def normalize_name(name: str) -> str:
    """A column's name without case, separators or invisible characters."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", name).casefold()


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d+([.,]\d+)?", cell))


def has_few_values(cells: Sequence[str]) -> bool:
    """Whether the cells repeat each other, as labels do."""
    return 2 * len(set(cells)) <= len(cells)


def filled_columns(rows: list[list[str]]) -> list[list[str]]:
    """The cells of each column that are not empty."""
    return [list(filter(None, column)) for column in zip_longest(*rows)]


def header_names(context: ReadContext) -> set[str]:
    """The normalized names that mark a row as a header: the usual ones, and those that the user asked for."""
    requested = {normalize_name(name) for name in context.requested_columns if not name.isdecimal()}
    return {*_TEXT_NAMES, *_BODY_NAMES, *LABEL_NAMES, *chain(*_PAIR_NAMES), "split", "id", *requested} - {"none"}


def choose_columns(names: list[str], preview: list[list[str]], context: ReadContext) -> ColumnRoles:
    """Give each role a column: the one that was asked for, else by its name, else by its cells in `preview`."""
    text, pair, rationale = (
        None if requested is None else _find_requested(names, requested, flag)
        for requested, flag in (
            (context.text_column, "--text-column"),
            (context.pair_column, "--pair-column"),
            (context.rationale_column, "--rationale-column"),
        )
    )
    labels = [_find_requested(names, name, "--label-column") for name in _requested_labels(names, context)]
    label = labels[0] if labels else None
    free = {normalize_name(names[at]): at for at in reversed(range(len(names))) if at not in (text, pair, label)}
    split = free.get("split")

    if text is None and pair is None:
        pairs = ((free[first], free[second]) for first, second in _PAIR_NAMES if first in free and second in free)
        text, pair = next(pairs, (None, None))
    if text is None:
        text = _find_by_usual_name(names, _TEXT_NAMES + _BODY_NAMES, {pair, label, rationale}, "--text-column")
    if label is None and not context.ignores_labels:
        # In a file of one class, a column such as `category` is about something else.
        usual_names = ["label"] if context.class_from_path or (context.is_log and context.label_column) else LABEL_NAMES
        label = _find_by_usual_name(names, usual_names, {text, pair, rationale}, "--label-column")

    taken = {text, pair, label, rationale, split, *labels}
    columns = filled_columns(preview)[: len(names)]
    candidates = {column: cells for column, cells in enumerate(columns) if cells and column not in taken}
    if text is None:
        text = _guess_text_column(names, candidates)
        del candidates[text]
    if label is None and candidates and not context.ignores_labels and not context.class_from_path:
        label = _guess_label_column(names, candidates, context)

    classes = {names[column] or str(column + 1): column for column in labels} if len(labels) > 1 else {}
    for role, column in (("Texts", text), ("Second texts", pair), ("Labels", None if classes else label)):
        if column is not None:
            context.note(f"{role} are from column {quoted_list([names[column]]) if names[column] else column + 1}.")
    others = _name_other_columns(names, taken={text, pair, label, rationale, *labels})
    return ColumnRoles([text] if pair is None else [text, pair], label, classes, rationale, split, others)


def _find_requested(names: list[str], requested: str, flag: str) -> int:
    """The column with exactly this name, else with a name like it, else with this number."""
    alike = [column for column, name in enumerate(names) if name and normalize_name(name) == normalize_name(requested)]
    matches = [column for column, name in enumerate(names) if name == requested] or alike
    if not matches and requested.isdecimal() and 1 <= int(requested) <= len(names):
        return int(requested) - 1
    if len(matches) != 1:
        raise WhywordError(
            f"{flag} {requested!r} names {'several columns' if matches else 'no column'}. "
            f"Give the name or number of one of: {_list_columns(names, range(len(names)))}."
        )
    return matches[0]


def _requested_labels(names: list[str], context: ReadContext) -> list[str]:
    if context.ignores_labels or not context.label_column:
        return []
    known = {*map(normalize_name, names), *map(str, range(1, len(names) + 1))}
    # A comma may also be part of one column's name.
    requested = [context.label_column] if normalize_name(context.label_column) in known else context.label_columns
    return [] if context.is_log and known.isdisjoint(map(normalize_name, requested)) else requested


def _find_by_usual_name(names: list[str], usual: Sequence[str], taken: Container[int | None], flag: str) -> int | None:
    """The free column with one of the `usual` names."""
    matches = [column for column, name in enumerate(names) if normalize_name(name) in usual and column not in taken]
    matches = [column for column in matches if normalize_name(names[column]) == usual[0]] or matches
    if len(matches) > 1:
        raise WhywordError(f"Several columns could be meant: {_list_columns(names, matches)}. Choose with {flag}.")
    return matches[0] if matches else None


def _guess_text_column(names: list[str], candidates: dict[int, list[str]]) -> int:
    """The one column whose cells are at least twice as long as any other's."""
    lengths = {column: fmean(map(len, cells)) for column, cells in candidates.items() if any(map(_WORD.search, cells))}
    long_columns = [column for column, length in lengths.items() if 2 * length > max(lengths.values())]
    if len(long_columns) == 1:
        cells = candidates[long_columns[0]]
        # Cells that are all single ASCII words are names or codes, unless they vary and the table has nothing else.
        holds_codes = all(cell.isascii() and " " not in cell for cell in cells)
        if not holds_codes or (len(names) <= 2 and not has_few_values(cells)):
            return long_columns[0]
    first_cells = quoted_list(cells[0] for cells in candidates.values()) or "none"
    raise WhywordError(
        f"Cannot tell which column holds the texts: {_list_columns(names, range(len(names)))} "
        f"(first cells: {first_cells}). If one does, choose it with --text-column."
    )


def _guess_label_column(names: list[str], candidates: dict[int, list[str]], context: ReadContext) -> int | None:
    """The one column that holds a few short values. Among several named ones, or in a log, that would be a guess."""
    columns = list(candidates)
    if any(names):
        columns = [column for column in columns if normalize_name(names[column]) not in _ID_NAMES]
        columns = [] if len(columns) > 1 or context.is_log else columns
    matches = [column for column in columns if _looks_like_labels(names[column], candidates[column])]
    if len(matches) == 1:
        return matches[0]
    note = "No column was taken as labels; name one with --label-column."
    binary = [names[column] or str(column + 1) for column, cells in candidates.items() if set(cells) <= {"0", "1"}]
    if len(binary) > 1:
        note += f" For a 0/1 column per class, list them: --label-column {shlex.quote(','.join(binary))}."
    context.note(note)
    return None


def _looks_like_labels(name: str, cells: list[str]) -> bool:
    are_few = has_few_values(cells) or (not name and len(set(cells)) <= _FEW_CLASSES)
    return are_few and max(map(len, cells)) <= _MAX_LABEL_LENGTH


def _name_other_columns(names: list[str], taken: Container[int | None]) -> dict[str, int]:
    others: dict[str, int] = {}
    for column, name in enumerate(names):
        if column not in taken:
            name = name or f"column {column + 1}"
            while name in others:
                name += f" (column {column + 1})"
            others[name] = column
    return others


def _list_columns(names: list[str], columns: Iterable[int]) -> str:
    """Columns for a message, each by its number and any name."""
    titles = [f"{column + 1} {quoted_list(filter(None, [names[column]]))}".rstrip() for column in columns]
    return ", ".join(titles[:_MAX_COLUMNS_IN_MESSAGE])
