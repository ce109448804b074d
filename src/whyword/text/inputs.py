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

_WHOLE = re.compile(r"(-?\d+)\.0+")


class Label(str):
    """A label that was read from a file. It keeps what only the whole column can tell, through any sampling."""

    # Every number in the column, and the name that it stands for if it is an index.
    numbers: Mapping[str, str | None] = {}


class PlantedRationales(list[Rationale]):
    """Rationales that mark the words of a planted rule."""

    rule: str


def as_texts(texts: object, limited: bool = True) -> list[Text]:
    """The texts of a list, array, Series or column. A missing one becomes blank; a row of two is a pair."""
    listed = [_text(item) for item in _items(texts, "texts")]
    for text in listed if limited else ():
        check_length(text)
    return listed


def as_labels(labels: object, count: int) -> list[str | None]:
    """The labels of `count` texts, as strings. A missing one becomes None."""
    items = _items(labels, "labels")
    if len(items) != count:
        raise WhywordError(f"There are {count:,} texts but {len(items):,} labels. Give one for each text.")
    return [to_label(item) for item in items]


def unwrap_single_label(label: str | None) -> str | None:
    """Labelling tools write a list even for one class, and an empty one for none."""
    if label and label.startswith("["):
        with suppress(ValueError):
            if len(names := json.loads(label)) <= 1:
                return to_label(names[0]) if names else None
    return label


def as_rationales(rationales: Iterable[object], texts: Sequence[Text]) -> list[Rationale | None]:
    listed = list(rationales)
    if len(listed) != len(texts):
        raise WhywordError(f"There are {len(texts):,} texts but {len(listed):,} rationales.")
    return [to_rationale(*both) for both in zip(listed, texts, strict=True)]


def to_rationale(cell: Any, text: Text) -> Rationale | None:
    if is_empty(cell):
        return None
    length = len(segments(text)[0])
    with suppress(TypeError, ValueError):
        spans = [(start, end) for start, end in (json.loads(cell) if isinstance(cell, str) else cell)]
        if all(isinstance(start + end, Integral) and 0 <= start <= end <= length for start, end in spans):
            return [(int(start), int(end)) for start, end in spans]
    raise WhywordError(
        f"A rationale is {str(cell)[:60]!r}, for a text of {length:,} characters. It (--rationale-column) must be "
        "a list of [start, end) spans inside its text, such as [[0, 4], [9, 15]]."
    )


def is_missing(cell: object) -> bool:
    if isinstance(cell, float | np.floating):
        return math.isnan(cell)
    # Compared by name, so that reading a list does not import pandas.
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def is_empty(cell: object) -> bool:
    return not cell.strip() if isinstance(cell, str) else is_missing(cell)


def to_label(cell: object) -> str | None:
    """One spelling for each label: 1, 1.0 and " 1" give "1", and a list gives JSON text."""
    if isinstance(cell, Label):
        return cell
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if is_empty(cell):
        return None
    if isinstance(cell, list | tuple | set | frozenset):
        parts = cell if isinstance(cell, list | tuple) else sorted(cell, key=str)
        return json.dumps([label for part in parts if (label := to_label(part))], ensure_ascii=False)
    label = unicodedata.normalize("NFC", str(cell).strip())
    return whole[1] if (whole := _WHOLE.fullmatch(label)) else label


def _text(item: object) -> Text:
    if isinstance(item, np.ndarray):
        item = item.tolist()
    if isinstance(item, list | tuple) and len(item) == 2:
        return check_text(tuple("" if is_missing(part) else part for part in item))
    return "" if is_missing(item) else check_text(item)


def _items(container: object, what: str) -> list[object]:
    if isinstance(container, str | bytes | os.PathLike):
        advice = "Put one item in a list, or read a file with whyword.read_data."
    elif isinstance(container, Mapping) or _is_table(container):
        advice = f"Pass one of its columns, such as data[{what[:-1]!r}]."
    elif isinstance(container, Set):
        advice = "A set has no fixed order, so make it a sorted list."
    elif not isinstance(container, Iterable) or getattr(container, "ndim", 1) == 0:
        advice = "Pass a list, an array or a column."
    else:
        return list(container)
    raise WhywordError(f"Expected a list of {what}, but got one {type(container).__name__}. {advice}")


def _is_table(container: object) -> bool:
    # Asked of the type, because a Series answers for the names in its index.
    return any(hasattr(type(container), name) for name in ("columns", "column_names"))
