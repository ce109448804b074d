"""Folders with a sub-folder or a file per class, either of them under a sub-folder per split."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from whyword.data.columns import ReadContext
from whyword.data.formats import format_from_suffix, read_file, without_gz_suffix
from whyword.data.rows import Row, split_named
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


def read_folder(folder: Path, context: ReadContext, split: str | None = None) -> Iterator[Row]:
    """The rows of every file in a folder. `split` is given where the folder is itself one."""
    entries = _list_entries(folder, context, is_class=False)
    subfolders = [entry for entry in entries if entry.is_dir()]
    if not subfolders:
        yield from _read_flat_folder(entries, context, split)
    elif split is None and all(map(_split_of, subfolders)):
        for subfolder in subfolders:
            yield from read_folder(subfolder, context, split=subfolder.name)
    else:
        context.note(f"Each sub-folder is a class: {_list_names(subfolders)}.")
        for subfolder in subfolders:
            yield from _read_class_folder(subfolder, context, split)


def _list_entries(folder: Path, context: ReadContext, *, is_class: bool) -> list[Path]:
    """List the files or sub-folders that hold data, without side files such as a list of classes or a script."""
    # Sorted, so that a sample does not depend on the file system.
    entries = sorted((path for path in folder.iterdir() if not _NOT_DATA.fullmatch(path.name)), key=str)
    # A folder's only files are data, whatever their names.
    data = [entry for entry in entries if entry.is_dir() or not _SIDE_FILE_NAME.fullmatch(entry.name)] or entries
    if not is_class:
        data = _classes_or_splits(folder, data, context)
    if left_out := sorted(set(entries) - set(data)):
        context.note(f"These were not taken for data: {_list_names(left_out)}. To read one, give its path.")
    return data


def _classes_or_splits(folder: Path, entries: list[Path], context: ReadContext) -> list[Path]:
    """Keep the entries of one kind: the splits, or else the sub-folders, or else the tables, or else all."""
    splits = [entry for entry in entries if _split_of(entry)]
    split_names = {str(_split_of(entry)).casefold() for entry in splits}
    # Nothing is a class beside a training set and another split.
    if len(split_names) > 1 and split_names & {"train", "training"}:
        entries = splits
    subfolders = [entry for entry in entries if entry.is_dir()]
    tables = [entry for entry in entries if format_from_suffix(entry) and entry not in subfolders]
    if subfolders and tables:
        raise WhywordError(
            f"{folder} holds both sub-folders ({_list_names(subfolders)}) and data files "
            f"({_list_names(tables)}). Give the path of the one that you mean."
        )
    others = [entry for entry in tables or entries if entry not in splits]
    if not subfolders and 0 < len(others) < len(tables or entries):
        raise WhywordError(
            f"{folder} holds splits ({_list_names(splits)}) beside other files ({_list_names(others)}), "
            "which may be classes or no data. Give the path of the file that you mean."
        )
    return subfolders or (tables if tables and context.format is None else entries)


def _read_class_folder(folder: Path, context: ReadContext, split: str | None) -> Iterator[Row]:
    """Yield the rows of a folder whose name is the label of all its texts."""
    label = None if folder.name.lower() in _UNLABELLED_FOLDERS else folder.name
    if label is None:
        context.note(f"The texts in {folder.name!r} have no label.")
    paths = _list_entries(folder, context, is_class=True)
    tables = list(filter(format_from_suffix, paths))
    if context.format is None and 0 < len(tables) < len(paths):
        raise WhywordError(f"{folder} holds tables ({_list_names(tables)}) among other files. Keep only the data.")
    if inner := [path for path in paths if path.is_dir()]:
        raise WhywordError(
            f"{folder} was taken as a class, but holds the folder {inner[0].name!r}. "
            "Give the folder whose sub-folders are the classes or the splits."
        )
    is_one_text = context.format == "documents" if context.format else not tables
    for path in paths:
        yield from _read_member(path, context, label, split, is_one_text=is_one_text)


def _read_flat_folder(files: list[Path], context: ReadContext, split: str | None) -> Iterator[Row]:
    """The rows of a folder without sub-folders, in which each file is a text, a split or a class."""
    is_one_text = context.format == "documents"
    if context.format is None and not any(map(format_from_suffix, files)):
        # Files such as 1.txt are texts, while those such as pos.txt are classes.
        is_one_text = all(re.search(r"\d", file.name) for file in files)
        if not is_one_text and len({file.suffix for file in files}) > 1:
            raise WhywordError(f"The files {_list_names(files)} differ in kind. Keep only the data, or give --format.")
    for file in files:
        file_split = None if is_one_text else _split_of(file)
        label = None if is_one_text or file_split or len(files) == 1 else without_gz_suffix(file).stem
        yield from _read_member(file, context, label, file_split or split, is_one_text=is_one_text)


def _read_member(
    path: Path, context: ReadContext, label: str | None, split: str | None, *, is_one_text: bool
) -> Iterator[Row]:
    """The rows of a file. They take the label and the split from its path where its columns give none."""
    if is_one_text and (context.pair_column or context.rationale_column):
        raise WhywordError(f"{path} is one text, so it has no --pair-column or --rationale-column.")
    if is_one_text:
        context.note("Each file was read as one text; --format lines reads one text a line.")
    class_from_path = label is not None and not context.ignores_labels
    for row in [Row(text=path)] if is_one_text else read_file(path, replace(context, class_from_path=class_from_path)):
        if class_from_path and not row.source_has_labels:
            context.note("Labels are the names of the files or their folders; --label-column none drops them.")
            row.label, row.source_has_labels = label, True
        row.split = row.split or split
        yield row


def _split_of(entry: Path) -> str | None:
    return split_named(entry.name if entry.is_dir() else without_gz_suffix(entry).stem)


def _list_names(paths: Iterable[Path]) -> str:
    return quoted_list(path.name for path in paths)
