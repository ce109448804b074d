"""From label cells to labels, whose spelling depends on the whole column."""

from collections.abc import Sequence

from whyword.data.context import ReadContext
from whyword.data.rows import UNLABELLED
from whyword.text.inputs import ColumnLabel, to_label, unwrap_single_label


def convert_labels(cells: Sequence[object], context: ReadContext) -> list[str | None]:
    """Turn cells into labels. Lists of one class are unwrapped, unless some text has several classes."""
    labels = [to_label(cell) for cell in cells]
    if not any(map(lists_several_classes, labels)):
        labels = [without_list(label) for label in labels]
    has_unlabelled = any(cell is UNLABELLED for cell in cells)
    marked: dict[str | None, ColumnLabel] = {}
    for name in filter(None, set(labels) if has_unlabelled else context.numeric_labels):
        marked[name] = ColumnLabel(name)
        marked[name].column_numbers = context.numeric_labels
        marked[name].has_unlabelled = has_unlabelled
    return [marked.get(label, label) for label in labels]


def lists_several_classes(label: str | None) -> bool:
    return label is not None and label.startswith("[") and unwrap_single_label(label) == label


def without_list(label: str | None) -> str | None:
    """The class in a list of one. An empty list stays, because to a multi-label model it means "none of them"."""
    return unwrap_single_label(label) or label
