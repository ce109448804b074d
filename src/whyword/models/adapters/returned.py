"""Reading what a user's function returns: numbers, scores by name, or labels."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from whyword.arrays import Floats
from whyword.errors import OutputError, TextError, WhywordError, quoted_list, warn
from whyword.models.outputs import SUM_TOLERANCE, Outputs
from whyword.text.inputs import is_missing

# The last class of a model whose labels nobody has named. A later answer may bring any label, but no new column.
ANY_OTHER = "any other label"
# A name that only gives a column's number. LABEL_0 is transformers' way.
_PLACEHOLDER = re.compile(r"(?:LABEL_)?(?P<column>\d+)")
_INTEGER = re.compile(r"-?\d+")
_DECIMAL = re.compile(r"-?\d*\.\d+(e-?\d+)?")
_NAME_THEM = "Name all its classes with classes=[...] (--classes a,b)."
_GIVE_EVERY_SCORE = (
    "Let it return every class's score, as a pipeline does with top_k=None, or wrap it in a function that returns "
    "labels without scores."
)


class Reading(NamedTuple):
    """A function's result as numbers: a row for each text, and a column for each of `classes`, if those are known."""

    numbers: Any
    classes: tuple[str, ...]
    labels_only: bool = False


def read_returned(
    returned: Any, text_count: int, outputs: Outputs, classes: tuple[str, ...], expected_labels: Collection[str] = ()
) -> Reading:
    """Put one call's result into the columns of `classes`. If there are none yet, the result may name them."""
    if hasattr(returned, "detach"):
        tensor = returned.detach().cpu()
        returned = (tensor.double() if tensor.is_floating_point() else tensor).numpy()
    # Asked of the type, because a Series answers for the names in its index.
    if hasattr(type(returned), "columns"):
        return _read_table(returned, outputs, classes)
    if not _is_sequence(returned) or not len(returned):
        return Reading(returned, classes)
    if getattr(getattr(returned, "dtype", None), "kind", "O") in "biuf":
        return _read_numbers(returned, text_count, outputs, classes)

    rows = list(returned)
    if all(map(_is_named_row, rows)):
        return _read_named_rows([_scores_by_name(row) for row in rows], outputs, classes)
    if _holds_labels(rows) and not outputs.regression:
        return _read_labels(rows, outputs, classes, expected_labels)
    if all(map(_is_label_list, rows)):
        return _read_label_lists(rows, outputs, classes)
    return _read_numbers(rows, text_count, outputs, classes)


def _is_sequence(value: Any) -> bool:
    is_collection = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
    return is_collection and getattr(value, "ndim", 1) > 0 and not hasattr(value, "toarray")


def _holds_labels(rows: Collection[Any]) -> bool:
    """Whether these are strings, of which some may be missing. Strings such as "0.9" are scores."""
    present = [row for row in rows if not is_missing(row)]
    are_strings = bool(present) and all(isinstance(row, str) for row in present)
    return are_strings and not all(map(_DECIMAL.fullmatch, present))


def _is_label_list(row: Any) -> bool:
    return isinstance(row, list | tuple | set | frozenset) and (not row or _holds_labels(row))


def _is_named_row(row: Any) -> bool:
    if isinstance(row, list) and row:
        return all(isinstance(entry, Mapping) for entry in row)
    return isinstance(row, Mapping)


def _scores_by_name(row: Any) -> dict[str, Any]:
    """Turn one text's answer into {label: score}. It may have any of the forms that transformers' pipelines give."""
    if isinstance(row, list):
        return {name: score for entry in row for name, score in _scores_by_name(entry).items()}
    if "label" in row and "score" in row:
        return {str(row["label"]): row["score"]}
    if "labels" in row and "scores" in row:
        return dict(zip(map(str, row["labels"]), row["scores"], strict=True))
    return {str(name): score for name, score in row.items()}


def _find_column(name: str, classes: Sequence[str]) -> int | None:
    """Find the column of the class with this name, ignoring case. A name such as LABEL_1 gives a column's number."""
    if name in classes:
        return classes.index(name)
    keys = [known.casefold() for known in classes]
    if name.strip().casefold() in keys:
        return keys.index(name.strip().casefold())
    placeholder = _PLACEHOLDER.fullmatch(name)
    # Among classes that are numbers themselves, such as 1 to 5 stars, a number is a name and not a position.
    has_numbered_classes = all(map(_INTEGER.fullmatch, classes))
    if placeholder is None or (has_numbered_classes and name.isdecimal()) or ANY_OTHER in classes:
        return None
    column = int(placeholder["column"])
    return column if column < len(classes) else None


def _classes_compete(outputs: Outputs) -> bool:
    return not outputs.multilabel and not outputs.regression


def _read_table(table: Any, outputs: Outputs, classes: tuple[str, ...]) -> Reading:
    """Read a DataFrame's columns by their names, or by their order if they have only pandas' default numbers."""
    names = [str(name) for name in table.columns]
    if names == [str(column) for column in range(len(names))]:
        return Reading(table.to_numpy(), classes)
    holds_text = any(isinstance(cell, str) for cell in table.to_numpy().flat)
    if holds_text or len(set(names)) < len(names):
        raise WhywordError(
            f"The model returned a DataFrame with the columns {quoted_list(names)}. Let it return one column of "
            "numbers for each class, or a list of labels."
        )
    rows = [dict(zip(names, row, strict=True)) for row in table.to_numpy().tolist()]
    return _read_named_rows(rows, outputs, classes or (tuple(names) if len(names) > 1 else ()))


def _read_named_rows(rows: list[dict[str, Any]], outputs: Outputs, classes: tuple[str, ...]) -> Reading:
    if not classes:
        # Sorted, since the order of a row's keys often follows its scores.
        classes = tuple(sorted({name for row in rows for name in row}))
        if len(classes) == 1 and _classes_compete(outputs):
            classes = (f"not {classes[0]}", classes[0])
    return Reading([_in_class_order(row, outputs, classes) for row in rows], classes)


def _in_class_order(row: dict[str, Any], outputs: Outputs, classes: tuple[str, ...]) -> list[Any]:
    """List one text's scores in the order of `classes`. Of two classes, one score is enough."""
    by_column = {}
    for name, score in row.items():
        column = _find_column(name, classes)
        if column is None:
            advice = "Name all its classes as it spells them, with classes=[...] (--classes a,b)."
            if len(row) == 1:
                advice = f"{_GIVE_EVERY_SCORE} If it has only two classes, it is enough to name both (--classes a,b)."
            raise OutputError(
                f"The model returned a score for {name[:40]!r}, which is not among {quoted_list(classes)}. {advice}"
            )
        by_column[column] = score
    if len(by_column) == 1 and len(classes) == 2 and _classes_compete(outputs):
        ((column, score),) = by_column.items()
        by_column[1 - column] = 0 if outputs.kind == "logits" else 1 - float(score)
    missing = [name for column, name in enumerate(classes) if column not in by_column]
    # Probabilities that reach 1 leave nothing for the classes that are not listed.
    is_complete = outputs.kind == "probabilities" and np.isclose(sum(map(float, row.values())), 1, atol=SUM_TOLERANCE)
    if missing and not is_complete:
        raise OutputError(f"The model returned no score for {quoted_list(missing)}. {_GIVE_EVERY_SCORE}")
    return [by_column.get(column, 0) for column in range(len(classes))]


def _read_labels(
    labels: Sequence[Any], outputs: Outputs, classes: tuple[str, ...], expected_labels: Collection[str] = ()
) -> Reading:
    if outputs.kind != "probabilities":
        raise WhywordError(
            f'The model returned one label for each text, which outputs="{outputs.kind}" does not describe. Leave '
            "outputs out. For independent labels, return a list of labels for each text."
        )
    if any(map(is_missing, labels)):
        raise TextError("The model returned no label for a text.")
    names = [str(label) for label in labels]
    classes = classes or _classes_from_first_labels(names, expected_labels)
    return Reading(np.vstack([_mark([name], classes) for name in names]), classes, labels_only=True)


def _classes_from_first_labels(names: list[str], expected_labels: Collection[str]) -> tuple[str, ...]:
    expected = {label.casefold() for label in expected_labels}
    if len(expected) > 1 and all(name.strip().casefold() in expected for name in names):
        return tuple(sorted(expected_labels))
    if set(names) <= {"0", "1"}:
        return ("0", "1")
    seen = sorted({name.strip().casefold(): name.strip() for name in names}.values())
    warn(f"The model returns labels, so whyword only tells {quoted_list(seen)} from {ANY_OTHER}. {_NAME_THEM}")
    return (*seen, ANY_OTHER)


def _read_label_lists(rows: Sequence[Any], outputs: Outputs, classes: tuple[str, ...]) -> Reading:
    if outputs.kind == "probabilities" and all(len(row) == 1 for row in rows) and classes:
        return _read_labels([next(iter(row)) for row in rows], outputs, classes)
    if outputs.kind != "multilabel" or not classes:
        raise WhywordError(
            f'The model returned a list of labels for each text. Say outputs="multilabel" (--outputs multilabel). '
            f"{_NAME_THEM}"
        )
    return Reading(np.vstack([_mark(row, classes) for row in rows]), classes, labels_only=True)


def _mark(labels: Collection[str], classes: tuple[str, ...]) -> Floats:
    """Build a row with 1 in the column of each label, and 0 elsewhere."""
    row = np.zeros(len(classes))
    for label in labels:
        column = _find_column(str(label), classes)
        if column is None and ANY_OTHER not in classes:
            # It may be a refusal, which is no class, so only this text fails.
            raise TextError(
                f"The model answered {str(label)[:60]!r}, which is not among {quoted_list(classes)}. If that is a "
                "class, add it to classes=[...] (--classes)."
            )
        row[classes.index(ANY_OTHER) if column is None else column] = 1
    return row


def _read_numbers(returned: Any, text_count: int, outputs: Outputs, classes: tuple[str, ...]) -> Reading:
    try:
        numbers = np.asarray(returned)
    except (TypeError, ValueError, RuntimeError):
        # `Outputs.checked` says what is wrong with it.
        return Reading(returned, classes)
    if numbers.ndim == 3:
        # scikit-learn gives a list with a table for each label.
        is_table_per_label = isinstance(returned, list) and isinstance(returned[0], np.ndarray)
        by_text = numbers.swapaxes(0, 1) if is_table_per_label else numbers
        return Reading(_yes_columns(by_text, text_count, outputs), classes)
    if numbers.dtype.kind not in "biu" or outputs.kind not in ("probabilities", "multilabel"):
        return Reading(numbers, classes)
    is_label_per_text = numbers.ndim == 1 and outputs.kind == "probabilities"
    if is_label_per_text and numbers.dtype.kind == "b" and {"true", "false"} == set(map(str.casefold, classes)):
        return _read_labels(numbers.tolist(), outputs, classes)
    if is_label_per_text and classes:
        return _read_labels(numbers.astype(int).tolist(), outputs, classes)
    if is_label_per_text and not np.isin(numbers, (0, 1)).all():
        raise OutputError(
            f"The model returned whole numbers from {numbers.min()} to {numbers.max()}; expected probabilities. "
            f'If they are a quantity, say outputs="regression" (--outputs regression). If labels: {_NAME_THEM}'
        )
    return Reading(numbers, classes, labels_only=True)


def _yes_columns(tables: Any, text_count: int, outputs: Outputs) -> Any:
    """From shape (texts, labels, 2), with each label's no and yes, to shape (texts, labels)."""
    if len(tables) != text_count or tables.shape[2] != 2:
        raise WhywordError(
            f"The model returned shape {tables.shape} for {text_count} text(s); expected ({text_count}, classes), "
            f"or one array of shape ({text_count}, labels, 2)."
        )
    no, yes = tables[..., 0], tables[..., 1]
    if outputs.kind == "multilabel_logits":
        return yes - no
    if outputs.kind != "multilabel" or (abs(no + yes - 1) > SUM_TOLERANCE).any():
        raise OutputError(
            'The model returned a no and a yes for each label. Say outputs="multilabel" (--outputs multilabel) if '
            'the two are probabilities that sum to 1, or "multilabel_logits".'
        )
    return yes
