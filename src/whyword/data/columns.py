"""Which column holds the text, the label and the rest."""

import re
import shlex
from collections.abc import Container, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple, cast

from whyword.data.context import ReadContext
from whyword.errors import WhywordError, quoted_list

# The first name of each kind wins over the others, among which a choice would be a guess.
_TEXT_NAMES = (
    "text",
    "texts",
    "sentence",
    "review",
    "reviewtext",
    "message",
    "sms",
    "tweet",
    "comment",
    "commenttext",
    "content",
    "body",
    "document",
    "v2",  # With "v1", the header of the SMS spam data's spam.csv.
)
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
# This keeps a message about a wide table short.
_MAX_COLUMNS_IN_MESSAGE = 20


class ColumnRoles(NamedTuple):
    """The index of the column that plays each role, or None where none does."""

    text: int
    pair: int | None
    label: int | None
    rationale: int | None
    split: int | None
    # In place of `label`, a 0/1 column for each class, by its name.
    classes: dict[str, int]

    @property
    def texts(self) -> list[int]:
        """The column of the text, and that of a pair's second text."""
        return [self.text] if self.pair is None else [self.text, self.pair]


def normalize_name(name: str) -> str:
    """A column's name without case, separators or invisible characters."""
    return re.sub(r"[\s_\-\ufeff\u200b]", "", name).casefold()


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d+([.,]\d+)?", cell))


def header_names(context: ReadContext) -> set[str]:
    """The normalized names that mark a row as a header: the usual ones, and those that the user asked for."""
    usual = {*_TEXT_NAMES, *LABEL_NAMES, "split", "id"}
    for pair in _PAIR_NAMES:
        usual.update(pair)
    options = context.requested_columns + context.label_columns
    requested = {normalize_name(name) for name in options if not name.isdecimal()}
    return usual | (requested - {"none"})


def choose_columns(names: list[str], preview: list[list[str]], context: ReadContext) -> ColumnRoles:
    """Give each role a column: the one that was asked for, else by its name, else by its cells in `preview`."""
    text = _find_requested(names, context.text_column, "--text-column")
    pair = _find_requested(names, context.pair_column, "--pair-column")
    label_columns = _find_requested_labels(names, context)
    label = label_columns[0] if label_columns else None
    rationale = _find_requested(names, context.rationale_column, "--rationale-column")
    split = _find_by_usual_name(names, ["split"], taken={text, pair, label}, flag=None)

    if text is None and pair is None:
        text, pair = _find_usual_pair(names, label)
    if text is None:
        text = _find_by_usual_name(names, _TEXT_NAMES, taken={pair, label, rationale}, flag="--text-column")
    if label is None and not context.ignores_labels:
        # In a file of one class, a column such as `category` is about something else.
        usual_names = ["label"] if context.class_from_path or (context.is_log and context.label_column) else LABEL_NAMES
        label = _find_by_usual_name(names, usual_names, taken={text, pair, rationale}, flag="--label-column")

    taken = {text, pair, label, rationale, split, *label_columns}
    if text is None:
        text = _guess_text_column(names, _cells_of_free_columns(names, preview, taken))
        taken.add(text)
    if label is None and not context.ignores_labels and not context.class_from_path:
        candidates = _cells_of_free_columns(names, preview, taken)
        label = None if context.is_log and any(names) else _guess_label_column(names, candidates)
        if label is None and candidates:
            _note_no_labels(names, candidates, context)

    classes = {}
    if len(label_columns) > 1:
        classes = {names[column] or str(column + 1): column for column in label_columns}
    roles = ColumnRoles(text, pair, label, rationale, split, classes)
    _note_roles(names, roles, context)
    return roles


def name_extra_columns(names: list[str], roles: ColumnRoles) -> dict[str, int]:
    """The index of each column that is no text, label or rationale, under a name that no other has."""
    taken = {roles.text, roles.pair, roles.label, roles.rationale, *roles.classes.values()}
    extra_columns: dict[str, int] = {}
    for column, name in enumerate(names):
        if column in taken:
            continue
        unique_name = name or f"column {column + 1}"
        while unique_name in extra_columns:
            unique_name += f" (column {column + 1})"
        extra_columns[unique_name] = column
    return extra_columns


def _find_requested(names: list[str], requested: str | None, flag: str) -> int | None:
    """The column with exactly this name, else with a name like it, else with this number."""
    if requested is None:
        return None
    matches = [column for column, name in enumerate(names) if name == requested]
    if not matches:
        normalized = normalize_name(requested)
        matches = [column for column, name in enumerate(names) if name and normalize_name(name) == normalized]
    if not matches and requested.isdecimal() and 1 <= int(requested) <= len(names):
        return int(requested) - 1
    if len(matches) != 1:
        raise WhywordError(
            f"{flag} {requested!r} names {'several columns' if matches else 'no column'}. "
            f"Give the name or number of one of: {_list_columns(names, range(len(names)))}."
        )
    return matches[0]


def _find_requested_labels(names: list[str], context: ReadContext) -> list[int]:
    requested = context.label_columns
    if context.ignores_labels or not requested:
        return []
    # A comma may also be part of one column's name.
    whole_option = context.label_column or ""
    if normalize_name(whole_option) in map(normalize_name, names):
        requested = [whole_option]
    known = {*map(normalize_name, names), *map(str, range(1, len(names) + 1))}
    if context.is_log and known.isdisjoint(map(normalize_name, requested)):
        return []
    return [cast(int, _find_requested(names, name, "--label-column")) for name in requested]


def _find_by_usual_name(
    names: list[str], usual_names: Sequence[str], taken: Container[int | None], flag: str | None
) -> int | None:
    """The free column with one of these names. Several are an error if there is a `flag` to choose with."""
    matches = [
        column for column, name in enumerate(names) if normalize_name(name) in usual_names and column not in taken
    ]
    preferred = [column for column in matches if normalize_name(names[column]) == usual_names[0]]
    matches = preferred or matches
    if len(matches) > 1 and flag:
        raise WhywordError(f"Several columns could be meant: {_list_columns(names, matches)}. Choose with {flag}.")
    return matches[0] if matches else None


def _find_usual_pair(names: list[str], label: int | None) -> tuple[int | None, int | None]:
    normalized = [normalize_name(name) for name in names]
    for first, second in _PAIR_NAMES:
        if first in normalized and second in normalized:
            columns = (normalized.index(first), normalized.index(second))
            if label not in columns:
                return columns
    return None, None


def _cells_of_free_columns(
    names: list[str], preview: list[list[str]], taken: Container[int | None]
) -> dict[int, list[str]]:
    """The filled cells of each column that has some, and has no role yet."""
    cells_by_column = {}
    for column in range(len(names)):
        cells = [row[column] for row in preview if column < len(row) and row[column]]
        if cells and column not in taken:
            cells_by_column[column] = cells
    return cells_by_column


def _guess_text_column(names: list[str], candidates: dict[int, list[str]]) -> int:
    """The one column whose cells are at least twice as long as any other's."""
    mean_lengths = {
        column: fmean(map(len, cells)) for column, cells in candidates.items() if any(map(_WORD.search, cells))
    }
    longest = max(mean_lengths.values(), default=0)
    long_columns = [column for column, length in mean_lengths.items() if 2 * length > longest]
    if len(long_columns) == 1:
        (column,) = long_columns
        # Cells that are all single ASCII words are names or codes, unless they vary and the table has nothing else.
        holds_codes = all(cell.isascii() and " " not in cell for cell in candidates[column])
        are_few = 2 * len(set(candidates[column])) <= len(candidates[column])
        if not holds_codes or (len(names) <= 2 and not are_few):
            return column
    first_cells = quoted_list(cells[0] for cells in candidates.values())
    hint = f" (first cells: {first_cells})" if first_cells else ""
    raise WhywordError(
        f"Cannot tell which column holds the texts: {_list_columns(names, range(len(names)))}{hint}. "
        "If one does, choose it with --text-column."
    )


def _guess_label_column(names: list[str], candidates: dict[int, list[str]]) -> int | None:
    """The one column that holds a few short values. Among several named ones, that would be a guess."""
    if any(names):
        candidates = {
            column: cells for column, cells in candidates.items() if normalize_name(names[column]) not in _ID_NAMES
        }
        if len(candidates) > 1:
            return None
    matches = [column for column, cells in candidates.items() if _looks_like_labels(names[column], cells)]
    return matches[0] if len(matches) == 1 else None


def _looks_like_labels(name: str, cells: list[str]) -> bool:
    distinct = len(set(cells))
    has_few_values = 2 * distinct <= len(cells) or (not name and distinct <= _FEW_CLASSES)
    return has_few_values and max(map(len, cells)) <= _MAX_LABEL_LENGTH


def _note_no_labels(names: list[str], candidates: dict[int, list[str]], context: ReadContext) -> None:
    sentence = "No column was taken as labels; name one with --label-column."
    binary_columns = [
        names[column] or str(column + 1) for column, cells in candidates.items() if set(cells) <= {"0", "1"}
    ]
    if len(binary_columns) > 1:
        sentence += f" For a 0/1 column per class, list them: --label-column {shlex.quote(','.join(binary_columns))}."
    context.note(sentence)


def _note_roles(names: list[str], roles: ColumnRoles, context: ReadContext) -> None:
    label = None if roles.classes else roles.label
    for role, column in (("Texts", roles.text), ("Second texts", roles.pair), ("Labels", label)):
        if column is not None:
            title = quoted_list([names[column]]) if names[column] else column + 1
            context.note(f"{role} are from column {title}.")


def _list_columns(names: list[str], columns: Iterable[int]) -> str:
    """Columns for a message, each by its number and any name."""
    titles = [
        f"{column + 1} {quoted_list([names[column]])}" if names[column] else str(column + 1) for column in columns
    ]
    return ", ".join(titles[:_MAX_COLUMNS_IN_MESSAGE])
