"""Data sets of the `datasets` library: from the hub, or saved to a folder."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from whyword.data.arrow import BATCH_ROWS, read_batches
from whyword.data.context import ReadContext
from whyword.data.formats import format_from_suffix
from whyword.data.rows import DataRow, RawTable
from whyword.data.table import read_table
from whyword.errors import WhywordError, missing_extra_error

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
    batches = dataset.with_format("arrow").iter(batch_size=BATCH_ROWS)
    return read_batches(batches, dataset.features.arrow_schema, context)
