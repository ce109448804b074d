"""Objects that offer `predict_proba` or `predict`, and the class names that they give."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whyword.errors import WhywordError, quoted_list
from whyword.models.adapters.function import FunctionModel
from whyword.models.contract import resolve_class_names
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs


def from_method(source: Any, method: str, options: LoadOptions) -> FunctionModel:
    """Wrap an object's `predict_proba` or `predict` as a model. SetFit marks independent labels by a strategy."""
    is_multilabel = getattr(source, "multi_target_strategy", None) is not None
    outputs = Outputs(options.outputs or ("multilabel" if is_multilabel else "probabilities"))
    classes = checked_classes(source, options.classes)
    return FunctionModel(getattr(source, method), type(source).__name__, outputs, classes, options.batch_size)


def checked_classes(source: Any, user_names: Sequence[str] | None) -> Sequence[str] | None:
    """Return the user's class names, or else the source's. Refuse to put one of its own names on another column."""
    source_names = _column_names(source) or []
    names = resolve_class_names(source_names, user_names)
    source_keys = [name.casefold() for name in source_names]
    for column, name in enumerate(user_names or ()):
        if _column_with_like_name(name.casefold(), source_keys) not in (None, column):
            raise WhywordError(
                f"The model's columns are {quoted_list(source_names)}, but its classes {quoted_list(names or ())}. "
                "Leave classes out, or give them in that order."
            )
    return names or None


def _column_with_like_name(key: str, model_keys: list[str]) -> int | None:
    """Find the column with this name, or the only one that shortens or extends it, as "pos" does "positive"."""
    if key in model_keys:
        return model_keys.index(key)
    alike = [other for other in model_keys if key.startswith(other) or other.startswith(key)]
    return model_keys.index(alike[0]) if len(alike) == 1 and min(len(key), len(alike[0])) > 2 else None


def _column_names(source: Any) -> list[str] | None:
    """Return the object's own class names in the order of its output columns, or None if it has none."""
    if not hasattr(source, "model_head") and not hasattr(source, "multi_target_strategy"):
        return _flat_names(getattr(source, "classes_", None))
    # SetFit's columns follow its head's sorted classes. Its `labels` name only those that are numbers.
    labels = _flat_names(getattr(source, "labels", None))
    head_classes = _flat_names(getattr(getattr(source, "model_head", None), "classes_", None))
    if head_classes is None or getattr(source, "multi_target_strategy", None) is not None:
        return labels
    if labels is None or isinstance(source.model_head.classes_[0], str):
        return head_classes
    return [labels[int(number)] for number in source.model_head.classes_]


def _flat_names(labels: Any) -> list[str] | None:
    """Return the labels as strings, or None for a model with several outputs, which lists the values of each."""
    if labels is None or any(np.ndim(label) for label in labels):
        return None
    return [str(label) for label in labels] or None
