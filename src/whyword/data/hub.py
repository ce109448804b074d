"""Data sets of the `datasets` library: from the hub, or saved to a folder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from whyword.data.columns import LABEL_NAMES, is_number, key
from whyword.data.formats import named_format
from whyword.data.request import Request, Row
from whyword.data.structured import arrow_rows
from whyword.data.table import Table, table_rows
from whyword.errors import WhywordError, missing_extra, quoted_list

_HUB_ID = re.compile(r"(\w[\w.-]*)/\w[\w.-]*(:[\w.-]+)?")
_EXTENSION = re.compile(r".*\.[A-Za-z]{2,4}")


def is_hub_id(source: str) -> bool:
    """Whether this is `owner/name` or `owner/name:config`, and could not be a mistyped path."""
    match = _HUB_ID.fullmatch(source)
    like_a_file = _EXTENSION.fullmatch(source) or named_format(Path(source))
    return match is not None and not like_a_file and not Path(match[1]).exists()


def is_saved_dataset(folder: Path) -> bool:
    return (folder / "dataset_dict.json").exists() or (folder / "state.json").exists()


def dataset_rows(source: str | Path, request: Request) -> Iterator[Row]:
    """The rows of a hub id, or of the folder at a Path."""
    loaded = _load(source)
    for split, part in loaded.items() if isinstance(loaded, dict) else [(None, loaded)]:
        rows = arrow_rows(part.with_format("arrow").iter(batch_size=2000))
        classes = [_class_names(name, feature, request) for name, feature in part.features.items()]
        named = ([_named(*both) for both in zip(cells, classes, strict=True)] for cells in rows)
        for row in table_rows(Table(named, list(part.features)), request):
            yield row._replace(split=row.split if split is None else str(split))


def _load(source: str | Path) -> Any:
    try:
        import datasets
    except ImportError:
        raise WhywordError(f"{source} is not a data file. {missing_extra('A hub data set', 'hub')}") from None
    try:
        if isinstance(source, Path):
            return datasets.load_from_disk(str(source))
        name, _, config = source.partition(":")
        return datasets.load_dataset(name, config or None)  # From version 4 on, this runs no scripts.
    except Exception as error:  # The library passes on those of its many dependencies.
        cause = " ".join(str(error).split())[:300]
        raise WhywordError(
            f"{source} is not a file, and does not load as a data set (owner/name[:config]): {cause}"
        ) from error


def _class_names(column: str, feature: Any, request: Request) -> list[str] | None:
    names: list[str] | None = getattr(getattr(feature, "feature", feature), "names", None)
    if names is None:
        return None
    if all(map(is_number, names)):
        # Names such as "1" and "2" for the classes 0 and 1 would be taken for indexes.
        if key(column) in (*LABEL_NAMES, key(request.label_column or "")):
            request.numbers.update({str(index): name for index, name in enumerate(names)})
        return [str(index) for index in range(len(names))]
    request.note(f"The classes of {column!r} are, from index 0: {quoted_list(names)}.")
    return names


def _named(cell: object, names: list[str] | None) -> object:
    if names is not None and isinstance(cell, list):
        return [_named(item, names) for item in cell]
    if names is not None and isinstance(cell, int):
        return names[cell] if cell >= 0 else None  # Test splits hide their labels as -1.
    return cell
