"""Folders with a sub-folder or a file per class, either of them under a sub-folder per split."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from whyword.data.context import ReadContext
from whyword.data.formats import format_from_suffix, read_file, without_gz_suffix
from whyword.data.rows import UNLABELLED, DataRow
from whyword.data.splits import split_named
from whyword.errors import WhywordError, quoted_list

# Hidden files, lock files and documentation.
_NOT_DATA = re.compile(r"\..*|__\w+|~\$.*|(readme|licen[cs]e)(\.\w+)?|thumbs\.db|desktop\.ini", re.IGNORECASE)
_UNLABELLED_FOLDERS = ("unsup", "unsupervised", "unlabeled", "unlabelled")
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


def read_folder(folder: Path, context: ReadContext, split: str | None = None) -> Iterator[DataRow]:
    """The rows of every file in a folder. `split` is given where the folder is itself one."""
    entries = _list_entries(folder, context, is_class=False)
    subfolders = [entry for entry in entries if entry.is_dir()]
    files = [entry for entry in entries if entry not in subfolders]
    if not subfolders:
        yield from _read_flat_folder(files, context, split)
        return

    data_files = [file for file in files if format_from_suffix(file)]
    if data_files:
        raise WhywordError(
            f"{folder} holds both sub-folders ({_list_names(subfolders)}) and data files "
            f"({_list_names(data_files)}). Give the path of the one that you mean."
        )
    if files:
        context.note(f"Files beside the sub-folders were ignored: {_list_names(files)}.")

    if split is None and all(map(_split_of, subfolders)):
        for subfolder in subfolders:
            yield from read_folder(subfolder, context, split=subfolder.name)
    else:
        context.note(f"Each sub-folder is a class: {_list_names(subfolders)}.")
        for subfolder in subfolders:
            yield from _read_class_folder(subfolder, context, split)


def _list_entries(folder: Path, context: ReadContext, *, is_class: bool) -> list[Path]:
    """List the files and sub-folders that hold data, without side files such as a list of classes or a script."""
    # Sorted, so that a sample does not depend on the file system.
    entries = sorted(
        (path for path in folder.iterdir() if not _NOT_DATA.fullmatch(path.name)), key=lambda path: path.name
    )
    # A folder's only files are data, whatever their names.
    data = [entry for entry in entries if entry.is_dir() or not _SIDE_FILE_NAME.fullmatch(entry.name)] or entries
    if not is_class:
        data = _splits_if_any(data)
    if left_out := sorted(set(entries) - set(data)):
        context.note(f"These were not taken for data: {_list_names(left_out)}. To read one, give its path.")
    return data


def _list_names(paths: Iterable[Path]) -> str:
    return quoted_list(path.name for path in paths)


def _read_class_folder(folder: Path, context: ReadContext, split: str | None) -> Iterator[DataRow]:
    """Yield the rows of a folder whose name is the label of all its texts."""
    label = None if folder.name.lower() in _UNLABELLED_FOLDERS else folder.name
    if label is None:
        context.note(f"The texts in {folder.name!r} have no label.")
    paths = _list_entries(folder, context, is_class=True)
    tables = list(filter(format_from_suffix, paths))
    if context.format is None and 0 < len(tables) < len(paths):
        raise WhywordError(f"{folder} holds tables ({_list_names(tables)}) among other files. Keep only the data.")
    for path in paths:
        if path.is_dir():
            raise WhywordError(
                f"{folder} was taken as a class, but holds the folder {path.name!r}. "
                "Give the folder whose sub-folders are the classes or the splits."
            )
        if _is_one_text(path, context, by_default=True):
            yield _document_row(path, context, label, split)
        else:
            yield from _read_member_file(path, context, label, split)


def _read_flat_folder(files: list[Path], context: ReadContext, split: str | None) -> Iterator[DataRow]:
    """The rows of a folder without sub-folders, in which each file is a text, a split or a class."""
    data_files = [file for file in files if format_from_suffix(file)]
    other_files = [file for file in files if not format_from_suffix(file)]
    if data_files and other_files and context.format is None:
        context.note(f"Other files were ignored: {_list_names(other_files)}.")
        files = data_files
    # Files such as 1.txt are texts, while those such as pos.txt are classes.
    all_numbered = all(re.search(r"\d", file.name) for file in files)
    if not all_numbered and not data_files and len({file.suffix for file in files}) > 1 and context.format is None:
        raise WhywordError(f"The files {_list_names(files)} differ in kind. Keep only the data, or give --format.")
    for file in files:
        if _is_one_text(file, context, by_default=all_numbered):
            yield _document_row(file, context, label=None, split=split)
        elif file_split := _split_of(file):
            yield from _read_member_file(file, context, label=None, split=file_split)
        else:
            label = without_gz_suffix(file).stem if len(files) > 1 else None
            yield from _read_member_file(file, context, label, split)


def _is_one_text(path: Path, context: ReadContext, *, by_default: bool) -> bool:
    """Whether a file is a single text. `by_default` decides for a file whose format nothing names."""
    if context.format:
        return context.format == "documents"
    return by_default and not format_from_suffix(path)


def _document_row(path: Path, context: ReadContext, label: str | None, split: str | None) -> DataRow:
    """The row of a file that is one text. The file is read only if the row is drawn."""
    if context.pair_column or context.rationale_column:
        raise WhywordError(f"{path} is one text, so it has no --pair-column or --rationale-column.")
    context.note("Each file was read as one text; --format lines reads one text a line.")
    if context.ignores_labels:
        label = None
    return DataRow(path, label or UNLABELLED, split=split, source_has_labels=label is not None)


def _read_member_file(path: Path, context: ReadContext, label: str | None, split: str | None) -> Iterator[DataRow]:
    """The rows of a file. They take the label and the split from its path where its columns give none."""
    class_from_path = label is not None and not context.ignores_labels
    for row in read_file(path, replace(context, class_from_path=class_from_path)):
        if class_from_path and not row.source_has_labels:
            context.note("Labels are the names of the files or their folders; --label-column none drops them.")
            row = row._replace(label=label, source_has_labels=True)
        yield row._replace(split=row.split or split)


def _split_of(entry: Path) -> str | None:
    return split_named(entry.name if entry.is_dir() else without_gz_suffix(entry).stem)


def _splits_if_any(entries: list[Path]) -> list[Path]:
    """Keep only the splits if there are a training set and another split, since nothing beside them is a class."""
    splits = [entry for entry in entries if _split_of(entry)]
    split_names = {str(_split_of(entry)).casefold() for entry in splits}
    if len(split_names) > 1 and split_names & {"train", "training"}:
        return splits
    are_files = not any(entry.is_dir() for entry in entries)
    # Beside tables, a file of no known format is left out later.
    has_tables = any(map(format_from_suffix, entries))
    candidates = [entry for entry in entries if format_from_suffix(entry) or not has_tables]
    others = [entry for entry in candidates if entry not in splits]
    if are_files and others and len(others) < len(candidates):
        raise WhywordError(
            f"{entries[0].parent} holds splits ({_list_names(splits)}) beside other files "
            f"({_list_names(others)}), which may be classes or no data. Give the path of the file that you mean."
        )
    return entries
