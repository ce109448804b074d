"""Telling a folder's data from what lies beside it, such as a list of classes or a script."""

import re
from pathlib import Path

from whyword.data.formats import format_from_suffix, without_gz_suffix
from whyword.data.splits import split_named
from whyword.errors import WhywordError, quoted_list

_SIDE_FILE_NAME = re.compile(
    r"""
    ( (sample[_-]?)?submission | metadata | dataset[_-]\w+ | vocab(ulary)? | changelog | citation | requirements
    | labels? | classes | categories | (label|class)[_-]?(names|map|mapping|list) | label2id | id2label )(\.\w+)?
    # Words that could name a class mark a side file only with these endings.
    | (config|info|manifest|meta|schema|state|stats)\.json | index\.csv
    # These never hold texts that the reader knows.
    | .*\.(zip|tar|tar\.gz|tgz|png|jpe?g|gif|pdf|pkl|npy|npz|pyc|ipynb|py|r|sh|ya?ml|toml)
    """,
    re.IGNORECASE | re.VERBOSE,
)


def find_side_entries(entries: list[Path], *, is_class: bool) -> list[Path]:
    """The files and sub-folders that are not data. A folder's only files are data, whatever their names."""
    unsuspected = [entry for entry in entries if entry.is_dir() or not _SIDE_FILE_NAME.fullmatch(entry.name)]
    data = unsuspected or entries
    if not is_class:
        data = _splits_if_any(data)
    kept = set(data)
    return [entry for entry in entries if entry not in kept]


def split_of(entry: Path) -> str | None:
    return split_named(entry.name if entry.is_dir() else without_gz_suffix(entry).stem)


def _splits_if_any(entries: list[Path]) -> list[Path]:
    """Keep only the splits if there are a training set and another split, since nothing beside them is a class."""
    splits = [entry for entry in entries if split_of(entry)]
    split_names = {str(split_of(entry)).casefold() for entry in splits}
    if len(split_names) > 1 and split_names & {"train", "training"}:
        return splits
    are_files = not any(entry.is_dir() for entry in entries)
    # Beside tables, a file of no known format is left out later.
    has_tables = any(map(format_from_suffix, entries))
    candidates = [entry for entry in entries if format_from_suffix(entry) or not has_tables]
    others = [entry.name for entry in candidates if entry not in splits]
    if are_files and others and len(others) < len(candidates):
        raise WhywordError(
            f"{entries[0].parent} holds splits ({quoted_list(entry.name for entry in splits)}) beside other files "
            f"({quoted_list(others)}), which may be classes or no data. Give the path of the file that you mean."
        )
    return entries
