"""Reading what a user's function returns: numbers, scores by name, or labels."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from whyword.arrays import Floats
from whyword.errors import OutputError, TextError, WhywordError, quoted_list, warn
from whyword.models.contract import resolve_class_names
from whyword.models.outputs import SUM_TOLERANCE, Outputs
from whyword.text.inputs import is_missing

# The last class of a model whose labels nobody has named. A later answer may bring any label, but no new column.
ANY_OTHER = "any other label"
# A name that only gives a column's number. LABEL_0 is transformers' way.
_PLACEHOLDER = re.compile(r"(?:LABEL_)?(?P<column>\d+)")
_INTEGER = re.compile(r"-?\d+")
_DECIMAL = re.compile(r"-?\d*\.\d+(e-?\d+)?")
# A row's only score under such a name is that of the last class, as a bare number is.
_SCORE_NAMES = ("score", "probability", "proba", "prob", "p")
_NAME_THEM = "Name all its classes with classes=[...] (--classes a,b)."
_GIVE_EVERY_SCORE = (
    "Let it return every class's score, as a pipeline does with top_k=None, or wrap it in a function that returns "
    "labels without scores."
)


class Reading(NamedTuple):
    """`numbers` has a row for each text, and a column for each of the `classes`, which may be unknown yet."""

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
    if is_table(returned):
        if "label" in returned.columns and "score" in returned.columns:
            returned = returned[["label", "score"]].to_numpy().tolist()
            returned = [{label: score} for label, score in returned]
        elif len(returned.columns) == 1 and _holds_labels(returned.to_numpy()[:, 0]):
            returned = returned.to_numpy()[:, 0]
        else:
            return _read_table(returned, outputs, classes)
    if not _is_sequence(returned) or not len(returned):
        return Reading(returned, classes)
    if _is_numeric_array(returned):
        return _read_numbers(returned, text_count, outputs, classes)

    rows = list(returned)
    if all(map(_is_named_row, rows)):
        return _read_named_rows([_scores_by_name(row) for row in rows], outputs, classes)
    if _holds_labels(rows) and not outputs.regression:
        return _read_labels(rows, outputs, classes, expected_labels)
    if all(map(_is_label_list, rows)):
        return _read_label_lists(rows, outputs, classes)
    return _read_numbers(rows, text_count, outputs, classes)


def is_table(value: Any) -> bool:
    # Asked of the type, because a Series answers for the names in its index.
    return hasattr(type(value), "columns")


def _is_sequence(value: Any) -> bool:
    is_collection = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
    return is_collection and getattr(value, "ndim", 1) > 0 and not hasattr(value, "toarray")


def _is_numeric_array(value: Any) -> bool:
    return getattr(getattr(value, "dtype", None), "kind", "O") in "biuf"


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
    """From {label: score}, or from any of the three forms that transformers' pipelines give."""
    if isinstance(row, list):
        return {name: score for entry in row for name, score in _scores_by_name(entry).items()}
    if "label" in row and "score" in row:
        return {str(row["label"]): row["score"]}
    if "labels" in row and "scores" in row:
        return dict(zip(map(str, row["labels"]), row["scores"], strict=True))
    return {str(name): score for name, score in row.items()}


def _find_column(name: str, classes: Sequence[str]) -> int | None:
    """The class of that name, whatever its case, or else the column that a placeholder stands for."""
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
    """A DataFrame's columns go by their names. Classes with other names rename them, in their order."""
    names = [str(name) for name in table.columns]
    numbers = table.to_numpy()
    is_unnamed = names == [str(column) for column in range(len(names))]
    if is_unnamed:
        return Reading(numbers, classes)
    if len(names) == 1 and _classes_compete(outputs):
        return _read_named_rows([{names[0]: score} for score in numbers[:, 0]], outputs, classes)
    if len(set(names)) < len(names):
        raise WhywordError(f"The model's columns must have different names, but are {quoted_list(names)}.")
    classes = classes or tuple(names)
    columns = [_find_column(name, classes) for name in names]
    if len(names) == len(classes) and set(columns) == set(range(len(classes))):
        return Reading(numbers[:, np.argsort(np.array(columns))], classes)
    check_renaming(names, classes)
    if len(names) == len(classes):
        pairs = ", ".join(f"{name[:40]!r} as {new!r}" for name, new in list(zip(names, classes, strict=True))[:3])
        warn(f"The model's columns are not named as its classes, so they are read in their order: {pairs}.")
    return Reading(numbers, classes)


def check_renaming(model_names: Sequence[str], user_names: Sequence[str]) -> None:
    """Refuse names for the model's columns that would put one of its own names on another column."""
    resolve_class_names(model_names, user_names)
    model_keys = [name.casefold() for name in model_names]
    for column, name in enumerate(user_names):
        if _column_with_like_name(name.casefold(), model_keys) not in (None, column):
            raise WhywordError(
                f"The model's columns are {quoted_list(model_names)}, but its classes {quoted_list(user_names)}. "
                "Leave classes out, or give them in that order."
            )


def _column_with_like_name(key: str, model_keys: list[str]) -> int | None:
    """The same name, or else the only word that it abbreviates or spells out, as "pos" does "positive"."""
    if key in model_keys:
        return model_keys.index(key)
    alike = [other for other in model_keys if key.startswith(other) or other.startswith(key)]
    return model_keys.index(alike[0]) if len(alike) == 1 and min(len(key), len(alike[0])) > 2 else None


def _read_named_rows(rows: list[dict[str, Any]], outputs: Outputs, classes: tuple[str, ...]) -> Reading:
    if not classes:
        # Sorted, since the order of a row's keys often follows its scores.
        classes = tuple(sorted({name for row in rows for name in row}))
        if len(classes) == 1 and _classes_compete(outputs):
            classes = (f"not {classes[0]}", classes[0])
    return Reading([_in_class_order(row, outputs, classes) for row in rows], classes)


def _in_class_order(row: dict[str, Any], outputs: Outputs, classes: tuple[str, ...]) -> list[Any]:
    by_column = {}
    for name, score in row.items():
        column = _find_column(name, classes)
        is_only_score = len(row) == 1 and name.casefold() in _SCORE_NAMES
        if column is None and is_only_score and len(classes) <= 2:
            column = len(classes) - 1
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
    """1 in the column of each label, and 0 elsewhere."""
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
