"""Texts, labels and rationales, from a file's cells or a caller's containers."""

import json
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from numbers import Integral
from typing import Any

import numpy as np

from whyword.errors import WhywordError
from whyword.text.units import Text, check_length, check_text, segments

Rationale = list[tuple[int, int]]

# Such as "1.0", which is how a column of integers with a missing value is often saved.
_INTEGER_AS_FLOAT = re.compile(r"(?P<integer>-?\d+)\.0+")


class ColumnLabel(str):
    """A label that was read from a source. It keeps what only its whole column can tell, through any sampling."""

    # Every number in the column, and the name that it stands for if it is an index.
    column_numbers: Mapping[str, str | None] = {}
    # Whether the source marks some texts as not labelled, so that None is more than an empty cell.
    has_unlabelled: bool = False


class PlantedRationales(list[Rationale]):
    """Rationales that mark the words of a planted rule."""

    rule: str


def as_texts(texts: object, check_lengths: bool = True) -> list[Text]:
    """The texts of a list, array, Series or column. A missing one becomes blank; a row of two is a pair.

    With `check_lengths`, a text that is too long is an error.
    """
    plain_texts = [as_text(item) for item in checked_container(texts, "texts")]
    for text in plain_texts if check_lengths else ():
        check_length(text)
    return plain_texts


def as_labels(labels: object, count: int) -> list[str | None]:
    """The labels of `count` texts, as strings. A missing one becomes None."""
    items = list(checked_container(labels, "labels"))
    if len(items) != count:
        raise WhywordError(f"There are {count:,} texts but {len(items):,} labels. Give one for each text.")
    return [to_label(item) for item in items]


def unwrap_single_label(label: str | None) -> str | None:
    """The class in a JSON list of one, or None for an empty list, as labelling tools write them. Others stay."""
    if label is None or not label.startswith("["):
        return label
    try:
        names = json.loads(label)
    except ValueError:
        return label
    return label if len(names) > 1 else to_label(next(iter(names), None))


def as_rationales(rationales: Iterable[object], texts: Sequence[Text]) -> list[Rationale | None]:
    """The rationale of each text, checked against it. A missing one becomes None."""
    cells = list(rationales)
    if len(cells) != len(texts):
        raise WhywordError(f"There are {len(texts):,} texts but {len(cells):,} rationales.")
    return [_to_rationale(cell, text) for cell, text in zip(cells, texts, strict=True)]


def _to_rationale(cell: Any, text: Text) -> Rationale | None:
    """The [start, end) spans in a list or in JSON text. Those of a pair lie in its first text."""
    if is_empty(cell):
        return None
    length = len(segments(text)[0])
    with suppress(TypeError, ValueError):
        pairs = json.loads(cell) if isinstance(cell, str) else cell
        spans = [(start, end) for start, end in pairs]
        if all(isinstance(start + end, Integral) and 0 <= start <= end <= length for start, end in spans):
            return [(int(start), int(end)) for start, end in spans]
    raise WhywordError(
        f"A rationale is {str(cell)[:60]!r}, for a text of {length:,} characters. It (--rationale-column) must be "
        "a list of [start, end) spans inside its text, such as [[0, 4], [9, 15]]."
    )


def is_missing(cell: object) -> bool:
    """Whether a cell is None, NaN, or one of pandas' missing values."""
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    # Compared by name, so that reading a list does not import pandas.
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def is_empty(cell: object) -> bool:
    """Whether a cell is missing or only white space."""
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def looks_like_formula(cell: str) -> bool:
    """Whether a spreadsheet might take this cell of a CSV file for something other than text."""
    return cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))


def runs_as_formula(cell: str) -> bool:
    """Whether it might also call something. Training data is escaped only then, so "@user hello" stays as it is."""
    return cell.lstrip().startswith("=") or (looks_like_formula(cell) and not {"(", "|"}.isdisjoint(cell))


def to_label(cell: object) -> str | None:
    """One spelling for each label: 1, 1.0 and " 1" give "1", and a list gives JSON text."""
    if isinstance(cell, ColumnLabel):
        return cell
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if is_empty(cell):
        return None
    if isinstance(cell, set | frozenset):
        cell = sorted(cell, key=str)
    if isinstance(cell, list | tuple):
        return json.dumps(list(filter(None, map(to_label, cell))), ensure_ascii=False)
    label = unicodedata.normalize("NFC", str(cell).strip())
    match = _INTEGER_AS_FLOAT.fullmatch(label)
    return match["integer"] if match else label


def as_text(item: object) -> Text:
    """Convert one value to a text or a pair, as `as_texts` does for many."""
    if isinstance(item, np.ndarray):
        item = item.tolist()
    if isinstance(item, list | tuple) and len(item) == 2:
        return check_text(tuple("" if is_missing(part) else part for part in item))
    return "" if is_missing(item) else check_text(item)


def checked_container(container: object, plural: str) -> Iterable[object]:
    """A container of "texts" or "labels", or an error that says what to pass instead."""
    if isinstance(container, str | bytes | os.PathLike):
        advice = "Put one item in a list, or read a file with whyword.read_data."
    # Asked of the type, because a Series answers for the names in its index.
    elif isinstance(container, Mapping) or any(hasattr(type(container), name) for name in ("columns", "column_names")):
        singular = plural.split()[-1].removesuffix("s")
        advice = f"Pass one of its columns, such as data[{singular!r}]."
    elif isinstance(container, Set):
        advice = "A set has no fixed order, so make it a sorted list."
    elif not isinstance(container, Iterable) or getattr(container, "ndim", 1) == 0:
        advice = "Pass a list, an array or a column."
    else:
        return container
    raise WhywordError(f"Expected a list of {plural}, but got one {type(container).__name__}. {advice}")
