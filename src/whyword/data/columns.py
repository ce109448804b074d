"""Which column holds the text, the label and the rest."""

import re
from collections.abc import Collection, Iterable
from statistics import fmean
from typing import NamedTuple

from whyword.data.request import Request
from whyword.errors import WhywordError, quoted_list

# The first name of each kind wins over the others, among which a choice would be a guess.
TEXT_NAMES = (
    *("text", "texts", "sentence", "review", "reviewtext", "message", "sms", "tweet", "comment"),
    *("commenttext", "content", "body", "document", "v2"),
)
LABEL_NAMES = ("label", "labels", "class", "target", "sentiment", "category", "polarity", "goldlabel", "v1")
PAIR_NAMES = (
    *(("text", "textpair"), ("text1", "text2"), ("texta", "textb"), ("sentence1", "sentence2")),
    *(("premise", "hypothesis"), ("question1", "question2"), ("question", "sentence")),
)
ID_NAMES = ("", "id", "idx", "index", "unnamed:0")


class Columns(NamedTuple):
    text: int
    pair: int | None
    label: int | None
    rationale: int | None
    split: int | None
    # In place of `label`, a 0/1 column for each class, by its name.
    classes: dict[str, int]

    @property
    def last_text(self) -> int:
        return max(self.text, self.pair or 0)


def key(name: str) -> str:
    return re.sub(r"[\s_\-\ufeff\u200b]", "", name).casefold()


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?\d+([.,]\d+)?", cell))


def known_names(request: Request) -> set[str]:
    """The names that mark a row as a header."""
    columns = request.text_column, request.pair_column, request.label_column, request.rationale_column
    asked = [*columns, *_label_names(request)]
    usual = {*TEXT_NAMES, *LABEL_NAMES, *(name for pair in PAIR_NAMES for name in pair), "split", "id"}
    return usual | {key(name) for name in asked if name and not name.isdecimal()} - {"none"}


def choose_columns(names: list[str], preview: list[list[str]], request: Request) -> Columns:
    """The columns that were asked for, and the others by their names or, failing that, their cells."""
    text = _asked(names, request.text_column, "--text-column")
    pair = _asked(names, request.pair_column, "--pair-column")
    wanted = [] if request.ignores_labels else _label_names(request)
    wanted = [request.label_column or ""] if key(request.label_column or "") in map(key, names) and wanted else wanted
    found = [column for name in wanted if (column := _asked(names, name, "--label-column")) is not None]
    label = next(iter(found), None)
    classes = {names[column] or str(column + 1): column for column in found} if len(found) > 1 else {}
    rationale = _asked(names, request.rationale_column, "--rationale-column")
    split = _named(names, ["split"], {text, pair, label}, None)

    def others() -> dict[int, list[str]]:
        free = [column for column in range(len(names)) if column not in (text, pair, *found, label, rationale, split)]
        cells = {c: [row[c] for row in preview if c < len(row) and row[c]] for c in free}
        return {column: values for column, values in cells.items() if values}

    if text is None and pair is None:
        keys = [key(name) for name in names]
        pairs = ((keys.index(a), keys.index(b)) for a, b in PAIR_NAMES if a in keys and b in keys)
        text, pair = next((both for both in pairs if label not in both), (None, None))
    if text is None:
        text = _named(names, TEXT_NAMES, {pair, label, rationale}, "--text-column")
    if label is None and not request.ignores_labels:
        # In a file of one class, a column such as `category` is about something else.
        usual = LABEL_NAMES[:1] if request.class_is_known else LABEL_NAMES
        label = _named(names, usual, {text, pair, rationale}, "--label-column")
    if text is None:
        text = _longest(names, others())
    if label is None and not request.ignores_labels and not request.class_is_known:
        label = _only_label(names, others())
        if label is None and others():
            flags = [names[column] for column, cells in others().items() if set(cells) <= {"0", "1"}]
            example = f" For a 0/1 column per class, list them: --label-column {','.join(flags)}." if flags[1:] else ""
            request.note(f"No column was taken as labels; name one with --label-column.{example}")

    used = {"Texts": text, "Second texts": pair, "Labels": None if classes else label}
    for what, column in used.items():
        if column is not None:
            request.note(f"{what} are from column {_title(names, column)}.")
    return Columns(text, pair, label, rationale, split, classes)


def _label_names(request: Request) -> list[str]:
    return [name.strip() for name in (request.label_column or "").split(",") if name.strip()]


def _title(names: list[str], column: int) -> str:
    return repr(names[column][:40]) if names[column] else str(column + 1)


def _titles(names: list[str], columns: Iterable[int]) -> str:
    return ", ".join(f"{c + 1} {names[c][:40]!r}" if names[c] else str(c + 1) for c in list(columns)[:20])


def _asked(names: list[str], wanted: str | None, flag: str) -> int | None:
    if wanted is None:
        return None
    found = [column for column, name in enumerate(names) if name == wanted] or [
        column for column, name in enumerate(names) if name and key(name) == key(wanted)
    ]
    if not found and wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return int(wanted) - 1
    if len(found) != 1:
        raise WhywordError(
            f"{flag} {wanted!r} names {'several columns' if found else 'no column'}. "
            f"Give the name or number of one of: {_titles(names, range(len(names)))}."
        )
    return found[0]


def _named(names: list[str], usual: Collection[str], taken: set[int | None], flag: str | None) -> int | None:
    found = [column for column, name in enumerate(names) if key(name) in usual and column not in taken]
    found = [column for column in found if key(names[column]) == next(iter(usual))] or found
    if len(found) > 1 and flag:
        raise WhywordError(f"Several columns could be meant: {_titles(names, found)}. Choose with {flag}.")
    return found[0] if found else None


def _longest(names: list[str], others: dict[int, list[str]]) -> int:
    """The one column whose cells are by far the longest."""
    lengths = {c: fmean(map(len, cells)) for c, cells in others.items() if not all(map(is_number, cells))}
    long = [column for column, length in lengths.items() if 2 * length > max(lengths.values())]
    # Cells that are all single ASCII words are names or codes, unless the table has nothing else.
    if len(long) != 1 or (len(names) > 2 and all(c.isascii() and " " not in c for c in others[long[0]])):
        first = quoted_list(cells[0] for cells in others.values())
        raise WhywordError(
            f"Cannot tell which column holds the texts: {_titles(names, range(len(names)))}"
            f"{f' (first cells: {first})' if first else ''}. Choose with --text-column."
        )
    return long[0]


def _only_label(names: list[str], others: dict[int, list[str]]) -> int | None:
    """The one column that holds a few short values. Among several named ones, that would be a guess."""
    if any(names):
        others = {column: cells for column, cells in others.items() if key(names[column]) not in ID_NAMES}
        if len(others) > 1:
            return None
    found = [
        column
        for column, cells in others.items()
        if len(set(cells)) <= max(len(cells) / 2, 0 if names[column] else 3) and max(map(len, cells)) <= 40
    ]
    return found[0] if len(found) == 1 else None
