"""Data sets of the `datasets` library: from the hub, or saved to a folder."""

import re
from collections.abc import Iterator
from pathlib import Path

from whyword.data.arrow import BATCH_ROWS, read_batches
from whyword.data.context import ReadContext
from whyword.data.formats import format_from_suffix
from whyword.data.rows import DataRow
from whyword.data.table import read_table
from whyword.errors import WhywordError, import_extra

_HUB_ID = re.compile(r"(?P<account>\w[\w.-]*)/\w[\w.-]*(:[\w.-]+)?")
_HAS_EXTENSION = re.compile(r".*\.[A-Za-z]{2,4}")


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
    """Yield the rows of a hub id, or of the folder at a Path."""
    datasets = import_extra("datasets", f"{source} is not a data file. A hub data set", "hub")
    name, _, config = str(source).partition(":")
    try:
        # From version 4 on, loading runs no scripts.
        loaded = (
            datasets.load_from_disk(str(source))
            if isinstance(source, Path)
            else datasets.load_dataset(name, config or None)
        )
    except Exception as error:  # The library passes on those of its many dependencies.
        cause = " ".join(str(error).split())[:300]
        raise WhywordError(
            f"{source} is not a file, and does not load as a data set (owner/name[:config]): {cause}"
        ) from error
    for split, dataset in (loaded if isinstance(loaded, dict) else {None: loaded}).items():
        batches = dataset.with_format("arrow").iter(batch_size=BATCH_ROWS)
        for row in read_table(read_batches(batches, dataset.features.arrow_schema, context), context):
            yield row if split is None else row._replace(split=str(split))
