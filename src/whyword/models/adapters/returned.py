"""Reading what a user's function returns: numbers, scores by name, or labels."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from whyword.arrays import Floats
from whyword.errors import OutputError, TextError, WhywordError, quoted_list, warn
from whyword.models.outputs import SUM_TOLERANCE, Outputs
from whyword.text.inputs import is_missing

# The last class of a model whose labels nobody has named. A later answer may bring any label, but no new column.
ANY_OTHER = "any other label"
_INTEGER = re.compile(r"-?\d+")
_DECIMAL = re.compile(r"-?\d*\.\d+(e-?\d+)?")
_NAME_THEM = "Name all its classes with classes=[...] (--classes a,b)."
_GIVE_EVERY_SCORE = (
    "With more than two classes, let it return every class's score, as a pipeline does with top_k=None, or wrap it in "
    "a function that returns labels without scores."
)


@dataclass
class ResultReader:
    """Puts one call's result into the columns of `classes`. If there are none yet, the result may name them."""

    outputs: Outputs
    classes: tuple[str, ...]
    expected_labels: Collection[str]
    # Whether the result held only labels.
    labels_only: bool = False

    def read(self, returned: Any) -> Any:
        """Return a row of numbers for each text. What fits no form stays as it is, for `Outputs.checked` to refuse."""
        if hasattr(returned, "detach"):
            tensor = returned.detach().cpu()
            returned = (tensor.double() if tensor.is_floating_point() else tensor).numpy()
        # Asked of the type, because a Series answers for the names in its index.
        if hasattr(type(returned), "columns"):
            return self._read_table(returned)
        if not _is_sequence(returned) or not len(returned):
            return returned
        if getattr(getattr(returned, "dtype", None), "kind", "O") in "biuf":
            return self._read_numbers(returned)
        rows = list(returned)
        if any(row is None for row in rows):
            raise TextError("The model returned no label or score for a text.")
        if all(map(_is_named_row, rows)):
            return self._read_named_rows([_scores_by_name(row) for row in rows])
        if _holds_labels(rows) and not self.outputs.regression:
            return self._read_labels([[label] for label in rows], are_lists=False)
        if all(isinstance(row, list | tuple | set | frozenset) and (not row or _holds_labels(row)) for row in rows):
            return self._read_labels(rows, are_lists=self.outputs.multilabel or any(len(row) != 1 for row in rows))
        return self._read_numbers(rows)

    def _read_table(self, table: Any) -> Any:
        """Read a DataFrame's columns by their names, or by their order if they have only pandas' default numbers."""
        names = [str(name) for name in table.columns]
        if names == [str(column) for column in range(len(names))]:
            return table.to_numpy()
        if len(set(names)) < len(names) or any(isinstance(cell, str) for cell in table.to_numpy().flat):
            raise WhywordError(
                f"The model returned a DataFrame with the columns {quoted_list(names)}. Let it return one column of "
                "numbers for each class, or a list of labels."
            )
        if not self.classes and len(names) > 1:
            self.classes = tuple(names)
        return self._read_named_rows([dict(zip(names, row, strict=True)) for row in table.to_numpy().tolist()])

    def _read_named_rows(self, rows: list[dict[str, Any]]) -> Any:
        if not self.classes:
            # Sorted, since the order of a row's keys often follows its scores.
            self.classes = tuple(sorted({name for row in rows for name in row}))
            if len(self.classes) == 1 and self.outputs.classes_compete:
                self.classes = (f"not {self.classes[0]}", self.classes[0])
        return [self._in_class_order(row) for row in rows]

    def _in_class_order(self, row: dict[str, Any]) -> list[Any]:
        """List one text's scores in the order of `classes`. Of two classes, one score is enough."""
        by_column = {}
        for name, score in row.items():
            if (column := self._find_column(name)) is None:
                raise OutputError(
                    f"The model returned a score for {name[:40]!r}, which is not among {quoted_list(self.classes)}. "
                    f"{_NAME_THEM} {_GIVE_EVERY_SCORE}"
                )
            by_column[column] = score
        if len(by_column) == 1 and len(self.classes) == 2 and self.outputs.classes_compete:
            ((column, score),) = by_column.items()
            by_column[1 - column] = 0 if self.outputs.kind == "logits" else 1 - float(score)
        missing = [name for column, name in enumerate(self.classes) if column not in by_column]
        total = sum(map(float, row.values())) if missing else 1
        # Probabilities that reach 1 leave nothing for the classes that are not listed.
        if missing and (self.outputs.kind != "probabilities" or not np.isclose(total, 1, atol=SUM_TOLERANCE)):
            raise OutputError(f"The model returned no score for {quoted_list(missing)}. {_GIVE_EVERY_SCORE}")
        return [by_column.get(column, 0) for column in range(len(self.classes))]

    def _read_labels(self, rows: Sequence[Collection[Any]], are_lists: bool) -> Floats:
        """Build rows with 1 in the column of each label, and 0 elsewhere."""
        if self.outputs.kind != ("multilabel" if are_lists else "probabilities") or (are_lists and not self.classes):
            raise WhywordError(
                "The model returned labels. With one label for each text, leave outputs out. With a list of labels "
                f'for each text, say outputs="multilabel" (--outputs multilabel). {_NAME_THEM}'
            )
        labels = [(index, label) for index, row in enumerate(rows) for label in row]
        if any(is_missing(label) for _, label in labels):
            raise TextError("The model returned no label for a text.")
        self.classes = self.classes or self._classes_from_first_labels([str(label) for _, label in labels])
        self.labels_only = True
        marks = np.zeros((len(rows), len(self.classes)))
        for index, label in labels:
            column = self._find_column(str(label))
            if column is None and ANY_OTHER not in self.classes:
                # It may be a refusal, which is no class, so only this text fails.
                raise TextError(
                    f"The model answered {str(label)[:60]!r}, which is not among {quoted_list(self.classes)}. If that "
                    "is a class, add it to classes=[...] (--classes)."
                )
            marks[index, self.classes.index(ANY_OTHER) if column is None else column] = 1
        return marks

    def _classes_from_first_labels(self, names: list[str]) -> tuple[str, ...]:
        seen = {name.strip().casefold(): name.strip() for name in names}
        expected = {label.casefold() for label in self.expected_labels}
        if len(expected) > 1 and seen.keys() <= expected:
            return tuple(sorted(self.expected_labels))
        if set(names) <= {"0", "1"}:
            return ("0", "1")
        classes = sorted(seen.values())
        warn(f"The model returns labels, so whyword only tells {quoted_list(classes)} from {ANY_OTHER}. {_NAME_THEM}")
        return (*classes, ANY_OTHER)

    def _find_column(self, name: str) -> int | None:
        """Find the column of the class with this name, ignoring case. A name such as LABEL_1 gives its number."""
        if name in self.classes:
            return self.classes.index(name)
        keys = [known.casefold() for known in self.classes]
        if name.strip().casefold() in keys:
            return keys.index(name.strip().casefold())
        # Among classes that are numbers themselves, such as 1 to 5 stars, a number is a name and not a position.
        is_name = ANY_OTHER in self.classes or (name.isdecimal() and all(map(_INTEGER.fullmatch, self.classes)))
        number = name.removeprefix("LABEL_")
        return int(number) if number.isdecimal() and not is_name and int(number) < len(self.classes) else None

    def _read_numbers(self, returned: Any) -> Any:
        try:
            numbers = np.asarray(returned)
        except (TypeError, ValueError, RuntimeError):
            return returned
        if numbers.ndim == 3 and numbers.shape[2] == 2:
            # scikit-learn gives a list with a table for each label.
            is_table_per_label = isinstance(returned, list) and isinstance(returned[0], np.ndarray)
            return self._yes_columns(numbers.swapaxes(0, 1) if is_table_per_label else numbers)
        if numbers.dtype.kind not in "biu" or self.outputs.kind not in ("probabilities", "multilabel"):
            return numbers
        if numbers.ndim == 1 and self.outputs.kind == "probabilities":
            if self.classes:
                are_named = numbers.dtype == bool and set(map(str.casefold, self.classes)) == {"true", "false"}
                return self._read_labels(numbers[:, None].astype(bool if are_named else int).tolist(), are_lists=False)
            if not np.isin(numbers, (0, 1)).all():
                raise OutputError(
                    f"The model returned whole numbers from {numbers.min()} to {numbers.max()}; expected probabilities."
                    f' If they are a quantity, say outputs="regression" (--outputs regression). If labels: {_NAME_THEM}'
                )
        self.labels_only = True
        return numbers

    def _yes_columns(self, tables: Any) -> Any:
        """From shape (texts, labels, 2), with each label's no and yes, to shape (texts, labels)."""
        no, yes = tables[..., 0], tables[..., 1]
        if self.outputs.kind == "multilabel_logits":
            return yes - no
        if self.outputs.kind != "multilabel" or (abs(no + yes - 1) > SUM_TOLERANCE).any():
            raise OutputError(
                'The model returned a no and a yes for each label. Say outputs="multilabel" (--outputs multilabel) if '
                'the two are probabilities that sum to 1, or "multilabel_logits".'
            )
        return yes


def _is_sequence(value: Any) -> bool:
    is_collection = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
    return is_collection and getattr(value, "ndim", 1) > 0 and not hasattr(value, "toarray")


def _holds_labels(rows: Collection[Any]) -> bool:
    """Whether these are strings, of which some may be missing. Strings such as "0.9" are scores."""
    present = [row for row in rows if not is_missing(row)]
    are_strings = bool(present) and all(isinstance(row, str) for row in present)
    return are_strings and not all(map(_DECIMAL.fullmatch, present))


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
