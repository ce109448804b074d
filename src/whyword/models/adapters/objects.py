"""Objects that offer `predict_proba` or `predict`, and the class names that they give."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from whyword.models.adapters.function import FunctionModel
from whyword.models.adapters.returned import check_renaming
from whyword.models.options import LoadOptions
from whyword.models.outputs import Outputs


def from_method(source: Any, method: str, options: LoadOptions) -> FunctionModel:
    is_multilabel = getattr(source, "multi_target_strategy", None) is not None
    outputs = Outputs(options.outputs or ("multilabel" if is_multilabel else "probabilities"))
    classes = checked_classes(source, options.classes)
    return FunctionModel(getattr(source, method), type(source).__name__, outputs, classes, options.batch_size)


def checked_classes(source: Any, user_names: Sequence[str] | None) -> Sequence[str] | None:
    """The user's names for the source's columns, once they are checked against its own, or else its own."""
    source_names = _column_names(source)
    if source_names and user_names:
        check_renaming(source_names, user_names)
    return user_names or source_names


def _column_names(source: Any) -> list[str] | None:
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
    """None for a model with several outputs, which lists the values of each."""
    if labels is None or any(np.ndim(label) for label in labels):
        return None
    return [str(label) for label in labels] or None
