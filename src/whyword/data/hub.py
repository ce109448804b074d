"""Data sets of the `datasets` library: from the hub, or saved to a folder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from whyword.data.arrow import BATCH_ROWS, unbatch
from whyword.data.columns import LABEL_NAMES, is_number, normalize_name
from whyword.data.context import ReadContext
from whyword.data.formats import format_from_suffix
from whyword.data.rows import DataRow, RawRow, RawTable
from whyword.data.table import read_table
from whyword.errors import WhywordError, missing_extra_error, quoted_list

_HUB_ID = re.compile(r"(?P<account>\w[\w.-]*)/\w[\w.-]*(:[\w.-]+)?")
_HAS_EXTENSION = re.compile(r".*\.[A-Za-z]{2,4}")
# This keeps the library's message to a few lines.
_MAX_CAUSE_CHARACTERS = 300


def is_hub_id(source: str) -> bool:
    """Whether this is `owner/name` or `owner/name:config`, and could not be a mistyped path."""
    match = _HUB_ID.fullmatch(source)
    if match is None or _HAS_EXTENSION.fullmatch(source) or format_from_suffix(Path(source)):
        return False
    return not Path(match["account"]).exists()


def is_saved_dataset(folder: Path) -> bool:
    """Whether `save_to_disk` wrote this folder."""
    return (folder / "dataset_dict.json").exists() or (folder / "state.json").exists()


def read_hub_dataset(source: str | Path, context: ReadContext) -> Iterator[DataRow]:
    """The rows of a hub id, or of the folder at a Path."""
    dataset = _load_dataset(source)
    if not isinstance(dataset, dict):
        yield from read_table(_to_raw_table(dataset, context), context)
        return
    for split, split_dataset in dataset.items():
        for row in read_table(_to_raw_table(split_dataset, context), context):
            yield row._replace(split=str(split))


def _load_dataset(source: str | Path) -> Any:
    try:
        import datasets
    except ImportError:
        raise WhywordError(f"{source} is not a data file. {missing_extra_error('A hub data set', 'hub')}") from None
    try:
        if isinstance(source, Path):
            return datasets.load_from_disk(str(source))
        name, _, config = source.partition(":")
        return datasets.load_dataset(name, config or None)  # From version 4 on, this runs no scripts.
    except Exception as error:  # The library passes on those of its many dependencies.
        cause = " ".join(str(error).split())[:_MAX_CAUSE_CHARACTERS]
        raise WhywordError(
            f"{source} is not a file, and does not load as a data set (owner/name[:config]): {cause}"
        ) from error


def _to_raw_table(dataset: Any, context: ReadContext) -> RawTable:
    """The cells of one split, with class names in place of class indexes."""
    batches = dataset.with_format("arrow").iter(batch_size=BATCH_ROWS)
    class_names = [_class_names(column, feature, context) for column, feature in dataset.features.items()]
    rows = (list(map(_index_to_name, cells, class_names)) for cells in unbatch(batches))
    return RawTable(map(RawRow, rows), names=list(dataset.features))


def _class_names(column: str, feature: Any, context: ReadContext) -> list[str] | None:
    """What to call each index in a column of classes, or of lists of them. None for any other column."""
    item_feature = getattr(feature, "feature", feature)
    names: list[str] | None = getattr(item_feature, "names", None)
    if names is None:
        return None
    if not all(map(is_number, names)):
        context.note(f"The classes of {column!r} are, from index 0: {quoted_list(names)}.")
        return names
    # Names such as "1" and "2" for the classes 0 and 1 would be taken for indexes, so the indexes stay.
    indexes = [str(index) for index in range(len(names))]
    label_names = (*LABEL_NAMES, normalize_name(context.label_column or ""))
    if normalize_name(column) in label_names:
        context.numeric_labels.update(zip(indexes, names, strict=True))
    return indexes


def _index_to_name(cell: object, class_names: list[str] | None) -> object:
    if class_names is None:
        return cell
    if isinstance(cell, list):
        return [_index_to_name(item, class_names) for item in cell]
    if isinstance(cell, int):
        return class_names[cell] if cell >= 0 else None  # Test splits hide their labels as -1.
    return cell
